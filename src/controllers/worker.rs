//! The task of one object: it waits for a change or a timer, reconciles, and backs off after errors.

use std::{sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use tokio::time::{Instant, sleep};
use tracing::Instrument;

use super::{
    Context,
    backoff::Backoff,
    error::ReconcileError,
    execute,
    gather::{Gather, identity_finalizers},
    queue::{Cause, Item},
    reconcile::{Outcome, catch_panic, reconcile},
    schedule,
};
use crate::{
    api::{
        AzureCluster, AzureMachine, AzureMachinePool, AzureMachinePoolMachine,
        AzureMachineTemplate, AzureManagedCluster, AzureManagedControlPlane,
        AzureManagedMachinePool,
        aso::{
            self, AzureASOManagedCluster, AzureASOManagedControlPlane, AzureASOManagedMachinePool,
        },
    },
    model::ObjectName,
    telemetry::metrics::METRICS,
};

/// Covers what no watch reports of an identity or its Secret, such as one in another namespace.
const FINALIZER_RESYNC: Duration = Duration::from_secs(300);

pub fn run(cx: Arc<Context>, item: Item) -> BoxFuture<'static, ()> {
    let settings = &cx.reader.settings;
    let (clusters, machines) = (settings.cluster_concurrency, settings.machine_concurrency);
    let (pools, instances) = (settings.pool_concurrency, settings.pool_machine_concurrency);
    match item.name.kind.as_str() {
        "Secret" | "AzureClusterIdentity" => run_identity_finalizers(cx, item, clusters).boxed(),
        "AzureCluster" => run_object::<AzureCluster>(cx, item, clusters).boxed(),
        "AzureMachine" => run_object::<AzureMachine>(cx, item, machines).boxed(),
        "AzureMachineTemplate" => run_object::<AzureMachineTemplate>(cx, item, machines).boxed(),
        kind if aso::is_kind(kind) && !settings.gates.aso_api => async {}.boxed(),
        "AzureASOManagedCluster" => {
            run_object::<AzureASOManagedCluster>(cx, item, clusters).boxed()
        }
        "AzureASOManagedControlPlane" => {
            run_object::<AzureASOManagedControlPlane>(cx, item, clusters).boxed()
        }
        "AzureASOManagedMachinePool" => {
            run_object::<AzureASOManagedMachinePool>(cx, item, pools).boxed()
        }
        _ if !settings.gates.machine_pool => async {}.boxed(),
        "AzureMachinePool" => run_object::<AzureMachinePool>(cx, item, pools).boxed(),
        "AzureMachinePoolMachine" => {
            run_object::<AzureMachinePoolMachine>(cx, item, instances).boxed()
        }
        "AzureManagedCluster" => run_object::<AzureManagedCluster>(cx, item, clusters).boxed(),
        "AzureManagedControlPlane" => {
            run_object::<AzureManagedControlPlane>(cx, item, clusters).boxed()
        }
        "AzureManagedMachinePool" => run_object::<AzureManagedMachinePool>(cx, item, pools).boxed(),
        _ => async {}.boxed(),
    }
}

/// What an object's task remembers from one reconcile to the next.
#[derive(Default)]
struct Memory {
    backoff: Backoff,
    uid: Option<String>,
}

/// How long an object rests after a reconcile.
struct Rest {
    /// Even if it changes.
    at_least: Duration,
    until: Instant,
    /// Reaching this generation is no change.
    generation: Option<i64>,
}

/// Runs until the object is gone.
async fn run_object<K: Gather>(cx: Arc<Context>, item: Item, concurrency: u16) {
    let (reader, name) = (&cx.reader, &item.name);
    let object = reader.caches.summary::<K>(&name.namespace, &name.name);
    let object = object.filter(|_| item.cause == Cause::Startup);
    if let Some(delay) = object.map(|it| schedule::startup_delay::<K>(reader, &it)) {
        item.wait(delay, None).await;
    }
    let mut memory = Memory::default();
    // Boxed, so that an idle task does not hold the memory of a turn.
    while let Some(rest) = Box::pin(take_turn::<K>(&cx, &item, concurrency, &mut memory)).await {
        if !rest.at_least.is_zero() {
            sleep(rest.at_least).await;
        }
        (item.wait(rest.until - Instant::now(), rest.generation)).await;
    }
    cx.engine.forget(&name.to_string());
    reader.findings.forget(name);
}

/// Waits for a worker, and reconciles. Returns `None` if the object is gone.
async fn take_turn<K: Gather>(
    cx: &Context,
    item: &Item,
    concurrency: u16,
    Memory { backoff, uid }: &mut Memory,
) -> Option<Rest> {
    let (reader, name) = (&cx.reader, &*item.name);
    let object = reader.caches.summary::<K>(&name.namespace, &name.name)?;
    if *uid != object.uid {
        uid.clone_from(&object.uid);
        cx.engine.forget(&name.to_string());
    }
    let at_least = K::shortest_interval(&reader.caches, name);
    let pool = schedule::worker_pool::<K>(reader, &object);
    let worker = cx.worker_pools.acquire(&name.kind, pool, concurrency).await;
    item.clear_changes();
    let result = reconcile_with_metrics::<K>(cx, name, backoff).await;
    drop(worker);
    let generation = result.as_ref().ok().and_then(Outcome::generation);
    let retry_after = match result {
        Ok(Outcome::Gone) => return None,
        Ok(outcome) => {
            *backoff = Backoff::default();
            outcome.retry_after()
        }
        Err(error) => Some(backoff.failed(name, &error)),
    };
    let resync = schedule::next_resync(reader, &object);
    Some(Rest {
        at_least,
        until: Instant::now() + retry_after.map_or(resync, |after| after.min(resync)),
        generation: generation.filter(|_| K::SPEC_WRITES_ARE_RESULTS),
    })
}

/// One reconcile, with its span and its metrics.
async fn reconcile_with_metrics<K: Gather>(
    cx: &Context,
    name: &ObjectName,
    backoff: &Backoff,
) -> Result<Outcome, ReconcileError> {
    let (begun, object) = (Instant::now(), name.to_string());
    let span = tracing::info_span!("reconcile", object);
    // Boxed, so that a task that waits for a worker does not hold the memory of a reconcile.
    let work = Box::pin(reconcile::<K>(cx, name, backoff).instrument(span));
    let outcome = catch_panic(work).await;
    let result = match &outcome {
        Ok(outcome) => outcome.label(),
        Err(error) if error.is_conflict() => "conflict",
        Err(_) => "error",
    };
    tracing::debug!(object, result, "reconciled");
    METRICS.reconciles.with([K::kind(&()), result.into()]).inc();
    let durations = &METRICS.reconcile_duration_seconds;
    durations.observe([K::kind(&())], begun.elapsed());
    outcome
}

/// Keeps the finalizers of an identity or its Secret right. Runs for as long as it has any of ours.
async fn run_identity_finalizers(cx: Arc<Context>, item: Item, concurrency: u16) {
    let (name, mut backoff) = (&item.name, Backoff::default());
    let reconcile = || async {
        let check = identity_finalizers::check(&cx.reader, name).await?;
        if let Some(write) = check.write {
            execute::write_to_target(&cx.kube, write).await?;
        }
        Ok(check.is_in_use)
    };
    loop {
        let worker = (cx.worker_pools).acquire(&name.kind, String::new(), concurrency);
        let worker = worker.await;
        item.clear_changes();
        let result = catch_panic(Box::pin(reconcile())).await;
        drop(worker);
        let retry_after = match result {
            Ok(false) => return,
            Ok(true) => {
                backoff = Backoff::default();
                FINALIZER_RESYNC
            }
            Err(error) => backoff.failed(name, &error),
        };
        item.wait(retry_after, None).await;
    }
}
