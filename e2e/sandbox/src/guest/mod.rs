//! The simulator's VMs, booted.
//!
//! Each VM gets a task that plays its operating system for as long as Azure has the VM. A workload
//! cluster is one real API server, shared by its control-plane VMs and stopped with the last of
//! them. Every connection to it, from a VM or through the proxy, is first traced through the Azure
//! resources, so wrong wiring shows as a cluster that does not come up.

mod bootstrap;
mod etcd;
mod kubelet;
mod life;
mod node;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::azure::{Backend, Endpoint, Inventory, known_hosts, reach_from_management};
use crate::host::Host;
use crate::kubernetes::ApiServer;
use crate::proxy::Route;
use crate::simulator::{Simulator, Vm};

/// How often Azure is looked at, and a step that failed is tried again.
const TICK: Duration = Duration::from_secs(1);

pub struct Fleet {
    host: Arc<Host>,
    azure: Simulator,
    /// The URL of the etcd for API servers.
    storage: String,
    inventory: Mutex<Arc<Inventory>>,
    /// Names stay known after their resources go, as controllers keep dialling them for a while.
    known_hosts: Mutex<HashSet<String>>,
    /// Where an API server is listening.
    serving: Mutex<HashMap<Backend, Arc<Workload>>>,
}

struct Workload {
    server: ApiServer,
    ca_pin: String,
    members: etcd::Members,
}

impl Fleet {
    pub fn new(host: Arc<Host>, azure: Simulator, storage: String) -> Self {
        Self {
            host,
            azure,
            storage,
            inventory: Mutex::default(),
            known_hosts: Mutex::default(),
            serving: Mutex::default(),
        }
    }

    /// Keeps a task for each VM, until dropped.
    pub async fn run(self: Arc<Self>) -> Result<()> {
        let mut guests: HashMap<String, watch::Sender<Vm>> = HashMap::new();
        let mut tasks = JoinSet::new();
        loop {
            // The VMs first, so that the inventory is new enough to have them.
            match async { anyhow::Ok((self.azure.vms().await?, self.refresh().await?)) }.await {
                Ok((vms, ())) => {
                    // A task learns that its VM has gone by the loss of its sender.
                    guests.retain(|id, _| vms.iter().any(|vm| vm.vm_id == *id));
                    for vm in vms {
                        let sender = guests.entry(vm.vm_id.clone()).or_insert_with(|| {
                            let (sender, receiver) = watch::channel(vm.clone());
                            tasks.spawn(life::live(self.clone(), receiver));
                            sender
                        });
                        sender.send_replace(vm);
                    }
                }
                Err(error) => tracing::warn!("cannot read the simulator: {error:#}"),
            }
            while let Some(ended) = tasks.try_join_next() {
                ended.context("a guest crashed")?;
            }
            tokio::time::sleep(TICK).await;
        }
    }

    /// Where a connection from the management cluster, or from the user, gets to.
    pub async fn route(&self, endpoint: &Endpoint) -> Route {
        let is_known = || lock(&self.known_hosts).contains(&endpoint.host);
        // The name may be newer than our last look.
        if !is_known() && self.refresh().await.is_ok() && !is_known() {
            return Route::Unknown;
        }
        match reach_from_management(&self.inventory(), endpoint)
            .and_then(|backends| self.answering(&backends))
        {
            Ok(workload) => Route::To(workload.server.port.number()),
            Err(reason) => Route::Unreachable(format!("{reason:#}")),
        }
    }

    async fn refresh(&self) -> Result<()> {
        let inventory = self.azure.inventory().await?;
        lock(&self.known_hosts).extend(known_hosts(&inventory));
        *lock(&self.inventory) = Arc::new(inventory);
        Ok(())
    }

    fn inventory(&self) -> Arc<Inventory> {
        lock(&self.inventory).clone()
    }

    fn answering(&self, backends: &[Backend]) -> Result<Arc<Workload>> {
        let serving = lock(&self.serving);
        (backends
            .iter()
            .find_map(|backend| serving.get(backend).cloned()))
        .context("no VM behind the load balancer has an API server on the rule's backend port")
    }
}

/// What these locks guard is whole after any single step, so a poisoned one is still good.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
