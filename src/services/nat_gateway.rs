//! NAT gateways.

use super::{
    Site,
    model::{body, link, network, properties},
};
use crate::{
    arm::Id,
    engine::{Intent, Resource},
};

/// Azure cannot move one to another zone.
pub fn nat_gateway(site: &Site, id: Id, address: &Id, zones: &[String]) -> Resource {
    let sku = Some(network::NatGatewaySku {
        name: Some(network::nat_gateway_sku::Name::Standard),
    });
    site.resource(id, Intent::OwnedOrBorrowed, None)
        .enforce(properties(network::NatGatewayPropertiesFormat {
            public_ip_addresses: vec![link(address)],
            ..Default::default()
        }))
        .watch(body(network::NatGateway {
            sku,
            zones: zones.to_vec(),
            ..Default::default()
        }))
}
