//! Shows that a converged provider writes nothing, whatever Azure has made of its requests.

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use nix::sys::signal::{Signal, kill};
use reqwest::Method;
use serde_json::Value;

use super::driver::{Driver, Part, path};
use crate::client::manager_pid;
use crate::e2e_azure::remote::{Call, Sender, is_within};

/// Cluster API may still be finishing with an object, so it gets so many resyncs to stand still.
const MAX_RESYNCS: usize = 6;

pub async fn check(driver: &Driver<'_>, parts: &[&Part]) -> Result<()> {
    let run = driver.run;
    let start = run.remote.journal().len();
    kill(manager_pid(&run.flags.dir)?, Signal::SIGKILL).context("cannot stop the manager")?;
    resync(driver, parts).await?;
    let mut changed = Vec::new();
    for _ in 0..MAX_RESYNCS {
        let before = versions(driver, parts).await?;
        resync(driver, parts).await?;
        let now = versions(driver, parts).await?;
        let differing = (parts.iter().zip(before.iter().zip(&now))).filter(|(_, (a, b))| a != b);
        changed = differing.map(|(part, _)| &part.title).collect();
        if changed.is_empty() {
            break;
        }
    }

    let journal = run.remote.journal();
    let calls = journal.iter().skip(start).map(|it| &it.call);
    let writes = calls.filter(|it| it.sender == Sender::Provider && is_write(it));
    let writes = Vec::from_iter(writes.map(|it| format!("{} {}", it.method, it.path())));
    ensure!(writes.is_empty(), "the provider sent {writes:?}");
    ensure!(
        changed.is_empty(),
        "the objects of {changed:?} keep changing"
    );
    Ok(())
}

/// AKS's kubeconfigs are read by a POST.
fn is_write(call: &Call) -> bool {
    call.method != Method::GET && !call.path().contains("/listCluster")
}

/// Waits for a sync period, and then until the provider has read each part again, or its list.
async fn resync(driver: &Driver<'_>, parts: &[&Part]) -> Result<()> {
    let run = driver.run;
    let due = Timestamp::now().checked_add(run.pace.sync_period)?;
    let check = async || {
        let journal = run.remote.journal();
        let late = journal.iter().rev().take_while(|it| it.time > due);
        let late = late.filter(|it| it.call.sender == Sender::Provider);
        for Part { id, title, .. } in parts {
            let list = id.rsplit_once('/').map_or("", |it| it.0);
            let reads = |path: &str| is_within(path, id) || path.eq_ignore_ascii_case(list);
            let is_read = late.clone().any(|it| reads(it.call.path()));
            ensure!(is_read, "the provider does not read {title}");
        }
        Ok(())
    };
    run.pace.until(check).await
}

async fn versions(driver: &Driver<'_>, parts: &[&Part]) -> Result<Vec<Value>> {
    let mut versions = Vec::new();
    for part in parts {
        let object = driver.kube.get(&path(part.kind, &part.name)).await?;
        versions.push(object["metadata"]["resourceVersion"].clone());
    }
    Ok(versions)
}
