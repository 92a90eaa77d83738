//! A pool goes 2, 10, 0, 3, is upgraded and is deleted: in both modes, and under a ClusterClass.
//! While it is empty, it gets a larger size.

use anyhow::{Context, Result, ensure};
use sandbox::client::{Cluster, Kind, Pool, eventually, name};
use sandbox::suite::expect;
use sandbox::suite::quiet::Calm;
use serde_json::{Value, json};

use super::Template;

const OLD: &str = "v1.33.6";
const NEW: &str = "v1.34.3";
const LARGER: &str = "Standard_D4s_v3";

/// What a user changes: the MachinePool, or the Cluster's topology if that is who writes it.
#[derive(Clone, Copy)]
enum Handle {
    MachinePool,
    Topology,
}

impl Handle {
    async fn scale(self, pool: &Pool<'_>, replicas: usize) -> Result<()> {
        match self {
            Self::MachinePool => pool.scale(replicas).await,
            Self::Topology => topology(pool.cluster, workers(replicas)).await,
        }
    }

    /// Under a class that takes a new template, which Cluster API applies to the pool in place.
    async fn enlarge(self, pool: &Pool<'_>) -> Result<()> {
        let (cluster, size) = (pool.cluster, json!({ "template": { "vmSize": LARGER } }));
        if let Self::MachinePool = self {
            let (kind, patch) = (Kind::AZURE_MACHINE_POOL, json!({ "spec": size }));
            return cluster.merge(kind, &pool.infrastructure, patch).await;
        }
        let mut template = cluster
            .get(Kind::AZURE_MACHINE_POOL_TEMPLATE, "pool")
            .await?;
        template["metadata"] = json!({ "name": "larger" });
        template["spec"]["template"]["spec"]["template"]["vmSize"] = json!(LARGER);
        cluster.apply(template).await?;
        let class = cluster.list(Kind::CLUSTER_CLASS).await?.pop();
        let mut class = class.context("there is no ClusterClass")?;
        let mut workers = class["spec"]["workers"].take();
        workers["machinePools"][0]["infrastructure"]["templateRef"]["name"] = json!("larger");
        let patch = json!({ "spec": { "workers": workers } });
        cluster
            .merge(Kind::CLUSTER_CLASS, name(&class), patch)
            .await
    }

    async fn upgrade(self, pool: &Pool<'_>) -> Result<()> {
        let (cluster, version) = (pool.cluster, json!({ "version": NEW }));
        match self {
            Self::MachinePool => {
                let patch = json!({ "spec": { "template": { "spec": version } } });
                cluster.merge(Kind::MACHINE_POOL, &pool.name, patch).await
            }
            Self::Topology => topology(cluster, version).await,
        }
    }

    async fn delete(self, pool: &Pool<'_>) -> Result<()> {
        match self {
            Self::MachinePool => pool.cluster.remove(Kind::MACHINE_POOL, &pool.name).await,
            Self::Topology => topology(pool.cluster, json!({ "workers": null })).await,
        }
    }
}

async fn topology(cluster: &Cluster, change: Value) -> Result<()> {
    let patch = json!({ "spec": { "topology": change } });
    cluster.merge(Kind::CLUSTER, &cluster.name, patch).await
}

fn workers(replicas: usize) -> Value {
    let pool = json!({ "class": "pool", "name": "mp-0", "replicas": replicas });
    json!({ "workers": { "machineDeployments": null, "machinePools": [pool] } })
}

/// The group has capitals, which Azure keeps and the Nodes' provider IDs do not.
pub async fn in_both_modes(mut cluster: Cluster) -> Result<()> {
    let template = Template::generate(&cluster).await?;
    let mut pools = Vec::new();
    for (suffix, mode) in [("uniform", "Uniform"), ("flexible", "Flexible")] {
        let mut pool = template.pool(suffix, mode, 2)?;
        pool.spec("MachinePool")?["template"]["spec"]["version"] = json!(OLD);
        pool.spec("MachinePool")?["failureDomains"] = json!(["1", "2", "3"]);
        pools.push(pool);
    }
    let mut manifest = template.with(pools);
    manifest.spec("AzureCluster")?["resourceGroup"] = json!("Pooled-RG");
    cluster.apply(manifest).await?;
    cluster.locate().await?;

    let run = async |suffix| {
        let pool = cluster.pool(&format!("{}-{suffix}", cluster.name)).await?;
        life(&pool, Handle::MachinePool).await.context(suffix)
    };
    tokio::try_join!(run("uniform"), run("flexible"))?;
    cluster.available(1).await?;
    expect::default_resources(&cluster).await?;
    expect::no_trace(&cluster).await
}

/// Here neither the AzureCluster nor the AzureMachinePool has the name of its owner.
pub async fn under_a_class(mut cluster: Cluster) -> Result<()> {
    let mut pool = Template::generate(&cluster).await?.pool;
    let mut manifest = cluster.generate_flavor("topology", 1, 0).await?;
    let mut files = pool.spec("KubeadmConfig")?["files"].take();
    files[0]["contentFrom"]["secret"]["name"] =
        json!("{{ .builtin.machinePool.infrastructureRef.name }}-azure-json");
    let mut class = json!({ "class": "pool" });
    for (role, kind) in [
        ("bootstrap", "KubeadmConfig"),
        ("infrastructure", "AzureMachinePool"),
    ] {
        let object = pool.take(kind)?;
        let (version, kind) = (&object["apiVersion"], format!("{kind}Template"));
        class[role]["templateRef"] = json!({ "apiVersion": version, "kind": kind, "name": "pool" });
        manifest.0.push(json!({
            "apiVersion": version,
            "kind": kind,
            "metadata": { "name": "pool" },
            "spec": { "template": { "spec": object["spec"] } },
        }));
    }
    let secret = json!({
        "selector": {
            "apiVersion": class["bootstrap"]["templateRef"]["apiVersion"],
            "kind": "KubeadmConfigTemplate",
            "matchResources": { "machinePoolClass": { "names": ["pool"] } },
        },
        "jsonPatches": [{
            "op": "add",
            "path": "/spec/template/spec/files",
            "valueFrom": { "template": files.to_string() },
        }],
    });
    let spec = manifest.spec("ClusterClass")?;
    spec["workers"]["machinePools"] = json!([class]);
    let patches = spec["patches"].as_array_mut();
    (patches.context("the class has no patches")?)
        .push(json!({ "name": "pool", "definitions": [secret] }));
    let mut owner = manifest.take("Cluster")?;
    owner["spec"]["topology"]["version"] = json!(OLD);
    owner["spec"]["topology"]["workers"] = workers(2)["workers"].take();
    manifest.0.push(owner);
    cluster.apply(manifest).await?;
    cluster.locate().await?;

    let pool = cluster.pool(&cluster.name).await?;
    let azure_cluster = cluster.azure_cluster().await?;
    ensure!(
        name(&azure_cluster) != cluster.name && pool.infrastructure != pool.name,
        "a name is its owner's"
    );
    pool.settled(2).await?;
    // The topology controller and the provider both write the AzureMachinePool.
    Calm::begin(&cluster).await?.lasts(1).await?;
    life(&pool, Handle::Topology).await?;
    expect::no_trace(&cluster).await
}

async fn life(pool: &Pool<'_>, handle: Handle) -> Result<()> {
    let first = pool.settled(2).await?;
    handle.scale(pool, 10).await?;
    let grown = pool.settled(10).await?;
    ensure!(first.is_subset(&grown), "growing replaced an instance");
    handle.scale(pool, 0).await?;
    pool.settled(0).await?;
    handle.enlarge(pool).await?;
    eventually("the empty pool tells what a Node would have", || async {
        let kind = Kind::AZURE_MACHINE_POOL;
        let capacity = &pool.cluster.get(kind, &pool.infrastructure).await?["status"]["capacity"];
        ensure!(capacity["cpu"] == "4", "it has {capacity}");
        Ok(())
    })
    .await?;
    handle.scale(pool, 3).await?;
    let old = pool.settled(3).await?;
    ensure!(versions(pool).await? == [OLD; 3], "a Node is not at {OLD}");
    let inventory = pool.cluster.sandbox.azure.inventory().await?;
    for id in &old {
        let vm = inventory.machine(id.trim_start_matches("azure://"))?.vm;
        let size = &vm.property("hardwareProfile")["vmSize"];
        ensure!(size == LARGER, "{vm} is a {size}");
    }

    handle.upgrade(pool).await?;
    rolled(pool).await?;
    let new = pool.settled(3).await?;
    ensure!(new.is_disjoint(&old), "an instance was not replaced");

    handle.delete(pool).await?;
    pool.is_gone().await
}

/// The version of each Machine that has a Node and is not being deleted.
async fn versions(pool: &Pool<'_>) -> Result<Vec<Value>> {
    let machines = pool.members(Kind::MACHINE).await?.into_iter();
    Ok(machines
        .filter(|machine| machine["metadata"]["deletionTimestamp"].is_null())
        .map(|mut machine| machine["status"]["nodeInfo"]["kubeletVersion"].take())
        .filter(|version| !version.is_null())
        .collect())
}

/// Waits for three new Nodes. At each look the default limits must hold: one extra, none lacking.
async fn rolled(pool: &Pool<'_>) -> Result<()> {
    eventually(&format!("{} runs {NEW}", pool.name), || async {
        let (serving, instances) = (versions(pool).await?, pool.instances().await?.len());
        if serving.len() < 3 || instances > 4 {
            let complaint = format!("{} of {instances} instances serve", serving.len());
            return Ok(Err(anyhow::Error::msg(complaint)));
        }
        ensure!(serving == [NEW; 3], "it runs {serving:?}");
        Ok(Ok(()))
    })
    .await?
}
