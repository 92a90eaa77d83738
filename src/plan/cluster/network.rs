//! The virtual network, its subnets and peerings, and what stands in them.
//!
//! A subnet that someone else made is only read, and nothing is made to attach to it.

use std::collections::BTreeMap;

use super::{Input, rules};
use crate::{
    api::{PublicIp, SecurityRule, Subnet},
    arm::{Id, kind},
    engine::{Intent, Observed, Plan, Resource, Sight},
    plan::{invalid, last_applied},
    services::{
        Site, bastion, nat_gateway, peering, private_endpoint, public_ip, route_table,
        security_group,
        subnet::{self, Attachments},
        vnet,
    },
};

const LAST_APPLIED_RULES: &str =
    "sigs.k8s.io/cluster-api-provider-azure-last-applied-security-rules";

/// Returns false while it cannot tell whose the subnets are.
pub(super) fn plan(plan: &mut Plan, input: &Input, seen: &Observed) -> bool {
    let infra = input.infra;
    let vnet = plan.add(vnet::vnet(
        &infra.site,
        infra.vnet(),
        &infra.network().vnet.cidr_blocks,
    ));
    // Workers come first, because their settings count for a NAT gateway that subnets share.
    let mut subnets: Vec<_> = infra.network().subnets.iter().collect();
    subnets.sort_by_key(|subnet| !subnet.role.holds_workers());
    subnets.extend(
        infra
            .spec
            .bastion_spec
            .azure_bastion
            .as_ref()
            .map(|bastion| &bastion.subnet),
    );
    let ids: Vec<_> = subnets
        .iter()
        .map(|subnet| infra.subnet(&subnet.name))
        .collect();
    ids.iter().for_each(|id| plan.consult(id));
    if ids
        .iter()
        .chain([&vnet])
        .any(|id| seen.get(id) == Sight::Unread)
    {
        return false;
    }

    let mut groups = BTreeMap::<Id, Vec<SecurityRule>>::new();
    for (spec, id) in subnets.into_iter().zip(ids) {
        let live = seen.body(&id);
        let supplied = live.is_some() && !seen.owns(&vnet) && !seen.owns(&id);
        let attached = if supplied {
            Attachments::default()
        } else {
            attachments(plan, input, spec)
        };
        if let Some(group) = &attached.security_group {
            add_rules(
                plan,
                group,
                groups.entry(group.clone()).or_default(),
                rules::of(input, spec),
            );
        }
        if supplied {
            plan.notes.extend(unapplied(spec));
        }
        plan.add(subnet::subnet(id.clone(), spec, &attached, live).adopt_if(seen.owns(&vnet)));
        for endpoint in &spec.private_endpoints {
            let own = infra.group().child(&kind::PRIVATE_ENDPOINT, &endpoint.name);
            plan.add(private_endpoint::private_endpoint(
                &infra.site,
                own.clone(),
                &id,
                endpoint,
                seen.body(&own),
            ));
        }
    }
    security_groups(plan, input, seen, groups);
    peerings(plan, input, seen);
    if let Some(spec) = &infra.spec.bastion_spec.azure_bastion {
        let address = regional_ip(plan, input, &spec.public_ip);
        let id = infra.group().child(&kind::BASTION, &spec.name);
        plan.add(bastion::bastion(
            &infra.site,
            id,
            spec,
            &infra.subnet(&spec.subnet.name),
            &address,
        ));
    }
    true
}

fn attachments(plan: &mut Plan, input: &Input, spec: &Subnet) -> Attachments {
    let infra = input.infra;
    let named =
        |group: Id, kind, name: &String| (!name.is_empty()).then(|| group.child(kind, name));
    let gateway = &spec.nat_gateway;
    Attachments {
        security_group: named(
            infra.vnet_group(),
            &kind::SECURITY_GROUP,
            &spec.security_group.name,
        ),
        route_table: named(
            infra.vnet_group(),
            &kind::ROUTE_TABLE,
            &spec.route_table.name,
        )
        .map(|id| plan.add(route_table::route_table(&infra.site, id))),
        nat_gateway: named(infra.group(), &kind::NAT_GATEWAY, &gateway.name).inspect(|id| {
            if plan.resources.contains_key(id) {
                return;
            }
            let mut ip = gateway.ip.clone();
            if ip.name.is_empty() {
                ip.name = format!("pip-{}", gateway.name);
            }
            let address = regional_ip(plan, input, &ip);
            plan.add(nat_gateway::nat_gateway(
                &infra.site,
                id.clone(),
                &address,
                &gateway.zones,
            ));
        }),
    }
}

/// NAT gateways and Bastion do not exist in edge zones, so neither do their addresses.
fn regional_ip(plan: &mut Plan, input: &Input, spec: &PublicIp) -> Id {
    let site = Site {
        edge_zone: None,
        ..input.infra.site.clone()
    };
    plan.add(public_ip::public_ip(
        &site,
        input.infra.public_ip(&spec.name),
        spec,
        &input.all_zones(),
    ))
}

/// Subnets that share a security group pool their rules.
fn add_rules(plan: &mut Plan, group: &Id, pooled: &mut Vec<SecurityRule>, more: Vec<SecurityRule>) {
    for rule in more {
        match pooled.iter().find(|other| other.name.eq_ignore_ascii_case(&rule.name)) {
            None => pooled.push(rule),
            Some(other) if *other == rule => {}
            Some(_) => plan.problems.push(invalid(format!(
                "Two different securityRules of {} are named {:?}, and only the first is applied. Rename one.",
                group.label(),
                rule.name
            ))),
        }
    }
}

fn security_groups(
    plan: &mut Plan,
    input: &Input,
    seen: &Observed,
    groups: BTreeMap<Id, Vec<SecurityRule>>,
) {
    let applied: BTreeMap<String, BTreeMap<String, String>> =
        last_applied(input.object, LAST_APPLIED_RULES);
    for (id, rules) in groups {
        if seen.body(&id).is_some() && !seen.owns(&id) && !rules.is_empty() {
            plan.notes.push(format!(
                "The {} is someone else's, so its securityRules are not applied.",
                id.label()
            ));
        }
        let inherited = applied.get(id.name()).into_iter().flat_map(BTreeMap::keys);
        plan.add(
            security_group::security_group(&input.infra.site, id.clone(), &rules)
                .inherit("securityRules", inherited),
        );
    }
}

fn unapplied(spec: &Subnet) -> Option<String> {
    let has_rules = spec
        .security_group
        .security_rules
        .iter()
        .any(|rule| !rules::is_default(rule));
    let fields = [
        (has_rules, "securityGroup.securityRules"),
        (!spec.service_endpoints.is_empty(), "serviceEndpoints"),
    ];
    let fields: Vec<_> = fields
        .into_iter()
        .filter_map(|(is_set, field)| is_set.then_some(field))
        .collect();
    (!fields.is_empty()).then(|| {
        format!(
            "The subnet {} is someone else's, so its {} are not applied.",
            spec.name,
            fields.join(" and ")
        )
    })
}

fn peerings(plan: &mut Plan, input: &Input, seen: &Observed) {
    let (infra, vnet) = (input.infra, input.infra.vnet());
    for spec in &infra.network().vnet.peerings {
        let remote = infra.peer(spec);
        plan.add(Resource::new(remote.clone(), Intent::Borrowed));
        for (from, to, flags) in [
            (&vnet, &remote, &spec.forward_peering_properties),
            (&remote, &vnet, &spec.reverse_peering_properties),
        ] {
            let side = peering::peering(from, to, flags, seen);
            let leads_there = seen.body(&side.id).and_then(peering::remote).as_ref() == Some(to);
            plan.add(side.adopt_if(leads_there && (seen.is_inherited() || seen.owns(&vnet))));
        }
    }
}
