//! The kinds we serve: their types, defaults and validation. Everything here is pure.
//!
//! Every object that CAPZ stored can be read. Such objects are full of empty placeholders
//! (`routeTable: {name: ""}`), so wherever empty means unset a field is a plain `String`, `Vec`,
//! map or struct that is left out when empty. `Option` marks the fields where the two differ.

pub mod admission;
pub mod aso;
pub mod azure_id;
pub mod capi;
mod cluster;
mod columns;
mod common;
mod condition;
pub mod conversion;
mod crd;
mod gates;
mod identity;
pub(crate) mod json;
mod kubernetes_version;
mod machine;
mod managed;
mod managed_fields;
mod object;
mod pool;
mod quantity;
mod wire;

pub use cluster::*;
pub use common::*;
pub use condition::*;
pub use crd::*;
pub use gates::*;
pub use identity::*;
pub use kubernetes_version::*;
pub use machine::*;
pub use managed::*;
pub use managed_fields::*;
pub use object::*;
pub use pool::*;
pub use quantity::*;
pub(crate) use wire::unset;

/// The API group of every kind.
pub const GROUP: &str = "infrastructure.cluster.x-k8s.io";

/// The stored version of every kind, and the only one that controllers and admission handle.
pub const VERSION: &str = "v1beta1";
/// The manager of our own writes to Kubernetes.
pub const FIELD_MANAGER: &str = "capz-manager";
/// The annotation in which a client-side `kubectl apply` keeps its manifest.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The annotation that holds what an object has claimed in Azure.
pub const LEDGER: &str = "infrastructure.cluster.x-k8s.io/azure-ledger";
/// The tag that holds the instance id of the cluster that created a resource.
pub const INSTANCE_TAG: &str = "sigs.k8s.io_cluster-api-provider-azure_instance-id";
/// With the value `true`, adopts the resources that another cluster of this name created, or an AKS
/// cluster that someone else created.
pub const ADOPT: &str = "infrastructure.cluster.x-k8s.io/adopt";
/// The label that, with the value `true`, keeps a Cluster from being deleted.
pub const DELETION_PROTECTION: &str = "infrastructure.cluster.x-k8s.io/deletion-protection";
/// The annotation that, with the value `Orphan`, has a deletion leave everything in Azure.
pub const DELETION_POLICY: &str = "infrastructure.cluster.x-k8s.io/deletion-policy";
