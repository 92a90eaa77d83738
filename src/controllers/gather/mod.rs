//! Reads all that a planner needs. Nothing here writes: what must be stored before Azure is written
//! is returned as data, in the [`Scope`].
//!
//! ```text
//! Cluster ──▶ AzureCluster ──▶ AzureClusterIdentity ──▶ Secret
//!    ├──▶ Machine ──▶ AzureMachine ───────┐
//!    ├──▶ AzureMachineTemplate ───────────┼──▶ <name>-azure-json
//!    └──▶ MachinePool ──▶ AzureMachinePool┘
//!            └──▶ Machine ──▶ AzureMachinePoolMachine
//!
//! Cluster ──▶ AzureManagedCluster
//!    ├──▶ AzureManagedControlPlane ──▶ <cluster>-kubeconfig
//!    └──▶ MachinePool ──▶ AzureManagedMachinePool
//! ```

mod aks;
mod aso;
mod bootstrap;
mod cloud_config;
mod cluster;
mod cluster_infra;
pub mod consent;
pub mod deletion;
mod findings;
mod identity;
pub mod identity_finalizers;
mod inspector;
mod join;
mod machine;
mod orphans;
mod pool;
mod pool_machine;
mod preconditions;
mod reader;
mod scope;
mod shortages;
mod sku_cache;
mod template;

use std::time::Duration;

pub use self::{
    identity::DryRunAuth,
    inspector::{Inspection, Inspector},
    reader::Reader,
    scope::Scope,
};
use super::{
    cache::{Caches, Summarized},
    error::ReconcileError,
};
use crate::{
    api::capi::Cluster,
    arm::Client,
    engine::Engine,
    model::{ObjectName, Report},
    plan::Planner,
};

type Result<T, E = ReconcileError> = std::result::Result<T, E>;

/// The part of a reconcile that differs from kind to kind, and is not pure.
pub trait Gather: Summarized {
    type Input: Planner<Self::Status>;

    const CALLS_AZURE: bool = true;
    /// Whether what it writes into its own spec only records a result, and needs no further reconcile.
    const SPEC_WRITES_ARE_RESULTS: bool = false;

    /// For an object that is not being deleted.
    fn gather(
        scope: &mut Scope<Self>,
        cluster: &Cluster,
    ) -> impl Future<Output = Result<Gathered<Self::Input>>> + Send;

    /// For an object that is being deleted. Its finalizer is removed once this plan has converged.
    fn gather_deletion(_: &mut Scope<Self>) -> impl Future<Output = Result<Deletion<Self>>> + Send {
        async { Ok(Gathered::nothing_to_delete()) }
    }

    /// Adds the writes of the Secrets that others need before Azure is ready, such as `azure.json`. A
    /// problem here is reported, and holds nothing else up.
    fn gather_secrets(_: &mut Scope<Self>, _: &Engine) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// Adds to the input what can be read only after the engine has run, such as AKS's credentials,
    /// and to the scope the conditions that `Ready` does not follow.
    fn gather_outputs(
        _: &mut Scope<Self>,
        _: &mut Self::Input,
        _: &Report,
        _manager_uptime: Duration,
    ) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// Whether its Cluster API owner refers to it. A copy keeps the owner reference of its original.
    fn is_referenced_by_owner(&self, _: &Reader) -> impl Future<Output = Result<bool>> + Send {
        async { Ok(false) }
    }

    /// Whether it has work to do although it is `Ready`, and so cannot wait after a start.
    fn needs_reconcile_at_startup(_: &Caches, _: &ObjectName) -> bool {
        false
    }

    /// The least time from one reconcile to the next, where each costs many calls.
    fn shortest_interval(_: &Caches, _: &ObjectName) -> Duration {
        Duration::ZERO
    }
}

pub struct Gathered<I> {
    pub input: I,
    /// `None` if the engine has nothing to do.
    pub azure: Option<AzureAccess>,
}

/// As whom the engine calls Azure, and for which cluster.
pub struct AzureAccess {
    pub client: Client,
    /// The Cluster's name, which the ownership tag holds.
    pub cluster: String,
}

pub type Deletion<K> = Gathered<Box<dyn Planner<<K as crate::plan::HasStatus>::Status>>>;

impl<I> Gathered<I> {
    fn without_azure(input: I) -> Self {
        Self { input, azure: None }
    }

    fn in_azure(input: I, client: Client, cluster: String) -> Self {
        let azure = Some(AzureAccess { client, cluster });
        Self { input, azure }
    }

    fn boxed<S>(self) -> Gathered<Box<dyn Planner<S>>>
    where
        I: Planner<S> + 'static,
    {
        Gathered {
            input: Box::new(self.input),
            azure: self.azure,
        }
    }
}

impl<S> Gathered<Box<dyn Planner<S>>> {
    fn nothing_to_delete() -> Self {
        Gathered::without_azure(()).boxed()
    }
}
