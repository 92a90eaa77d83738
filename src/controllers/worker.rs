//! One turn of one object: it waits for a worker, reconciles, and says when the next turn is due.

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
    queue::{Cause, Rest, Turn},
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

/// Yields `None` if the object needs no further turn.
pub fn take_turn(cx: Arc<Context>, turn: Turn) -> BoxFuture<'static, Option<Rest>> {
    let settings = &cx.reader.settings;
    let (clusters, machines) = (settings.cluster_concurrency, settings.machine_concurrency);
    let (pools, instances) = (settings.pool_concurrency, settings.pool_machine_concurrency);
    match turn.name.kind.as_str() {
        "Secret" | "AzureClusterIdentity" => identity_finalizers_turn(cx, turn, clusters).boxed(),
        "AzureCluster" => object_turn::<AzureCluster>(cx, turn, clusters).boxed(),
        "AzureMachine" => object_turn::<AzureMachine>(cx, turn, machines).boxed(),
        "AzureMachineTemplate" => object_turn::<AzureMachineTemplate>(cx, turn, machines).boxed(),
        kind if aso::is_kind(kind) && !settings.gates.aso_api => async { None }.boxed(),
        "AzureASOManagedCluster" => {
            object_turn::<AzureASOManagedCluster>(cx, turn, clusters).boxed()
        }
        "AzureASOManagedControlPlane" => {
            object_turn::<AzureASOManagedControlPlane>(cx, turn, clusters).boxed()
        }
        "AzureASOManagedMachinePool" => {
            object_turn::<AzureASOManagedMachinePool>(cx, turn, pools).boxed()
        }
        _ if !settings.gates.machine_pool => async { None }.boxed(),
        "AzureMachinePool" => object_turn::<AzureMachinePool>(cx, turn, pools).boxed(),
        "AzureMachinePoolMachine" => {
            object_turn::<AzureMachinePoolMachine>(cx, turn, instances).boxed()
        }
        "AzureManagedCluster" => object_turn::<AzureManagedCluster>(cx, turn, clusters).boxed(),
        "AzureManagedControlPlane" => {
            object_turn::<AzureManagedControlPlane>(cx, turn, clusters).boxed()
        }
        "AzureManagedMachinePool" => {
            object_turn::<AzureManagedMachinePool>(cx, turn, pools).boxed()
        }
        _ => async { None }.boxed(),
    }
}

async fn object_turn<K: Gather>(cx: Arc<Context>, turn: Turn, concurrency: u16) -> Option<Rest> {
    let name = turn.name.clone();
    let rest = reconcile_once::<K>(&cx, turn, concurrency).await;
    if rest.is_none() {
        cx.engine.forget(&name.to_string());
        cx.reader.findings.forget(&name);
    }
    rest
}

async fn reconcile_once<K: Gather>(cx: &Context, mut turn: Turn, concurrency: u16) -> Option<Rest> {
    let (reader, name) = (&cx.reader, &*turn.name);
    let object = reader.caches.summary::<K>(&name.namespace, &name.name)?;
    if turn.cause == Cause::Startup {
        let delay = schedule::startup_delay::<K>(reader, &object);
        if !delay.is_zero() {
            return Some(turn.rest(delay, None));
        }
    }
    if turn.memory.uid != object.uid {
        turn.memory.uid.clone_from(&object.uid);
        cx.engine.forget(&name.to_string());
    }
    let interval = K::shortest_interval(&reader.caches, name);
    let pool = schedule::worker_pool::<K>(reader, &object);
    let worker = cx.worker_pools.acquire(&name.kind, pool, concurrency).await;
    turn.clear_changes();
    let result = reconcile_with_metrics::<K>(cx, name, &turn.memory.backoff).await;
    drop(worker);
    let generation = result.as_ref().ok().and_then(Outcome::generation);
    let retry_after = match result {
        Ok(Outcome::Gone) => return None,
        Ok(outcome) => {
            turn.memory.backoff = Backoff::default();
            outcome.retry_after()
        }
        Err(error) => Some(turn.memory.backoff.failed(name, &error)),
    };
    let resync = schedule::next_resync(reader, &object);
    let time = retry_after.map_or(resync, |after| after.min(resync));
    let rest = turn.rest(time, generation.filter(|_| K::SPEC_WRITES_ARE_RESULTS));
    if !interval.is_zero() {
        sleep(interval).await;
    }
    Some(rest)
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

/// Keeps the finalizers of an identity or its Secret right, for as long as it has any of ours.
async fn identity_finalizers_turn(
    cx: Arc<Context>,
    mut turn: Turn,
    concurrency: u16,
) -> Option<Rest> {
    let name = &*turn.name;
    let reconcile = async {
        let check = identity_finalizers::check(&cx.reader, name).await?;
        if let Some(write) = check.write {
            execute::write_to_target(&cx.kube, write).await?;
        }
        Ok(check.is_in_use)
    };
    let worker = (cx.worker_pools).acquire(&name.kind, String::new(), concurrency);
    let worker = worker.await;
    turn.clear_changes();
    let result = catch_panic(Box::pin(reconcile)).await;
    drop(worker);
    let retry_after = match result {
        Ok(false) => return None,
        Ok(true) => {
            turn.memory.backoff = Backoff::default();
            FINALIZER_RESYNC
        }
        Err(error) => turn.memory.backoff.failed(name, &error),
    };
    Some(turn.rest(retry_after, None))
}
