//! Admission and conversion over HTTP, at CAPZ's paths, and Cluster API's runtime hooks. The
//! manager serves this over TLS.
//!
//! All decisions on a create or an update are made in [`crate::api`]. This module speaks the review
//! protocols, keeps users from editing the ledger, and guards against deletions.

mod admission;
mod conversion;
mod hooks;
mod ledger;
mod limits;
mod protection;
mod raw;
mod review;
mod system_pool;

use std::sync::Arc;

use axum::Router;
use axum::routing::post;
use kube::Client;

use self::{
    admission::{Phase, Webhook},
    hooks::Hooks,
    limits::Limits,
};
use crate::api::{
    FeatureGates, GROUP, VERSION,
    admission::{Entropy, Kind, SystemEntropy},
};

/// A review holds an object twice, and the API server takes none above 3 MiB.
const BODY_LIMIT: usize = 8 << 20;

/// The API server converts a whole list in one review, and Cluster API lists AzureClusters
/// through the view. This leaves room for thousands.
const CONVERSION_BODY_LIMIT: usize = 128 << 20;

/// Every webhook of the provider.
pub fn router(gates: FeatureGates, kube: Client) -> Router {
    router_with(gates, kube, Arc::new(SystemEntropy))
}

/// Like [`router`], with the source of random defaults passed in.
pub fn router_with(gates: FeatureGates, kube: Client, entropy: Arc<dyn Entropy>) -> Router {
    let conversion = Limits {
        webhook: "convert",
        kind: "AzureCluster",
        limit: CONVERSION_BODY_LIMIT,
    };
    let mut router = Router::new().route("/convert", conversion.wrap(post(conversion::serve)));
    let manager = ledger::Manager::default();
    for kind in Kind::all() {
        let mutate = kind.has_defaults().then_some(("mutate", Phase::Mutate));
        for (verb, phase) in mutate.into_iter().chain([("validate", Phase::Validate)]) {
            let group = GROUP.replace('.', "-");
            let path = format!("/{verb}-{group}-{VERSION}-{}", kind.name().to_lowercase());
            let webhook = Webhook {
                kind,
                phase,
                gates,
                kube: kube.clone(),
                entropy: entropy.clone(),
                manager: manager.clone(),
            };
            let limits = Limits {
                webhook: verb,
                kind: kind.name(),
                limit: BODY_LIMIT,
            };
            let admit = post(admission::serve).with_state(webhook);
            router = router.route(&path, limits.wrap(admit));
        }
    }
    let limits = Limits {
        webhook: "protect",
        kind: "Cluster",
        limit: BODY_LIMIT,
    };
    let protect = post(protection::serve).with_state(kube.clone());
    router = router.route(protection::PATH, limits.wrap(protect));
    let enabled = gates.in_place_updates;
    router.merge(Hooks { enabled, kube }.router())
}
