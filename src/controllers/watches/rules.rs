//! Which objects a change wakes. Our own writes to an object's status and ledger do not wake that
//! object, but its status may wake others that wait for it.

use std::collections::{BTreeMap, HashMap};

use k8s_openapi::api::core::v1::Secret;
use kube::{Resource, ResourceExt, core::PartialObjectMeta};

use crate::{
    api::{
        AzureCluster, AzureClusterIdentity, AzureMachine, AzureMachinePool,
        AzureMachinePoolMachine, AzureMachineTemplate, AzureManagedControlPlane, DELETION_POLICY,
        DELETION_PROTECTION, InstanceStatus,
        aso::AzureASOManagedControlPlane,
        capi::{self, Cluster, Machine, MachinePool, is_deleting},
        namespace,
    },
    controllers::{
        cache::{Cached, Caches, Summarized, Summary},
        queue::{Cause, Queue},
    },
    model::ObjectName,
    plan::{
        InfraKind, cloud_config,
        identity::{SECRET_FINALIZER, finalizers, reference_of, secret_of},
        pool::{self, PoolMachine, is_member},
    },
};

/// An object as it was and as it is.
pub struct Change<'a, K> {
    /// `None` if it has just been created or deleted.
    pub old: Option<&'a K>,
    pub new: &'a K,
}

impl<'a, K> Change<'a, K> {
    pub fn new(old: Option<&'a K>, new: &'a K) -> Self {
        Self { old, new }
    }

    /// Whether this part of the object has changed, or the object has come or gone.
    pub fn affects<T: PartialEq>(&self, part: impl Fn(&'a K) -> T) -> bool {
        self.old.is_none_or(|old| part(old) != part(self.new))
    }

    pub fn both(&self) -> impl Iterator<Item = &'a K> + use<'a, K> {
        self.old.into_iter().chain([self.new])
    }
}

/// Collects the objects to wake.
pub struct Rules<'a> {
    pub(super) caches: &'a Caches,
    cause: Cause,
    woken: BTreeMap<ObjectName, Cause>,
}

impl<'a> Rules<'a> {
    pub fn new(caches: &'a Caches, cause: Cause) -> Self {
        let woken = BTreeMap::new();
        Self {
            caches,
            cause,
            woken,
        }
    }

    pub fn send_to(self, queue: &Queue) {
        (self.woken.into_iter()).for_each(|(name, cause)| queue.add(name, cause));
    }

    pub(super) fn wake<K: Resource<DynamicType = ()>>(&mut self, namespace: &str, name: &str) {
        let name = ObjectName::new::<K>(namespace, name);
        self.woken.insert(name, self.cause);
    }

    pub(super) fn wake_all<K: Cached>(&mut self, matches: impl Fn(&K) -> bool) {
        // At startup each object is woken by its own list.
        if self.cause == Cause::Change {
            for object in K::store(self.caches).state_filter(matches) {
                self.wake::<K>(namespace(&*object), &object.name_any());
            }
        }
    }

    /// The same by their summaries.
    fn wake_where<K: Summarized>(&mut self, matches: impl Fn(&Summary) -> bool) {
        if self.cause == Cause::Change {
            let matching = K::summaries(self.caches).state_filter(matches);
            (self.woken).extend(matching.iter().map(|it| (it.name.clone(), self.cause)));
        }
    }

    /// Wakes a Cluster's machines, pools and templates.
    pub(super) fn wake_cluster_objects(&mut self, namespace: &str, cluster: Option<&str>) {
        let Some(cluster) = cluster.filter(|_| self.cause == Cause::Change) else {
            return;
        };
        let all = &self.caches.summaries;
        for kind in [
            &all.azure_machines,
            &all.templates,
            &all.pools,
            &all.pool_machines,
            &all.managed_clusters,
            &all.managed_pools,
        ] {
            let objects = kind.with_key(cluster);
            let objects = objects.iter().filter(|it| it.name.namespace == namespace);
            (self.woken).extend(objects.map(|it| (it.name.clone(), self.cause)));
        }
    }

    /// Wakes an object of ours that someone else has changed.
    pub fn wake_if_edited(&mut self, change: Change<Summary>) {
        let Change { old, new } = change;
        let lost_finalizer = old.is_some_and(|it| it.has_finalizer) && !new.has_finalizer;
        // A restore from backup drops the status.
        let lost_status = old.is_some_and(|it| it.has_status) && !new.has_status;
        if change.affects(|it| it.metadata_digest) || lost_finalizer || lost_status {
            self.woken.insert(new.name.clone(), self.cause);
        } else if change.affects(|it| it.generation) {
            let cause = new.generation.map_or(self.cause, Cause::Generation);
            self.woken.entry(new.name.clone()).or_insert(cause);
        }
        // Its finalizer on an identity counts only while it exists.
        if let Some(prefix) = new
            .finalizer_of_kind
            .filter(|_| old.is_none() && self.cause == Cause::Change)
        {
            let its = finalizers(prefix, &new.name);
            let has_one =
                |it: &AzureClusterIdentity| its.iter().any(|its| it.finalizers().contains(its));
            for identity in self.caches.identities.state_filter(has_one) {
                self.identity_finalizers(&identity);
            }
        }
    }

    pub fn cluster(&mut self, change: Change<Cluster>) {
        let is_edited = change.affects(|it| (&it.spec, is_deleting(it)))
            || change.affects(|it| it.labels().get(DELETION_PROTECTION))
            || change.affects(|it| it.annotations().get(DELETION_POLICY));
        if !is_edited && !change.affects(Cluster::is_provisioned) {
            return;
        }
        let (new, namespace) = (change.new, namespace(change.new));
        if let Some(name) = new.azure_cluster().filter(|_| is_edited) {
            self.wake::<AzureCluster>(namespace, name);
        }
        if let Some(name) = new.managed_control_plane() {
            self.wake::<AzureManagedControlPlane>(namespace, name);
        }
        self.wake_cluster_objects(namespace, Some(&new.name_any()));
        self.wake_aso_cluster((namespace, Some(&new.name_any())), "", true);
    }

    pub fn machine(&mut self, change: Change<Machine>) {
        let (new, namespace) = (change.new, namespace(change.new));
        // The VM may have been stopped.
        let lost_node = change.old.is_some_and(Machine::is_node_ready) && !new.is_node_ready();
        let is_overdue = |name| {
            let object = self.caches.summary::<AzureMachine>(namespace, name);
            object.is_some_and(|it| it.reports_overdue_node)
        };
        // Its `providerID` is only a copy of the AzureMachine's.
        let is_edited = change.affects(|Machine { spec, .. }| {
            let placement = (&spec.failure_domain, &spec.infrastructure_ref);
            (&spec.version, &spec.bootstrap, placement)
        });
        if let Some(name) = new.azure_machine()
            && (lost_node || (new.has_node() && is_overdue(name)) || is_edited)
        {
            self.wake::<AzureMachine>(namespace, name);
        }
        let Some(is) = pool::Machine::of(new) else {
            return;
        };
        let was = change.old.and_then(pool::Machine::of);
        if was.as_ref() != Some(&is) {
            self.wake::<AzureMachinePoolMachine>(namespace, &is.pool_machine);
        }
        // A pool reads Azure whenever it wakes, so it is spared each new Machine's first steps.
        let relevant = |it: pool::Machine| (it.deleting, it.marked, it.node.filter(|it| it.ready));
        if relevant(was.unwrap_or_default()) != relevant(is) {
            let owner = capi::owner(new, "MachinePool").unwrap_or_default();
            if let Some(owner) = self.caches.get(namespace, owner) {
                self.machine_pool(Change::new(None, &owner));
            }
        }
    }

    pub fn machine_pool(&mut self, change: Change<MachinePool>) {
        if change.affects(|it| (&it.spec, it.replicas_managed_by(), is_deleting(it))) {
            for name in change.both().filter_map(MachinePool::azure_pool) {
                self.wake::<AzureMachinePool>(namespace(change.new), name);
            }
        }
        self.machine_pool_of_aso(&change);
        self.machine_pool_of_aks(change);
    }

    pub fn azure_cluster(&mut self, change: Change<AzureCluster>) {
        if change.affects(|it| (&it.spec, it.status.is_some(), it.is_provisioned())) {
            self.wake_cluster_objects(namespace(change.new), change.new.cluster_name());
        }
    }

    pub fn machine_or_pool(&mut self, change: Change<Summary>) {
        let (namespace, cluster) = (&change.new.name.namespace, change.new.cluster.as_deref());
        // A cluster that is being deleted waits for its machines and pools.
        if change.new.is_deleting && change.old.is_none() {
            self.wake_where::<AzureCluster>(|it| it.is_deleting && it.name.namespace == *namespace);
            self.wake_waiting_control_plane(namespace, cluster);
        }
        // It may have adopted an orphan.
        if change.affects(|it| &it.ledger) {
            let cluster = (self.caches).get::<Cluster>(namespace, cluster.unwrap_or_default());
            let name = cluster.as_deref().and_then(Cluster::azure_cluster);
            let object = name.and_then(|it| self.caches.summary::<AzureCluster>(namespace, it));
            if let Some(object) = object.filter(|it| it.reports_orphans) {
                self.wake::<AzureCluster>(namespace, &object.name.name);
            }
        }
        self.wake_if_edited(change);
    }

    pub fn pool(&mut self, change: Change<AzureMachinePool>) {
        fn instances(pool: &AzureMachinePool) -> HashMap<&String, &InstanceStatus> {
            let instances = pool.status.iter().flat_map(|status| &status.instances);
            instances.map(|it| (&it.provider_id, it)).collect()
        }
        let (was, is) = (change.old.map(instances), instances(change.new));
        if was.as_ref() != Some(&is) {
            self.wake_all(|it: &AzureMachinePoolMachine| {
                let id = &it.spec.provider_id;
                is_member(it, change.new)
                    && was.as_ref().is_none_or(|was| was.get(id) != is.get(id))
            });
        }
    }

    pub fn pool_machine(&mut self, change: Change<AzureMachinePoolMachine>) {
        let state = |it: &AzureMachinePoolMachine| {
            let it = PoolMachine::from(it);
            (it.deleting, it.paused, it.marked)
        };
        if change.old.map(state).unwrap_or_default() != state(change.new) {
            self.wake_all(|pool| is_member(change.new, pool));
        }
    }

    pub fn identity(&mut self, change: Change<AzureClusterIdentity>) {
        change.both().for_each(|it| self.identity_finalizers(it));
        if change.affects(|it| &it.spec) {
            return self.users_of(change.new);
        }
        // Whoever has lost its finalizer there puts it back.
        let mut removed = change.old.map_or(Vec::new(), |it| it.finalizers().to_vec());
        removed.retain(|it| !change.new.finalizers().contains(it));
        if !removed.is_empty() {
            self.wake_where::<AzureCluster>(had_one_of::<AzureCluster>(&removed));
            self.wake_where::<AzureManagedControlPlane>(had_one_of::<AzureManagedControlPlane>(
                &removed,
            ));
            self.wake_where::<AzureMachine>(had_one_of::<AzureMachine>(&removed));
            self.wake_where::<AzureMachinePool>(had_one_of::<AzureMachinePool>(&removed));
        }
    }

    fn identity_finalizers(&mut self, identity: &AzureClusterIdentity) {
        if let Some((namespace, name)) = secret_of(identity) {
            self.wake::<Secret>(&namespace, &name);
        }
        if is_deleting(identity) {
            self.wake::<AzureClusterIdentity>(namespace(identity), &identity.name_any());
        }
    }

    fn users_of(&mut self, identity: &AzureClusterIdentity) {
        let (caches, named) = (
            self.caches,
            (namespace(identity).into(), identity.name_any()),
        );
        let uses_it = |it: &AzureCluster| reference_of(&it.spec.identity_ref, it) == named;
        for object in caches.azure_clusters.state_filter(uses_it) {
            self.wake_with_cluster_objects(&*object);
        }
        let uses_it =
            |it: &AzureManagedControlPlane| reference_of(&it.spec.class.identity_ref, it) == named;
        for object in caches.control_planes.state_filter(uses_it) {
            self.wake_with_cluster_objects(&*object);
        }
    }

    fn wake_with_cluster_objects<K: InfraKind>(&mut self, object: &K) {
        self.wake::<K>(namespace(object), &object.name_any());
        self.wake_cluster_objects(namespace(object), object.cluster_name());
    }

    pub fn secret_finalizer(&mut self, secret: &PartialObjectMeta<Secret>) {
        if secret.finalizers().iter().any(|it| it == SECRET_FINALIZER) {
            self.wake::<Secret>(namespace(secret), &secret.name_any());
        }
    }

    pub fn secret(&mut self, secret: &PartialObjectMeta<Secret>, is_deleted: bool) {
        let (caches, in_namespace, name) = (self.caches, namespace(secret), secret.name_any());
        self.secret_finalizer(secret);
        self.secret_of_aks::<AzureManagedControlPlane>(secret, is_deleted);
        self.secret_of_aks::<AzureASOManagedControlPlane>(secret, is_deleted);
        self.secret_of_aso(secret);
        if let Some(owner) = name.strip_suffix(cloud_config::SUFFIX) {
            self.wake::<AzureMachineTemplate>(in_namespace, owner);
            self.wake::<AzureMachine>(in_namespace, owner);
            self.wake::<AzureMachinePool>(in_namespace, owner);
        }
        for machine in caches.machines.with_key(&name) {
            if namespace(&*machine) == in_namespace {
                self.machine(Change::new(None, &machine));
            }
        }
        let boots_from_it = |it: &MachinePool| {
            let secret = &it.spec.template.spec.bootstrap.data_secret_name;
            namespace(it) == in_namespace && secret.as_ref() == Some(&name)
        };
        for pool in caches.machine_pools.state_filter(boots_from_it) {
            self.machine_pool(Change::new(None, &pool));
        }
        let named = Some((in_namespace.to_owned(), name.clone()));
        for identity in caches.identities.state_filter(|it| secret_of(it) == named) {
            self.identity_finalizers(&identity);
            self.users_of(&identity);
        }
    }
}

/// Whether one of these finalizers on an identity is that of an object that still needs it.
fn had_one_of<K: InfraKind>(removed: &[String]) -> impl Fn(&Summary) -> bool {
    let prefix = K::FINALIZER.unwrap_or_default();
    let is_of_kind = removed.iter().any(|it| it.starts_with(prefix));
    move |it| {
        is_of_kind
            && !it.is_deleting
            && finalizers(prefix, &it.name)
                .iter()
                .any(|it| removed.contains(it))
    }
}
