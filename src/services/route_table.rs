//! Route tables. Their routes are the cloud provider's.

use serde_json::json;

use super::Site;
use crate::{
    arm::Id,
    engine::{Intent, Resource},
};

pub fn route_table(site: &Site, id: Id) -> Resource {
    site.resource(id, Intent::OwnedOrBorrowed, None)
        .at_creation(json!({ "properties": {} }))
}
