//! What the provider is put through. Each step changes objects in the management cluster, waits
//! until the provider says that it is done, and then asks Azure whether that is so.
//!
//! No Node joins, so a pool is done when its instances wait for their Nodes.

mod aks;
mod cluster;
mod driver;
mod pool;
mod quiet;

use anyhow::Result;
use futures::future::join_all;

use self::driver::{Driver, Part};
use self::pool::Mode;
use super::{Run, probes};
use crate::client::Kind;

/// A step that fails is in the report, and is no error here.
pub async fn run(run: &Run, client_secret: &str) -> Result<()> {
    let driver = &Driver::connect(run)?;
    let identity = include_str!("identity.yaml");
    (driver.create(identity, &[("CLIENT_SECRET", client_secret)])).await?;

    let (network, vm) = (cluster::network(run), cluster::vm(run));
    let [uniform, flexible] = [Mode::Uniform, Mode::Flexible].map(|mode| pool::part(run, mode));
    let (aks, agents) = (aks::control_plane(run), aks::agent_pool(run));

    let machines = async {
        if !cluster::build_network(driver, &network).await {
            return None;
        }
        Some(tokio::join!(
            cluster::build_vm(driver, &vm),
            pool::build(driver, &uniform, Mode::Uniform),
            pool::build(driver, &flexible, Mode::Flexible),
        ))
    };
    let (machines, has_aks) = tokio::join!(machines, aks::build(driver, &aks, &agents));
    let (has_vm, has_uniform, has_flexible) = machines.unwrap_or_default();
    let built = [
        (&network, machines.is_some()),
        (&vm, has_vm),
        (&uniform, has_uniform),
        (&flexible, has_flexible),
        (&aks, has_aks),
        (&agents, has_aks),
    ];
    let built: Vec<&Part> = (built.iter().filter(|it| it.1).map(|it| it.0)).collect();
    if !built.is_empty() {
        let name = "Write nothing after a restart and two resyncs".into();
        run.report.step(name, quiet::check(driver, &built)).await;
    }
    for part in built {
        driver.note_what_is_not_applied(part).await;
    }

    let delete_cluster = async {
        let owners = [
            (&vm, Kind::MACHINE),
            (&uniform, Kind::MACHINE_POOL),
            (&flexible, Kind::MACHINE_POOL),
        ];
        if machines.is_some() {
            join_all(owners.map(|(part, owner)| cluster::delete_member(driver, part, owner))).await;
        }
        (driver.delete_cluster(&network, &[&run.groups.cluster])).await;
    };
    let delete_aks = async {
        if has_aks {
            probes::on_aks(run, &aks.id).await;
        }
        let groups = [&*run.groups.aks, &run.groups.aks_nodes];
        driver.delete_cluster(&aks, &groups).await;
    };
    tokio::join!(delete_cluster, delete_aks);
    Ok(())
}
