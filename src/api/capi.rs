//! The few fields of Cluster API's own kinds that we read. Nothing else of them is kept in memory.

use jiff::Timestamp;
use kube::{CustomResource, ResourceExt};
use macro_rules_attribute::apply;
use serde::{Deserialize, Deserializer, Serialize};

pub const GROUP: &str = "cluster.x-k8s.io";
pub const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";
pub const CONTROL_PLANE: &str = "cluster.x-k8s.io/control-plane";
pub const POOL_NAME: &str = "cluster.x-k8s.io/pool-name";
pub const DELETE_MACHINE: &str = "cluster.x-k8s.io/delete-machine";
pub const REPLICAS_MANAGED_BY: &str = "cluster.x-k8s.io/replicas-managed-by";
pub const PAUSED: &str = "cluster.x-k8s.io/paused";
pub const MANAGED_BY: &str = "cluster.x-k8s.io/managed-by";
pub const WATCH_FILTER: &str = "cluster.x-k8s.io/watch-filter";
pub const CLONED_FROM: &str = "cluster.x-k8s.io/cloned-from-groupkind";
pub const MOVE: &str = "clusterctl.cluster.x-k8s.io/move";
pub const BLOCK_MOVE: &str = "clusterctl.cluster.x-k8s.io/block-move";
pub const DELETE_FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";

/// For `#[apply(capi_kind)]`: the part of a Cluster API spec that the provider reads.
macro_rules! capi_kind {
    ($(#[$($attribute:tt)*])* pub struct $($definition:tt)*) => {
        #[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[kube(group = "cluster.x-k8s.io", version = "v1beta2", namespaced, schema = "disabled")]
        $(#[$($attribute)*])*
        #[serde(default, rename_all = "camelCase")]
        pub struct $($definition)*
    };
}

#[apply(capi_kind)]
#[kube(kind = "Cluster", status = "ClusterStatus")]
pub struct ClusterSpec {
    pub paused: bool,
    pub cluster_network: ClusterNetwork,
    pub infrastructure_ref: Reference,
    pub control_plane_ref: Reference,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterNetwork {
    pub api_server_port: Option<i32>,
    pub pods: NetworkRanges,
    pub services: NetworkRanges,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NetworkRanges {
    pub cidr_blocks: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reference {
    pub kind: String,
    pub name: String,
}

impl Reference {
    pub fn to(&self, kind: &str) -> Option<&str> {
        (self.kind == kind).then_some(&self.name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClusterStatus {
    pub initialization: ClusterInitialization,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterInitialization {
    pub infrastructure_provisioned: bool,
}

impl Cluster {
    pub fn is_provisioned(&self) -> bool {
        self.status
            .as_ref()
            .is_some_and(|status| status.initialization.infrastructure_provisioned)
    }

    /// The name of its AzureCluster, if that is what its infrastructure is.
    pub fn azure_cluster(&self) -> Option<&str> {
        self.spec.infrastructure_ref.to("AzureCluster")
    }

    /// Whether this object is its infrastructure or its control plane.
    pub fn refers_to(&self, kind: &str, name: &str) -> bool {
        let both = [&self.spec.infrastructure_ref, &self.spec.control_plane_ref];
        both.iter().any(|it| it.to(kind) == Some(name))
    }

    pub fn is_aks(&self) -> bool {
        self.spec.infrastructure_ref.kind == "AzureManagedCluster"
    }

    pub fn managed_control_plane(&self) -> Option<&str> {
        self.spec.control_plane_ref.to("AzureManagedControlPlane")
    }
}

#[apply(capi_kind)]
#[kube(kind = "Machine", status = "MachineStatus")]
pub struct MachineSpec {
    pub version: String,
    pub failure_domain: String,
    #[serde(rename = "providerID")]
    pub provider_id: String,
    pub bootstrap: Bootstrap,
    pub infrastructure_ref: Reference,
}

impl Machine {
    /// The name of its AzureMachine, if that is what its infrastructure is.
    pub fn azure_machine(&self) -> Option<&str> {
        self.spec.infrastructure_ref.to("AzureMachine")
    }

    /// The Secret that it is to boot from, until it has a VM.
    pub fn awaited_bootstrap_secret(&self) -> Option<&str> {
        let name = self.spec.bootstrap.data_secret_name.as_deref();
        name.filter(|_| self.spec.provider_id.is_empty())
    }

    pub fn has_node(&self) -> bool {
        (self.status.as_ref()).is_some_and(|it| it.node_ref.is_some())
    }

    pub fn is_node_ready(&self) -> bool {
        (self.status.as_ref()).is_some_and(|it| it.node_ready_since.is_some())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Bootstrap {
    pub data_secret_name: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineStatus {
    pub node_ref: Option<Reference>,
    pub node_info: NodeInfo,
    /// Since when the condition `NodeReady` is true, if it is.
    #[serde(
        rename = "conditions",
        deserialize_with = "node_ready_since",
        skip_serializing
    )]
    pub node_ready_since: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeInfo {
    pub kubelet_version: String,
}

fn node_ready_since<'de, D: Deserializer<'de>>(
    conditions: D,
) -> Result<Option<Timestamp>, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Condition {
        r#type: String,
        status: String,
        last_transition_time: Option<Timestamp>,
    }
    let mut conditions = Vec::<Condition>::deserialize(conditions)?.into_iter();
    let ready = conditions.find(|it| it.r#type == "NodeReady" && it.status == "True");
    Ok(ready.map(|it| it.last_transition_time.unwrap_or_default()))
}

#[apply(capi_kind)]
#[kube(kind = "MachinePool")]
pub struct MachinePoolSpec {
    pub replicas: i32,
    pub failure_domains: Vec<String>,
    pub template: MachineTemplate,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MachineTemplate {
    pub spec: MachineSpec,
}

impl MachinePool {
    /// The name of its AzureMachinePool, if that is what its infrastructure is.
    pub fn azure_pool(&self) -> Option<&str> {
        (self.spec.template.spec.infrastructure_ref).to("AzureMachinePool")
    }

    pub fn managed_pool(&self) -> Option<&str> {
        (self.spec.template.spec.infrastructure_ref).to("AzureManagedMachinePool")
    }

    pub fn aso_pool(&self) -> Option<&str> {
        (self.spec.template.spec.infrastructure_ref).to("AzureASOManagedMachinePool")
    }

    pub fn replicas_managed_by(&self) -> Option<&str> {
        self.annotations()
            .get(REPLICAS_MANAGED_BY)
            .map(String::as_str)
    }
}

/// The name of the owner of this Cluster API kind, at whatever version the reference was written.
pub fn owner<'a>(object: &'a impl ResourceExt, kind: &str) -> Option<&'a str> {
    let mut owners = object.owner_references().iter();
    let owner = owners
        .find(|owner| owner.kind == kind && owner.api_version.split('/').next() == Some(GROUP));
    owner.map(|owner| owner.name.as_str())
}

/// The Cluster of an object that one owns. Orphaning a Cluster's dependants takes their owner
/// reference but leaves the label, by which they can still be deleted.
pub fn owning_cluster(object: &impl ResourceExt) -> Option<&str> {
    let label = object.labels().get(CLUSTER_NAME);
    let label = label.filter(|_| is_deleting(object)).map(String::as_str);
    owner(object, "Cluster").or(label)
}

pub fn is_deleting<K: ResourceExt>(object: &K) -> bool {
    object.meta().deletion_timestamp.is_some()
}
