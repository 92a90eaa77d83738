use anyhow::{Result, ensure};
use sandbox::client::{Cluster, Kind, eventually};
use serde_json::json;

/// Azure accepts the rule and creates the VM. Only the guest can show that it is of no use.
pub async fn blocked_worker(cluster: Cluster) -> Result<()> {
    let mut manifest = cluster.generate(1, 1).await?;
    let rule = json!({
        "name": "no_api", "description": "Cuts workers off", "priority": 200, "direction": "Outbound", "action": "Deny",
        "protocol": "Tcp", "source": "*", "sourcePorts": "*", "destination": "*", "destinationPorts": "6443",
    });
    manifest.spec("AzureCluster")?["networkSpec"]["subnets"][1]["securityGroup"] =
        json!({ "name": "workers", "securityRules": [rule] });
    cluster.apply(manifest).await?;

    eventually("the worker says why it is not up", || async {
        let log = std::fs::read_to_string(cluster.sandbox.log("sandbox"))?;
        let explains = |line: &str| {
            line.contains("miswired-md-0")
                && line.contains("rule no_api of security group workers denies port 6443")
        };
        ensure!(log.lines().any(explains), "it has not");
        Ok(())
    })
    .await?;
    let nodes = cluster.nodes().await?;
    ensure!(
        !nodes
            .iter()
            .any(|node| sandbox::client::name(node).contains("-md-")),
        "the worker joined all the same"
    );

    let mut network =
        cluster.get(Kind::AZURE_CLUSTER, &cluster.name).await?["spec"]["networkSpec"].take();
    network["subnets"][1]["securityGroup"]["securityRules"] = json!([]);
    cluster
        .merge(
            Kind::AZURE_CLUSTER,
            &cluster.name,
            json!({ "spec": { "networkSpec": network } }),
        )
        .await?;
    cluster.available(2).await?;
    cluster.delete().await
}
