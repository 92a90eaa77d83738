//! Writes to Kubernetes, as data. `controllers::execute` performs them in order.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{
    Resource, ResourceExt,
    core::{ApiResource, params::Patch},
};
use serde_json::{Value, json};

use super::{kubeconfig::Kubeconfig, pool::cache};
use crate::{
    api::{AzureMachinePoolMachine, Object},
    model::{ObjectName, Problem},
};

/// It may hold the data of a Secret, so it has no `Debug`.
#[derive(Clone)]
pub enum Write {
    /// Values for the spec of the reconciled object. It fails if the spec was edited meanwhile.
    Spec(Vec<SpecPatch>),
    /// A merge patch for the metadata of the reconciled object.
    Metadata(Value),
    /// The whole status of the reconciled object.
    Status(Value),
    /// An event on the reconciled object.
    Event(Problem),
    Create(Target, Value),
    Replace(Target, Value),
    Patch(Target, Patch<Value>),
    Delete(Target),
    /// A name that is taken becomes a problem of the pool.
    CreatePoolMachine(Box<AzureMachinePoolMachine>),
    /// The next step of image caching: it drains or releases a Node of this Cluster, and then stores
    /// the next stage. What it still waits for becomes an advisory condition.
    ImageCachingStep(String, Box<cache::StatusUpdate>),
    /// The ConfigMap by which kubeadm finds an AKS cluster. A failure there becomes a note.
    ClusterInfo(Box<Kubeconfig>),
}

/// A value for a spec, at a JSON pointer whose parent exists. `null` removes what is there.
#[derive(Clone, Debug, PartialEq)]
pub struct SpecPatch {
    pub pointer: String,
    pub value: Value,
}

impl SpecPatch {
    pub(super) fn new(pointer: impl Into<String>, value: impl serde::Serialize) -> Self {
        Self {
            pointer: pointer.into(),
            value: json!(value),
        }
    }

    /// As an operation of a JSON patch. `add` also replaces what is there.
    pub fn operation(&self) -> Value {
        match self.value {
            Value::Null => json!({ "op": "remove", "path": self.pointer }),
            _ => json!({ "op": "add", "path": self.pointer, "value": self.value }),
        }
    }
}

pub fn json_patch(operations: impl IntoIterator<Item = Value>) -> json_patch::Patch {
    serde_json::from_value(operations.into_iter().collect()).unwrap_or_default()
}

/// An object in the management cluster.
#[derive(Clone, Debug)]
pub struct Target {
    pub resource: ApiResource,
    pub name: ObjectName,
}

impl Target {
    pub fn new<K: Resource<DynamicType = ()>>(namespace: &str, name: &str) -> Self {
        Self {
            resource: ApiResource::erase::<K>(&()),
            name: ObjectName::new::<K>(namespace, name),
        }
    }

    pub fn of<K: Resource<DynamicType = ()>>(object: &K) -> Self {
        Self::new::<K>(crate::api::namespace(object), &object.name_any())
    }
}

impl Write {
    /// Creates or replaces an object, unless it is as desired.
    pub fn put<K: Object + PartialEq>(stored: Option<&K>, desired: &K) -> Option<Self> {
        match stored {
            None => Some(Self::Create(Target::of(desired), json!(desired))),
            Some(stored) if stored == desired => None,
            Some(_) => Some(Self::Replace(Target::of(desired), json!(desired))),
        }
    }

    /// A merge patch that fails if the object has changed since it was read.
    pub fn merge(object: &impl Resource<DynamicType = ()>, mut patch: Value) -> Self {
        patch["metadata"]["resourceVersion"] = json!(object.resource_version());
        Self::Patch(Target::of(object), Patch::Merge(patch))
    }

    pub fn annotation(key: &str, value: &str) -> Self {
        Self::Metadata(json!({ "annotations": { key: value } }))
    }

    /// Removes these finalizers, if the object has any of them.
    pub fn remove_finalizers(
        object: &impl Resource<DynamicType = ()>,
        is_removed: impl Fn(&str) -> bool,
    ) -> Option<Self> {
        let kept = object.finalizers().iter().filter(|it| !is_removed(it));
        let kept: Vec<_> = kept.collect();
        (kept.len() < object.finalizers().len())
            .then(|| Self::merge(object, json!({ "metadata": { "finalizers": kept } })))
    }
}

/// Makes `owner` an owner of an object that we write, and its controller unless it has another.
pub fn set_owner(object: &mut impl ResourceExt, owner: &impl Object) {
    if let Some(mut ours) = owner.controller_owner_ref(&()) {
        let mut others = object.owner_references().iter();
        ours.controller = Some(others.all(|other| other.controller != Some(true)));
        add_owner(object, ours);
    }
}

/// Adds the reference, or renews the one that the object has to the same owner.
pub(super) fn add_owner(object: &mut impl ResourceExt, ours: OwnerReference) {
    let owners = object.owner_references_mut();
    let mut former = owners.iter_mut();
    // An old reference may name an API version that is no longer served, or the uid that the owner had
    // before a restore.
    match former.find(|other| (&other.kind, &other.name) == (&ours.kind, &ours.name)) {
        Some(old) => (old.api_version, old.uid) = (ours.api_version, ours.uid),
        None => owners.push(ours),
    }
}
