//! The guests can tell a broken cluster from a sound one. Every other scenario relies on that.

use anyhow::{Context, Result, ensure};
use sandbox::azure::Resource;
use sandbox::client::{Cluster, Kind, condition, eventually, name};
use serde_json::json;

/// Azure accepts all of this and creates the VMs. Only a guest can show that they are of no use.
pub async fn kept_out(cluster: Cluster) -> Result<()> {
    let mut manifest = cluster.generate(1, 1).await?;
    let rule = json!({
        "name": "no_api", "description": "Cuts workers off", "priority": 200,
        "direction": "Outbound", "action": "Deny", "protocol": "Tcp",
        "source": "*", "sourcePorts": "*", "destination": "*", "destinationPorts": "6443",
    });
    let network = &mut manifest.spec("AzureCluster")?["networkSpec"];
    network["subnets"][1]["securityGroup"] = json!({ "name": "workers", "securityRules": [rule] });
    cluster.apply(manifest).await?;
    let reason = "rule no_api of security group workers denies port 6443";
    a_worker_is_kept_out(&cluster, reason, 0).await?;

    allow_join_tokens(&cluster, false).await?;
    let mut azure_cluster = cluster.get(Kind::AZURE_CLUSTER, &cluster.name).await?;
    let network = &mut azure_cluster["spec"]["networkSpec"];
    network["subnets"][1]["securityGroup"]["securityRules"] = json!([]);
    let patch = json!({ "spec": { "networkSpec": network } });
    cluster
        .merge(Kind::AZURE_CLUSTER, &cluster.name, patch)
        .await?;
    a_worker_is_kept_out(&cluster, "its join token is refused", 0).await?;

    allow_join_tokens(&cluster, true).await?;
    cluster.available(2).await?;
    power_cycle(&cluster).await?;

    let kind = Kind(
        "apis/bootstrap.cluster.x-k8s.io/v1beta2",
        "kubeadmconfigtemplates",
    );
    let files = json!([{ "path": "/etc/kubernetes/azure.json", "content": "{}" }]);
    let patch = json!({ "spec": { "template": { "spec": { "files": files } } } });
    cluster
        .merge(kind, &format!("{}-md-0", cluster.name), patch)
        .await?;
    cluster.scale_workers(2).await?;
    a_worker_is_kept_out(&cluster, "azure.json does not fit", 1).await?;
    cluster.delete().await
}

async fn a_worker_is_kept_out(cluster: &Cluster, reason: &str, joined: usize) -> Result<()> {
    let worker = format!("{}-md-0-", cluster.name);
    eventually(&format!("a worker says {reason:?}"), || async {
        let log = std::fs::read_to_string(cluster.sandbox.log("sandbox"))?;
        ensure!(
            log.lines()
                .any(|line| line.contains(&worker) && line.contains(reason)),
            "none has"
        );
        Ok(())
    })
    .await?;
    let nodes = cluster.nodes().await?;
    let workers = nodes
        .iter()
        .filter(|node| name(node).starts_with(&worker))
        .count();
    ensure!(
        workers == joined,
        "{workers} workers have joined, although {reason}"
    );
    Ok(())
}

async fn allow_join_tokens(cluster: &Cluster, allowed: bool) -> Result<()> {
    let selector = "--field-selector=type=bootstrap.kubernetes.io/token";
    let list = [
        "get",
        "secrets",
        "-n",
        "kube-system",
        selector,
        "--output=name",
    ];
    let patch = json!({ "stringData": { "usage-bootstrap-authentication": allowed.to_string() } })
        .to_string();
    for token in cluster.kubectl(&list).await?.lines() {
        cluster
            .kubectl(&["patch", token, "-n", "kube-system", "--patch", &patch])
            .await?;
    }
    Ok(())
}

/// Stops and starts both VMs of a cluster that is up.
async fn power_cycle(cluster: &Cluster) -> Result<()> {
    power(cluster, "-md-0-", "deallocate").await?;
    eventually("the worker's Node is not ready", || async {
        let nodes = cluster.nodes().await?;
        ensure!(
            nodes
                .iter()
                .any(|node| condition(node, "Ready")["status"] == "Unknown"),
            "it is"
        );
        Ok(())
    })
    .await?;
    power(cluster, "-control-plane-", "deallocate").await?;
    eventually("the endpoint leads nowhere", || async {
        let answer = format!("{:?}", cluster.nodes().await);
        ensure!(
            answer.contains("no VM behind the load balancer"),
            "kubectl got {answer}"
        );
        Ok(())
    })
    .await?;

    power(cluster, "-md-0-", "start").await?;
    power(cluster, "-control-plane-", "start").await?;
    eventually("both Nodes are ready again", || async {
        let nodes = cluster.nodes().await?;
        ensure!(
            nodes
                .iter()
                .all(|node| condition(node, "Ready")["status"] == "True"),
            "one is not"
        );
        cluster.check_available(2).await
    })
    .await
}

/// Acts on a VM as another Azure user, who waits for their turn if it is busy.
async fn power(cluster: &Cluster, part_of_name: &str, action: &str) -> Result<()> {
    let resources = cluster.resources().await?;
    let vm = resources
        .iter()
        .map(Resource)
        .find(|vm| vm.kind() == "virtualMachines" && vm.name().contains(part_of_name))
        .context("there is no such VM")?;
    let (path, body) = (
        format!("{}/{action}?api-version=2024-07-01", vm.id()),
        json!({}),
    );
    let send = || cluster.sandbox.azure.arm.post(&path, &body);
    eventually(&format!("Azure agrees to {action} {vm}"), send)
        .await
        .map(drop)
}
