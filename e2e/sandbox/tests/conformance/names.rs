//! The names and ranges inside the default manifest's resources, which must be the Go provider's.

use anyhow::{Context, Result, ensure};
use sandbox::azure::{Inventory, Resource};
use sandbox::client::Cluster;
use sandbox::json::{items, text};

pub async fn check(cluster: &Cluster) -> Result<()> {
    let inventory: Inventory = cluster.resources().await?.into_iter().collect();
    for (kind, names) in [
        ("subnets", &["control-plane-subnet", "node-subnet"][..]),
        ("securityRules", &["allow_apiserver", "allow_ssh"]),
        ("frontendIPConfigurations", &["default-public-lb-frontEnd"]),
        ("backendAddressPools", &["default-public-lb-backendPool"]),
        ("loadBalancingRules", &["LBRuleHTTPS"]),
        ("probes", &["HTTPSProbe"]),
        ("outboundRules", &["OutboundNATAllProtocols"]),
    ] {
        let found: Vec<&str> = inventory.all(kind).map(Resource::name).collect();
        ensure!(found == names, "the {kind} are {found:?}, not {names:?}");
    }
    let vnet = inventory
        .all("virtualNetworks")
        .next()
        .context("there is no virtual network")?;
    let space: Vec<&str> = items(&vnet.property("addressSpace")["addressPrefixes"])
        .iter()
        .map(text)
        .collect();
    ensure!(space == ["10.0.0.0/8"], "the address space is {space:?}");
    for (subnet, range) in inventory.all("subnets").zip(["10.0.0.0/16", "10.1.0.0/16"]) {
        ensure!(
            subnet.has("addressPrefix", range),
            "{subnet} is {}",
            subnet.property("addressPrefix")
        );
        let table = inventory
            .follow(subnet.property("routeTable"))
            .map(Resource::name);
        ensure!(
            table == Some("default-node-routetable"),
            "{subnet} has the route table {table:?}"
        );
    }
    Ok(())
}
