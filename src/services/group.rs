//! Resource groups.

use super::Site;
use crate::{
    arm::Id,
    engine::{Intent, Resource},
};

pub fn group(site: &Site, id: Id) -> Resource {
    site.resource(id, Intent::OwnedOrBorrowed, Some("common"))
}

/// A group that holds only the network. CAPZ tags it with the name of a Kubernetes object that
/// stood for it, and we keep that so as to leave its groups untouched.
pub fn vnet_group(site: &Site, id: Id) -> Resource {
    let lower = id.name().to_lowercase();
    let words = lower
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
        .filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-");
    group(site, id).enforce(serde_json::json!({ "tags": { "Name": name.trim_matches('-') } }))
}
