//! AzureManagedControlPlane.

use std::time::Duration;

use kube::ResourceExt;

use super::{credentials, pools, referenced};
use crate::{
    api::{
        AzureMachinePool, AzureManagedControlPlane, AzureManagedMachinePool,
        capi::{Cluster, is_deleting},
        namespace,
    },
    controllers::{
        cache::Caches,
        gather::{
            Deletion, Gather, Gathered, Reader, Result, Scope, orphans,
            preconditions::{all_deleted, no_name_conflict},
        },
    },
    engine::Engine,
    model::{ObjectName, Problem, Report},
    plan::{
        InfraKind,
        aks::{
            ControlPlaneTeardown,
            claims::control_plane_may_own,
            control_plane::{Input, serving},
            secrets::{ISSUER, issuer},
        },
    },
    services::aks::{cluster::Ranges, patches::Texts},
};

impl Gather for AzureManagedControlPlane {
    type Input = Input;

    async fn gather(scope: &mut Scope<'_, Self>, cluster: &Cluster) -> Result<Gathered<Input>> {
        let (reader, object, name) = (scope.reader, scope.object.clone(), cluster.name_any());
        if is_copy(scope) {
            return Err(Self::without_owner().into());
        }
        let aks = reader.aks(&object, &name)?;
        let access = scope.access(&aks.origin).await?;
        scope.check_claims(|id| control_plane_may_own(&aks, id));
        no_name_conflict(scope, aks.base_resources())?;
        scope.protect(access.identity)?;
        scope.ledger.assign_instance_id(reader.entropy.uuid());
        scope.add_finalizer(aks.origin.clone());

        let pools = pools(reader, namespace(&object), &name);
        let mut patches = vec![Texts::of_cluster(&object.spec.class)];
        patches.extend(pools.iter().map(|it| Texts::of_pool(&it.object.spec.class)));
        let (network, client) = (
            &cluster.spec.cluster_network,
            access.client.with_preview_version(aks.preview_version()),
        );
        let input = Input {
            referenced: referenced(reader, namespace(&object), patches).await?,
            object,
            aks,
            ranges: Ranges {
                pods: network.pods.cidr_blocks.clone(),
                services: network.services.cidr_blocks.clone(),
            },
            pools,
            reads_health: reader.settings.gates.aks_resource_health,
            cluster_deleting: is_deleting(cluster),
            now: reader.clock.now(),
            credentials: None,
        };
        Ok(Gathered::in_azure(input, client, name))
    }

    async fn gather_deletion(scope: &mut Scope<'_, Self>) -> Result<Deletion<Self>> {
        if scope.ledger.owns_no_resources() && is_copy(scope) {
            return Ok(Gathered::nothing_to_delete());
        }
        pools_are_deleted(scope)?;
        if scope.ledger.owns_no_resources() {
            return Ok(Gathered::nothing_to_delete());
        }
        let name = scope.cluster_name();
        let aks = scope.reader.aks(&scope.object, &name)?;
        scope.check_claims(|id| control_plane_may_own(&aks, id));
        if scope.ledger.owns_no_resources() {
            return Ok(Gathered::nothing_to_delete());
        }
        let client = scope
            .access(&aks.origin)
            .await?
            .client
            .with_preview_version(aks.preview_version());
        let contents = orphans::contents(scope, None).await?;
        Ok(Gathered::in_azure(ControlPlaneTeardown { aks, contents }, client, name).boxed())
    }

    /// The token comes first, so that no trouble with the cluster can make it expire. Cluster API also
    /// needs it during a deletion, to drain the pools that are left.
    async fn gather_secrets(scope: &mut Scope<'_, Self>, _: &Engine) -> Result<()> {
        let is_needed = match scope.is_deleting {
            true => pools_are_deleted(scope).is_err(),
            false => scope.cluster.is_some(),
        };
        if !is_needed || is_copy(scope) || scope.ledger.owns_no_resources() {
            return Ok(());
        }
        let aks = scope.reader.aks(&scope.object, &scope.cluster_name())?;
        let client = scope.access(&aks.origin).await?.client;
        credentials::renew_token(scope, client).await
    }

    async fn gather_outputs(
        scope: &mut Scope<'_, Self>,
        input: &mut Input,
        report: &Report,
        manager_uptime: Duration,
    ) -> Result<()> {
        let groups = [input.aks.group(), input.aks.vnet_group()];
        orphans::advise(scope, report, groups, None).await?;
        let serving = serving(input, &report.observed, &scope.status);
        let Some((live, client)) = serving.zip(scope.client.clone()) else {
            return Ok(());
        };
        let cluster = (client, &input.aks.id, live);
        let mut found = credentials::gather(scope, cluster, report, manager_uptime).await?;
        if let Some(url) = live.issuer() {
            let name = format!("{}{ISSUER}", input.aks.context.cluster);
            let stored = scope.reader.get(namespace(&input.object), &name).await?;
            let write = issuer(&input.object, (name, stored.as_ref()), url);
            found.writes.splice(..0, write);
        }
        input.credentials = Some(found);
        Ok(())
    }

    async fn is_referenced_by_owner(&self, reader: &Reader) -> Result<bool> {
        let owner = reader.owner::<Cluster>(self).await?;
        Ok(owner.is_some_and(|it| it.managed_control_plane() == Some(&self.name_any())))
    }

    /// Without local accounts, the kubeconfig holds a token that expires.
    fn needs_reconcile_at_startup(caches: &Caches, name: &ObjectName) -> bool {
        let Some(object) = caches.get::<Self>(&name.namespace, &name.name) else {
            return true;
        };
        object.spec.class.disable_local_accounts == Some(true)
    }
}

/// Whether its Cluster names another control plane.
fn is_copy(scope: &Scope<AzureManagedControlPlane>) -> bool {
    let cluster = scope.cluster.as_ref();
    cluster.is_some_and(|it| it.managed_control_plane() != Some(&scope.object.name_any()))
}

fn pools_are_deleted(scope: &Scope<AzureManagedControlPlane>) -> Result<(), Problem> {
    all_deleted::<AzureMachinePool>(scope)?;
    // A Cluster that is being deleted has removed its MachinePools by now.
    match scope.cluster.as_deref() {
        Some(cluster) if !is_deleting(cluster) => all_deleted::<AzureManagedMachinePool>(scope),
        _ => Ok(()),
    }
}
