//! Values that Azure accepts and then stores differently. Pure.
//!
//! If the cluster can work with Azure's value, the difference is reported and is not written again. The
//! claim records that, so that a restart causes no write either.

use serde_json::json;

use crate::model::{Id, Observed, Resource, digest::sha256};

/// What the claim is to record, if Azure has kept its own values in exactly these fields. The record
/// stops matching when other fields differ, or when something else is desired.
pub(super) fn record(
    resource: &Resource,
    fields: &[String],
    observed: &Observed,
) -> Option<String> {
    let id = &resource.id;
    let revision = resource.revision.as_ref();
    let is_essential = |field: &String| match revision.filter(|it| it.fields.contains(field)) {
        Some(revision) => !revision.is_dispensable,
        None => is_essential(id, field),
    };
    if fields.is_empty() || fields.iter().any(is_essential) {
        return None;
    }
    let mut desired = vec![json!(fields), resource.enforced.clone()];
    let revision = revision.filter(|it| !it.fields.is_empty());
    desired.extend(revision.map(|it| json!([resource.at_creation, it.goal])));
    let mut digest = sha256(&json!(desired).to_string());
    digest.truncate(16);
    let is_recorded =
        (observed.claims().get(id)).is_some_and(|it| it.rewritten.as_ref() == Some(&digest));
    let had_no_effect = observed.was_written(resource) && observed.written_fields(id) == fields;
    (is_recorded || had_no_effect).then_some(digest)
}

pub(super) fn note(id: &Id, fields: &[String]) -> String {
    format!(
        "Azure accepted an update of the {}, but it still differs in {}. The provider writes this again only when an edit of the spec changes that resource.",
        id.label(),
        fields.join(", ")
    )
}

/// `field` is a path such as `properties.probes[name].properties.port`. Its last name counts.
fn is_essential(id: &Id, field: &str) -> bool {
    if field.starts_with("tags.") {
        return false;
    }
    let path = field.strip_suffix(".id").unwrap_or(field);
    let path = path
        .strip_suffix(']')
        .and_then(|it| it.rsplit_once('['))
        .map_or(path, |it| it.0);
    let name = path.rsplit('.').next().unwrap_or_default();
    let essential = id.kind().map_or("", |kind| kind.essential);
    name == "properties" || essential.split_whitespace().any(|it| it == name)
}
