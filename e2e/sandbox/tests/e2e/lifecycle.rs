//! What users do with a cluster: create, scale, upgrade and delete it.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use sandbox::azure::{Endpoint, Inventory, reach_from_management};
use sandbox::client::{Cluster, Kind, eventually, name};
use sandbox::json::text;
use sandbox::suite::expect;
use serde_json::json;

use crate::order;

const OLD_VERSION: &str = "v1.33.6";

/// Every other scenario applies the template in its own order.
pub async fn scaled(cluster: Cluster) -> Result<()> {
    let mut manifest = cluster.generate(1, 2).await?;
    manifest.0.reverse();
    order::one_at_a_time(&cluster, &manifest).await?;
    expect::default_lifecycle(&cluster).await
}

/// Cluster API neither grows nor rolls a control plane unless it can reach real etcd members.
pub async fn upgraded(cluster: Cluster) -> Result<()> {
    let mut manifest = cluster.generate(3, 1).await?;
    manifest.spec("KubeadmControlPlane")?["version"] = json!(OLD_VERSION);
    manifest.spec("MachineDeployment")?["template"]["spec"]["version"] = json!(OLD_VERSION);
    cluster.apply(manifest).await?;
    let old = runs(&cluster, OLD_VERSION).await?;
    let endpoint = endpoint(&cluster).await?;
    three_zones_stand_behind(&cluster, &endpoint).await?;

    // Cluster API holds the workers back until the control plane is done.
    cluster.apply(cluster.generate(3, 1).await?).await?;
    let new = runs(&cluster, cluster.sandbox.env.get("KUBERNETES_VERSION")?).await?;
    ensure!(new.is_disjoint(&old), "{:?} were kept", &new & &old);
    three_zones_stand_behind(&cluster, &endpoint).await?;
    expect::no_trace(&cluster).await
}

/// Waits until four Machines run this version and Azure holds nothing of any other. Returns their names.
async fn runs(cluster: &Cluster, version: &str) -> Result<BTreeSet<String>> {
    let names = eventually(&format!("every Machine runs {version}"), || async {
        let machines = cluster.list(Kind::MACHINE).await?;
        ensure!(machines.len() == 4, "there are {}", machines.len());
        for machine in &machines {
            let running = &machine["status"]["nodeInfo"]["kubeletVersion"];
            ensure!(running == version, "{} runs {running}", name(machine));
        }
        Ok(machines.iter().map(|it| name(it).to_owned()).collect())
    })
    .await?;
    expect::default_cluster(cluster, 4).await?;
    Ok(names)
}

async fn endpoint(cluster: &Cluster) -> Result<Endpoint> {
    let object = cluster.get(Kind::CLUSTER, &cluster.name).await?;
    let endpoint = &object["spec"]["controlPlaneEndpoint"];
    format!("{}:{}", text(&endpoint["host"]), endpoint["port"]).parse()
}

async fn three_zones_stand_behind(cluster: &Cluster, endpoint: &Endpoint) -> Result<()> {
    let inventory: Inventory = cluster.resources().await?.into_iter().collect();
    let mut zones = Vec::new();
    for backend in reach_from_management(&inventory, endpoint)? {
        let vm = inventory.machine(&backend.vm)?.vm;
        let machine = cluster.get(Kind::MACHINE, vm.name()).await?;
        let (zone, asked) = (text(&vm.0["zones"][0]), &machine["spec"]["failureDomain"]);
        ensure!(asked == zone, "{vm} is in zone {zone:?}, not {asked}");
        zones.push(zone);
    }
    zones.sort_unstable();
    ensure!(
        zones == ["1", "2", "3"],
        "{endpoint} leads to VMs in the zones {zones:?}"
    );
    Ok(())
}
