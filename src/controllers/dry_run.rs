//! What reconciles would do, for `capz plan --live` and `capz takeover`.
//!
//! A dry run uses the manager's own `gather` and planners. It has no executor and no engine that
//! writes, and its Kubernetes client refuses every write.

use std::sync::Arc;

use futures::{StreamExt, stream};
use kube::{ResourceExt, runtime::watcher::Event};
use serde_json::Value;

use super::{
    Dependencies, Settings,
    cache::{Cached, Caches, Store, Summary, Writer},
    client::{CALL_DEADLINE, read_only, with_deadline},
    error::ReconcileError,
    gather::{DryRunAuth, Gather, Gathered, Inspector, Reader, Scope},
};
use crate::{
    api::{
        AzureCluster, AzureMachine, AzureManagedControlPlane, Object,
        capi::{Cluster, is_deleting},
        json::text,
        namespace,
    },
    engine::{Preview, preview},
    model::{Ledger, ObjectName, Observed, Problem, Reason, Report},
    plan::{InfraKind, Planner},
    services::ownership_tag,
};

const CONCURRENCY: usize = 8;

/// What reconciling one object would do.
#[derive(Debug, Default)]
pub struct DryRunResult {
    pub azure: Preview,
    /// The Machines that a pool would drain and delete, at once or during a rollout.
    pub machines_to_delete: Vec<String>,
    /// The object is being deleted, so all of its Azure resources would go.
    pub is_deleting: bool,
}

impl From<ReconcileError> for DryRunResult {
    fn from(error: ReconcileError) -> Self {
        let mut azure = Preview::default();
        match error {
            ReconcileError::Problem(problem) => azure.problems.push(problem),
            error => azure.unread.push(Problem::new(
                Reason::KubernetesUnavailable,
                format!("A call to the management cluster failed: {error}."),
            )),
        }
        Self {
            azure,
            ..Self::default()
        }
    }
}

/// A view of the management cluster as it was when this was created.
pub struct DryRun {
    reader: Reader,
    /// The manager keeps only their summaries.
    machines: Store<AzureMachine>,
    /// The objects that do not fit our types, each with the reason.
    pub unreadable: Vec<String>,
}

impl DryRun {
    /// `edits` take the place of the stored objects of their names, or join them.
    pub async fn new(
        mut dependencies: Dependencies,
        settings: Settings,
        auth: DryRunAuth,
        edits: Vec<Value>,
    ) -> anyhow::Result<Self> {
        dependencies.kube = read_only(with_deadline(dependencies.kube, CALL_DEADLINE));
        let (caches, writers) = Caches::new();
        let mut reader = Reader::new(dependencies, settings, caches);
        (reader.auth, reader.edits) = (Some(auth), edits.into());
        let (summaries, machines) = (writers.summaries, Writer::new(AzureMachine::cluster_name));
        let mut run = Self {
            reader,
            machines: machines.store(),
            unreadable: Vec::new(),
        };
        run.fill(writers.clusters).await?;
        run.fill(writers.machines).await?;
        run.fill(writers.machine_pools).await?;
        run.fill(writers.identities).await?;
        summarize(
            run.fill(writers.azure_clusters).await?,
            summaries.azure_clusters,
        );
        summarize(run.fill(machines).await?, summaries.azure_machines);
        summarize(run.fill(writers.pools).await?, summaries.pools);
        summarize(
            run.fill(writers.control_planes).await?,
            summaries.control_planes,
        );
        summarize(
            run.fill(writers.managed_pools).await?,
            summaries.managed_pools,
        );
        summarize(
            run.fill(writers.aso_clusters).await?,
            summaries.aso_clusters,
        );
        summarize(
            run.fill(writers.aso_control_planes).await?,
            summaries.aso_control_planes,
        );
        summarize(run.fill(writers.aso_pools).await?, summaries.aso_pools);
        Ok(run)
    }

    /// Fills a cache from one list and from the edits.
    async fn fill<K: Object>(&mut self, mut writer: Writer<K>) -> anyhow::Result<Store<K>> {
        let (reader, namespace) = (&self.reader, self.reader.settings.namespace.as_deref());
        let stored = reader.list_json::<K>(namespace).await?;
        for object in stored.into_iter().chain(reader.edits_of::<K>().cloned()) {
            let [namespace, name] = ["namespace", "name"].map(|it| text(&object["metadata"][it]));
            let name = ObjectName::new::<K>(namespace, name);
            match serde_json::from_value(object) {
                Ok(object) => writer.apply(&Event::Apply(object)),
                Err(error) => (self.unreadable).push(format!("{name} cannot be read: {error}")),
            }
        }
        Ok(writer.store())
    }

    pub fn into_inspector(self) -> Inspector {
        Inspector(self.reader)
    }

    /// Covers every object of a Cluster that has Azure resources, paused or not. `ledger` takes the
    /// place of the ledger of its AzureCluster or AzureManagedControlPlane.
    pub async fn cluster(
        &self,
        namespace: &str,
        name: &str,
        ledger: Option<&Ledger>,
    ) -> anyhow::Result<Vec<(ObjectName, DryRunResult)>> {
        let Some(cluster) = &self.reader.get_cached(namespace, name).await? else {
            return Ok(Vec::new());
        };
        let caches = &self.reader.caches;
        let mut all = self.kind(&caches.azure_clusters, cluster, ledger).await;
        all.extend(self.kind(&caches.control_planes, cluster, ledger).await);
        all.extend(self.kind(&self.machines, cluster, None).await);
        all.extend(self.kind(&caches.pools, cluster, None).await);
        all.extend(self.kind(&caches.managed_pools, cluster, None).await);
        all.extend(self.kind(&caches.aso_clusters, cluster, None).await);
        all.extend(self.kind(&caches.aso_control_planes, cluster, None).await);
        all.extend(self.kind(&caches.aso_pools, cluster, None).await);
        Ok(all)
    }

    async fn kind<K: Gather>(
        &self,
        store: &Store<K>,
        cluster: &Arc<Cluster>,
        ledger: Option<&Ledger>,
    ) -> Vec<(ObjectName, DryRunResult)> {
        let mut objects = store.with_key(&cluster.name_any());
        objects.retain(|it| namespace(&**it) == namespace(&**cluster));
        objects.retain(|it| !it.is_externally_managed() && !it.is_ignored(Some(cluster)));
        let reconcile = async |object: &K| -> Result<DryRunResult, ReconcileError> {
            if is_deleting(object) {
                return Ok(DryRunResult {
                    is_deleting: true,
                    ..DryRunResult::default()
                });
            }
            let mut scope = Scope::new(&self.reader, object.clone(), Some(cluster.clone()));
            scope.open_ledger().await?;
            if let Some(ledger) = ledger {
                scope.ledger = ledger.clone();
            }
            let Gathered { input, azure } = scope.gather().await?;
            Ok(run(
                scope,
                Gathered {
                    input: &input,
                    azure,
                },
            )
            .await)
        };
        let results = stream::iter(&objects).map(async |object| {
            let result = reconcile(object).await.unwrap_or_else(Into::into);
            (ObjectName::of(&**object), result)
        });
        results.buffered(CONCURRENCY).collect().await
    }

    /// What deleting an AzureCluster or an AzureManagedControlPlane would do.
    pub async fn deletion(&self, name: &ObjectName) -> anyhow::Result<Option<DryRunResult>> {
        match name.kind.as_str() {
            "AzureCluster" => self.deletion_of::<AzureCluster>(name).await,
            "AzureManagedControlPlane" => self.deletion_of::<AzureManagedControlPlane>(name).await,
            _ => Ok(None),
        }
    }

    async fn deletion_of<K: Gather + Cached>(
        &self,
        name: &ObjectName,
    ) -> anyhow::Result<Option<DryRunResult>> {
        // By the time of this deletion, the cluster's machines and pools are gone.
        let (mut reader, (empty, _writers)) = (self.reader.clone(), Caches::new());
        reader.caches.summaries.azure_machines = empty.summaries.azure_machines;
        reader.caches.summaries.pools = empty.summaries.pools;
        reader.caches.summaries.managed_pools = empty.summaries.managed_pools;
        reader.caches.pools = empty.pools;
        reader.caches.managed_pools = empty.managed_pools;

        let object = reader.get_cached::<K>(&name.namespace, &name.name).await?;
        let Some(object) = object.filter(|it| !it.is_externally_managed()) else {
            return Ok(None);
        };
        let cluster = reader.owner(&*object).await?;
        let mut scope = Scope::new(&reader, K::clone(&object), cluster);
        scope.is_deleting = true;
        let reconcile = async {
            scope.open_ledger().await?;
            let Gathered { input, azure } = K::gather_deletion(&mut scope).await?;
            Ok::<_, ReconcileError>(
                run(
                    scope,
                    Gathered {
                        input: &*input,
                        azure,
                    },
                )
                .await,
            )
        };
        Ok(Some(reconcile.await.unwrap_or_else(Into::into)))
    }
}

async fn run<K: Gather>(
    mut scope: Scope<'_, K>,
    gathered: Gathered<&dyn Planner<K::Status>>,
) -> DryRunResult {
    let (planner, Some(target)) = (gathered.input, gathered.azure) else {
        let mut result = DryRunResult::default();
        result.azure.problems = scope.problems;
        return result;
    };
    let observed = Observed::new(ownership_tag(&target.cluster), scope.ledger);
    let mut azure = preview(&target.client, observed, &|it: &_| planner.plan(it)).await;
    let mut report = Report {
        observed: azure.observed.clone(),
        ..Report::default()
    };
    planner.conclude(&mut report, &mut scope.status);
    azure.notes.extend(report.notes);
    DryRunResult {
        azure,
        machines_to_delete: report.machines_to_replace.into_iter().collect(),
        is_deleting: false,
    }
}

fn summarize<K: InfraKind>(objects: Store<K>, mut summaries: Writer<Summary>) {
    for object in objects.state() {
        summaries.apply(&Event::Apply(Summary::of(&*object)));
    }
}
