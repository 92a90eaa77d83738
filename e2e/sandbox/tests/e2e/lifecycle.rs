//! What users do with a cluster: create, scale, upgrade and delete it.

use anyhow::{Result, ensure};
use sandbox::client::{Cluster, Kind, eventually};
use sandbox::suite::expect;
use serde_json::json;

pub async fn scaled(cluster: Cluster) -> Result<()> {
    cluster.apply(cluster.generate(1, 2).await?).await?;
    expect::default_lifecycle(&cluster).await
}

/// Cluster API does neither unless it can reach, check and remove real etcd members.
pub async fn upgraded(cluster: Cluster) -> Result<()> {
    let mut manifest = cluster.generate(3, 0).await?;
    manifest.spec("KubeadmControlPlane")?["version"] = json!("v1.33.6");
    manifest.spec("MachineDeployment")?["template"]["spec"]["version"] = json!("v1.33.6");
    cluster.apply(manifest).await?;
    expect::default_cluster(&cluster, 3).await?;
    let zones = cluster
        .resources()
        .await?
        .into_iter()
        .filter(|resource| resource["type"] == "Microsoft.Compute/virtualMachines");
    let zones = zones.map(|vm| vm["zones"].to_string()).collect();
    expect::same(
        "zones",
        &zones,
        &[r#"["1"]"#, r#"["2"]"#, r#"["3"]"#]
            .map(String::from)
            .into(),
    )?;

    cluster
        .merge(
            Kind::CONTROL_PLANE,
            "upgraded-control-plane",
            json!({ "spec": { "version": "v1.34.3" } }),
        )
        .await?;
    eventually("every Machine runs the new version", || async {
        for machine in cluster.list(Kind::MACHINE).await? {
            let version = &machine["status"]["nodeInfo"]["kubeletVersion"];
            ensure!(version == "v1.34.3", "one runs {version}");
        }
        Ok(())
    })
    .await?;
    expect::default_cluster(&cluster, 3).await?;
    cluster.delete().await
}
