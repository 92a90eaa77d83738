//! A pool when things go wrong.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;
use sandbox::client::{Cluster, Kind, Pool, name};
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

/// A MachinePool of one is pointed at `second`, and so has the Machines of two pools.
pub async fn repointed(first: &Pool<'_>, second: Value) -> Result<()> {
    let (cluster, ours) = (first.cluster, Kind::AZURE_MACHINE_POOL);
    let uids = async || -> Result<BTreeSet<String>> {
        let mut all = first.members(Kind::MACHINE).await?;
        all.retain(|it| it["metadata"]["deletionTimestamp"].is_null());
        let uid = |it: &Value| text(&it["metadata"]["uid"]).to_owned();
        Ok(all.iter().map(uid).collect())
    };
    first.settled(1).await?;
    let old = uids().await?;

    cluster.apply(&second).await?;
    let spec =
        json!({ "template": { "spec": { "infrastructureRef": { "name": name(&second) } } } });
    (cluster.merge(Kind::MACHINE_POOL, &first.name, json!({ "spec": spec }))).await?;
    (cluster.says(ours, &first.infrastructure, "WaitingForOwner")).await?;
    cluster.says(ours, name(&second), "Ready").await?;
    let both = uids().await?;
    ensure!(
        both.len() == 2 && old.is_subset(&both),
        "a pool deleted the other's Machine"
    );

    cluster.remove(ours, &first.infrastructure).await?;
    cluster.pool(&first.name).await?.settled(1).await?;
    expect::same("the Machines", &uids().await?, &(&both - &old))
}
