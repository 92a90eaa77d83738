//! `make demo`: a cluster from our template, from creation to deletion, as it happens.

mod board;
mod tree;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use self::board::{Board, Row};
use crate::client::{Cluster, Kind, Sandbox, condition, eventually, name};
use crate::json::text;

/// Runs against the sandbox that is ready in `dir`.
pub async fn run(dir: &Path) -> Result<()> {
    let cluster = Cluster::new(Arc::new(Sandbox::connect(dir)?), "demo").await?;
    match show(&cluster).await {
        Ok(()) => Ok(()),
        Err(error) => {
            eprintln!("{}", cluster.describe().await.unwrap_or_default());
            Err(error).with_context(|| format!("the demo failed; see {}/logs", dir.display()))
        }
    }
}

async fn show(cluster: &Cluster) -> Result<()> {
    let before = cluster.sandbox.azure.resources().await?;

    println!("\nCreating the cluster: clusterctl generate cluster demo | kubectl apply -f -");
    let started = Instant::now();
    cluster.apply(cluster.generate(1, 2).await?).await?;
    watch(cluster, "the cluster is available", || {
        cluster.check_available(3)
    })
    .await?;
    println!(
        "\nThe Cluster is Available after {} s. Its own API server lists these Nodes:",
        started.elapsed().as_secs()
    );
    for node in cluster.nodes().await? {
        println!(
            "  {}  {}",
            name(&node),
            text(&node["status"]["nodeInfo"]["kubeletVersion"])
        );
    }
    println!(
        "\nSimulated Azure now holds:\n{}",
        tree::draw(&cluster.resources().await?)
    );

    println!("Deleting the cluster: kubectl delete cluster demo");
    cluster.start_deleting().await?;
    watch(cluster, "the cluster is deleted", || {
        cluster.check_deleted()
    })
    .await?;
    ensure!(
        cluster.sandbox.azure.resources().await? == before,
        "Azure still has {:?}",
        cluster.resource_names().await?
    );
    println!("\nThe cluster is gone, and simulated Azure holds what it held before.");
    cluster.sandbox.check_nothing_was_refused()
}

/// Shows the cluster's objects until `check` succeeds.
async fn watch<F>(cluster: &Cluster, what: &str, check: impl Fn() -> F) -> Result<()>
where
    F: Future<Output = Result<()>>,
{
    let board = Board::new()?;
    eventually(what, || async {
        let verdict = check().await;
        board.show(rows(cluster).await?);
        verdict
    })
    .await
}

async fn rows(cluster: &Cluster) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for object in cluster.list(Kind::CLUSTER).await? {
        rows.push(row(
            "Cluster",
            &object,
            "Available",
            text(&object["status"]["phase"]),
        ));
    }
    for object in cluster.list(Kind::AZURE_CLUSTER).await? {
        rows.push(row(
            "AzureCluster",
            &object,
            "Ready",
            text(&condition(&object, "Ready")["message"]),
        ));
    }
    let azure_machines = cluster.list(Kind::AZURE_MACHINE).await?;
    for machine in cluster.list(Kind::MACHINE).await? {
        let ours = azure_machines
            .iter()
            .find(|ours| machine["spec"]["infrastructureRef"]["name"] == name(ours));
        let ready = condition(ours.unwrap_or(&Value::Null), "Ready");
        let detail = if ready["status"] == "True" {
            "The VM is booting"
        } else {
            text(&ready["message"])
        };
        rows.push(row("Machine", &machine, "Ready", detail));
    }
    Ok(rows)
}

fn row(kind: &str, object: &Value, goal: &str, detail: &str) -> Row {
    let deleting = !object["metadata"]["deletionTimestamp"].is_null();
    let done = !deleting && condition(object, goal)["status"] == "True";
    let detail = match detail.lines().next() {
        _ if deleting => "Deleting",
        _ if done => goal,
        first_line => first_line.unwrap_or("Pending"),
    };
    Row {
        title: format!("{kind} {}", name(object)),
        detail: detail.to_owned(),
        done,
    }
}
