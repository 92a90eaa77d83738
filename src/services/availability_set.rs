//! Availability sets, which spread machines where a region has no zones. Several machines share
//! one, so only the cluster's tags are kept true.

use serde_json::Value;

use super::{
    ResourceContext,
    model::{body, compute},
};
use crate::model::{Id, Intent, Resource, items_of};

pub fn availability_set(context: &ResourceContext, id: Id, fault_domains: Option<i32>) -> Resource {
    context
        .resource(id, Intent::OwnedOrUnmanaged, Some("common"))
        .fixed()
        .at_creation(body(compute::AvailabilitySet {
            sku: Some(compute::Sku {
                name: Some("Aligned".into()),
                ..Default::default()
            }),
            properties: Some(compute::AvailabilitySetProperties {
                platform_fault_domain_count: fault_domains,
                ..Default::default()
            }),
            ..compute::AvailabilitySet::new(compute::Resource::new(context.location.clone()))
        }))
}

pub fn members(live: &Value) -> Vec<Id> {
    items_of(&live["properties"]["virtualMachines"])
        .filter_map(Id::in_body)
        .collect()
}
