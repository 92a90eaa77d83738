//! Clusters of which someone else provides a part.

use anyhow::{Result, ensure};
use sandbox::client::{Cluster, Kind, eventually};
use sandbox::suite::expect;
use serde_json::{Value, json};

/// Nothing dials it, because there is no kubeconfig.
fn endpoint() -> Value {
    json!({ "spec": { "controlPlaneEndpoint": { "host": "api.example.test", "port": 443 } } })
}

/// The network and the AzureCluster's status are another controller's. The machines are still ours.
pub async fn infrastructure(cluster: Cluster, status: Value) -> Result<()> {
    let location = json!({ "location": "westeurope" });
    cluster.create_in_azure("", &location).await?;
    let subnet = json!({ "name": "node-subnet", "properties": { "addressPrefix": "10.1.0.0/16" } });
    let properties =
        json!({ "addressSpace": { "addressPrefixes": ["10.0.0.0/8"] }, "subnets": [subnet] });
    let vnet = format!("Network/virtualNetworks/{}-vnet", cluster.name);
    let body = json!({ "location": "westeurope", "properties": properties });
    cluster.create_in_azure(&vnet, &body).await?;
    let theirs = cluster.resource_names().await?;

    let mut manifest = cluster.generate(1, 1).await?.without_nodes()?;
    let mut azure_cluster = manifest.take("AzureCluster")?;
    azure_cluster["metadata"]["annotations"] =
        json!({ "cluster.x-k8s.io/managed-by": "terraform" });
    manifest.0.push(azure_cluster);
    cluster.apply(&manifest).await?;
    cluster
        .reports(Kind::AZURE_MACHINE, 1, "WaitingForClusterInfrastructure")
        .await?;
    expect::no_write_since(&cluster, 0).await?;

    cluster
        .merge(Kind::AZURE_CLUSTER, &cluster.name, endpoint())
        .await?;
    let subresource = format!("{}/status", cluster.name);
    let patch = json!({ "status": status });
    cluster
        .merge(Kind::AZURE_CLUSTER, &subresource, patch)
        .await?;
    cluster.reports(Kind::AZURE_MACHINE, 1, "Ready").await?;
    cluster
        .reports(Kind::AZURE_MACHINE_TEMPLATE, 1, "Ready")
        .await?;
    let config = cluster
        .azure_json(&format!("{}-md-0", cluster.name))
        .await?;
    ensure!(config["subnetName"] == "node-subnet", "{config:#}");
    let object = cluster.azure_cluster().await?;
    ensure!(
        object["status"] == status && object["metadata"]["finalizers"].is_null(),
        "the provider has touched {object:#}"
    );

    // The AzureCluster goes at once, and the machine still needs the identity.
    cluster
        .submit(&["delete", "--wait=false"], manifest)
        .await?;
    eventually("the cluster is deleted", || cluster.check_deleted()).await?;
    cluster.has_none(Kind::AZURE_IDENTITY).await?;
    expect::same("Azure resources", &cluster.resource_names().await?, &theirs)?;
    let mut writes = cluster.requests().await?;
    writes.retain(|it| it.method != "GET" && it.path.contains("/virtualNetworks/"));
    ensure!(writes.is_empty(), "the network got {writes:#?}");
    cluster.delete_in_azure("").await
}

/// With `controlPlaneEnabled: false` the provider makes only what workers need.
pub async fn control_plane(cluster: Cluster) -> Result<()> {
    let mut manifest = cluster.generate(1, 1).await?.without_nodes()?;
    let spec = manifest.spec("AzureCluster")?;
    spec["controlPlaneEnabled"] = json!(false);
    spec["networkSpec"]["subnets"] = json!([{ "name": "node-subnet", "role": "node" }]);
    cluster.apply(manifest).await?;
    let waiting = "ExternallyManagedControlPlane";
    let object = cluster
        .says(Kind::AZURE_CLUSTER, &cluster.name, waiting)
        .await?;
    ensure!(object["status"]["ready"] != true, "it is ready already");
    let c = &cluster.name;
    let wanted = [
        format!("resourceGroups/{c}"),
        format!("virtualNetworks/{c}-vnet"),
        format!("networkSecurityGroups/{c}-node-nsg"),
        format!("routeTables/{c}-node-routetable"),
        format!("natGateways/{c}-node-natgw-1"),
        format!("publicIPAddresses/pip-{c}-node-natgw-1"),
    ];
    expect::same(
        "Azure resources",
        &cluster.resource_names().await?,
        &wanted.into(),
    )?;

    cluster.merge(Kind::AZURE_CLUSTER, c, endpoint()).await?;
    cluster.reports(Kind::AZURE_CLUSTER, 1, "Ready").await?;
    cluster.reports(Kind::AZURE_MACHINE, 1, "Ready").await?;
    let object = cluster.get(Kind::CLUSTER, c).await?;
    let found = &object["spec"]["controlPlaneEndpoint"];
    ensure!(
        *found == endpoint()["spec"]["controlPlaneEndpoint"],
        "the Cluster's endpoint is {found}"
    );
    expect::no_trace(&cluster).await
}
