//! Keeps the stored ledger in every update but the manager's own.
//!
//! A ledger decides what is deleted in Azure. Users reach it by hand, through GitOps, and through the
//! template annotations that Cluster API copies to each machine.

use std::sync::Arc;

use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::{Api, Client};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::{api::LEDGER, model::Ledger};

/// The user name under which the API server knows this manager.
#[derive(Clone, Default)]
pub(super) struct Manager(Arc<OnceCell<Option<String>>>);

impl Manager {
    pub async fn is(&self, kube: &Client, user: Option<&str>) -> kube::Result<bool> {
        let ask = || async {
            let reviews = Api::<SelfSubjectReview>::all(kube.clone());
            let review = reviews
                .create(&Default::default(), &Default::default())
                .await?;
            Ok::<_, kube::Error>(review.status.and_then(|it| it.user_info?.username))
        };
        let own = self.0.get_or_try_init(ask).await?.as_deref();
        Ok(user.is_some() && user == own)
    }
}

/// The annotation, or null.
pub(super) fn of(object: &Value) -> &Value {
    &object["metadata"]["annotations"][LEDGER]
}

/// Undoes what an update does to the ledger, and returns a warning that says so. A ledger
/// that cannot be read may be removed, and is then rebuilt.
pub(super) fn keep(object: &mut Value, old: &Value) -> Option<String> {
    let (sent, stored) = (of(object), of(old));
    let is_unreadable = || stored.as_str().is_some_and(|it| Ledger::parse(it).is_err());
    if sent == stored || (sent.is_null() && is_unreadable()) {
        return None;
    }
    json_patch::merge(
        object,
        &json!({ "metadata": { "annotations": { LEDGER: stored } } }),
    );
    Some(format!(
        "metadata.annotations[{LEDGER}]: only the manager can change this annotation, so the \
         stored value is kept"
    ))
}
