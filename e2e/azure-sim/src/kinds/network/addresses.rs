//! Address prefixes, and the private addresses that a subnet hands out.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::Value;

use super::{ensure, refuse};
use crate::error::Result;
use crate::id::Id;
use crate::json::Json;
use crate::kinds::Write;
use crate::world::World;

const ADDRESS: &str = "properties.privateIPAddress";

/// Reads a prefix of `owner`, which must have no host bits set.
pub fn prefix(text: &str, owner: &Value) -> Result<IpNet> {
    let complain = |code, cause| {
        refuse(
            code,
            format!("The prefix {text} of {} {cause}.", owner.text("id")),
        )
    };
    let net: IpNet = text
        .parse()
        .map_err(|_| complain("InvalidAddressPrefixFormat", "is not in CIDR notation"))?;
    if net != net.trunc() {
        return Err(complain(
            "InvalidCIDRNotation",
            "has bits set beyond its length",
        ));
    }
    Ok(net)
}

pub fn of_subnet(subnet: &Value) -> Result<Vec<IpNet>> {
    let mut texts = subnet.strings("properties.addressPrefixes");
    if texts.is_empty() {
        texts.extend(subnet.at("properties.addressPrefix").as_str());
    }
    texts.into_iter().map(|text| prefix(text, subnet)).collect()
}

pub fn of_network(network: &Value) -> Result<Vec<IpNet>> {
    let texts = network.strings("properties.addressSpace.addressPrefixes");
    texts
        .into_iter()
        .map(|text| prefix(text, network))
        .collect()
}

pub fn overlap(a: &IpNet, b: &IpNet) -> bool {
    a.contains(b) || b.contains(a)
}

/// The first four addresses of a prefix and its last are Azure's.
fn is_reserved(net: &IpNet, address: IpAddr) -> bool {
    let number = |address| match address {
        IpAddr::V4(address) => u128::from(address.to_bits()),
        IpAddr::V6(address) => address.to_bits(),
    };
    number(address).saturating_sub(number(net.network())) < 4 || address == net.broadcast()
}

/// Gives a private address to each entry at `path` that has a subnet.
pub fn assign(world: &World, write: &mut Write, path: &str) -> Result {
    let (owner, old) = (write.id.clone(), write.before());
    let entries = write.body.items_mut(path);
    // Addresses that are asked for or already held come first, so that no fresh one takes them.
    for entry in entries
        .iter_mut()
        .filter(|entry| entry.text("properties.privateIPAllocationMethod") != "Static")
    {
        entry.unset(ADDRESS);
        let unmoved = |before: &&Value| {
            before.reference("properties.subnet") == entry.reference("properties.subnet")
                && is_v6(before) == is_v6(entry)
        };
        if let Some(before) = old.named(path, entry.text("name")).filter(unmoved) {
            entry.inherit(ADDRESS, before);
        }
    }
    let mut held = BTreeSet::new();
    for fresh in [false, true] {
        for entry in entries
            .iter_mut()
            .filter(|entry| entry.has(ADDRESS) != fresh)
        {
            let Some(subnet) = entry.reference("properties.subnet") else {
                continue;
            };
            let address = choose(world, entry, &subnet, &owner, &held)?;
            held.insert(address);
            entry.set(ADDRESS, address.to_string());
        }
    }
    Ok(())
}

fn is_v6(entry: &Value) -> bool {
    entry.text("properties.privateIPAddressVersion") == "IPv6"
}

fn choose(
    world: &World,
    entry: &Value,
    subnet: &Id,
    owner: &Id,
    held: &BTreeSet<IpAddr>,
) -> Result<IpAddr> {
    let mut nets = of_subnet(world.store.find(subnet).unwrap_or(&Value::Null))?;
    nets.retain(|net| net.addr().is_ipv6() == is_v6(entry));
    ensure(
        !nets.is_empty(),
        "SubnetHasNoPrefixOfIpVersion",
        entry,
        "needs an IP version that its subnet lacks",
    )?;
    let others = world
        .store
        .users(subnet)
        .filter(|link| !owner.contains(&link.from));
    let taken: BTreeSet<IpAddr> = others
        .filter_map(|link| link.address)
        .chain(held.iter().copied())
        .collect();

    let Some(asked) = entry.at(ADDRESS).as_str() else {
        let dynamic = entry.text("properties.privateIPAllocationMethod") != "Static";
        ensure(
            dynamic,
            "PrivateIPAddressMissing",
            entry,
            "is static and has no address",
        )?;
        let mut usable = nets
            .iter()
            .flat_map(|net| net.hosts().filter(|address| !is_reserved(net, *address)));
        let full = || {
            refuse(
                "SubnetIsFull",
                format!("The subnet {subnet} has no free address."),
            )
        };
        return usable
            .find(|address| !taken.contains(address))
            .ok_or_else(full);
    };
    let complain = |code, cause| {
        refuse(
            code,
            format!("The address {asked} of {} {cause}.", entry.text("id")),
        )
    };
    let address: IpAddr = asked
        .parse()
        .map_err(|_| complain("InvalidIPAddressFormat", "is malformed"))?;
    match nets.iter().find(|net| net.contains(&address)) {
        None => Err(complain(
            "PrivateIPAddressNotInSubnet",
            "is outside its subnet",
        )),
        Some(net) if is_reserved(net, address) => {
            Err(complain("PrivateIPAddressInReservedRange", "is reserved"))
        }
        Some(_) if taken.contains(&address) => Err(complain("PrivateIPAddressInUse", "is in use")),
        Some(_) => Ok(address),
    }
}
