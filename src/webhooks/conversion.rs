//! Answers ConversionReviews. One object that cannot be converted fails its whole review, as the
//! protocol demands.

use axum::Json;
use http::StatusCode;
use kube::core::Status;
use kube::core::conversion::{ConversionRequest, ConversionResponse, ConversionReview};

use crate::api::conversion::convert;

pub(super) async fn serve(
    Json(review): Json<ConversionReview>,
) -> Result<Json<ConversionReview>, (StatusCode, String)> {
    let mut request = ConversionRequest::from_review(review)
        .map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
    let converted: Result<Vec<_>, _> = request
        .objects
        .drain(..)
        .map(|object| convert(object, &request.desired_api_version))
        .collect();
    let response = ConversionResponse::for_request(request);
    let response = match converted {
        Ok(objects) => response.success(objects),
        Err(error) => response.failure(Status::failure(&error.to_string(), "BadRequest")),
    };
    Ok(Json(response.into_review()))
}
