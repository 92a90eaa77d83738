//! Network security groups and their rules.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::LazyLock;

use ipnet::IpNet;
use serde_json::{Value, json};

use super::{STATE, ensure, ensure_within, in_use, kind, paces, users};
use crate::error::Result;
use crate::json::Json;
use crate::kinds::{Child, Kind, View, Write, is_plain_name};
use crate::store::Record;
use crate::world::World;

const SHAPE: &str = "properties { flushConnection bool  securityRules [ { name! str  properties! {
    description str
    protocol! Tcp|Udp|Icmp|Esp|Ah|*
    access! Allow|Deny
    direction! Inbound|Outbound
    priority int
    sourcePortRange str  sourcePortRanges [ str ] = []
    destinationPortRange str  destinationPortRanges [ str ] = []
    sourceAddressPrefix str  sourceAddressPrefixes [ str ] = []
    destinationAddressPrefix str  destinationAddressPrefixes [ str ] = []
    sourceApplicationSecurityGroups [ @applicationSecurityGroups ]
    destinationApplicationSecurityGroups [ @applicationSecurityGroups ]
} } ] = [] } = {}";

pub static KIND: Kind = Kind {
    shape: &[SHAPE],
    paces: paces((1, 3.0), (1, 3.0)),
    children: &[
        Child {
            collection: "securityRules",
            paces: Some(paces((1, 3.0), (1, 6.0))),
        },
        Child {
            collection: "defaultSecurityRules",
            paces: None,
        },
    ],
    admit,
    present,
    in_use: |link| Some(in_use("InUseNetworkSecurityGroupCannotBeDeleted", link)),
    ..kind("Microsoft.Network/networkSecurityGroups")
};

fn admit(_: &mut World, write: &mut Write) -> Result {
    let mut slots = BTreeSet::new();
    for rule in write.body.items("properties.securityRules") {
        let properties = rule.at("properties");
        ensure_within(rule, "priority", 100..=4096, "SecurityRuleInvalidPriority")?;
        let free = slots.insert((properties.text("direction"), properties.int("priority")));
        ensure(
            free,
            "SecurityRuleConflict",
            rule,
            "has the priority and direction of another rule",
        )?;
        let brief = properties.text("description").chars().count() <= 140;
        ensure(
            brief,
            "SecurityRuleDescriptionTooLong",
            rule,
            "has a description of over 140 characters",
        )?;
        for side in ["source", "destination"] {
            check_side(rule, side)?;
        }
    }
    Ok(())
}

fn check_side(rule: &Value, side: &str) -> Result {
    const MISSING: &str = "SecurityRuleParametersMissing";
    const BOTH: &str = "SecurityRuleParameterContainsUnsupportedValue";
    let properties = rule.at("properties");
    let given = |one: &str, many: &str| {
        let one = Some(properties.text(&format!("{side}{one}"))).filter(|text| !text.is_empty());
        (one, properties.strings(&format!("{side}{many}")))
    };

    let (port, ports) = given("PortRange", "PortRanges");
    ensure(
        port.is_some() || !ports.is_empty(),
        MISSING,
        rule,
        &format!("has no {side} ports"),
    )?;
    ensure(
        port.is_none() || ports.is_empty(),
        BOTH,
        rule,
        "has both a port range and a list of them",
    )?;
    let valid = port.is_none_or(|port| port == "*" || is_port_range(port))
        && ports.into_iter().all(is_port_range);
    ensure(
        valid,
        "SecurityRuleInvalidPortRange",
        rule,
        "has an invalid port range",
    )?;

    let (prefix, prefixes) = given("AddressPrefix", "AddressPrefixes");
    let groups = properties.items(&format!("{side}ApplicationSecurityGroups"));
    let ways = [prefix.is_some(), !prefixes.is_empty(), !groups.is_empty()]
        .into_iter()
        .filter(|given| *given)
        .count();
    ensure(ways > 0, MISSING, rule, &format!("has no {side} addresses"))?;
    ensure(
        ways == 1,
        BOTH,
        rule,
        "gives its addresses in more than one way",
    )?;
    // A wildcard or a service tag is allowed alone, but not in a list.
    let valid = prefix
        .is_none_or(|prefix| prefix == "*" || is_address(prefix) || is_service_tag(prefix))
        && prefixes.into_iter().all(is_address);
    ensure(
        valid,
        "SecurityRuleInvalidAddressPrefix",
        rule,
        "has an invalid address prefix",
    )
}

fn is_port_range(text: &str) -> bool {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    matches!((first.parse::<u16>(), last.parse::<u16>()), (Ok(first), Ok(last)) if first <= last)
}

fn is_address(text: &str) -> bool {
    // Azure reads a bare number as an IPv4 address too.
    text.parse::<IpNet>().is_ok() || text.parse::<IpAddr>().is_ok() || text.parse::<u32>().is_ok()
}

pub fn is_service_tag(text: &str) -> bool {
    text.starts_with(char::is_alphabetic) && is_plain_name(text, 80)
}

static DEFAULT_RULES: LazyLock<Vec<Value>> = LazyLock::new(|| {
    const NETWORK: &str = "VirtualNetwork";
    let rules = [
        (
            "AllowVnetInBound",
            65000,
            NETWORK,
            NETWORK,
            "Allow inbound traffic from all VMs in VNET",
        ),
        (
            "AllowAzureLoadBalancerInBound",
            65001,
            "AzureLoadBalancer",
            "*",
            "Allow inbound traffic from azure load balancer",
        ),
        (
            "DenyAllInBound",
            65500,
            "*",
            "*",
            "Deny all inbound traffic",
        ),
        (
            "AllowVnetOutBound",
            65000,
            NETWORK,
            NETWORK,
            "Allow outbound traffic from all VMs to all VMs in VNET",
        ),
        (
            "AllowInternetOutBound",
            65001,
            "*",
            "Internet",
            "Allow outbound traffic from all VMs to Internet",
        ),
        (
            "DenyAllOutBound",
            65500,
            "*",
            "*",
            "Deny all outbound traffic",
        ),
    ];
    let build =
        |(name, priority, source, destination, description): (&str, i32, &str, &str, &str)| {
            json!({
                "name": name,
                "type": "Microsoft.Network/networkSecurityGroups/defaultSecurityRules",
                "properties": {
                    "description": description,
                    "access": if name.starts_with("Allow") { "Allow" } else { "Deny" },
                    "direction": if name.ends_with("InBound") { "Inbound" } else { "Outbound" },
                    "priority": priority,
                    "protocol": "*",
                    "sourcePortRange": "*", "sourcePortRanges": [],
                    "destinationPortRange": "*", "destinationPortRanges": [],
                    "sourceAddressPrefix": source, "sourceAddressPrefixes": [],
                    "destinationAddressPrefix": destination, "destinationAddressPrefixes": [],
                },
            })
        };
    rules.map(build).into()
});

fn present(world: &World, record: &Record, _: &View, body: &mut Value) {
    let mut rules = DEFAULT_RULES.clone();
    for rule in &mut rules {
        rule.set(
            "id",
            format!("{}/defaultSecurityRules/{}", record.id, rule.text("name")),
        );
        rule.inherit("etag", body);
        rule.inherit(STATE, body);
    }
    body.set("properties.defaultSecurityRules", rules);
    body.set_references(
        "properties.subnets",
        users(world, &record.id, "virtualNetworks"),
    );
    body.set_references(
        "properties.networkInterfaces",
        users(world, &record.id, "networkInterfaces"),
    );
}
