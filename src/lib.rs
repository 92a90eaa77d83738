//! A Cluster API infrastructure provider for Azure.
