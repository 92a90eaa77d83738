//! AzureMachinePool.

use std::{collections::HashSet, time::Duration};

use kube::{Resource, ResourceExt, api::ObjectMeta};

use super::{
    Deletion, Gather, Gathered, Reader, Result, Scope, bootstrap, cloud_config,
    cluster_infra::{ClusterInfra, DeleteScope},
    join,
    preconditions::not_claimed_by_another,
    shortages,
};
use crate::{
    api::{
        AzureMachinePool, AzureMachinePoolMachine, OrchestrationMode,
        capi::{self, Cluster, Machine, MachinePool, is_deleting},
        namespace,
    },
    controllers::{cache::Caches, error::catch_problem},
    engine::Engine,
    model::{ObjectName, Report, kind},
    plan::{
        InfraKind,
        pool::{
            self as plan, Input, Members, POOL_LABEL, PoolMachine, StatusUpdate, Teardown, cache,
            label_value, may_own,
        },
    },
    services::scale_set::RANKED_VERSION,
};

impl Gather for AzureMachinePool {
    type Input = Input;

    async fn gather(scope: &mut Scope<'_, Self>, cluster: &Cluster) -> Result<Gathered<Input>> {
        let (reader, object) = (scope.reader, scope.object.clone());
        // CAPZ may have left these, and Cluster API ignores a MachinePool for as long as they are set.
        (scope.status.failure_reason, scope.status.failure_message) = Default::default();
        let cluster_infra = ClusterInfra::of(reader, cluster).await?;
        let (infra, access) = (
            &cluster_infra.infra,
            scope.access(&cluster_infra.origin).await?,
        );

        let owner = capi::owner(&object, "MachinePool").unwrap_or_default();
        let owner = reader.get::<MachinePool>(namespace(&object), owner).await?;
        // The owner reference stays when a MachinePool is pointed at another pool.
        let owner = owner.filter(|owner| owner.azure_pool() == Some(&object.name_any()));
        let bootstrap_data = match (&owner, cluster_infra.provisioned.clone()) {
            (None, _) => Err(Self::without_owner()),
            (_, Err(problem)) => Err(problem),
            (Some(owner), Ok(())) => {
                let bootstrap = &owner.spec.template.spec.bootstrap;
                catch_problem(
                    bootstrap::data(reader, owner, "spec.template.spec", bootstrap).await,
                )?
            }
        };
        scope.check_claims(|id| may_own(&object, Some(infra), id));
        let is_new = scope.ledger.owns_no_resources() && object.spec.provider_id.is_empty();
        // A scale set that CAPZ left is compared with the MachinePool, so it is not adopted without one.
        if let Err(problem) = &bootstrap_data
            && (is_new || (owner.is_none() && scope.ledger.claims.is_empty()))
        {
            return Err(problem.clone().into());
        }
        if scope.ledger.claims.is_empty() {
            not_claimed_by_another(scope, &plan::new_scale_set(&object, infra))?;
        }
        cluster_infra.add_finalizer(scope, &access)?;
        let instance = object.spec.instance();
        let may_mix = object.spec.orchestration_mode == OrchestrationMode::Flexible
            && !instance.capacity_fallback.vm_sizes.is_empty();
        let client = match may_mix {
            true => access
                .client
                .with_version_of(&kind::SCALE_SET, RANKED_VERSION),
            false => access.client.clone(),
        };
        let input = Input {
            shortages: reader.shortages.get(infra, &instance),
            catalog: reader.skus.get(&access.client, infra).await,
            members: members(reader, &object).await?,
            machine_pool: owner.as_ref().map(Into::into),
            bootstrap_data,
            password: bootstrap::random_password(reader),
            deleting: is_deleting(cluster) || owner.as_ref().is_some_and(is_deleting),
            now: reader.clock.now(),
            infra: cluster_infra.infra,
            object,
        };
        Ok(Gathered::in_azure(input, client, cluster.name_any()))
    }

    async fn gather_outputs(
        scope: &mut Scope<'_, Self>,
        input: &mut Input,
        report: &Report,
        _: Duration,
    ) -> Result<()> {
        shortages::note(scope, &input.infra, plan::findings(input, &report.observed));
        join::of_pool(scope, input).await
    }

    async fn gather_deletion(scope: &mut Scope<'_, Self>) -> Result<Deletion<Self>> {
        scope.status.provisioning_state = "Deleting".into();
        let (object, members) = (
            scope.object.clone(),
            members(scope.reader, &scope.object).await?,
        );
        // Cluster API drains no Node of a Cluster that is being deleted.
        let draining = StatusUpdate::before_teardown(&members)
            .filter(|_| scope.cluster.as_deref().is_some_and(|it| !is_deleting(it)));
        let mut deletion = plan::Deletion {
            teardown: Teardown {
                object,
                infra: None,
            },
            members,
            draining,
        };
        if deletion.draining.is_some() || scope.ledger.owns_no_resources() {
            return Ok(Gathered::without_azure(deletion).boxed());
        }
        let DeleteScope { infra, client } = DeleteScope::of(scope).await?;
        scope.check_claims(|id| may_own(&deletion.teardown.object, infra.as_ref(), id));
        deletion.teardown.infra = infra;
        Ok(Gathered::in_azure(deletion, client, scope.cluster_name()).boxed())
    }

    async fn gather_secrets(scope: &mut Scope<'_, Self>, engine: &Engine) -> Result<()> {
        let Some(cluster) = scope.cluster_unless_deleting() else {
            return Ok(());
        };
        let cluster_infra = ClusterInfra::of(scope.reader, &cluster).await?;
        // `azure.json` names the security group and the route table that AKS attaches to the subnet.
        if cluster_infra.infra.is_aks && cluster_infra.provisioned.is_err() {
            return Ok(());
        }
        let spec = scope.object.spec.instance();
        cloud_config::gather(scope, engine, &spec, &cluster_infra).await
    }

    async fn is_referenced_by_owner(&self, reader: &Reader) -> Result<bool> {
        let owner = reader.owner::<MachinePool>(self).await?;
        Ok(owner.is_some_and(|it| it.azure_pool() == Some(&self.name_any())))
    }

    fn needs_reconcile_at_startup(caches: &Caches, name: &ObjectName) -> bool {
        let Some(object) = caches.get::<Self>(&name.namespace, &name.name) else {
            return true;
        };
        let name = capi::owner(&*object, "MachinePool").unwrap_or_default();
        let (Some(owner), Some(status)) = (
            caches.get::<MachinePool>(namespace(&*object), name),
            &object.status,
        ) else {
            return true;
        };
        let desired = plan::MachinePool::from(&*owner);
        let is_going = |it: &ObjectMeta| {
            let annotations = it.annotations.as_ref();
            it.deletion_timestamp.is_some()
                || annotations.is_some_and(|it| it.contains_key(capi::DELETE_MACHINE))
        };
        desired.externally_scaled
            || is_deleting(&*owner)
            || desired.replicas != object.spec.provider_id_list.len()
            || (desired.replicas > 0 && desired.version != status.version)
            || cache::has_work(&object)
            || (caches.pool_machines)
                .find(|it| plan::is_member(it, &object) && is_going(it.meta()))
                .is_some()
            || (caches.machines)
                .find(|it| is_going(it.meta()) && capi::owner(it, "MachinePool") == Some(name))
                .is_some()
    }

    /// Each Node that joins wakes the pool, which then lists all its instances.
    fn shortest_interval(caches: &Caches, name: &ObjectName) -> Duration {
        let Some(object) = caches.get::<Self>(&name.namespace, &name.name) else {
            return Duration::ZERO;
        };
        let further_pages = object.spec.provider_id_list.len().saturating_sub(1) / plan::PAGE;
        Duration::from_secs(further_pages as u64)
    }
}

/// From the API server: with a cache that lacks our last deletion, we would choose another Machine.
async fn members(reader: &Reader, pool: &AzureMachinePool) -> Result<Members> {
    let (namespace, owner) = (Some(namespace(pool)), capi::owner(pool, "MachinePool"));
    let of_owner = match owner {
        Some(owner) => format!("{}={}", capi::POOL_NAME, label_value(owner)),
        None => capi::POOL_NAME.into(),
    };
    let of_pool = format!("{POOL_LABEL}={}", label_value(&pool.name_any()));
    let machines = reader.list::<Machine>(namespace, &of_owner).await?;
    let objects = reader
        .list::<AzureMachinePoolMachine>(namespace, &of_pool)
        .await?;
    let pool_machines: Vec<_> = objects.iter().map(PoolMachine::from).collect();

    let of_cluster = |it: &&Machine| {
        it.labels().get(capi::CLUSTER_NAME).map(String::as_str) == pool.cluster_name()
    };
    let known: HashSet<_> = pool_machines.iter().map(|it| &it.name).collect();
    let machines = machines
        .iter()
        .filter(of_cluster)
        .filter_map(plan::Machine::of);
    let (mut machines, others): (Vec<_>, Vec<_>) =
        machines.partition(|it| known.contains(&it.pool_machine));
    // A MachinePool that once named another pool has that pool's Machines too. Of those, we delete
    // only the ones that have lost their AzureMachinePoolMachine.
    if owner.is_some() && !others.is_empty() {
        let all = reader
            .list::<AzureMachinePoolMachine>(namespace, &of_owner)
            .await?;
        let existing: HashSet<_> = all.iter().map(ResourceExt::name_any).collect();
        machines.extend(
            others
                .into_iter()
                .filter(|it| !existing.contains(&it.pool_machine)),
        );
    }
    Ok(Members {
        pool_machines,
        machines,
    })
}
