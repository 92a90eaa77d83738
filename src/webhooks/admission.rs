//! The one path that every AdmissionReview takes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Json;
use axum::extract::State;
use http::StatusCode;
use kube::core::response::{StatusCause, StatusDetails};
use kube::core::{Status, admission::Operation};
use kube::{Client, Resource};
use serde_json::Value;

use super::{
    ledger,
    review::{
        Answer, Reply, Review, ReviewRequest, bad_request, decode, forbidden, internal_error,
    },
    system_pool,
};
use crate::{
    api::{
        AzureManagedMachinePool, FeatureGates, GROUP, LEDGER, VERSION,
        admission::{Entropy, EntropyError, Kind, Report, Request},
    },
    model::text::escape,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Mutate,
    Validate,
}

/// What one path serves.
#[derive(Clone)]
pub(super) struct Webhook {
    pub kind: &'static Kind,
    pub phase: Phase,
    pub gates: FeatureGates,
    pub kube: Client,
    pub entropy: Arc<dyn Entropy>,
    pub manager: ledger::Manager,
}

/// A create or an update, decoded.
struct Edit {
    object: Value,
    old: Option<Value>,
    /// Whether it changes the ledger, and comes from anyone other than the manager.
    must_keep_ledger: bool,
}

pub(super) async fn serve(State(webhook): State<Webhook>, Json(review): Json<Review>) -> Reply {
    let request = review.into_request()?;
    if request.operation == Operation::Delete {
        return request.reply(webhook.guard(&request).await);
    }
    if request.operation == Operation::Connect || webhook.has_nothing_to_do(&request).await {
        return request.reply(Ok(request.allowed()));
    }
    let edit = match webhook.edit(&request).await {
        Ok(edit) => edit,
        Err(status) => return request.reply(Err(status)),
    };
    let no_key = NoKeyGeneration(&*webhook.entropy, AtomicBool::new(false));
    let answer = webhook.answer(&request, &edit, &no_key);
    if !no_key.1.into_inner() {
        return request.reply(answer);
    }
    // Generating an RSA key would hold up every other task of this thread.
    let with_key = tokio::task::spawn_blocking(move || {
        request.reply(webhook.answer(&request, &edit, &*webhook.entropy))
    });
    with_key
        .await
        .map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?
}

/// Generates no SSH key, and records whether one was needed.
struct NoKeyGeneration<'a>(&'a dyn Entropy, AtomicBool);

impl Entropy for NoKeyGeneration<'_> {
    fn ssh_public_key(&self) -> Result<String, EntropyError> {
        self.1.store(true, Ordering::Relaxed);
        Err(EntropyError("not on this thread".into()))
    }

    fn uuid(&self) -> uuid::Uuid {
        self.0.uuid()
    }
}

impl Webhook {
    /// Admits or refuses a deletion.
    async fn guard(&self, review: &ReviewRequest) -> Answer {
        let guarded =
            self.gates.machine_pool && self.kind.name() == AzureManagedMachinePool::kind(&());
        let Some(pool) = review.deleted()?.filter(|_| guarded) else {
            return Ok(review.allowed());
        };
        match system_pool::denial_reason(self.kube.clone(), &pool).await {
            Ok(None) => Ok(review.allowed()),
            Ok(Some(why)) => Err(forbidden(&why)),
            Err(error) => Err(internal_error(format!(
                "cannot tell whether this is the last System pool, so try again: {error}"
            ))),
        }
    }

    /// No rule refuses an update that leaves the spec alone. The manager's own gets no defaults
    /// either: it has planned from the spec as it is stored.
    async fn has_nothing_to_do(&self, review: &ReviewRequest) -> bool {
        review.leaves_spec_alone()
            && (self.phase == Phase::Validate
                || matches!(self.manager.is(&self.kube, review.user()).await, Ok(true)))
    }

    async fn edit(&self, review: &ReviewRequest) -> Result<Edit, Box<Status>> {
        let is_mutation = self.phase == Phase::Mutate;
        let with_managed_fields = is_mutation && self.kind.reads_managed_fields();
        let old = match review.operation {
            Operation::Update => Some(
                decode(review.old_object.as_ref(), with_managed_fields)?
                    .ok_or_else(|| bad_request("the update has no oldObject"))?,
            ),
            _ => None,
        };
        let object = decode(review.object.as_ref(), with_managed_fields)?.unwrap_or_default();
        let kind = self.kind.name();
        if Kind::of(&object).map(Kind::name) != Some(kind) {
            return Err(bad_request(&format!(
                "the object is not an {kind} of {GROUP}/{VERSION}"
            )));
        }
        let changes_ledger = (old.as_ref()).is_some_and(|it| ledger::of(it) != ledger::of(&object));
        let unknown_user = |error| {
            internal_error(format!(
                "cannot tell who may change annotation {LEDGER}, so try again: {error}"
            ))
        };
        let is_manager = self.manager.is(&self.kube, review.user());
        Ok(Edit {
            must_keep_ledger: is_mutation
                && changes_ledger
                && !is_manager.await.map_err(unknown_user)?,
            object,
            old,
        })
    }

    fn answer(&self, review: &ReviewRequest, edit: &Edit, entropy: &dyn Entropy) -> Answer {
        let mut response = review.allowed();
        let request = Request {
            object: &edit.object,
            old: edit.old.as_ref(),
            dry_run: review.dry_run,
            gates: self.gates,
        };
        let mut warnings = Vec::new();
        let report = match self.phase {
            Phase::Validate => self.kind.validate(&request),
            Phase::Mutate => {
                let mut verdict = self
                    .kind
                    .mutate(&request, entropy)
                    .map_err(internal_error)?;
                if let Some(old) = request.old.filter(|_| edit.must_keep_ledger) {
                    warnings.extend(ledger::keep(&mut verdict.object, old));
                }
                let patch = json_patch::diff(request.object, &verdict.object);
                if verdict.report.allows() && !patch.is_empty() {
                    response = response.with_patch(patch).map_err(internal_error)?;
                }
                verdict.report
            }
        };
        warnings.extend(report.warnings.iter().map(ToString::to_string));
        response.warnings = Some(warnings).filter(|it| !it.is_empty());
        if !report.allows() {
            let status = invalid(self.kind.name(), request.name(), &report);
            (response.allowed, response.result) = (false, status);
        }
        Ok(response)
    }
}

/// The error that the API server itself gives for an invalid object, so that kubectl lists the
/// causes and controllers do not retry.
fn invalid(kind: &str, name: &str, report: &Report) -> Status {
    let all: Vec<_> = report.violations.iter().map(ToString::to_string).collect();
    let causes = report.violations.iter().map(|violation| StatusCause {
        reason: violation.cause.reason().into(),
        message: escape(&violation.message),
        field: escape(&violation.field),
    });
    Status::failure(
        &format!(
            "{kind}.{GROUP} {name:?} is invalid: {}",
            escape(&all.join("; "))
        ),
        "Invalid",
    )
    .with_code(422)
    .with_details(StatusDetails {
        name: name.into(),
        group: GROUP.into(),
        kind: kind.into(),
        uid: String::new(),
        causes: causes.collect(),
        retry_after_seconds: 0,
    })
}
