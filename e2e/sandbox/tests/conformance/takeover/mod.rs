//! The takeover with the real clusterctl and Cluster API, from the states that CAPZ stored.

pub mod edits;
mod restore;
pub mod rollback;
mod stand_in;
#[allow(dead_code, reason = "shared with the engine tests")]
#[path = "../../../../../tests/support/stored.rs"]
mod stored;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use sandbox::client::{Cluster, Kind, Sandbox, eventually, name};
use sandbox::json::text;
use sandbox::simulator::Request;
use sandbox::suite::command::{Run, capz};
use sandbox::suite::{Launcher, SYNC_PERIOD};

use self::stored::State;

const LEDGER: &str = "infrastructure.cluster.x-k8s.io/azure-ledger";

/// Runs `body` in a sandbox of its own, in which CAPZ is installed and has these clusters.
async fn under_capz(
    launcher: Launcher,
    names: &[&str],
    body: impl AsyncFnOnce(&[Cluster]) -> Result<()>,
) -> Result<()> {
    let sync_period = format!("--sync-period={}s", SYNC_PERIOD.as_secs());
    let mut instance = launcher.spawn("up", &[&sync_period, "--leader-elect=false"])?;
    let sandbox = Arc::new(instance.ready().await?);
    stand_in::install(&sandbox).await?;
    let mut clusters = Vec::new();
    for name in names {
        clusters.push(restore::cluster(sandbox.clone(), &State::read(name)).await?);
    }
    Box::pin(body(&clusters)).await?;
    sandbox.check_nothing_was_refused()
}

async fn takeover(sandbox: &Sandbox, words: &[&str]) -> Result<Run> {
    capz(sandbox, "takeover", words, "").await
}

/// Runs the command that `--apply` has printed.
async fn upgrade(sandbox: &Sandbox, applied: &Run) -> Result<()> {
    let mut lines = applied.output.lines();
    let next = lines.find(|line| line.contains("clusterctl upgrade apply"));
    let next = next.context("it names no upgrade")?;
    sandbox.run("/bin/sh", &["-c", next], "").await.map(drop)
}

/// Waits until the manager has adopted all of a self-managed cluster.
async fn is_adopted(cluster: &Cluster) -> Result<()> {
    for kind in [
        Kind::AZURE_CLUSTER,
        Kind::AZURE_MACHINE,
        Kind::AZURE_MACHINE_POOL,
    ] {
        eventually(&format!("the {} are adopted", kind.1), || async {
            for object in cluster.list(kind).await? {
                let ledger = text(&object["metadata"]["annotations"][LEDGER]);
                let is_done = ledger.contains("made") && !ledger.contains("inherited");
                ensure!(is_done, "{} has the ledger {ledger:?}", name(&object));
            }
            Ok(())
        })
        .await?;
    }
    Ok(())
}

/// All that the provider has written to Azure.
async fn writes(sandbox: &Sandbox) -> Result<Vec<Request>> {
    let is_write =
        |it: &Request| it.is_providers() && it.is_write() && it.path.starts_with("/subscriptions");
    sandbox.azure.requests(is_write).await
}

/// The names of the resource groups, top-level resources and role assignments in Azure.
async fn names_in_azure(sandbox: &Sandbox) -> Result<BTreeSet<String>> {
    let resources = sandbox.azure.resources().await?;
    Ok(resources
        .iter()
        .map(|it| text(&it["name"]).into())
        .collect())
}
