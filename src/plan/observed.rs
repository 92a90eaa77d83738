//! What several planners ask of the readings and the ledger.

use serde_json::Value;

use crate::model::{Id, Kind, Observed, Resource, merge::merge};

impl Observed {
    pub(super) fn claimed(&self, kind: &Kind) -> impl Iterator<Item = &Id> {
        self.claims().keys().filter(move |id| id.is(kind))
    }

    /// Whether its claim says that it has been seen to succeed.
    pub(super) fn was_made(&self, id: &Id) -> bool {
        self.claims().get(id).is_some_and(|claim| claim.made)
    }

    /// The keys of the tags that are yet to be set on a live resource, or removed from it.
    pub(super) fn pending_tags(&self, resource: &Resource) -> Vec<String> {
        let Some(live) = self.present(&resource.id) else {
            return Vec::new();
        };
        let merged = merge(&self.entries_of(resource), &resource.enforced, live);
        let tags = merged.set_tags.into_iter().chain(merged.removed_tags);
        tags.map(|(key, _)| key).collect()
    }

    /// Its body, if it is present and ours.
    pub(super) fn owned(&self, id: &Id) -> Option<&Value> {
        self.present(id).filter(|_| self.owns(id))
    }

    /// Its body, if it is present and someone else's.
    pub(super) fn foreign(&self, id: &Id) -> Option<&Value> {
        self.present(id).filter(|_| !self.owns(id))
    }
}
