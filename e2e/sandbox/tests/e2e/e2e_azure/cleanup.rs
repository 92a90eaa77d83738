//! Runs that are interrupted.

use anyhow::{Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sandbox::client::eventually;
use sandbox::host::Process;
use sandbox::json::text;
use sandbox::suite::Launcher;

use super::{Command, SUBSCRIPTION, contains};

fn signal(process: &Process, signal: Signal) -> Result<()> {
    Ok(kill(Pid::from_raw(process.id()?.try_into()?), signal)?)
}

/// The signal comes when all four groups exist, while the provider and the probes are at work.
pub async fn interrupted(launcher: Launcher) -> Result<()> {
    let mut command = Command::new(launcher)?;
    let azure = command.azure("100").await?;
    let process = command.spawn("yes\n")?;
    eventually("every group exists, with its expiry", || async {
        for name in ["cluster", "aks", "aks-nodes", "probes"] {
            let tags = &azure.group(&format!("trial-{name}")).await?["tags"];
            let expires: jiff::Timestamp = text(&tags["capz-e2e-expires"]).parse()?;
            ensure!(expires > jiff::Timestamp::now(), "it has expired");
        }
        Ok(())
    })
    .await?;
    signal(&process, Signal::SIGINT)?;
    let told = [
        "Deleting the resource group trial-cluster",
        "Nothing of the run is left",
        "the run was interrupted",
    ];
    command.ends(process, 1, &told).await?;
    azure.is_as_it_was().await?;
    let report = command.read("run/report.md")?;
    contains(&report, &["**Not finished**", "| trial-aks-nodes | Gone |"])
}

/// This Azure is so slow that the deletion cannot end during the test.
pub async fn signalled_twice(launcher: Launcher) -> Result<()> {
    let mut command = Command::new(launcher)?;
    let azure = command.azure("0.001").await?;
    let mut process = command.spawn("yes\n")?;
    let group = process.ready(|| azure.group("trial-probes")).await?;
    signal(&process, Signal::SIGHUP)?;
    let deleting = || command.has_said("Deleting the resource group trial-probes");
    process.ready(deleting).await?;
    signal(&process, Signal::SIGINT)?;

    let tag = format!(
        "--tag capz-e2e-run={}",
        text(&group["tags"]["capz-e2e-run"])
    );
    let remedy = format!("az group delete --subscription {SUBSCRIPTION}");
    let told = ["may be left in Azure", "\n  trial-probes: ", &tag, &remedy];
    command.ends(process, 1, &told).await?;
    let report = command.read("run/report.md")?;
    contains(&report, &["| trial-probes | **May be left:**"])
}

/// Someone takes one of the names after the command has found it free. And Azure denies the group
/// that it has just created.
pub async fn foreign_group(launcher: Launcher) -> Result<()> {
    let mut command = Command::new(launcher)?;
    let mut azure = command.azure("100").await?;
    let mut process = command.spawn("yes\n")?;
    process.ready(|| azure.group("trial-probes")).await?;
    azure.create_group("trial-aks-nodes").await?;
    let fault = serde_json::json!({
        "method": "GET", "path": "/trial-probes$", "times": 100, "status": 404, "code": "ResourceGroupNotFound",
    });
    azure.simulator.arm.post("/_sim/faults", &fault).await?;
    signal(&process, Signal::SIGTERM)?;
    let told = ["trial-aks-nodes: it lacks this run's tag, and was kept"];
    command.ends(process, 1, &told).await?;
    azure.is_as_it_was().await
}
