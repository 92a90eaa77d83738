//! A Cluster API infrastructure provider for Azure.

pub mod api;
pub mod webhooks;
