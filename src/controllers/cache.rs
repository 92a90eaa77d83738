//! What the watches keep in memory: a summary of each object that we reconcile, and all of each object
//! that others depend on.

use std::{borrow::Cow, sync::Arc};

use kube::{
    Resource, ResourceExt,
    runtime::reflector::{ObjectRef, Store, store::Writer},
};

use super::summary::Summary;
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
        whole { $($name:ident: $kind:ty),* }
        summarized { $($summaries:ident: $summarized:ty),* }
    ) => {
        #[derive(Clone)]
        pub struct Caches { $(pub $name: Store<$kind>,)* pub summaries: Summaries }

        #[derive(Clone)]
        pub struct Summaries { $(pub $summaries: Store<Summary>),* }

        #[derive(Default)]
        pub struct Writers { $(pub $name: Writer<$kind>,)* pub summaries: SummaryWriters }

        #[derive(Default)]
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
                let writers = Writers::default();
                let summaries = Summaries { $($summaries: writers.summaries.$summaries.as_reader()),* };
                (Self { $($name: writers.$name.as_reader(),)* summaries }, writers)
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

caches! {
    whole {
        clusters: Cluster, machines: Machine, machine_pools: MachinePool,
        identities: AzureClusterIdentity, azure_clusters: AzureCluster,
        pools: AzureMachinePool, pool_machines: AzureMachinePoolMachine,
        control_planes: AzureManagedControlPlane, managed_pools: AzureManagedMachinePool,
        aso_clusters: AzureASOManagedCluster, aso_control_planes: AzureASOManagedControlPlane,
        aso_pools: AzureASOManagedMachinePool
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
        self.filter(|it: &K| namespace(it) == in_namespace && it.cluster_name() == Some(name))
    }

    pub fn summary<K: Summarized>(&self, namespace: &str, name: &str) -> Option<Arc<Summary>> {
        K::summaries(self).get(&ObjectRef::new(name).within(namespace))
    }

    /// The summaries that match, ordered by namespace and name.
    pub fn summaries<K: Summarized>(
        &self,
        matches: impl Fn(&Summary) -> bool,
    ) -> Vec<Arc<Summary>> {
        let mut summaries = K::summaries(self).state_filter(matches);
        summaries.sort_by(|a, b| a.name.cmp(&b.name));
        summaries
    }
}
