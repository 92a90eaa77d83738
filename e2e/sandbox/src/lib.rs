//! A real Cluster API management plane as local processes, on simulated Azure.
