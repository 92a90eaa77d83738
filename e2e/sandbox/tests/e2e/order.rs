//! Manifests as GitOps tools apply them: in any order, again and again, and deleted all at once.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use sandbox::client::{Cluster, Kind, Manifest, condition, name};
use sandbox::json::text;
use sandbox::suite::{expect, quiet};
use serde_json::Value;

const LONE: &str = "lone";

/// The AzureMachine comes before its Machine, and the Cluster last.
pub async fn reversed(cluster: Cluster) -> Result<()> {
    reordered(cluster, |manifest| manifest.0.reverse()).await
}

pub async fn shuffled(cluster: Cluster, seed: u64) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(seed);
    reordered(cluster, |manifest| rng.shuffle(&mut manifest.0)).await
}

async fn reordered(cluster: Cluster, reorder: impl FnOnce(&mut Manifest)) -> Result<()> {
    let manifest = cluster.generate(1, 1).await?.without_nodes()?;
    let mut manifest = manifest.with_lone_machine(LONE)?;
    reorder(&mut manifest);
    one_at_a_time(&cluster, &manifest).await?;
    cluster.reports(Kind::AZURE_MACHINE, 2, "Ready").await?;
    expect::default_resources(&cluster).await?;

    cluster
        .submit(&["delete", "--wait=false"], manifest)
        .await?;
    expect::no_trace(&cluster).await
}

/// Applies each object once. Before the next, whatever of ours is waiting must say for what.
pub async fn one_at_a_time(cluster: &Cluster, manifest: &Manifest) -> Result<()> {
    // What each kind needs, from the first that it misses to the last.
    let needs: [(_, _, &[_]); 3] = [
        (
            "AzureCluster",
            Kind::AZURE_CLUSTER,
            &[
                ("Cluster", "WaitingForOwner"),
                ("AzureClusterIdentity", "IdentityNotFound"),
            ],
        ),
        (
            "AzureMachine",
            Kind::AZURE_MACHINE,
            &[
                ("Machine", "WaitingForOwner"),
                ("Cluster", "WaitingForOwner"),
                ("AzureCluster", "WaitingForClusterInfrastructure"),
                ("AzureClusterIdentity", "IdentityNotFound"),
                ("Secret", "WaitingForBootstrapData"),
            ],
        ),
        (
            "AzureMachinePool",
            Kind::AZURE_MACHINE_POOL,
            &[
                ("MachinePool", "WaitingForOwner"),
                ("Cluster", "WaitingForOwner"),
                ("AzureCluster", "WaitingForClusterInfrastructure"),
                ("AzureClusterIdentity", "IdentityNotFound"),
                ("Secret", "WaitingForBootstrapData"),
            ],
        ),
    ];
    let mut applied = Vec::new();
    for object in &manifest.0 {
        cluster.apply(object).await?;
        applied.push(object);
        let find = |kind: &str| applied.iter().find(|object| object["kind"] == kind);
        for (waiter, kind, needs) in needs {
            let missing = needs.iter().find(|(needed, _)| find(needed).is_none());
            if let (Some(waiter), Some((_, reason))) = (find(waiter), missing) {
                let waiter = cluster.says(kind, name(waiter), reason).await?;
                let message = text(&condition(&waiter, "Ready")["message"]);
                ensure!(!message.is_empty(), "{reason} has no message");
            }
        }
    }
    Ok(())
}

/// The manifest leaves `sshPublicKey` empty, and much of the network to defaults.
pub async fn reapplied(cluster: Cluster) -> Result<()> {
    let manifest = cluster.generate(1, 1).await?.without_nodes()?;
    let manifest = manifest.with_lone_machine(LONE)?;
    cluster.apply(&manifest).await?;
    for machine in cluster.reports(Kind::AZURE_MACHINE, 2, "Ready").await? {
        let key = text(&machine["spec"]["sshPublicKey"]);
        ensure!(!key.is_empty(), "{} was given no key", name(&machine));
    }
    let (before, start) = (specs(&cluster).await?, cluster.last_request().await?);

    let generation = || async {
        let mut object = cluster
            .says(Kind::AZURE_CLUSTER, &cluster.name, "Ready")
            .await?;
        anyhow::Ok(object["metadata"]["generation"].take())
    };
    let first = generation().await?;

    let forced = ["apply", "--server-side", "--force-conflicts"];
    let dry_run = [&forced[..], &["--dry-run=server"]].concat();
    // The second server-side apply is the first from a manager that owns fields already.
    for command in [&dry_run[..], &forced, &forced] {
        cluster.submit(command, &manifest).await?;
        expect::same("the specs", &specs(&cluster).await?, &before)?;
        ensure!(
            generation().await? == first,
            "{command:?} changed the AzureCluster"
        );
    }
    // This replaces the list of subnets, and the provider then fills in its ids and rules again.
    cluster.apply(&manifest).await?;
    generation().await?;
    quiet::resyncs(&cluster, 1).await?;
    expect::same("the specs", &specs(&cluster).await?, &before)?;
    expect::no_write_since(&cluster, start).await?;
    cluster.delete().await
}

/// Each of our objects' spec, with its generation unless it is the AzureCluster.
async fn specs(cluster: &Cluster) -> Result<BTreeSet<String>> {
    let objects = cluster.our_objects().await?;
    let spec = |object: &Value| {
        let generation = object["metadata"].get("generation");
        let generation = generation.filter(|_| object["kind"] != "AzureCluster");
        format!("{} {generation:?}: {}", name(object), object["spec"])
    };
    Ok(objects.iter().map(spec).collect())
}
