//! Which objects a change in an AKS cluster wakes.

use kube::ResourceExt;

use super::rules::{Change, Rules};
use crate::{
    api::{
        AzureManagedControlPlane, AzureManagedMachinePool,
        capi::{self, MachinePool, is_deleting},
        namespace,
    },
    controllers::cache::Cached,
    plan::{
        InfraKind,
        aks::{SCALED_BY_AKS, secrets::SUFFIXES},
    },
};

/// What a pool needs of its MachinePool. While AKS sets the replicas, whoever keeps resetting them is
/// corrected only once a resync.
pub(super) fn unless_autoscaled(owner: &MachinePool, by_aks: &str) -> impl PartialEq + use<> {
    let (mut spec, managed_by) = (owner.spec.clone(), owner.replicas_managed_by());
    if managed_by == Some(by_aks) {
        spec.replicas = 0;
    }
    (spec, managed_by.map(str::to_owned), is_deleting(owner))
}

impl Rules<'_> {
    pub fn control_plane(&mut self, change: Change<AzureManagedControlPlane>) {
        let is_relevant = change.affects(|it| {
            // Until the control plane is up, any step may be the request that creates the pools.
            let progress = it.status.as_ref().map(|status| {
                let ready = status.conditions.first().filter(|_| !status.initialized);
                (&status.version, ready.map(|it| &it.message))
            });
            (it.metadata.generation, it.is_up_to_date(), progress)
        });
        if is_relevant {
            self.wake_cluster_objects(namespace(change.new), change.new.cluster_name());
        }
    }

    pub fn managed_pool(&mut self, change: Change<AzureManagedMachinePool>) {
        let new = change.new;
        self.wake_waiting_control_plane(namespace(new), new.cluster_name());
        // Another pool may wait for this one's name, or for a System pool to take its place.
        if (change.old).is_none_or(|old| !old.is_up_to_date() && new.is_up_to_date()) {
            self.wake_all(|other: &AzureManagedMachinePool| {
                namespace(other) == namespace(new)
                    && other.cluster_name() == new.cluster_name()
                    && !other.is_up_to_date()
            });
        }
    }

    pub(super) fn machine_pool_of_aks(&mut self, change: Change<MachinePool>) {
        let is_relevant = change.affects(|it| unless_autoscaled(it, SCALED_BY_AKS));
        for name in change.both().filter_map(MachinePool::managed_pool) {
            if is_relevant {
                self.wake::<AzureManagedMachinePool>(namespace(change.new), name);
                let cluster = change.new.labels().get(capi::CLUSTER_NAME);
                self.wake_waiting_control_plane(namespace(change.new), cluster.map(String::as_str));
            }
        }
    }

    /// A control plane waits for its pools before it is created, and before it is deleted.
    pub(super) fn wake_waiting_control_plane(&mut self, in_namespace: &str, cluster: Option<&str>) {
        self.wake_all(|it: &AzureManagedControlPlane| {
            let is_up = it.status.as_ref().is_some_and(|status| status.initialized);
            (!is_up || is_deleting(it))
                && namespace(it) == in_namespace
                && it.cluster_name() == cluster
        });
    }

    /// A control plane restores its Secrets and their owner references.
    pub(super) fn secret_of_aks<K: InfraKind + Cached>(
        &mut self,
        secret: &impl kube::Resource,
        is_deleted: bool,
    ) {
        let name = secret.name_any();
        let Some(cluster) = SUFFIXES.iter().find_map(|it| name.strip_suffix(it)) else {
            return;
        };
        let has_owner = |uid: Option<String>| {
            (secret.owner_references().iter()).any(|it| Some(&it.uid) == uid.as_ref())
        };
        self.wake_all(|it: &K| {
            namespace(it) == namespace(secret)
                && it.cluster_name() == Some(cluster)
                && (is_deleted || !has_owner(it.uid()))
        });
    }
}
