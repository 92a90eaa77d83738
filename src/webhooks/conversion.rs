//! Answers ConversionReviews. One object that cannot be converted fails its whole review, as the
//! protocol demands.

use axum::Json;
use http::StatusCode;
use kube::core::{Status, TypeMeta};
use serde::{Deserialize, Serialize};

use super::raw::RawObject;
use crate::api::conversion::{FIELDS, convert};

/// kube's own types would decode all of each object, and a review can hold thousands.
#[derive(Serialize, Deserialize)]
pub(super) struct Review {
    #[serde(flatten)]
    types: TypeMeta,
    #[serde(skip_serializing)]
    request: Option<Request>,
    #[serde(skip_deserializing)]
    response: Option<Response>,
}

#[derive(Deserialize)]
struct Request {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    desired_api_version: String,
    objects: Vec<RawObject>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    uid: String,
    result: Status,
    converted_objects: Vec<RawObject>,
}

pub(super) async fn serve(
    Json(mut review): Json<Review>,
) -> Result<Json<Review>, (StatusCode, &'static str)> {
    let no_request = "the ConversionReview has no request";
    let request = (review.request.take()).ok_or((StatusCode::BAD_REQUEST, no_request))?;
    let converted = request.objects.into_iter().map(|mut object| {
        let fields = convert(object.take(&FIELDS)?, &request.desired_api_version)?;
        object.extend(&fields)?;
        anyhow::Ok(object)
    });
    let (result, converted_objects) = match converted.collect() {
        Ok(objects) => (Status::success(), objects),
        Err(error) => (Status::failure(&error.to_string(), "BadRequest"), vec![]),
    };
    review.response = Some(Response {
        uid: request.uid,
        result,
        converted_objects,
    });
    Ok(Json(review))
}
