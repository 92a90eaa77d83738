//! A stand-in for CAPZ v1.26.0: its CRDs and its Deployment, installed by clusterctl, and schemaless
//! CRDs for Azure Service Operator. Neither program runs, so the test acts their parts.

use std::collections::BTreeSet;
use std::fs;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use sandbox::client::{Cluster, Kind, Manifest, Sandbox, eventually, name};
use sandbox::json::text;
use serde_json::{Value, json};

use super::stored::{State, evidence, is_asos};

const VERSION: &str = "v1.26.0";
pub const POLICY: &str = "serviceoperator.azure.com/reconcile-policy";
const FORMER_POLICY: &str = "sigs.k8s.io/cluster-api-provider-azure-pre-pause-reconcile-policy";
const BLOCK_MOVE: &str = "clusterctl.cluster.x-k8s.io/block-move";

/// The `apiVersion` and `kind` of each of ASO's kinds that a stored state has.
static OPERATED: LazyLock<BTreeSet<(String, String)>> = LazyLock::new(|| {
    let objects = State::all().into_iter().flat_map(|it| it.objects);
    let kind = |it: Value| (text(&it["apiVersion"]).into(), text(&it["kind"]).into());
    objects.filter(is_asos).map(kind).collect()
});

fn plural(kind: &str) -> String {
    format!("{}s", kind.to_lowercase()).replace("itys", "ities")
}

/// The path of the collection that an object is in.
pub fn collection(cluster: &Cluster, api_version: &str, kind: &str) -> String {
    let root = if api_version == "v1" { "api" } else { "apis" };
    let (namespace, plural) = (&cluster.name, plural(kind));
    format!("/{root}/{api_version}/namespaces/{namespace}/{plural}")
}

pub fn path(cluster: &Cluster, object: &Value) -> String {
    let all = collection(cluster, text(&object["apiVersion"]), text(&object["kind"]));
    format!("{all}/{}", name(object))
}

/// Takes the place of our provider, of which no CRD stays.
pub async fn install(sandbox: &Sandbox) -> Result<()> {
    let mut components: Manifest = include_str!("components.yaml").parse()?;
    for file in fs::read_dir(evidence("upstream/crds"))? {
        let mut crd: Value = serde_saphyr::from_str(&fs::read_to_string(file?.path())?)?;
        crd["metadata"]["labels"]["cluster.x-k8s.io/v1beta1"] = json!("v1beta1");
        components.0.push(crd);
    }
    let release = format!("state/clusterctl/infrastructure-azure/{VERSION}");
    let release = sandbox.dir.join(release);
    fs::create_dir_all(&release)?;
    let file = release.join("infrastructure-components.yaml");
    fs::write(file, components.to_string())?;
    let metadata = json!({
        "apiVersion": "clusterctl.cluster.x-k8s.io/v1alpha3",
        "kind": "Metadata",
        "releaseSeries": [{ "major": 1, "minor": 26, "contract": "v1beta1" }],
    });
    fs::write(release.join("metadata.yaml"), metadata.to_string())?;

    let crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
    for (api_version, kind) in &*OPERATED {
        let (group, version) = api_version.split_once('/').unwrap_or_default();
        let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        let crd = json!({
            "metadata": { "name": format!("{}.{group}", plural(kind)) },
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": { "kind": kind, "plural": plural(kind) },
                "versions": [{ "name": version, "served": true, "storage": true, "schema": schema }],
            },
        });
        sandbox.kube.post(crds, &crd).await?;
    }
    let delete = ["delete", "--infrastructure=azure", "--include-crd"];
    sandbox.run("clusterctl", &delete, "").await?;
    eventually("our CRDs are gone", || async {
        let mut all = sandbox.kube.list(crds).await?;
        all.retain(|crd| crd["spec"]["group"] == "infrastructure.cluster.x-k8s.io");
        ensure!(all.is_empty(), "{} remain", all.len());
        Ok(())
    })
    .await?;
    let provider = format!("--infrastructure=azure:{VERSION}");
    let init = ["init", provider.as_str()];
    sandbox.run("clusterctl", &init, "").await.map(drop)
}

/// Every object of the operator's kinds in a cluster's namespace.
pub async fn operated(cluster: &Cluster) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for (api_version, kind) in &*OPERATED {
        let path = collection(cluster, api_version, kind);
        all.extend(cluster.sandbox.kube.list(&path).await?);
    }
    Ok(all)
}

/// What CAPZ does once the Cluster is paused. It passes over the NAT gateways here, as it does over
/// what its spec no longer names.
pub async fn notice_the_pause(cluster: &Cluster) -> Result<()> {
    eventually("the Cluster is paused", || async {
        let object = cluster.get(Kind::CLUSTER, &cluster.name).await?;
        ensure!(object["spec"]["paused"] == true, "it is not");
        Ok(())
    })
    .await?;
    for object in operated(cluster).await? {
        let policy = &object["metadata"]["annotations"][POLICY];
        if policy == "manage" && object["kind"] != "NatGateway" {
            let annotations = json!({ POLICY: "skip", FORMER_POLICY: policy });
            let patch = json!({ "metadata": { "annotations": annotations } });
            let kube = &cluster.sandbox.kube;
            kube.merge(&path(cluster, &object), &patch).await?;
        }
    }
    for kind in [
        Kind::AZURE_CLUSTER,
        Kind::MANAGED_CONTROL_PLANE,
        Kind::MANAGED_POOL,
    ] {
        for object in cluster.list(kind).await? {
            let patch = json!({ "metadata": { "annotations": { BLOCK_MOVE: null } } });
            cluster.merge(kind, name(&object), patch).await?;
        }
    }
    Ok(())
}
