//! The protocol of an AdmissionReview.

use axum::Json;
use http::StatusCode;
use k8s_openapi::api::authentication::v1::UserInfo;
use kube::core::{
    DynamicObject, GroupVersionKind, Status, TypeMeta,
    admission::{AdmissionResponse, AdmissionReview, Operation},
};
use serde::Deserialize;
use serde_json::Value;

use super::raw::RawObject;

/// kube's own type would decode all of both objects.
#[derive(Deserialize)]
pub(super) struct Review {
    #[serde(flatten)]
    types: TypeMeta,
    request: Option<ReviewRequest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ReviewRequest {
    #[serde(skip)]
    types: TypeMeta,
    uid: String,
    pub kind: GroupVersionKind,
    pub operation: Operation,
    user_info: UserInfo,
    pub object: Option<RawObject>,
    pub old_object: Option<RawObject>,
    #[serde(default)]
    pub dry_run: bool,
}

/// The error is the status of a refusal.
pub(super) type Answer = Result<AdmissionResponse, Box<Status>>;
/// The error is for a body that is no review.
pub(super) type Reply = Result<Json<AdmissionReview<DynamicObject>>, (StatusCode, String)>;

impl Review {
    pub fn into_request(self) -> Result<ReviewRequest, (StatusCode, String)> {
        let no_request = "the AdmissionReview has no request";
        let request = (self.request).ok_or_else(|| (StatusCode::BAD_REQUEST, no_request.into()))?;
        let types = self.types;
        Ok(ReviewRequest { types, ..request })
    }
}

impl ReviewRequest {
    pub fn user(&self) -> Option<&str> {
        self.user_info.username.as_deref()
    }

    /// Whether it is an update of the metadata alone.
    pub fn leaves_spec_alone(&self) -> bool {
        let both = self.object.as_ref().zip(self.old_object.as_ref());
        self.operation == Operation::Update && both.is_some_and(|(new, old)| new.has_spec_of(old))
    }

    /// The object that is to be deleted, if this is a deletion.
    pub fn deleted(&self) -> Result<Option<DynamicObject>, Box<Status>> {
        let object = self.old_object.as_ref();
        let object = object.filter(|_| self.operation == Operation::Delete);
        let typed = |it: Value| serde_json::from_value(it).map_err(unreadable);
        decode(object, false)?.map(typed).transpose()
    }

    pub fn allowed(&self) -> AdmissionResponse {
        // kube has no other constructor that does without its own request.
        let mut response = AdmissionResponse::invalid("");
        (response.types, response.uid) = (self.types.clone(), self.uid.clone());
        (response.allowed, response.result) = (true, Status::default());
        response
    }

    pub fn reply(&self, answer: Answer) -> Reply {
        let response = answer.unwrap_or_else(|status| {
            let mut response = self.allowed();
            (response.allowed, response.result) = (false, *status);
            response
        });
        Ok(Json(response.into_review()))
    }
}

pub(super) fn decode(
    object: Option<&RawObject>,
    with_managed_fields: bool,
) -> Result<Option<Value>, Box<Status>> {
    let decoded = object.map(|it| it.decode(with_managed_fields));
    decoded.transpose().map_err(unreadable)
}

fn unreadable(error: serde_json::Error) -> Box<Status> {
    bad_request(&format!("the object cannot be read: {error}"))
}

pub(super) fn bad_request(message: &str) -> Box<Status> {
    Status::failure(message, "BadRequest")
        .with_code(400)
        .boxed()
}

pub(super) fn forbidden(message: &str) -> Box<Status> {
    Status::failure(message, "Forbidden").with_code(403).boxed()
}

pub(super) fn internal_error(error: impl ToString) -> Box<Status> {
    Status::failure(&error.to_string(), "InternalError")
        .with_code(500)
        .boxed()
}
