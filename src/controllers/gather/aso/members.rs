//! The other objects of the AzureASOManaged kinds that matter to one of them.

use std::sync::Arc;

use kube::ResourceExt;

use super::{credentials::Credentials, is_cluster_ending};
use crate::{
    api::{
        AzureCluster, AzureManagedControlPlane, AzureManagedMachinePool, LEDGER,
        aso::{
            AzureASOManagedCluster, AzureASOManagedControlPlane, AzureASOManagedMachinePool,
            Policy, Role,
        },
        capi::{self, Cluster, MachinePool},
        namespace,
    },
    controllers::{
        cache::{Cached, Caches, Summarized},
        gather::{Gather, Reader, Result, Scope},
    },
    model::{Id, ObjectName, kind},
    plan::{
        InfraKind,
        aso::{AsoKind, Directory, Member, Others, pool},
        deletion::has_safeguard,
    },
};

/// The cached objects of all three kinds that are in a namespace, or whose ledgers mention a text.
pub(super) fn cached(caches: &Caches, in_namespace: Option<&str>, text: &str) -> Vec<Member> {
    fn of<K: AsoKind + Cached>(caches: &Caches, within: Option<&str>, text: &str) -> Vec<Member> {
        let mentions_it = |it: &String| it.to_ascii_lowercase().contains(text);
        let found = caches.filter(|it: &K| {
            within.is_none_or(|within| namespace(it) == within)
                && it.annotations().get(LEDGER).is_some_and(mentions_it)
        });
        found.iter().map(|it| Member::of(&**it)).collect()
    }
    let text = &text.to_ascii_lowercase();
    [
        of::<AzureASOManagedCluster>(caches, in_namespace, text),
        of::<AzureASOManagedControlPlane>(caches, in_namespace, text),
        of::<AzureASOManagedMachinePool>(caches, in_namespace, text),
    ]
    .concat()
}

/// All of a namespace, from the API server: a cache may lack the entry that has just been moved.
async fn listed(reader: &Reader, namespace: &str) -> Result<Vec<Member>> {
    async fn of<K: AsoKind>(reader: &Reader, namespace: &str) -> Result<Vec<Member>> {
        let all = reader.list_json::<K>(Some(namespace)).await?;
        // A dry run has its own version of some.
        let all = reader.edits_of::<K>().cloned().chain(all);
        let all = all.filter_map(|it| serde_json::from_value::<K>(it).ok());
        let mut members: Vec<_> = all.map(|it| Member::of(&it)).collect();
        members.retain(|it| it.name.namespace == namespace);
        members.sort_by(|a, b| a.name.cmp(&b.name));
        members.dedup_by(|a, b| a.name == b.name);
        Ok(members)
    }
    Ok([
        of::<AzureASOManagedCluster>(reader, namespace).await?,
        of::<AzureASOManagedControlPlane>(reader, namespace).await?,
        of::<AzureASOManagedMachinePool>(reader, namespace).await?,
    ]
    .concat())
}

/// Whether an object needs this credential Secret for its deletion. A cache can say so, but only the API
/// server can say that none does.
pub async fn users_of_secret(
    reader: &Reader,
    (namespace, name): (&str, &str),
    is_final: bool,
) -> Result<bool> {
    let uses_it = |member: &Member| {
        let mut sources = member.ledger.sources.values();
        member.is_started && sources.any(|it| it.credential == name)
    };
    let is_used = (cached(&reader.caches, Some(namespace), name).iter()).any(uses_it);
    Ok(is_used || (is_final && listed(reader, namespace).await?.iter().any(uses_it)))
}

/// Another object, in any namespace, that has claimed this resource. Entries can share all but an AKS
/// cluster and its agent pools with each other, and only a resource group with the other kinds.
pub(super) fn claimant(caches: &Caches, own: &ObjectName, id: &Id) -> Option<ObjectName> {
    fn of<K: Summarized>(caches: &Caches, own: &ObjectName, id: &Id) -> Option<ObjectName> {
        let others = K::summaries(caches).state_filter(|it| it.name != *own && it.claims(id));
        others.iter().map(|it| it.name.clone()).min()
    }
    let of_entries = || {
        of::<AzureASOManagedCluster>(caches, own, id)
            .or_else(|| of::<AzureASOManagedControlPlane>(caches, own, id))
            .or_else(|| of::<AzureASOManagedMachinePool>(caches, own, id))
    };
    let of_others = || {
        of::<AzureCluster>(caches, own, id)
            .or_else(|| of::<AzureManagedControlPlane>(caches, own, id))
            .or_else(|| of::<AzureManagedMachinePool>(caches, own, id))
    };
    match () {
        _ if id.is_group() => None,
        _ if id.is(&kind::MANAGED_CLUSTER) || id.is(&kind::AGENT_POOL) => {
            of_entries().or_else(of_others)
        }
        _ => of_others(),
    }
}

/// What the objects that stay name. With `is_all`, none of the cluster's own objects stays.
pub(super) async fn others<K: Gather>(
    scope: &Scope<'_, K>,
    own: &Member,
    is_all: bool,
) -> Result<Others> {
    let (reader, in_namespace) = (scope.reader, own.name.namespace.as_str());
    let mut members = listed(reader, in_namespace).await?;
    members.retain(|it| it.name != own.name);
    members.push(own.clone());
    let subscriptions = Credentials::read(reader, in_namespace, &members).await?;
    let (subscriptions, mut others) = (subscriptions.subscriptions(), Others::default());
    let is_going = |it: &Member| {
        let cluster = it.cluster.as_ref();
        let cluster =
            cluster.and_then(|name| reader.caches.get::<Cluster>(&it.name.namespace, name));
        it.is_deleting && !it.is_released && !cluster.is_some_and(|it| has_safeguard(&it))
    };
    let stays = |it: &Member| match it.name == own.name {
        true => !scope.is_deleting,
        false => !(is_going(it) || (is_all && it.cluster == own.cluster)),
    };
    for member in (members.iter()).filter(|it| stays(it) || it.name == own.name) {
        let mut near = members.clone();
        near.sort_by_key(|it| (it.name != member.name, it.cluster != member.cluster));
        let directory = Directory {
            members: &near,
            subscriptions: &subscriptions,
        };
        match stays(member) {
            true => others.add_entries(member, &directory),
            false => others.add_detached(member, &directory),
        }
    }
    let elsewhere = cached(&reader.caches, None, "").into_iter();
    for member in elsewhere.filter(|it| it.name.namespace != in_namespace && !is_going(it)) {
        others.add_claims(&member);
    }
    Ok(others)
}

/// The other objects of the same cluster.
pub(super) struct Siblings {
    pub members: Vec<Member>,
    pub control_plane: Option<Arc<AzureASOManagedControlPlane>>,
    /// While the whole cluster is being deleted: the object that is deleted last.
    pub heir: Option<ObjectName>,
    /// Whether the AKS cluster is being deleted, or has no object.
    pub is_ending: bool,
    /// Whether both objects that the Cluster names exist. Until then a name may be of an entry to come.
    pub is_complete: bool,
    /// Whether the Cluster's protection or policy keeps every resource for now.
    is_held: bool,
}

impl Siblings {
    pub fn of<K: Gather + AsoKind>(scope: &Scope<K>) -> Self {
        let (caches, name) = (&scope.reader.caches, scope.cluster_name());
        let (in_namespace, cluster) = (namespace(&scope.object), scope.cluster.as_deref());
        // A Cluster names its objects before it owns them, and they outlast one that is orphaned.
        fn one<K: AsoKind + Cached>(
            caches: &Caches,
            (in_namespace, cluster): (&str, &str),
            reference: Option<&capi::Reference>,
        ) -> Option<Arc<K>> {
            match reference {
                Some(reference) => caches.get(in_namespace, reference.to(&K::kind(&()))?),
                None => caches.of_cluster(in_namespace, cluster).pop(),
            }
        }
        let (of_cluster, spec) = ((in_namespace, name.as_str()), cluster.map(|it| &it.spec));
        let infrastructure: Option<Arc<AzureASOManagedCluster>> =
            one(caches, of_cluster, spec.map(|it| &it.infrastructure_ref));
        let control_plane: Option<Arc<AzureASOManagedControlPlane>> =
            one(caches, of_cluster, spec.map(|it| &it.control_plane_ref));
        let pools = caches.of_cluster::<AzureASOManagedMachinePool>(in_namespace, &name);
        let pools = pools.iter().map(|pool| Member {
            machine_pool: machine_pool(caches, pool).map(|it| pool::machine_pool(&it)),
            ..Member::of(&**pool)
        });
        let is_complete =
            cluster.is_none() || (infrastructure.is_some() && control_plane.is_some());
        let infrastructure = infrastructure.filter(|it| !it.is_externally_managed());
        let mut members = Vec::from_iter(infrastructure.as_deref().map(Member::of));
        members.extend(control_plane.as_deref().map(Member::of));
        members.extend(pools);

        let is_cluster_ending = is_cluster_ending(scope);
        let can_inherit = |it: &&Member| match it.role {
            _ if it.is_released => false,
            Role::Infrastructure => it.is_started && is_cluster_ending,
            Role::ControlPlane => it.is_started && (is_cluster_ending || it.is_deleting),
            Role::Pool => false,
        };
        let heir = members.iter().find(can_inherit).map(|it| it.name.clone());
        members.retain(|it| it.name != ObjectName::of(&scope.object));
        Self {
            is_ending: is_cluster_ending || control_plane.as_deref().is_none_or(capi::is_deleting),
            is_held: cluster.is_some_and(has_safeguard),
            is_complete,
            members,
            control_plane,
            heir,
        }
    }

    /// Whether this AKS cluster is being deleted, and takes its agent pools along.
    pub fn delete(&self, cluster: &Id) -> bool {
        let deletes_it = |it: &Member| {
            let source = it.ledger.sources.get(cluster);
            !it.is_released && source.is_some_and(|it| it.policy == Policy::Manage)
        };
        self.is_ending && (self.control_plane.is_none() || self.members.iter().any(deletes_it))
    }

    /// Those that are being deleted, if `member` is their heir.
    pub fn leaving_claims_to(&self, member: &Member) -> impl Iterator<Item = &Member> {
        let is_heir = self.heir.as_ref() == Some(&member.name) && !self.is_held;
        (self.members.iter()).filter(move |it| is_heir && it.is_deleting && it.is_started)
    }
}

/// The MachinePool that owns a pool and still names it.
pub(super) fn machine_pool(
    caches: &Caches,
    pool: &AzureASOManagedMachinePool,
) -> Option<Arc<MachinePool>> {
    let owner = caches.get::<MachinePool>(namespace(pool), capi::owner(pool, "MachinePool")?);
    owner.filter(|it| it.aso_pool() == Some(&pool.name_any()))
}
