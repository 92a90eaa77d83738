//! What other objects must allow, before an object creates or deletes anything in Azure.

use std::sync::Arc;

use kube::ResourceExt;

use super::{Gather, Reader, Scope};
use crate::{
    api::{AzureCluster, AzureManagedControlPlane, capi::is_deleting, namespace},
    controllers::cache::Cached,
    model::{Id, Problem, Reason},
    plan::{
        InfraKind, SameNameCluster,
        group::{Contents, DELETE_CONTENTS},
    },
};

fn describe(object: &impl InfraKind, base_resources: Vec<Id>, is_ready: bool) -> SameNameCluster {
    SameNameCluster {
        base_resources,
        creation_order: (object.creation_timestamp().map(|it| it.0), object.uid()),
        is_ready,
        ledger: object.stored_ledger(),
    }
}

/// The self-managed and the AKS clusters that have this one's name, in other namespaces.
fn same_name_clusters<K: Gather>(scope: &Scope<K>) -> Vec<SameNameCluster> {
    fn others<K: InfraKind + Cached>(reader: &Reader, own: &str, cluster: &str) -> Vec<Arc<K>> {
        let mut all = K::store(&reader.caches).with_key(cluster);
        all.retain(|it| namespace(&**it) != own);
        all
    }
    let (reader, own, cluster) = (
        scope.reader,
        namespace(&scope.object),
        &scope.cluster_name(),
    );
    let self_managed = others::<AzureCluster>(reader, own, cluster).into_iter();
    let self_managed = self_managed.map(|it| {
        let resources = reader.infra(&it, cluster).map(|it| it.base_resources());
        let is_ready = it.status.as_ref().is_some_and(|it| it.ready);
        describe(&*it, resources.unwrap_or_default(), is_ready)
    });
    let aks = others::<AzureManagedControlPlane>(reader, own, cluster).into_iter();
    let aks = aks.map(|it| {
        let resources = reader.aks(&it, cluster).map(|it| it.base_resources());
        let is_ready = it.status.as_ref().is_some_and(|it| it.ready);
        describe(&*it, resources.unwrap_or_default(), is_ready)
    });
    self_managed.chain(aks).collect()
}

/// Refuses to start a cluster whose resource group or virtual network belongs to another of its name.
pub fn no_name_conflict<K: Gather>(
    scope: &Scope<K>,
    base_resources: Vec<Id>,
) -> Result<(), Problem> {
    if !scope.ledger.owns_no_resources() {
        return Ok(());
    }
    let own = describe(&scope.object, base_resources, false);
    let mut others = same_name_clusters(scope).into_iter();
    others.find_map(|it| it.conflict(&own)).map_or(Ok(()), Err)
}

/// Refuses to adopt a VM or scale set that another object claims, as the original of a copy does.
pub fn not_claimed_by_another<K: Gather>(scope: &Scope<K>, id: &Id) -> Result<(), Problem> {
    let object = &scope.object;
    let all = scope.reader.caches.summaries_of::<K>(&scope.cluster_name());
    let mut others = all.iter().filter(|it| it.uid != object.meta().uid);
    let Some(other) = others.find(|it| it.claims(id)) else {
        return Ok(());
    };
    let kind = K::kind(&());
    let owner = match other.name.namespace == namespace(object) {
        true => format!("{kind} {}", other.name.name),
        false => format!("an {kind} in another namespace"),
    };
    let message = format!(
        "The {} belongs to {owner}. Replace this object with one that has another name and no spec.providerID.",
        id.label()
    );
    Err(Problem::new(Reason::NotOwned, message))
}

/// What the deletion of a cluster must know to decide about its resource groups.
pub fn group_contents<K: Gather>(scope: &Scope<K>) -> Contents {
    let annotation = (scope.cluster.as_ref()).and_then(|it| it.annotations().get(DELETE_CONTENTS));
    let others = same_name_clusters(scope);
    let is_twin = |it: &SameNameCluster| it.ledger.instance == scope.ledger.instance;
    let lives = scope.cluster.as_deref().is_some_and(|it| !is_deleting(it));
    Contents {
        shares_instance: others.iter().any(is_twin),
        // A dry run only supposes a deletion, of the Cluster too.
        cluster_lives: lives && is_deleting(&scope.object),
        claims: None,
        delete_all: annotation.is_some_and(|it| it == "true"),
        claimed_by_same_name_clusters: others
            .into_iter()
            .flat_map(|it| it.ledger.claims.into_keys())
            .collect(),
    }
}

/// Waits until the cluster has no object of kind `M` left. Deleting its virtual network or resource
/// group sooner would take running machines with it.
pub fn all_deleted<M: Gather>(scope: &Scope<impl Gather>) -> Result<(), Problem> {
    let (namespace, cluster) = (namespace(&scope.object), scope.cluster_name());
    let mut members = scope.reader.caches.summaries_of::<M>(&cluster);
    members.retain(|it| it.has_finalizer && it.name.namespace == namespace);
    let Some(first) = members.first() else {
        return Ok(());
    };
    let message = format!(
        "Nothing is deleted while the cluster has {}s. It has {}, for example {}. Delete the Cluster to remove them.",
        M::kind(&()),
        members.len(),
        first.name.name
    );
    Err(Problem::new(Reason::WaitingForMachines, message))
}
