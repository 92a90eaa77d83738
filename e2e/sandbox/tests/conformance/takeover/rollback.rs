//! Three clusters are taken over as they are. Two are then deleted, and one goes back to CAPZ.

use std::fs;

use anyhow::{Context, Result, ensure};
use sandbox::client::{Cluster, Kind, eventually};
use sandbox::json::{items, text};
use sandbox::suite::quiet::resyncs;
use sandbox::suite::{Launcher, expect};
use serde_json::{Value, json};

use super::{is_adopted, names_in_azure, stand_in, takeover, under_capz, upgrade, writes};

const VIEW: &str = "infrastructure.cluster.x-k8s.io/v1alpha5";

pub async fn run(launcher: Launcher) -> Result<()> {
    under_capz(launcher, &["default", "byo", "machinepool"], sequence).await
}

async fn sequence(clusters: &[Cluster]) -> Result<()> {
    let (sandbox, kept) = (&*clusters[0].sandbox, &clusters[2]);
    let quiet = |it: &Cluster| format!("Cluster {0}/{0}: nothing to write", it.name);
    let mut report = takeover(sandbox, &[]).await?;
    for cluster in clusters {
        report = report.succeeds(&[&quiet(cluster), "read back as v1alpha5"])?;
    }
    let capzs_part = async {
        for cluster in clusters {
            stand_in::notice_the_pause(cluster).await?;
        }
        Ok(())
    };
    let apply = async { takeover(sandbox, &["--apply"]).await?.succeeds(&[]) };
    upgrade(sandbox, &tokio::try_join!(apply, capzs_part)?.0).await?;
    (takeover(sandbox, &["--finish"]).await?).succeeds(&["The takeover is complete."])?;
    for cluster in clusters {
        is_adopted(cluster).await?;
    }
    resyncs(kept, 1).await?;
    let written = writes(sandbox).await?;
    ensure!(written.is_empty(), "the provider sent {written:#?}");
    reads_back_the_view_only_as_v1beta1(kept).await?;

    tokio::try_join!(
        expect::no_trace(&clusters[0]),
        expect::no_trace(&clusters[1])
    )?;
    let left = names_in_azure(sandbox).await?;
    let theirs = ["byo_net", "shared", "their-nsg", "their-rt"];
    ensure!(
        theirs.iter().all(|it| left.contains(*it)),
        "only {left:?} are left"
    );
    goes_back(kept).await?;
    expect::no_write_since(kept, 0).await
}

/// What the report warns of, and its remedy.
async fn reads_back_the_view_only_as_v1beta1(cluster: &Cluster) -> Result<()> {
    let reference = async |api| {
        let mut object = cluster.get(Kind(api, "clusters"), &cluster.name).await?;
        anyhow::Ok(object["spec"]["infrastructureRef"].take())
    };
    let old = reference("apis/cluster.x-k8s.io/v1beta1").await?;
    let new = reference(Kind::CLUSTER.0).await?;
    ensure!(
        old["apiVersion"] == VIEW && !new.to_string().contains("v1alpha5"),
        "{old} {new}"
    );
    Ok(())
}

/// The manual's commands put CAPZ's CRDs in place of ours, and leave objects that can be applied.
async fn goes_back(cluster: &Cluster) -> Result<()> {
    let (sandbox, kind, name) = (&cluster.sandbox, Kind::AZURE_CLUSTER, &cluster.name);
    // Cluster API puts its label back, through the view, as it writes to every new AzureCluster.
    let unlabel = json!({ "metadata": { "labels": null } });
    cluster.merge(kind, name, unlabel).await?;
    let before = eventually("Cluster API has written through the view", || async {
        let object = cluster.azure_cluster().await?;
        ensure!(
            authors(&object).any(|it| it["apiVersion"] == VIEW),
            "it has not"
        );
        Ok(object)
    })
    .await?;

    let pause = json!({ "spec": { "paused": true } });
    cluster.merge(Kind::CLUSTER, name, pause).await?;
    let run = async |commands: &str| {
        let commands = commands.replace("NAMESPACE", name).replace("NAME", name);
        let script = format!("set -e; cd '{}'\n{commands}", sandbox.dir.display());
        sandbox.run("/bin/sh", &["-c", &script], "").await
    };
    let mut steps = manuals_commands()?;
    let resume = steps.pop().context("the manual has no commands")?;
    run(&steps.concat()).await?;

    let crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/azureclusters.infrastructure.cluster.x-k8s.io";
    let crd = sandbox.kube.get(crd).await?;
    let (labels, versions) = (&crd["metadata"]["labels"], items(&crd["spec"]["versions"]));
    ensure!(
        versions.len() == 1 && labels["cluster.x-k8s.io/v1beta2"].is_null(),
        "the CRD has {} versions and {labels}",
        versions.len()
    );
    let view = format!("/apis/{VIEW}/azureclusters");
    eventually("the view is no longer served", || async {
        ensure!(sandbox.kube.find(&view).await?.is_null(), "it is");
        Ok(())
    })
    .await?;
    let manifest = json!({
        "apiVersion": before["apiVersion"],
        "kind": before["kind"],
        "metadata": { "name": name, "labels": { "applied": "again" } },
    });
    // A real one would also hand the fields of kubectl's client-side apply to this manifest.
    let apply = ["apply", "--server-side", "--dry-run=server"];
    cluster.submit(&apply, manifest).await?;
    run(&resume).await?;
    let after = cluster.azure_cluster().await?;
    ensure!(
        after["spec"] == before["spec"],
        "the spec is now {}",
        after["spec"]
    );
    let managers = |object| {
        authors(object)
            .map(|it| text(&it["manager"]).to_owned())
            .collect()
    };
    expect::same("field managers", &managers(&after), &managers(&before))
}

fn authors(object: &Value) -> impl Iterator<Item = &Value> {
    items(&object["metadata"]["managedFields"]).iter()
}

/// Each block of commands.
fn manuals_commands() -> Result<Vec<String>> {
    let page = fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../docs/takeover.md"
    ))?;
    let section = page
        .split("\n## ")
        .find(|it| it.starts_with("Roll back to CAPZ"));
    let parts = section.context("the manual has no way back")?.split("```");
    Ok(parts
        .filter_map(|it| Some(it.strip_prefix("sh\n")?.into()))
        .collect())
}
