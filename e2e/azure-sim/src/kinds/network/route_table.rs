//! Route tables and their routes.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::{addresses, ensure, in_use, kind, paces, security_group, users};
use crate::error::Result;
use crate::json::Json;
use crate::kinds::{Child, Kind, Write};
use crate::world::World;

const SHAPE: &str = "properties {
    disableBgpRoutePropagation bool = false
    routes [ { name! str  properties! {
        addressPrefix! str
        nextHopType! VirtualNetworkGateway|VnetLocal|Internet|VirtualAppliance|None
        nextHopIpAddress str
        hasBgpOverride bool = false
    } } ] = []
} = {}";

pub static KIND: Kind = Kind {
    shape: &[SHAPE],
    paces: paces((2, 3.0), (2, 3.0)),
    children: &[Child {
        collection: "routes",
        paces: Some(paces((2, 3.0), (2, 3.0))),
    }],
    admit,
    present: |world, record, _, body| {
        body.set_references(
            "properties.subnets",
            users(world, &record.id, "virtualNetworks"),
        )
    },
    in_use: |link| Some(in_use("InUseRouteTableCannotBeDeleted", link)),
    ..kind("Microsoft.Network/routeTables")
};

fn admit(_: &mut World, write: &mut Write) -> Result {
    let mut prefixes = BTreeSet::new();
    for route in write.body.items("properties.routes") {
        let prefix = route.text("properties.addressPrefix");
        if !security_group::is_service_tag(prefix) {
            addresses::prefix(prefix, route)?;
        }
        ensure(
            prefixes.insert(prefix),
            "RouteConflict",
            route,
            "has the prefix of another route",
        )?;
        let hop = route.text("properties.nextHopIpAddress");
        if route.text("properties.nextHopType") == "VirtualAppliance" {
            ensure(
                hop.parse::<IpAddr>().is_ok(),
                "MissingNextHopIpAddress",
                route,
                "needs the address of its next hop",
            )?;
        } else {
            ensure(
                hop.is_empty(),
                "NextHopIpAddressNotAllowed",
                route,
                "cannot have a next hop address",
            )?;
        }
    }
    Ok(())
}
