//! Azure Resource Manager: sign-in, calls, pacing and long-running operations.
//!
//! Nothing here knows Kubernetes, and nothing here decides what to write. Every request leaves
//! through the transport given to [`Azure::new`].

mod certificate;
mod client;
mod connect;
mod credential;
mod endpoints;
mod operation;
mod pacing;
mod serial_log;
mod telemetry;

pub use client::Client;
pub use connect::{Azure, Transports};
pub use credential::Token;
pub use endpoints::Endpoints;
pub use operation::{Accepted, Operation};
