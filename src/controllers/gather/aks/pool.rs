//! AzureManagedMachinePool.

use kube::ResourceExt;

use super::{pools, referenced};
use crate::{
    api::{
        AzureManagedControlPlane, AzureManagedMachinePool,
        capi::{self, Cluster, MachinePool, is_deleting},
        namespace,
    },
    controllers::{
        cache::Caches,
        error::catch_problem,
        gather::{Deletion, Gather, Gathered, Reader, Result, Scope},
    },
    model::ObjectName,
    plan::{
        self, InfraKind,
        aks::{
            Aks, PoolTeardown,
            claims::pool_may_own,
            pool::{Input, Pool, waiting_for_cluster},
        },
    },
    services::aks::patches::Texts,
};

impl Gather for AzureManagedMachinePool {
    type Input = Input;

    async fn gather(scope: &mut Scope<'_, Self>, cluster: &Cluster) -> Result<Gathered<Input>> {
        let (reader, object, name) = (scope.reader, scope.object.clone(), cluster.name_any());
        let owner = capi::owner(&object, "MachinePool").unwrap_or_default();
        let owner = reader.get::<MachinePool>(namespace(&object), owner).await?;
        let owner = owner.filter(|owner| owner.managed_pool() == Some(&object.name_any()));
        let owner = owner.ok_or_else(Self::without_owner)?;
        let control_plane = reader.control_plane_of(cluster).await?;
        let aks = reader.aks(&control_plane, &name)?;
        // The control plane waits for the finalizer, and then creates the pool along with the cluster.
        scope
            .ledger
            .inherit_instance_id(control_plane.stored_ledger().instance);
        scope.add_finalizer(aks.origin.clone());
        if !has_cluster(&control_plane, &aks) {
            return Err(waiting_for_cluster(&aks).into());
        }
        let client = scope
            .access(&aks.origin)
            .await?
            .client
            .with_preview_version(aks.preview_version());
        let mut input = checked_input(scope, aks);
        let patches = vec![Texts::of_pool(&object.spec.class)];
        input.referenced = referenced(reader, namespace(&object), patches).await?;
        input.pool.machine_pool = Some((&owner).into());
        input.deleting = is_deleting(cluster) || is_deleting(&owner);
        Ok(Gathered::in_azure(input, client, name))
    }

    async fn gather_deletion(scope: &mut Scope<'_, Self>) -> Result<Deletion<Self>> {
        // Otherwise the pool goes with its cluster, which is the only way for the last System pool.
        let Some(cluster) = scope.cluster.clone().filter(|it| !is_deleting(&**it)) else {
            return Ok(Gathered::nothing_to_delete());
        };
        let control_plane = catch_problem(scope.reader.control_plane_of(&cluster).await)?;
        let Some(control_plane) = control_plane.ok().filter(|it| !is_deleting(&**it)) else {
            return Ok(Gathered::nothing_to_delete());
        };
        let aks = scope.reader.aks(&control_plane, &cluster.name_any())?;
        // The request that creates the cluster also creates its pools, which then have no claim yet.
        let may_be_unclaimed =
            !scope.ledger.origin.cluster.is_empty() && has_cluster(&control_plane, &aks);
        if scope.ledger.owns_no_resources() && !may_be_unclaimed {
            return Ok(Gathered::nothing_to_delete());
        }
        scope
            .ledger
            .inherit_instance_id(control_plane.stored_ledger().instance);
        let client = scope
            .access(&aks.origin)
            .await?
            .client
            .with_preview_version(aks.preview_version());
        let teardown = PoolTeardown(checked_input(scope, aks));
        Ok(Gathered::in_azure(teardown, client, cluster.name_any()).boxed())
    }

    async fn is_referenced_by_owner(&self, reader: &Reader) -> Result<bool> {
        let owner = reader.owner::<MachinePool>(self).await?;
        Ok(owner.is_some_and(|it| it.managed_pool() == Some(&self.name_any())))
    }

    fn needs_reconcile_at_startup(caches: &Caches, name: &ObjectName) -> bool {
        let Some(object) = caches.get::<Self>(&name.namespace, &name.name) else {
            return true;
        };
        let name = capi::owner(&*object, "MachinePool").unwrap_or_default();
        let owner = caches.get::<MachinePool>(namespace(&*object), name);
        owner.is_none_or(|owner| {
            let desired = plan::pool::MachinePool::from(&*owner);
            is_deleting(&*owner)
                || desired.replicas != object.spec.provider_id_list.len()
                || object
                    .status
                    .as_ref()
                    .is_none_or(|it| it.version != desired.version)
        })
    }
}

/// The ownership tag alone would also be on a cluster of the same name in another namespace.
fn has_cluster(control_plane: &AzureManagedControlPlane, aks: &Aks) -> bool {
    let ledger = control_plane.stored_ledger();
    ledger.is_incomplete() || ledger.claims.contains_key(&aks.id)
}

/// Checks the ledger's claims, and returns the input of a pool that has no MachinePool.
fn checked_input(scope: &mut Scope<AzureManagedMachinePool>, aks: Aks) -> Input {
    let pools = pools(scope.reader, namespace(&scope.object), &aks.context.cluster);
    let mut pool = Pool {
        object: scope.object.clone(),
        machine_pool: None,
        ledger: Some(scope.ledger.clone()),
    };
    scope.check_claims(|id| pool_may_own(&pool, &pools, &aks, id));
    pool.ledger = Some(scope.ledger.clone());
    Input {
        pool,
        pools,
        aks,
        referenced: Default::default(),
        deleting: true,
    }
}
