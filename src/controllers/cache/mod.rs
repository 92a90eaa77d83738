//! What the watches keep in memory: a summary of each object that we reconcile, and all of each object
//! that others depend on.

mod store;
mod summary;

use std::{borrow::Cow, sync::Arc};

use kube::{Resource, ResourceExt, runtime::reflector::ObjectRef};

pub use self::{
    store::{Store, Stored, Writer},
    summary::Summary,
};
use crate::{
    api::{
        AzureCluster, AzureClusterIdentity, AzureMachine, AzureMachinePool,
        AzureMachinePoolMachine, AzureMachineTemplate, AzureManagedCluster,
        AzureManagedControlPlane, AzureManagedMachinePool, Object,
        aso::{AzureASOManagedCluster, AzureASOManagedControlPlane, AzureASOManagedMachinePool},
        capi::{Cluster, Machine, MachinePool},
        namespace,
    },
    plan::InfraKind,
};

/// A kind whose objects are cached whole.
pub trait Cached: Object {
    fn store(caches: &Caches) -> &Store<Self>;
}

pub trait Summarized: InfraKind {
    fn summaries(caches: &Caches) -> &Store<Summary>;
}

macro_rules! caches {
    (
        whole { $($name:ident: $kind:ty = $key:expr),* }
        summarized { $($summaries:ident: $summarized:ty),* }
    ) => {
        #[derive(Clone)]
        pub struct Caches { $(pub $name: Store<$kind>,)* pub summaries: Summaries }

        #[derive(Clone)]
        pub struct Summaries { $(pub $summaries: Store<Summary>),* }

        pub struct Writers { $(pub $name: Writer<$kind>,)* pub summaries: SummaryWriters }

        pub struct SummaryWriters { $(pub $summaries: Writer<Summary>),* }

        $(impl Cached for $kind {
            fn store(caches: &Caches) -> &Store<Self> {
                &caches.$name
            }
        })*

        $(impl Summarized for $summarized {
            fn summaries(caches: &Caches) -> &Store<Summary> {
                &caches.summaries.$summaries
            }
        })*

        impl Caches {
            pub fn new() -> (Self, Writers) {
                let writers = Writers {
                    $($name: Writer::new($key),)*
                    summaries: SummaryWriters {
                        $($summaries: Writer::<Summary>::new(|it| it.cluster.as_deref())),*
                    },
                };
                let summaries = Summaries { $($summaries: writers.summaries.$summaries.store()),* };
                (Self { $($name: writers.$name.store(),)* summaries }, writers)
            }

            pub async fn wait_until_filled(&self) {
                // This fails only when the writers are dropped, which ends the controllers too.
                $(let _ = self.$name.wait_until_ready().await;)*
                $(let _ = self.summaries.$summaries.wait_until_ready().await;)*
            }

            /// The summaries of every kind, each with the name of its kind.
            pub fn all_summaries(&self) -> impl Iterator<Item = (Cow<'static, str>, &Store<Summary>)> {
                [$((<$summarized>::kind(&()), &self.summaries.$summaries)),*].into_iter()
            }
        }
    };
}

// Each kind that is cached whole names the key of its index. That of a summary is its Cluster's name.
caches! {
    whole {
        clusters: Cluster = |_| None,
        machines: Machine = Machine::awaited_bootstrap_secret,
        machine_pools: MachinePool = |_| None,
        identities: AzureClusterIdentity = |_| None,
        azure_clusters: AzureCluster = InfraKind::cluster_name,
        pools: AzureMachinePool = InfraKind::cluster_name,
        pool_machines: AzureMachinePoolMachine = InfraKind::cluster_name,
        control_planes: AzureManagedControlPlane = InfraKind::cluster_name,
        managed_pools: AzureManagedMachinePool = InfraKind::cluster_name,
        aso_clusters: AzureASOManagedCluster = InfraKind::cluster_name,
        aso_control_planes: AzureASOManagedControlPlane = InfraKind::cluster_name,
        aso_pools: AzureASOManagedMachinePool = InfraKind::cluster_name
    }
    summarized {
        azure_clusters: AzureCluster, azure_machines: AzureMachine, templates: AzureMachineTemplate,
        pools: AzureMachinePool, pool_machines: AzureMachinePoolMachine,
        managed_clusters: AzureManagedCluster, control_planes: AzureManagedControlPlane,
        managed_pools: AzureManagedMachinePool, aso_clusters: AzureASOManagedCluster,
        aso_control_planes: AzureASOManagedControlPlane, aso_pools: AzureASOManagedMachinePool
    }
}

impl Caches {
    pub fn get<K: Cached>(&self, namespace: &str, name: &str) -> Option<Arc<K>> {
        K::store(self).get(&ObjectRef::new(name).within(namespace))
    }

    /// The objects that match, ordered by namespace and name.
    pub fn filter<K: Cached>(&self, matches: impl Fn(&K) -> bool) -> Vec<Arc<K>> {
        let mut objects = K::store(self).state_filter(matches);
        objects.sort_by_cached_key(|it| (it.namespace(), it.name_any()));
        objects
    }

    /// The objects of one Cluster.
    pub fn of_cluster<K: Cached + InfraKind>(&self, in_namespace: &str, name: &str) -> Vec<Arc<K>> {
        let mut objects = K::store(self).with_key(name);
        objects.retain(|it| namespace(&**it) == in_namespace);
        objects
    }

    pub fn summary<K: Summarized>(&self, namespace: &str, name: &str) -> Option<Arc<Summary>> {
        K::summaries(self).get(&ObjectRef::new(name).within(namespace))
    }

    /// Of the objects whose Clusters have this name, in any namespace.
    pub fn summaries_of<K: Summarized>(&self, cluster: &str) -> Vec<Arc<Summary>> {
        K::summaries(self).with_key(cluster)
    }
}
