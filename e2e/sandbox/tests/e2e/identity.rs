//! Signing in. The other scenarios use workload identity.

use anyhow::{Result, ensure};
use sandbox::client::{Cluster, Kind, condition, eventually};
use sandbox::json::text;
use sandbox::simulator::CLIENT_SECRET;
use serde_json::json;

const WRONG_SECRET: &str = "a-secret-that-has-expired";

/// The wrong secret comes first, to show that nothing else could have signed in.
pub async fn client_secret(cluster: Cluster) -> Result<()> {
    let mut manifest = cluster.generate(1, 0).await?;
    let identity = manifest.spec("AzureClusterIdentity")?;
    identity["type"] = json!("ServicePrincipal");
    identity["clientSecret"] = json!({ "name": "principal", "namespace": cluster.name });
    let holding = |secret: &str| {
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": { "name": "principal" },
            "stringData": { "clientSecret": secret },
        })
    };
    cluster.apply(holding(WRONG_SECRET)).await?;
    cluster.apply(manifest).await?;

    eventually("a condition gives Entra's code", || async {
        let azure_cluster = cluster.get(Kind::AZURE_CLUSTER, &cluster.name).await?;
        let message = text(&condition(&azure_cluster, "Ready")["message"]);
        ensure!(message.contains("AADSTS7000215"), "Ready says {message:?}");
        Ok(())
    })
    .await?;
    ensure!(
        cluster.resources().await?.is_empty(),
        "the provider got into Azure all the same"
    );
    let told =
        cluster.describe().await? + &std::fs::read_to_string(cluster.sandbox.log("manager"))?;
    ensure!(
        !told.contains(WRONG_SECRET),
        "the secret is in a condition or in the log"
    );

    cluster.apply(holding(CLIENT_SECRET)).await?;
    cluster.available(1).await?;
    cluster.delete().await
}
