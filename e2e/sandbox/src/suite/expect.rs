//! Expectations that several suites share.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::client::{Cluster, Kind, eventually, name};
use crate::json::text;

/// Takes a cluster of the default shape, just applied with two workers, through its whole life.
pub async fn default_lifecycle(cluster: &Cluster) -> Result<()> {
    default_cluster(cluster, 3).await?;
    for workers in [3, 1] {
        cluster.scale_workers(workers).await?;
        default_cluster(cluster, 1 + workers).await?;
    }
    cluster.delete().await?;
    eventually("the cloud provider's Secrets are collected", || async {
        ensure!(
            !cluster
                .list(Kind::SECRET)
                .await?
                .iter()
                .any(|secret| name(secret).ends_with("-azure-json")),
            "one remains"
        );
        Ok(())
    })
    .await
}

/// Waits until the cluster is available. It must then have one Node for each Machine, and exactly
/// the resources that the Go provider makes for the default template.
pub async fn default_cluster(cluster: &Cluster, machines: usize) -> Result<()> {
    cluster.available(machines).await?;
    let c = &cluster.name;
    let mut wanted = BTreeSet::from([
        format!("resourceGroups/{c}"),
        format!("virtualNetworks/{c}-vnet"),
        format!("networkSecurityGroups/{c}-controlplane-nsg"),
        format!("networkSecurityGroups/{c}-node-nsg"),
        format!("routeTables/{c}-node-routetable"),
        format!("natGateways/{c}-node-natgw-1"),
        format!("publicIPAddresses/pip-{c}-node-natgw-1"),
        format!("loadBalancers/{c}-public-lb"),
        format!("publicIPAddresses/pip-{c}-apiserver"),
    ]);
    let mut provider_ids = BTreeSet::new();
    for machine in cluster.list(Kind::AZURE_MACHINE).await? {
        let vm = name(&machine);
        wanted.extend([
            format!("virtualMachines/{vm}"),
            format!("networkInterfaces/{vm}-nic"),
            format!("disks/{vm}_OSDisk"),
        ]);
        if !machine["metadata"]["labels"]["cluster.x-k8s.io/control-plane"].is_null() {
            wanted.insert(format!("disks/{vm}_etcddisk"));
        }
        provider_ids.insert(text(&machine["spec"]["providerID"]).to_owned());
    }
    same("Azure resources", &cluster.resource_names().await?, &wanted)?;
    let nodes = cluster.nodes().await?;
    same(
        "Nodes",
        &nodes
            .iter()
            .map(|node| text(&node["spec"]["providerID"]).to_owned())
            .collect(),
        &provider_ids,
    )
}

pub fn same(what: &str, found: &BTreeSet<String>, wanted: &BTreeSet<String>) -> Result<()> {
    ensure!(
        found == wanted,
        "{what} differ: {:?} are missing and {:?} are extra",
        wanted - found,
        found - wanted
    );
    Ok(())
}
