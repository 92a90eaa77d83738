//! A converged cluster causes no write, to Azure or to Kubernetes.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;
use sandbox::client::{Cluster, Kind, eventually, name};
use sandbox::json::text;
use sandbox::simulator::Request;
use sandbox::suite::{SYNC_PERIOD, expect};

pub async fn quiet(cluster: Cluster) -> Result<()> {
    cluster.apply(cluster.generate(1, 2).await?).await?;
    cluster.available(3).await?;
    let manager = cluster.sandbox.manager().await;
    // Cluster API may still be finishing with our objects when it calls the Cluster available.
    resyncs(&cluster, 1).await?;

    let (versions_before, start) = (versions(&cluster).await?, last_request(&cluster).await?);
    resyncs(&cluster, 3).await?;
    manager.restart(Signal::SIGTERM).await?;
    // The second shows that the pass after the restart is over, writes to Kubernetes included.
    resyncs(&cluster, 2).await?;

    let writes: Vec<Request> = since(&cluster, start)
        .await?
        .into_iter()
        .filter(|request| request.method != "GET")
        .collect();
    ensure!(
        writes.is_empty(),
        "the provider wrote to Azure: {writes:#?}"
    );
    expect::same(
        "resource versions",
        &versions(&cluster).await?,
        &versions_before,
    )?;
    drop(manager);
    cluster.delete().await
}

/// Waits until the network and the VMs have each been read in `count` separate passes.
async fn resyncs(cluster: &Cluster, count: usize) -> Result<()> {
    let start = last_request(cluster).await?;
    eventually(&format!("{count} resyncs are seen"), || async {
        let requests = since(cluster, start).await?;
        for kind in ["/virtualnetworks", "/virtualmachines"] {
            let reads = requests
                .iter()
                .filter(|request| request.path.to_lowercase().contains(kind));
            let mut passes: Vec<_> = reads.map(|request| request.time).collect();
            // One pass may read a kind many times, and each VM at another point of the period.
            passes
                .dedup_by(|later, first| later.duration_since(*first).unsigned_abs() < SYNC_PERIOD);
            ensure!(
                passes.len() >= count,
                "{kind} were read in {} passes",
                passes.len()
            );
        }
        Ok(())
    })
    .await
}

async fn last_request(cluster: &Cluster) -> Result<u64> {
    Ok(cluster
        .requests()
        .await?
        .last()
        .context("the provider has made no request")?
        .n)
}

async fn since(cluster: &Cluster, start: u64) -> Result<Vec<Request>> {
    Ok(cluster
        .requests()
        .await?
        .into_iter()
        .filter(|request| request.n > start)
        .collect())
}

async fn versions(cluster: &Cluster) -> Result<BTreeSet<String>> {
    let mut versions = BTreeSet::new();
    for kind in [
        Kind::AZURE_CLUSTER,
        Kind::AZURE_IDENTITY,
        Kind::AZURE_MACHINE,
        Kind::AZURE_MACHINE_TEMPLATE,
        Kind::SECRET,
    ] {
        let mut objects = cluster.list(kind).await?;
        objects.retain(|object| kind.1 != "secrets" || name(object).ends_with("-azure-json"));
        ensure!(!objects.is_empty(), "there are no {}", kind.1);
        versions.extend(objects.iter().map(|object| {
            format!(
                "{}/{}@{}",
                kind.1,
                name(object),
                text(&object["metadata"]["resourceVersion"])
            )
        }));
    }
    Ok(versions)
}
