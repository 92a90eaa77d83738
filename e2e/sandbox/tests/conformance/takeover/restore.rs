//! Puts a stored state into the sandbox.
//!
//! The recording has no objects of kubeadm and no MachineSets, so their Machines belong to the
//! Cluster, with the bootstrap data that they had. No VM joins a cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use sandbox::client::{Cluster, Kind, Sandbox, eventually};
use sandbox::json::{items, text};
use serde_json::{Value, json};

use super::stand_in::{collection, path};
use super::stored::{State, take};

const CONTROL_PLANES_HOOK: &str = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup";

pub async fn cluster(sandbox: Arc<Sandbox>, state: &State) -> Result<Cluster> {
    let cluster = Cluster::new(sandbox.clone(), &state.name).await?;
    (sandbox.azure.arm.post("/_sim/snapshot", &state.snapshot())).await?;

    let (mut waiting, mut uids) = (without_kubeadm(state), BTreeMap::new());
    while !waiting.is_empty() {
        let has_owners =
            |it: &Value| owners(it).all(|owner| uids.contains_key(text(&owner["uid"])));
        let next = waiting.iter().position(has_owners);
        let mut object = waiting.remove(next.context("objects own each other")?);
        let former = text(&object["metadata"]["uid"]).to_owned();
        let with_new_uid = |owner: &Value| {
            let mut owner = owner.clone();
            owner["uid"] = Value::clone(&uids[text(&owner["uid"])]);
            owner
        };
        object["metadata"]["ownerReferences"] = owners(&object).map(with_new_uid).collect();
        uids.insert(former, store(&cluster, object).await?);
    }

    let resume = json!({ "spec": { "paused": null } });
    cluster.merge(Kind::CLUSTER, &cluster.name, resume).await?;
    eventually("Cluster API has rebuilt its status", || async {
        for kind in [Kind::CLUSTER, Kind::MACHINE, Kind::MACHINE_POOL] {
            for object in cluster.list(kind).await? {
                let reached = &object["status"]["initialization"];
                ensure!(
                    reached["infrastructureProvisioned"] == true,
                    "{}",
                    object["status"]
                );
            }
        }
        Ok(())
    })
    .await?;
    Ok(cluster)
}

fn owners(object: &Value) -> impl Iterator<Item = &Value> {
    items(&object["metadata"]["ownerReferences"]).iter()
}

fn without_kubeadm(state: &State) -> Vec<Value> {
    let is_recorded = |owner: &&Value| {
        state
            .objects
            .iter()
            .any(|it| it["metadata"]["uid"] == owner["uid"])
    };
    let is_control_planes = |it: &Value| it["kind"] == "KubeadmControlPlane";
    let mut all = state.objects.iter();
    let cluster = all.find(|it| it["kind"] == "Cluster").map(|it| {
        json!({ "apiVersion": it["apiVersion"], "kind": "Cluster", "name": state.name, "uid": it["metadata"]["uid"] })
    });
    let mut objects = state.objects.clone();
    objects.retain(|it| it["kind"] != "Secret" || !owners(it).any(is_control_planes));
    for object in &mut objects {
        object["metadata"]["ownerReferences"] =
            owners(object).filter(is_recorded).cloned().collect();
        if object["kind"] == "Machine" && owners(object).next().is_none() {
            object["metadata"]["ownerReferences"] = json!([cluster]);
            take(&mut object["metadata"]["annotations"], CONTROL_PLANES_HOOK);
        }
        if is_control_planes(&object["spec"]["controlPlaneRef"]) {
            take(&mut object["spec"], "controlPlaneRef");
        }
        for pointer in ["/spec/bootstrap", "/spec/template/spec/bootstrap"] {
            object.pointer_mut(pointer).map(|it| take(it, "configRef"));
        }
    }
    objects
}

/// Returns its new UID. A Cluster is paused, so that Cluster API waits for the rest.
async fn store(cluster: &Cluster, mut object: Value) -> Result<Value> {
    let (kube, path) = (&cluster.sandbox.kube, path(cluster, &object));
    if object["kind"] == "Cluster" {
        object["spec"]["paused"] = json!(true);
    }
    take(&mut object["metadata"], "resourceVersion");
    let authors = take(&mut object["metadata"], "managedFields");
    let api_version = text(&object["apiVersion"]);
    let all = collection(cluster, api_version, text(&object["kind"]));
    let mut stored = kube.post(&all, &object).await?;
    if api_version.starts_with("infrastructure") && object["status"].is_object() {
        let status = json!({ "status": object["status"] });
        kube.merge(&format!("{path}/status"), &status).await?;
    }
    // Whoever creates an object is taken for the author of all its fields.
    let patch = json!({ "metadata": { "managedFields": authors } });
    kube.merge(&path, &patch).await?;
    Ok(stored["metadata"]["uid"].take())
}
