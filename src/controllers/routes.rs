//! Which objects a change wakes. Our own writes to status and ledger wake nobody.

use futures::StreamExt;
use k8s_openapi::api::core::v1::Secret;
use kube::{
    ResourceExt,
    core::PartialObjectMeta,
    runtime::{
        WatchStreamExt,
        watcher::{self, Event, watcher},
    },
};

use super::{
    capi::{self, Cluster, Machine, is_deleting},
    cloud_config,
    compute::is_ready,
    context::{Context, Object, Writers, namespace},
    identity,
    lifecycle::{self, Managed},
    subject::LEDGER,
    watch::{self, Share, watch},
};
use crate::api::{AzureCluster, AzureClusterIdentity, AzureMachine, AzureMachineTemplate};

pub async fn watch_all(cx: &Context, writers: Writers) {
    let Writers {
        clusters,
        machines,
        identities,
        azure_clusters,
        azure_machines,
        templates,
    } = writers;
    tokio::join!(
        watch(cx, clusters, Share::Labelled, |old, new| cluster(
            cx, old, new
        )),
        watch(cx, machines, Share::Labelled, |old, new| machine(
            cx, old, new
        )),
        watch(
            cx,
            identities,
            Share::All,
            |old, new: &AzureClusterIdentity| {
                if old.is_none_or(|old| old.spec != new.spec) {
                    users_of(cx, new);
                }
            }
        ),
        watch(cx, azure_clusters, Share::Labelled, |old, new| {
            azure_cluster(cx, old, new)
        }),
        watch(cx, azure_machines, Share::Labelled, |old, new| {
            azure_machine(cx, old, new)
        }),
        watch(
            cx,
            templates,
            Share::Labelled,
            |old, new: &AzureMachineTemplate| own(cx, old, new)
        ),
        secrets(cx),
    );
}

fn own<K: Managed>(cx: &Context, old: Option<&K>, new: &K) {
    if old.is_none() {
        cx.engine.forget(&lifecycle::key(new));
    }
    // Someone who drops our status, as a restore from backup does, needs it back.
    if old.is_none_or(|old| was_edited(old, new)) || new.status().is_none() {
        K::waker(cx).object(new);
    }
}

fn was_edited<K: Object>(old: &K, new: &K) -> bool {
    fn theirs(object: &impl ResourceExt) -> impl Iterator<Item = (&String, &String)> {
        object
            .annotations()
            .iter()
            .filter(|(key, _)| ![LEDGER, capi::BLOCK_MOVE].contains(&key.as_str()))
    }
    let (before, after) = (old.meta(), new.meta());
    (
        before.generation,
        &before.uid,
        &before.labels,
        &before.owner_references,
        &before.deletion_timestamp,
    ) != (
        after.generation,
        &after.uid,
        &after.labels,
        &after.owner_references,
        &after.deletion_timestamp,
    ) || !theirs(old).eq(theirs(new))
}

/// Wakes a Cluster's machines and templates.
fn members(cx: &Context, in_namespace: &str, cluster: &str) {
    fn wake<K: Managed>(
        cx: &Context,
        store: &kube::runtime::reflector::Store<K>,
        in_namespace: &str,
        cluster: &str,
    ) {
        for object in store.state_filter(|object| {
            namespace(object) == in_namespace && object.cluster_name() == Some(cluster)
        }) {
            K::waker(cx).object(&object);
        }
    }
    wake(cx, &cx.stores.azure_machines, in_namespace, cluster);
    wake(cx, &cx.stores.templates, in_namespace, cluster);
}

fn cluster(cx: &Context, old: Option<&Cluster>, new: &Cluster) {
    if old.is_some_and(|old| {
        (&old.spec, old.is_provisioned(), is_deleting(old))
            == (&new.spec, new.is_provisioned(), is_deleting(new))
    }) {
        return;
    }
    if let Some(name) = new.azure_cluster() {
        cx.wake.clusters.by_name(namespace(new), name);
    }
    members(cx, namespace(new), &new.name_any());
}

fn machine(cx: &Context, old: Option<&Machine>, new: &Machine) {
    let reference = &new.spec.infrastructure_ref;
    if reference.kind == "AzureMachine" && old.is_none_or(|old| old.spec != new.spec) {
        cx.wake.machines.by_name(namespace(new), &reference.name);
    }
}

fn azure_cluster(cx: &Context, old: Option<&AzureCluster>, new: &AzureCluster) {
    own(cx, old, new);
    if let Some(cluster) = new
        .cluster_name()
        .filter(|_| old.is_none_or(|old| old.spec != new.spec || is_ready(old) != is_ready(new)))
    {
        members(cx, namespace(new), cluster);
    }
}

fn azure_machine(cx: &Context, old: Option<&AzureMachine>, new: &AzureMachine) {
    own(cx, old, new);
    // An AzureCluster that is being deleted waits for its machines.
    if is_deleting(new) && old.is_none() {
        let waits =
            |object: &AzureCluster| is_deleting(object) && namespace(object) == namespace(new);
        cx.stores
            .azure_clusters
            .state_filter(waits)
            .iter()
            .for_each(|object| cx.wake.clusters.object(object));
    }
}

fn users_of(cx: &Context, identity: &AzureClusterIdentity) {
    let named = (namespace(identity).to_owned(), identity.name_any());
    for object in cx
        .stores
        .azure_clusters
        .state_filter(|object| identity::named_by(object) == named)
    {
        cx.wake.clusters.object(&object);
        if let Some(cluster) = object.cluster_name() {
            members(cx, namespace(&*object), cluster);
        }
    }
}

/// Only names pass through here. A Secret's data is read when it is needed, and is not cached.
async fn secrets(cx: &Context) {
    let api = watch::api::<PartialObjectMeta<Secret>>(cx);
    let mut events = watcher(api, watcher::Config::default())
        .default_backoff()
        .boxed();
    while let Some(event) = events.next().await {
        let secret = match event {
            Ok(Event::Apply(secret) | Event::Delete(secret)) => secret,
            // What changed between two watches is met at the next resync.
            Ok(_) => continue,
            Err(error) => {
                tracing::warn!(kind = "Secret", %error, "cannot watch");
                continue;
            }
        };
        let named = (namespace(&secret).to_owned(), secret.name_any());
        if let Some(owner) = named.1.strip_suffix(cloud_config::SUFFIX) {
            cx.wake.templates.by_name(&named.0, owner);
            cx.wake.machines.by_name(&named.0, owner);
        }
        for identity in cx
            .stores
            .identities
            .state_filter(|identity| identity::secret_of(identity).as_ref() == Some(&named))
        {
            users_of(cx, &identity);
        }
    }
}
