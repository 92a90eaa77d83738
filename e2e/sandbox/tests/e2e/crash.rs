use std::time::Duration;

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;
use sandbox::client::{Cluster, Kind, Manager, eventually};
use sandbox::suite::expect;

pub async fn killed(cluster: Cluster) -> Result<()> {
    let manager = cluster.sandbox.manager().await;
    cluster.apply(cluster.generate(1, 1).await?).await?;
    for resource in ["/virtualnetworks/", "/loadbalancers/", "/virtualmachines/"] {
        kill_after(&cluster, &manager, "PUT", resource).await?;
    }
    expect::default_cluster(&cluster, 2).await?;

    // Scaling down deletes a machine's resources one by one; the cluster's go with its group.
    cluster.scale_workers(0).await?;
    kill_after(&cluster, &manager, "DELETE", "/virtualmachines/").await?;
    expect::default_cluster(&cluster, 1).await?;

    cluster.start_deleting().await?;
    manager.restart(Signal::SIGKILL).await?;
    ensure!(
        !cluster.list(Kind::AZURE_CLUSTER).await?.is_empty(),
        "the kill came after the deletion"
    );
    kill_after(&cluster, &manager, "DELETE", "/resourcegroups/killed?").await?;
    cluster.delete().await
}

/// Kills the manager as soon as it has sent such a request, so while Azure is still working on it.
async fn kill_after(
    cluster: &Cluster,
    manager: &Manager<'_>,
    method: &str,
    part: &str,
) -> Result<()> {
    let seen = || async {
        let requests = cluster.requests().await?;
        let found = requests.iter().any(|request| {
            request.method == method && format!("{}?", request.path.to_lowercase()).contains(part)
        });
        ensure!(found, "it has not");
        Ok(())
    };
    // The plain wait has the deadline; this one looks often enough to catch a short operation.
    let keenly = async {
        while seen().await.is_err() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let what = format!("the provider sends {method} {part}");
    tokio::select! {
        result = eventually(&what, seen) => result?,
        () = keenly => {}
    }
    manager.restart(Signal::SIGKILL).await
}
