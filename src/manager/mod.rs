//! The process: flags, the servers, leader election and shutdown.
//!
//! Every replica serves the webhooks and its metrics. Only the leader runs the controllers.

mod diagnostics;
pub(crate) mod environment;
mod flags;
mod leader;
mod serve;
mod tls;

use anyhow::Context;
pub use flags::Flags;
use tokio::{
    signal::unix::{SignalKind, signal},
    task::JoinSet,
};

use crate::{controllers, telemetry::metrics::METRICS};

/// The allocator keeps free memory for each thread, so a large node would cost memory for nothing.
const MAX_THREADS: usize = 4;

/// Returns an error only if it comes before there is a log. Any later one is the log's last entry.
pub fn main(flags: Flags) -> anyhow::Result<()> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime
        .worker_threads(threads.min(MAX_THREADS))
        .enable_all();
    runtime.build()?.block_on(async {
        let traces = flags.enable_tracing.then(environment::traces).transpose()?;
        flags.logging.install(traces.as_ref())?;
        let result = run(&flags).await;
        if let Some(traces) = traces {
            tokio::task::block_in_place(|| traces.flush());
        }
        if let Err(error) = result {
            tracing::error!("{error:#}");
            std::process::exit(1);
        }
        Ok(())
    })
}

async fn run(flags: &Flags) -> anyhow::Result<()> {
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "starting");
    for (setting, why) in flags.without_effect() {
        tracing::warn!("{setting} has no effect: {why}");
    }
    let settings = flags.settings()?;
    let kube = connect(flags)
        .await
        .context("cannot configure the Kubernetes client")?;
    let azure = environment::azure()?;
    let election = flags.election(&kube, &settings.instance)?;
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    let mut servers = serve::Servers::start(flags, settings.gates, kube.clone())?;

    // As a task, the watches wake reconciles without a switch of threads, and cannot hold up the
    // renewal of the lease.
    let mut task = JoinSet::new();
    let work = async {
        METRICS.leader.with([]).set(1);
        let dependencies = controllers::Dependencies::new(kube, azure);
        task.spawn(controllers::run(dependencies, settings));
        if let Some(Err(panic)) = task.join_next().await {
            std::panic::resume_unwind(panic.into_panic());
        }
    };
    let lead = async {
        match &election {
            Some(election) => election.lead(work).await,
            None => {
                work.await;
                Ok(())
            }
        }
    };
    let result = tokio::select! {
        result = lead => result,
        error = servers.failure() => Err(error),
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    // The controllers are safe to drop at any point, so they stop here and now.
    task.shutdown().await;
    METRICS.leader.with([]).set(0);
    let release = async {
        if let (Some(election), Ok(())) = (&election, &result) {
            election.release().await;
        }
    };
    tokio::join!(servers.drain(), release);
    result
}

async fn connect(flags: &Flags) -> anyhow::Result<kube::Client> {
    if let Some(path) = &flags.kubeconfig {
        return environment::kube_client(Some(path), None).await;
    }
    let config = kube::Config::incluster();
    Ok(config
        .context("not in a cluster, and no --kubeconfig is given")?
        .try_into()?)
}
