//! Who wrote which part of an AzureCluster's `networkSpec`, according to its metadata. A value that
//! admission filled in has no author.

use kube::api::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{FIELD_MANAGER, LAST_APPLIED, json::items_of};

/// The field managers that stand for no user: ours, CAPZ's, and the API server's for whatever had
/// no manager at the first server-side apply.
const NOT_USERS: [&str; 3] = [
    FIELD_MANAGER,
    "cluster-api-provider-azure-manager",
    "before-first-apply",
];

/// The authors of one AzureCluster.
#[derive(Clone, Copy)]
pub struct Authors<'a>(pub &'a ObjectMeta);

impl<'a> Authors<'a> {
    /// Whether an API server has kept a record. A manifest has none.
    pub(super) fn are_recorded(self) -> bool {
        self.0.managed_fields.iter().flatten().next().is_some()
    }

    /// The field managers of a field of `networkSpec`.
    ///
    /// `path` is spelt as in `managedFields`: `f:` and a field's name, or an item's [`Self::key`].
    pub fn managers(self, path: &[&str]) -> Vec<&'a str> {
        let has_path = |fields: &Value| {
            let mut steps = ["f:spec", "f:networkSpec"].iter().chain(path);
            steps.try_fold(fields, Value::get).is_some()
        };
        let entries = self.0.managed_fields.iter().flatten();
        entries
            .filter(|entry| entry.fields_v1.as_ref().is_some_and(|it| has_path(&it.0)))
            .map(|entry| entry.manager.as_deref().unwrap_or_default())
            .collect()
    }

    /// How `managedFields` spells the item of this name.
    pub fn key(name: &str) -> String {
        format!("k:{}", json!({ "name": name }))
    }

    /// Whether a user is the field manager of any part of a subnet's security rule.
    pub(super) fn user_manages_rule(self, subnet: &str, rule: &str) -> bool {
        let managers = self.managers(&[
            "f:subnets",
            &Self::key(subnet),
            "f:securityGroup",
            "f:securityRules",
            &Self::key(rule),
        ]);
        managers.iter().any(|it| !NOT_USERS.contains(it))
    }

    /// A client-side apply manages only the values that it changed, so its manifest counts too.
    pub(super) fn user_wrote_rule(self, subnet: &str, rule: &str) -> bool {
        self.user_manages_rule(subnet, rule) || self.last_applied_has_rule(subnet, rule)
    }

    fn last_applied_has_rule(self, subnet: &str, rule: &str) -> bool {
        let text = (self.0.annotations.as_ref()).and_then(|all| all.get(LAST_APPLIED));
        let manifest: Value = text
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or_default();
        items_of(&manifest["spec"]["networkSpec"]["subnets"])
            // Admission names a subnet that has no name.
            .filter(|it| it["name"].as_str().is_none_or(|name| name == subnet))
            .flat_map(|it| items_of(&it["securityGroup"]["securityRules"]))
            .any(|it| it["name"] == rule)
    }
}

/// The metadata of an object under admission.
pub(super) fn metadata(object: Option<&Value>) -> ObjectMeta {
    let read = |object: &Value| ObjectMeta::deserialize(&object["metadata"]).ok();
    object.and_then(read).unwrap_or_default()
}
