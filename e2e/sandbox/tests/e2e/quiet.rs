//! A converged cluster causes no write, to Azure or to Kubernetes.

use anyhow::Result;
use nix::sys::signal::Signal;
use sandbox::client::Cluster;
use sandbox::suite::quiet::Calm;

pub async fn quiet(cluster: Cluster) -> Result<()> {
    cluster.apply(cluster.generate(1, 2).await?).await?;
    cluster.available(3).await?;
    let calm = Calm::begin(&cluster).await?;
    calm.lasts(3).await?;
    let manager = cluster.sandbox.manager().await;
    manager.restart(Signal::SIGTERM).await?;
    drop(manager);
    calm.lasts(1).await?;
    cluster.delete().await
}
