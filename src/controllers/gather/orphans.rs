//! Looks for a cluster's orphans: one list of each of its resource groups, against what its objects claim.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use kube::ResourceExt;
use serde_json::Value;

use super::{Gather, Reader, Result, Scope, preconditions::group_contents};
use crate::{
    api::{
        AzureCluster, AzureMachine, AzureMachinePool, AzureManagedControlPlane,
        capi::{self, MachinePool, is_deleting},
        namespace,
    },
    arm::Client,
    controllers::error::ReconcileError,
    model::{ErrorClass, Id, ObjectName, Observed, Phase, Problem, Reason, Report, kind},
    plan::{
        Infra,
        group::{
            Contents,
            orphans::{self, CONDITION, Claims},
        },
    },
    services::group,
};

/// The objects of every Cluster that has one name, and so one ownership tag.
#[derive(Clone, Copy)]
pub struct Claimants<'a> {
    pub reader: &'a Reader,
    pub cluster: &'a str,
    /// That of the Cluster in question. Only its machines and pools claim by name.
    pub namespace: &'a str,
    pub infra: Option<&'a Infra>,
}

impl Claimants<'_> {
    fn add_ledgers<K: Gather>(self, claims: &mut Claims) {
        let caches = &self.reader.caches;
        for object in caches.summaries_of::<K>(self.cluster) {
            claims.add_ledger(object.stored_ledger());
        }
    }

    /// Enough to rule most resources out. It lacks what a machine or a pool is about to adopt.
    fn cached_claims(self) -> Claims {
        let mut claims = self.claims(&[], &[]);
        self.add_ledgers::<AzureMachine>(&mut claims);
        self.add_ledgers::<AzureMachinePool>(&mut claims);
        claims
    }

    /// The caches may lag, or lack the objects of another manager.
    pub async fn current_claims(self) -> Result<Claims> {
        let (reader, label) = (
            self.reader,
            format!("{}={}", capi::CLUSTER_NAME, self.cluster),
        );
        let watched = reader.settings.namespace.as_deref();
        let machines = reader.list::<AzureMachine>(watched, &label).await?;
        let pools = reader.list::<AzureMachinePool>(watched, &label).await?;
        Ok(self.claims(&machines, &pools))
    }

    fn claims(self, machines: &[AzureMachine], pools: &[AzureMachinePool]) -> Claims {
        let (mut claims, caches) = (Claims::default(), &self.reader.caches);
        let infra = |its: &str| self.infra.filter(|_| its == self.namespace);
        for machine in machines {
            claims.add_machine(machine, infra(namespace(machine)));
        }
        // A pool gets the label of its Cluster only once that is not paused.
        let owners = caches.machine_pools.state_filter(|it: &MachinePool| {
            let cluster = it.labels().get(capi::CLUSTER_NAME);
            namespace(it) == self.namespace && cluster.is_some_and(|it| it == self.cluster)
        });
        let names = owners.iter().filter_map(|it| it.azure_pool());
        for pool in names.filter_map(|it| caches.get::<AzureMachinePool>(self.namespace, it)) {
            claims.add_pool(&pool, self.infra);
        }
        for pool in pools {
            claims.add_pool(pool, infra(namespace(pool)));
        }
        self.add_ledgers::<AzureCluster>(&mut claims);
        self.add_ledgers::<AzureManagedControlPlane>(&mut claims);
        claims
    }

    /// The orphans among `members`. A list lags, so each that is not `known` is confirmed by a read,
    /// and has the body that this returned.
    pub async fn orphans(
        self,
        (client, observed): (&Client, &Observed),
        members: &[Value],
        known: &BTreeSet<Id>,
    ) -> Result<BTreeMap<Id, Value>> {
        let mut listed = orphans::find(members, observed, &self.cached_claims());
        if !listed.keys().all(|it| known.contains(it)) {
            listed = orphans::find(members, observed, &self.current_claims().await?);
        }
        let confirm = async |id: Id, listed: &Value| {
            if known.contains(&id) || id.kind().is_none() {
                return Ok(Some((id, listed.clone())));
            }
            let body = client.get(&id).await;
            let body = body.map_err(|error| Problem::of_read(&id.label(), &error))?;
            let stays = |it: &Value| observed.is_marked(it) && Phase::of(it) != Phase::Deleting;
            Ok::<_, ReconcileError>(body.filter(stays).map(|it| (id, it)))
        };
        let reads: Vec<_> = listed.into_iter().map(|it| confirm(it.0, it.1)).collect();
        Ok(try_join_all(reads).await?.into_iter().flatten().collect())
    }
}

/// All that these resource groups hold.
pub async fn list(client: &Client, groups: [Id; 2]) -> Result<Vec<Value>, Problem> {
    let mut members = Vec::new();
    for id in BTreeSet::from(groups) {
        let (all, version) = (group::contents(&id).id, kind::GROUP_CONTENTS.api_version);
        match client.list(all.collection(), version, &[]).await {
            Ok(listed) => members.extend::<Vec<Value>>(listed),
            Err(error) if error.class == ErrorClass::Absent => {}
            Err(error) => {
                let what = format!("the contents of {}", id.label());
                return Err(Problem::of_read(&what, &error));
            }
        }
    }
    Ok(members)
}

/// Has a condition name the orphans. Until the cluster has converged, its ledger may be incomplete.
pub async fn advise<K: Gather>(
    scope: &mut Scope<'_, K>,
    report: &Report,
    groups: [Id; 2],
    infra: Option<&Infra>,
) -> Result<()> {
    let cluster = scope.cluster.clone().filter(|_| report.is_converged());
    let Some(cluster) = cluster.filter(|it| !is_deleting(&**it)) else {
        scope.keep_advice(CONDITION, Reason::OrphansFound);
        return Ok(());
    };
    let (reader, name) = (scope.reader, ObjectName::of(&scope.object));
    let client = scope.access(&scope.ledger.origin.clone()).await?.client;
    let claimants = Claimants {
        reader,
        cluster: &cluster.name_any(),
        namespace: &name.namespace,
        infra,
    };
    let found = async {
        let (members, known) = (list(&client, groups).await?, reader.findings.orphans(&name));
        (claimants.orphans((&client, &report.observed), &members, &known)).await
    };
    match found.await {
        Ok(found) => {
            let ids = found.into_keys().collect();
            scope.advise(CONDITION, orphans::problem(&ids, &*cluster));
            reader.findings.set_orphans(name, ids);
        }
        // The cluster works all the same, and its identity need not have the right to list.
        Err(error) => {
            tracing::debug!(%error, "cannot look for orphans");
            scope.keep_advice(CONDITION, Reason::OrphansFound);
        }
    }
    Ok(())
}

/// What the deletion of a cluster must know to decide about its resource groups and its orphans.
pub async fn contents<K: Gather>(scope: &Scope<'_, K>, infra: Option<&Infra>) -> Result<Contents> {
    let claimants = Claimants {
        reader: scope.reader,
        cluster: &scope.cluster_name(),
        namespace: namespace(&scope.object),
        infra,
    };
    Ok(Contents {
        claims: Some(claimants.current_claims().await?),
        ..group_contents(scope)
    })
}
