//! Keeps the caches current, and queues the objects that each change concerns.

mod aks_rules;
mod aso_rules;
mod feed;
mod rules;
mod watched;

use std::fmt::Debug;

use futures::{FutureExt, Stream, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api, Resource,
    core::{NamespaceResourceScope, PartialObjectMeta},
    runtime::{
        WatchStreamExt,
        watcher::{
            self, Config,
            Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed},
            Event,
        },
    },
};
use serde::de::DeserializeOwned;

use self::{
    feed::{Feed, summaries, whole},
    rules::Rules,
    watched::{Watched, readable},
};
use super::{Context, cache::Writers, error::Explanation, queue::Cause};
use crate::api::{AzureMachine, AzureMachineTemplate, AzureManagedCluster, Object, capi};

/// After this many seconds a watch is renewed, so a connection that has gone silent is noticed.
const WATCH_TIMEOUT: u32 = 55;

pub async fn run(cx: &Context, writers: Writers) {
    let all = Config::default().timeout(WATCH_TIMEOUT);
    let ours = match &cx.reader.settings.watch_filter {
        Some(value) => all
            .clone()
            .labels(&format!("{}={value}", capi::WATCH_FILTER)),
        None => all.clone(),
    };
    // An object is cached whole before its summary is, because that starts its reconciles.
    macro_rules! both {
        ($cache:ident, $rule:ident, $summary_rule:ident) => {
            watch(
                cx,
                &ours,
                [
                    whole(writers.$cache, Rules::$rule),
                    summaries(writers.summaries.$cache, Rules::$summary_rule),
                ],
            )
        };
    }
    let machines = summaries(writers.summaries.azure_machines, Rules::machine_or_pool);
    let templates = summaries(writers.summaries.templates, Rules::wake_if_edited);
    let managed_clusters = summaries(writers.summaries.managed_clusters, Rules::wake_if_edited);
    let watches = [
        watch(cx, &ours, [whole(writers.clusters, Rules::cluster)]),
        watch(cx, &ours, [whole(writers.machines, Rules::machine)]),
        watch(
            cx,
            &ours,
            [whole(writers.machine_pools, Rules::machine_pool)],
        ),
        watch(cx, &all, [whole(writers.identities, Rules::identity)]),
        both!(azure_clusters, azure_cluster, wake_if_edited),
        watch::<AzureMachine>(cx, &ours, [machines]),
        watch::<AzureMachineTemplate>(cx, &ours, [templates]),
        both!(pools, pool, machine_or_pool),
        both!(pool_machines, pool_machine, wake_if_edited),
        watch::<AzureManagedCluster>(cx, &ours, [managed_clusters]),
        both!(control_planes, control_plane, wake_if_edited),
        both!(managed_pools, managed_pool, wake_if_edited),
        both!(aso_clusters, aso_member, wake_if_edited),
        both!(aso_control_planes, aso_control_plane, wake_if_edited),
        both!(aso_pools, aso_member, wake_if_edited),
        watch_secrets(cx, all).boxed(),
    ];
    // Unlike `join!`, this polls only the watch that has an event.
    FuturesUnordered::from_iter(watches).collect().await
}

fn events<K>(cx: &Context, config: Config) -> impl Stream<Item = Event<K>> + Send + Unpin + use<K>
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
    K: Clone + Debug + DeserializeOwned + Send + 'static,
{
    let api = match &cx.reader.settings.namespace {
        Some(namespace) => Api::<K>::namespaced(cx.kube.clone(), namespace),
        None => Api::all(cx.kube.clone()),
    };
    let events = watcher::watcher(api, config)
        .default_backoff()
        .filter_map(async |event| {
            event
                .inspect_err(|error| log_failure(&K::kind(&()), error))
                .ok()
        });
    events.boxed()
}

fn log_failure(kind: &str, error: &watcher::Error) {
    let error = match error {
        InitialListFailed(it) | WatchStartFailed(it) | WatchFailed(it) => {
            Explanation(it).to_string()
        }
        WatchError(status) => format!("{} {}", status.code, status.message),
        other => other.to_string(),
    };
    tracing::warn!(%kind, %error, "cannot watch");
}

/// Wakes the objects that an event concerns, once every cache has it.
fn watch<'a, K: Object>(
    cx: &'a Context,
    config: &Config,
    feeds: impl Into<Vec<Feed<'a, K>>>,
) -> BoxFuture<'a, ()> {
    let (mut feeds, mut cause) = (feeds.into(), Cause::Startup);
    let mut events = events::<Watched<K>>(cx, config.clone());
    Box::pin(async move {
        while let Some(event) = events.next().await {
            let Some(event) = readable(event) else {
                continue;
            };
            let mut rules = Rules::new(&cx.reader.caches, cause);
            feeds.iter_mut().for_each(|feed| feed(&event, &mut rules));
            rules.send_to(&cx.queue);
            if matches!(event, Event::InitDone) {
                cause = Cause::Change;
            }
        }
    })
}

/// Only metadata passes through here. A Secret's data is read when it is needed, and is not cached.
async fn watch_secrets(cx: &Context, config: Config) {
    // We need the list only to start the watch, and its largest page sets an idle manager's memory.
    let mut events = events::<PartialObjectMeta<Secret>>(cx, config.page_size(100));
    while let Some(event) = events.next().await {
        let mut rules = Rules::new(&cx.reader.caches, Cause::Change);
        match event {
            // Other changes between two watches are met at the next resync.
            Event::InitApply(secret) => rules.secret_finalizer(&secret),
            Event::Apply(secret) => rules.secret(&secret, false),
            Event::Delete(secret) => rules.secret(&secret, true),
            Event::Init | Event::InitDone => {}
        }
        rules.send_to(&cx.queue);
    }
}
