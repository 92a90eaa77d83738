//! Admission and conversion over HTTP, at CAPZ's paths. The manager serves this over TLS.
//!
//! All decisions are made in [`crate::api`]; this module only speaks the review protocols.

mod admission;
mod conversion;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::post;

use self::admission::{Phase, Webhook};
use crate::api::admission::{Entropy, Kind, SystemEntropy};
use crate::api::{FeatureGates, GROUP, VERSION};

/// A review holds an object twice, and the API server takes none above 3 MiB.
const BODY_LIMIT: usize = 8 << 20;

/// The API server converts a whole list in one review, and Cluster API lists AzureClusters
/// through the view. This leaves room for thousands.
const CONVERSION_BODY_LIMIT: usize = 128 << 20;

/// Every webhook of the provider.
pub fn router(gates: FeatureGates) -> Router {
    router_with(gates, Arc::new(SystemEntropy))
}

/// Like [`router`], with the source of random defaults passed in.
pub fn router_with(gates: FeatureGates, entropy: Arc<dyn Entropy>) -> Router {
    let convert = post(conversion::serve).layer(DefaultBodyLimit::max(CONVERSION_BODY_LIMIT));
    let mut router = Router::new().route("/convert", convert);
    for kind in Kind::all() {
        let mutate = kind.has_defaults().then_some(("mutate", Phase::Mutate));
        for (verb, phase) in mutate.into_iter().chain([("validate", Phase::Validate)]) {
            let group = GROUP.replace('.', "-");
            let path = format!("/{verb}-{group}-{VERSION}-{}", kind.name().to_lowercase());
            let webhook = Webhook {
                kind,
                phase,
                gates,
                entropy: entropy.clone(),
            };
            let admit = post(admission::serve).layer(DefaultBodyLimit::max(BODY_LIMIT));
            router = router.route(&path, admit.with_state(webhook));
        }
    }
    router
}
