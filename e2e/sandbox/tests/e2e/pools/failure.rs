//! A pool when things go wrong.

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;
use sandbox::client::{Cluster, Kind, Pool};
use sandbox::json::text;
use sandbox::suite::expect;
use serde_json::{Value, json};

use super::Template;

const CODE: &str = "OSProvisioningTimedOut";

/// A pool of four grows by one, which never boots and takes the scale set's state down with it.
pub async fn of_an_instance(pool: &Pool<'_>) -> Result<()> {
    let (cluster, healthy) = (pool.cluster, pool.settled(4).await?);
    let set = pool.scale_set.rsplit('/').next().unwrap_or_default();
    let path = format!("/{set}(/virtualMachines/|_)");
    let fault = json!({ "method": "PUT", "path": path, "phase": "operation", "code": CODE });
    let arm = &cluster.sandbox.azure.arm;
    arm.post("/_sim/faults", &fault).await?;

    pool.scale(5).await?;
    let five = pool.settled(5).await?;
    ensure!(healthy.is_subset(&five), "a healthy instance was replaced");
    let mut events = cluster.list(Kind::EVENT).await?;
    events.retain(|it| it["involvedObject"]["name"] == pool.infrastructure);
    events.retain(|it| it["type"] == "Warning");
    let warnings: Vec<_> = events.iter().map(|it| text(&it["message"])).collect();
    let tells = |message: &&str| message.contains(CODE) || message.contains("as Failed");
    ensure!(warnings.iter().any(tells), "the warnings are {warnings:#?}");
    Ok(())
}

/// The MachinePool is stripped of its finalizer, and the manager starts without it.
pub async fn orphaned(cluster: Cluster) -> Result<()> {
    let template = Template::generate(&cluster).await?;
    let pool = template.pool("mp-0", "Flexible", 2)?;
    let manifest = template.with([pool]).without_nodes()?;
    cluster.apply(manifest).await?;
    let (ours, members) = (Kind::AZURE_MACHINE_POOL, Kind::AZURE_MACHINE_POOL_MACHINE);
    cluster.reports(members, 2, "NodeProvisioning").await?;

    // The pause keeps everything as it is until after the restart.
    let name = format!("{}-mp-0", cluster.name);
    let pause =
        |value| json!({ "metadata": { "annotations": { "cluster.x-k8s.io/paused": value } } });
    cluster.merge(ours, &name, pause(json!(""))).await?;
    cluster.remove(Kind::MACHINE_POOL, &name).await?;
    let strip = json!({ "metadata": { "finalizers": null } });
    cluster.merge(Kind::MACHINE_POOL, &name, strip).await?;
    cluster.has_none(Kind::MACHINE_POOL).await?;
    let manager = cluster.sandbox.manager().await;
    manager.restart(Signal::SIGKILL).await?;
    drop(manager);
    let left = cluster.list(members).await?.len();
    ensure!(left == 2, "{left} pool machines saw the restart");
    cluster.merge(ours, &name, pause(Value::Null)).await?;

    cluster.has_none(ours).await?;
    expect::default_resources(&cluster).await?;
    cluster.has_none(members).await?;
    expect::no_trace(&cluster).await
}
