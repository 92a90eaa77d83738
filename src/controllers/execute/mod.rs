//! The only code that writes to Kubernetes. It performs the [`Write`]s that `gather` and `conclude`
//! return, and stores the ledger for the engine.
//!
//! Writes are patches, not server-side applies. An apply would make us a co-owner of each subnet
//! whose id we fill in, and its author could then no longer remove it.

mod cluster_info;
mod drain;
mod metadata;

use k8s_openapi::api::core::v1::ObjectReference;
use kube::{
    Api,
    Error::BuildRequest,
    ResourceExt,
    api::{DynamicObject, ObjectMeta, Patch, PatchParams, PostParams},
    core::Request,
    runtime::events::{Event, EventType, Recorder, Reporter},
};
use serde_json::{Value, json};

use super::{Context, error::ReconcileError};
use crate::{
    api::{FIELD_MANAGER, GROUP, Object},
    model::{Problem, Reason, Report},
    plan::{Target, Write, conditions::shorten, json_patch},
};

/// The API server refuses an event whose note is over 1 kB.
const LONGEST_NOTE: usize = 1000;

/// Performs the writes of one reconcile.
pub struct Executor<'a> {
    cx: &'a Context,
    target: Target,
    reference: ObjectReference,
    /// Of the reconciled object, as the API server last returned it. Until the first patch, it has only
    /// the fields that a write depends on.
    metadata: ObjectMeta,
    /// The generation that this reconcile acts on.
    generation: Option<i64>,
    unsent: metadata::Unsent,
}

impl<'a> Executor<'a> {
    pub fn new(cx: &'a Context, object: &impl Object) -> Self {
        Self {
            cx,
            target: Target::of(object),
            reference: object.object_ref(&()),
            metadata: ObjectMeta {
                uid: object.uid(),
                resource_version: object.resource_version(),
                generation: object.meta().generation,
                annotations: object.meta().annotations.clone(),
                finalizers: object.meta().finalizers.clone(),
                ..ObjectMeta::default()
            },
            generation: object.meta().generation,
            unsent: metadata::Unsent::default(),
        }
    }

    pub fn metadata(&self) -> &ObjectMeta {
        &self.metadata
    }

    pub fn generation(&self) -> Option<i64> {
        self.generation
    }

    /// Stops at the first write that fails. Changes of the metadata may be left for [`Self::flush`].
    pub async fn write(
        &mut self,
        writes: impl IntoIterator<Item = Write>,
    ) -> Result<(), ReconcileError> {
        let writes = writes.into_iter().collect();
        self.write_reporting(writes, &mut Report::default()).await
    }

    /// The same. The failures that end no reconcile are added to `report`.
    pub async fn write_reporting(
        &mut self,
        writes: Vec<Write>,
        report: &mut Report,
    ) -> Result<(), ReconcileError> {
        for write in writes {
            if !matches!(write, Write::Spec(_) | Write::Metadata(_)) {
                self.flush().await?;
            }
            match write {
                Write::Spec(patches) => self.patch_spec(&patches).await?,
                Write::Metadata(patch) => self.change_metadata(patch),
                Write::Status(status) => self.replace_status(status).await?,
                Write::Event(event) => self.publish(&event).await,
                Write::CreatePoolMachine(object) => {
                    let write = Write::Create(Target::of(&*object), json!(object));
                    match write_to_target(&self.cx.kube, write).await {
                        Err(error) if error.status_code() == Some(409) => {
                            report.problems.push(name_is_taken(&object.name_any()));
                        }
                        result => result?,
                    }
                }
                Write::ImageCachingStep(cluster, step) => {
                    drain::cache_step(self, &cluster, *step, report).await?;
                }
                Write::ClusterInfo(kubeconfig) => {
                    let result = cluster_info::write(&self.cx.reader, &kubeconfig).await;
                    report
                        .notes
                        .extend(result.err().map(|it| it.cluster_info_note()));
                }
                other => write_to_target(&self.cx.kube, other).await?,
            }
        }
        Ok(())
    }

    async fn replace_status(&self, status: Value) -> Result<(), ReconcileError> {
        let patch = Patch::Json(json_patch([
            json!({ "op": "test", "path": "/metadata/uid", "value": self.metadata.uid }),
            json!({ "op": "add", "path": "/status", "value": status }),
        ]));
        let name = &self.target.name;
        let request = requests(&self.cx.kube, &self.target).patch_subresource::<Value>(
            "status",
            &name.name,
            &patch_params(),
            &patch,
        );
        let call = async {
            self.cx
                .kube
                .request_text(request.map_err(BuildRequest)?)
                .await
        };
        (call.await).map_err(ReconcileError::kube("update the status of", name))?;
        Ok(())
    }

    /// An event that cannot be stored is only logged, because the conditions say the same.
    async fn publish(&self, Problem { reason, message }: &Problem) {
        let type_ = if reason.stalls() {
            tracing::warn!(%reason, "{message}");
            EventType::Warning
        } else {
            EventType::Normal
        };
        let event = Event {
            type_,
            reason: reason.to_string(),
            note: Some(shorten(message, LONGEST_NOTE)),
            action: "Reconcile".into(),
            secondary: None,
        };
        let reporter = Reporter {
            controller: format!("{GROUP}/capz"),
            instance: Some(self.cx.reader.settings.instance.clone()),
        };
        // A recorder that is kept would merge the events of one reason, and drop their notes.
        let recorder = Recorder::new(self.cx.kube.clone(), reporter);
        if let Err(error) = recorder.publish(&event, &self.reference).await {
            tracing::debug!(%error, "cannot store an event");
        }
    }
}

/// Performs a write that names its target. The others need an [`Executor`].
pub async fn write_to_target(kube: &kube::Client, write: Write) -> Result<(), ReconcileError> {
    let object = |body| serde_json::from_value(body).map_err(kube::Error::SerdeError);
    let (verb, target) = match &write {
        Write::Create(target, _) => ("create", target.clone()),
        Write::Replace(target, _) | Write::Patch(target, _) => ("update", target.clone()),
        Write::Delete(target) => ("delete", target.clone()),
        _ => return Ok(()),
    };
    let (api, name) = (api(kube, &target), &target.name.name);
    let call = async {
        match write {
            Write::Create(_, body) => drop(api.create(&post_params(), &object(body)?).await?),
            Write::Replace(_, body) => {
                drop(api.replace(name, &post_params(), &object(body)?).await?)
            }
            Write::Patch(_, patch) => {
                drop(api.patch_metadata(name, &patch_params(), &patch).await?)
            }
            _ => match api.delete(name, &Default::default()).await {
                Err(kube::Error::Api(status)) if status.is_not_found() => {}
                result => result.map(|_| tracing::info!("deleted {}", target.name))?,
            },
        }
        Ok(())
    };
    call.await.map_err(ReconcileError::kube(verb, &target.name))
}

fn name_is_taken(name: &str) -> Problem {
    let message = format!(
        "An AzureMachinePoolMachine {name} exists that does not belong to this pool, so its instance gets no Machine. Delete it, or correct its labels."
    );
    Problem::new(Reason::NotOwned, message)
}

fn api(kube: &kube::Client, target: &Target) -> Api<DynamicObject> {
    Api::namespaced_with(kube.clone(), &target.name.namespace, &target.resource)
}

/// For the frequent writes, where `Api` would decode all of an answer that we have no use for.
fn requests(kube: &kube::Client, target: &Target) -> Request {
    Request::new(api(kube, target).resource_url())
}

fn patch_params() -> PatchParams {
    PatchParams {
        field_manager: Some(FIELD_MANAGER.into()),
        ..PatchParams::default()
    }
}

fn post_params() -> PostParams {
    PostParams {
        field_manager: Some(FIELD_MANAGER.into()),
        ..PostParams::default()
    }
}
