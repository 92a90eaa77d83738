//! The result of applying a manifest to a stored object.

use serde_json::{Map, Value, json};

use super::Manifest;
use crate::api::{
    LAST_APPLIED,
    json::{items_of, text},
};

/// The start of the field managers of Cluster API's own controllers.
const CLUSTER_API: &str = "capi-";
const TOPOLOGY_CONTROLLER: &str = "capi-topology";

/// `old` is the former manifest, or the object from a cluster, which knows what was last applied.
pub fn apply(stored: &Value, old: &Value, new: &Manifest) -> Value {
    let last = last_applied(old, new.cluster().is_some());
    let (mut applied, mut new) = (stored.clone(), new.object.clone());
    // Controllers add to these, so only the manifest's own entries go.
    for key in ["labels", "annotations"] {
        if last["metadata"][key].is_object() && new["metadata"][key].is_null() {
            json_patch::merge(&mut new, &json!({ "metadata": { key: {} } }));
        }
    }
    json_patch::merge(&mut applied, &changes(&last, &new));
    applied
}

/// Whether the author of a Cluster gave it this variable, and not Cluster API's defaults.
pub fn has_written_variable(cluster: &Value, name: &str) -> bool {
    let last = last_applied(cluster, false);
    let key = format!("k:{}", json!({ "name": name }));
    let owns = |it: &Value| it["fieldsV1"]["f:spec"]["f:topology"]["f:variables"][&key].is_object();
    items_of(&last["spec"]["topology"]["variables"]).any(|it| it["name"] == name)
        || appliers(cluster, false).any(owns)
}

/// The `apiVersion` in which the topology controller writes an object.
pub fn topology_version(object: &Value) -> Option<&str> {
    appliers(object, true).next()?["apiVersion"].as_str()
}

/// The entries of `managedFields` of the topology controller, or else of those who apply manifests.
fn appliers(object: &Value, is_generated: bool) -> impl Iterator<Item = &Value> {
    items_of(&object["metadata"]["managedFields"]).filter(move |it| {
        let is_author = match text(&it["manager"]) {
            manager if is_generated => manager == TOPOLOGY_CONTROLLER,
            manager => !manager.starts_with(CLUSTER_API),
        };
        is_author && it["operation"] == "Apply" && it["subresource"].is_null()
    })
}

/// Of a server-side apply, as Flux and the topology controller make, only the keys are known.
fn last_applied(old: &Value, is_generated: bool) -> Value {
    let metadata = &old["metadata"];
    if let Some(text) = metadata["annotations"][LAST_APPLIED]
        .as_str()
        .filter(|_| !is_generated)
    {
        return serde_json::from_str(text).unwrap_or(json!({}));
    }
    if !metadata["uid"].is_string() {
        return old.clone();
    }
    // Of several, it is unknown whose manifest this is.
    let mut appliers = appliers(old, is_generated);
    match (appliers.next(), appliers.next()) {
        (Some(only), None) => keys(&only["fieldsV1"]),
        _ => json!({}),
    }
}

fn keys(owned: &Value) -> Value {
    let fields = owned.as_object().into_iter().flatten();
    let fields = fields.filter_map(|(key, inner)| Some((key.strip_prefix("f:")?, keys(inner))));
    fields.collect()
}

/// The merge patch that `kubectl apply` sends: the whole manifest, and a null for what it has lost.
fn changes(old: &Value, new: &Value) -> Value {
    let (Some(old), Some(new)) = (old.as_object(), new.as_object()) else {
        return new.clone();
    };
    let mut patch: Map<_, _> = old.keys().map(|key| (key.clone(), Value::Null)).collect();
    for (key, value) in new {
        patch.insert(
            key.clone(),
            changes(old.get(key).unwrap_or(&Value::Null), value),
        );
    }
    patch.into()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::its_one_applier(&["kustomize-controller", "capi-topology"], json!({ "b": 2, "c": 3 }))]
    #[case::one_of_two(&["kustomize-controller", "kubectl"], json!({ "a": 1, "b": 2, "c": 3 }))]
    fn what_a_server_side_apply_drops_is_removed(#[case] managers: &[&str], #[case] spec: Value) {
        let owned = json!({ "f:spec": { "f:a": {}, "f:b": {} } });
        let author = |it| json!({ "manager": it, "operation": "Apply", "fieldsV1": owned });
        let authors: Vec<_> = managers.iter().map(author).collect();
        let stored = json!({
            "metadata": { "uid": "1", "managedFields": authors },
            "spec": { "a": 1, "b": 1, "c": 3 },
        });
        let new = Manifest::stored(json!({ "spec": { "b": 2 } }));
        assert_eq!(apply(&stored, &stored, &new)["spec"], spec);
    }

    #[rstest]
    fn what_others_put_in_the_metadata_stays(#[values("labels", "annotations")] key: &str) {
        let with = |entries: Value| json!({ "metadata": { key: entries } });
        let stored = with(json!({ "mine": "a", "theirs": "b" }));
        let (old, new) = (with(json!({ "mine": "a" })), json!({ "metadata": {} }));
        let new = Manifest::stored(new);
        assert_eq!(apply(&stored, &old, &new), with(json!({ "theirs": "b" })));
    }
}
