//! Where a cluster's resources go, and how they are marked.

use serde_json::{Value, json};

use crate::{
    api::{ExtendedLocation, INSTANCE_TAG, Tags},
    model::{Id, Intent, OWNERSHIP, Resource, is_among},
};

pub const ROLE_TAG: &str = "sigs.k8s.io_cluster-api-provider-azure_role";

/// The key of the tag whose value `owned` marks a resource as this Cluster's.
pub fn ownership_tag(cluster: &str) -> String {
    format!("{OWNERSHIP}{cluster}")
}

#[derive(Clone, Debug)]
pub struct ResourceContext {
    /// The name of the Cluster, which may differ from the AzureCluster's.
    pub cluster: String,
    pub location: String,
    pub edge_zone: Option<ExtendedLocation>,
    /// The user's own tags.
    pub tags: Tags,
}

impl ResourceContext {
    /// The same context with more tags, which win over those it has.
    pub fn with_tags(&self, more: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut context = self.clone();
        for (key, value) in more {
            // Azure refuses two keys that differ only in case.
            context
                .tags
                .retain(|other, _| !other.eq_ignore_ascii_case(&key));
            context.tags.insert(key, value);
        }
        context
    }

    /// The user's tags, without any that would take the place of one of ours.
    pub fn user_tags(&self) -> Tags {
        let ours = [
            &ownership_tag(&self.cluster),
            "Name",
            ROLE_TAG,
            INSTANCE_TAG,
        ];
        let mut tags = self.tags.clone();
        tags.retain(|key, _| !is_among(key, ours));
        tags
    }

    pub(super) fn tags(&self, name: Option<&str>, role: Option<&str>) -> Value {
        let ours = [
            Some((ownership_tag(&self.cluster), "owned".into())),
            name.map(|name| ("Name".into(), name.into())),
            role.map(|role| (ROLE_TAG.into(), role.into())),
        ];
        json!({ "tags": self.with_tags(ours.into_iter().flatten()).tags })
    }

    /// A top-level resource with its name and role among its tags. Azure cannot move one, so its
    /// location is sent only at creation.
    pub(super) fn resource(&self, id: Id, intent: Intent, role: Option<&str>) -> Resource {
        let tags = self.tags(Some(id.name()), role);
        Resource::new(id, intent)
            .enforce(tags)
            .at_creation(json!({ "location": self.location }))
    }

    /// A top-level resource of ours, without a role, whose tags are sent only at creation.
    pub(super) fn written_once(&self, id: Id) -> Resource {
        self.resource(id, Intent::Owned, None).fixed()
    }

    pub(super) fn edge(&self) -> Value {
        json!({ "extendedLocation": self.edge_zone })
    }
}
