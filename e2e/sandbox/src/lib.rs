//! A real Cluster API management plane as local processes, on simulated Azure.
//!
//! [`plane`] starts it. [`guest`] boots the simulator's VMs into Kubernetes nodes, but only
//! where [`azure`] finds their network and configuration sound. [`suite`] runs end-to-end
//! scenarios against it, [`demo`] shows one, and [`bench`] measures. [`e2e_azure`] runs it
//! against an Azure that its user names. Nothing here shares code with the provider.

pub mod azure;
pub mod bench;
pub mod client;
pub mod demo;
pub mod e2e_azure;
mod guest;
pub mod host;
pub mod json;
mod kubernetes;
mod pki;
pub mod plane;
mod proxy;
pub mod simulator;
pub mod suite;
