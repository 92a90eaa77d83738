//! Writes to the reconciled object's metadata and spec.
//!
//! Changes of the metadata are gathered, and sent with the next patch of the spec or before any
//! other write, to Kubernetes or to Azure. So they keep their order, in fewer requests.

use json_patch::jsonptr::PointerBuf;
use kube::{Error::BuildRequest, api::Patch};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Executor, patch_params, requests};
use crate::{
    api::{LEDGER, WithoutManagedFields},
    controllers::error::ReconcileError,
    engine::LedgerStore,
    model::{Ledger, Problem, Reason},
    plan::{SpecPatch, json_patch},
};

/// The parts of a merge patch that has yet to be sent. A null removes a key.
#[derive(Default)]
pub(super) struct Unsent {
    annotations: Map<String, Value>,
    others: Map<String, Value>,
}

impl Executor<'_> {
    pub(super) fn change_metadata(&mut self, patch: Value) {
        let Value::Object(mut patch) = patch else {
            return;
        };
        if let Some(Value::Object(annotations)) = patch.remove("annotations") {
            self.unsent.annotations.extend(annotations);
        }
        self.unsent.others.extend(patch);
        let stored = self.metadata.annotations.as_ref();
        (self.unsent.annotations).retain(|key, new| {
            stored.and_then(|it| it.get(key)).map(String::as_str) != new.as_str()
        });
    }

    /// Sends the changes of the metadata, if there are any.
    pub async fn flush(&mut self) -> Result<(), ReconcileError> {
        let Unsent {
            annotations,
            others,
        } = std::mem::take(&mut self.unsent);
        if annotations.is_empty() && others.is_empty() {
            return Ok(());
        }
        let (ledger, mut patch) = (annotations.get(LEDGER).cloned(), Value::Object(others));
        if !annotations.is_empty() {
            patch["annotations"] = annotations.into();
        }
        // Keeps the patch off a new object of the same name.
        patch["uid"] = json!(self.metadata.uid);
        self.patch(Patch::Merge(json!({ "metadata": patch })))
            .await?;
        self.require_stored(ledger)
    }

    pub(super) async fn patch_spec(&mut self, patches: &[SpecPatch]) -> Result<(), ReconcileError> {
        if patches.is_empty() {
            return Ok(());
        }
        if !self.unsent.others.is_empty() || self.metadata.annotations.is_none() {
            self.flush().await?;
        }
        if self.metadata.generation != self.generation {
            return Err(ReconcileError::Outdated);
        }
        let version = &self.metadata.resource_version;
        let unchanged =
            json!({ "op": "replace", "path": "/metadata/resourceVersion", "value": version });
        let annotations = self.unsent.annotations.iter().map(|(key, value)| {
            let pointer = PointerBuf::from_tokens(["metadata", "annotations", key]).to_string();
            let value = value.clone();
            SpecPatch { pointer, value }.operation()
        });
        let operations = patches.iter().map(SpecPatch::operation);
        let operations = operations.chain(annotations).chain([unchanged]);
        // If this fails, the annotations are still to be sent.
        self.patch(Patch::Json(json_patch(operations))).await?;
        self.generation = self.metadata.generation;
        let ledger = std::mem::take(&mut self.unsent).annotations.remove(LEDGER);
        self.require_stored(ledger)
    }

    async fn patch(&mut self, patch: Patch<Value>) -> Result<(), ReconcileError> {
        #[derive(Deserialize)]
        struct Patched {
            metadata: WithoutManagedFields,
        }
        let (kube, name) = (&self.cx.kube, &self.target.name);
        let request =
            requests(kube, &self.target).patch_metadata(&name.name, &patch_params(), &patch);
        let call = async {
            kube.request::<Patched>(request.map_err(BuildRequest)?)
                .await
        };
        let patched = call.await.map_err(ReconcileError::kube("update", name))?;
        self.metadata = patched.metadata.0;
        Ok(())
    }

    /// Admission puts the former ledger back if it does not know us as the manager.
    fn require_stored(&self, ledger: Option<Value>) -> Result<(), ReconcileError> {
        let stored = (self.metadata.annotations.as_ref()).and_then(|all| all.get(LEDGER));
        if ledger.is_some_and(|it| it.as_str() != stored.map(String::as_str)) {
            let message = format!(
                "Nothing is changed, because admission undid our write of annotation {LEDGER}. Run every manager under one ServiceAccount, and look for another webhook that changes annotations."
            );
            return Err(Problem::new(Reason::UnreadableLedger, message).into());
        }
        Ok(())
    }
}

impl LedgerStore for Executor<'_> {
    type Error = ReconcileError;

    fn record(&mut self, ledger: &Ledger) {
        self.change_metadata(json!({ "annotations": { LEDGER: ledger.to_json() } }));
    }

    async fn commit(&mut self) -> Result<(), ReconcileError> {
        self.flush().await
    }
}
