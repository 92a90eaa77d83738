//! The controllers: one reconcile loop that all kinds share.
//!
//! ```text
//! watches ──▶ queue ──▶ reconcile:  gather     reads Kubernetes
//!                                   execute    stores the finalizer and the ledger
//!                                   engine     makes the plan true in Azure
//!                                   conclude   decides what to write to Kubernetes
//!                                   execute    writes it, and then the status
//! ```
//!
//! The planners and `conclude` are pure, and live in [`crate::plan`].

mod backoff;
mod cache;
pub mod client;
mod clock;
mod dry_run;
mod error;
mod execute;
mod gather;
mod object_metrics;
mod queue;
mod reconcile;
mod schedule;
mod watches;
mod worker;
mod workload;

use std::{collections::BTreeSet, path::PathBuf, sync::Arc, time::Duration};

use tokio::time::Instant;

use self::{
    cache::Caches,
    gather::Reader,
    queue::{Queue, WorkerPools},
};
pub use self::{
    clock::{Clock, SystemClock},
    dry_run::{DryRun, DryRunResult},
    gather::{DryRunAuth, Inspection, Inspector},
    workload::Connector,
};
use crate::{
    api::{
        FeatureGates,
        admission::{Entropy, SystemEntropy},
    },
    arm::Azure,
    engine::Engine,
    plan::consent::Consent,
};

#[derive(Clone, Debug)]
pub struct Settings {
    pub gates: FeatureGates,
    /// Watch only this namespace.
    pub namespace: Option<String>,
    /// Handle only objects whose watch-filter label has this value.
    pub watch_filter: Option<String>,
    pub sync_period: Duration,
    pub reconcile_timeout: Duration,
    /// How long a VM may run without a Node before its serial log is read.
    pub node_join_timeout: Duration,
    pub cluster_concurrency: u16,
    pub machine_concurrency: u16,
    pub pool_concurrency: u16,
    pub pool_machine_concurrency: u16,
    /// For an AzureCluster that names no subscription.
    pub subscription: Option<String>,
    /// The projected token with which workload identities sign in.
    pub federated_token_file: PathBuf,
    /// Whether an AzureMachine that was not cloned from a template gets its own `azure.json`.
    pub machine_cloud_config: bool,
    /// This replica's name, for events.
    pub instance: String,
    /// For the report of `capz takeover`: the consents that it records before the manager runs.
    pub assumed_consents: BTreeSet<Consent>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            gates: FeatureGates::default(),
            namespace: None,
            watch_filter: None,
            sync_period: Duration::from_secs(10 * 60),
            reconcile_timeout: Duration::from_secs(90 * 60),
            node_join_timeout: Duration::from_secs(10 * 60),
            cluster_concurrency: 10,
            machine_concurrency: 10,
            pool_concurrency: 10,
            pool_machine_concurrency: 10,
            subscription: None,
            federated_token_file: PathBuf::new(),
            machine_cloud_config: true,
            instance: "capz".into(),
            assumed_consents: BTreeSet::new(),
        }
    }
}

/// All that the controllers use of the outside world. The simulation has an in-memory form of each.
pub struct Dependencies {
    pub kube: kube::Client,
    pub azure: Azure,
    pub workload_clusters: Connector,
    pub clock: Arc<dyn Clock>,
    pub entropy: Arc<dyn Entropy>,
}

impl Dependencies {
    pub fn new(kube: kube::Client, azure: Azure) -> Self {
        Self {
            kube,
            azure,
            workload_clusters: Arc::new(kube::Client::try_from),
            clock: Arc::new(SystemClock),
            entropy: Arc::new(SystemEntropy),
        }
    }
}

/// What the reconciles of one manager share.
struct Context {
    reader: Reader,
    /// For the watches and the executor. Everything else reads through `reader`.
    kube: kube::Client,
    engine: Engine,
    queue: Queue,
    worker_pools: WorkerPools,
    started: Instant,
}

/// Runs until dropped, which is safe at any moment.
pub async fn run(mut dependencies: Dependencies, settings: Settings) {
    dependencies.kube = client::with_deadline(dependencies.kube, client::CALL_DEADLINE);
    let ((caches, writers), (queue, requests)) = (Caches::new(), Queue::new());
    let cx = Arc::new(Context {
        kube: dependencies.kube.clone(),
        engine: Engine::new(settings.sync_period),
        reader: Reader::new(dependencies, settings, caches),
        queue,
        worker_pools: WorkerPools::default(),
        started: Instant::now(),
    });
    object_metrics::serve(&cx);
    let reconcile = async {
        cx.reader.caches.wait_until_filled().await;
        tracing::info!("caches are filled; reconciling");
        queue::run(requests, |turn| worker::take_turn(cx.clone(), turn)).await;
    };
    tokio::join!(watches::run(&cx, writers), reconcile);
}
