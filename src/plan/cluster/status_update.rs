//! What an AzureCluster learns from Azure: its failure domains, and the spec fields that CAPZ
//! fills in. A value that the user gave is never overwritten.

use std::{collections::BTreeSet, net::IpAddr};

use ipnet::IpNet;

use super::{Input, endpoint, rules};
use crate::{
    api::{
        ApiEndpoint, Authors, AzureCluster, AzureClusterSpec, DEFAULT_BASTION_CIDR,
        DEFAULT_VNET_CIDR, FIELD_MANAGER, FailureDomain, FailureDomains, SecurityRule, Subnet,
        Tags,
    },
    model::Observed,
    plan::SpecPatch,
    services::{subnet, vnet},
};

const NETWORK: &str = "/spec/networkSpec";

/// Whether anyone but us wrote this field of `networkSpec`. Were we to change it, a GitOps tool or
/// the topology controller would change it back, for ever.
///
/// `path` is that of [`Authors::managers`].
fn is_given(object: &AzureCluster, path: &[&str]) -> bool {
    let managers = Authors(&object.metadata).managers(path);
    managers.iter().any(|manager| *manager != FIELD_MANAGER)
}

/// The spec can only take a zone away from the control plane.
pub fn failure_domains(spec: &AzureClusterSpec, zones: &BTreeSet<String>) -> FailureDomains {
    let domain = |zone: &String| {
        let control_plane = spec
            .failure_domains
            .get(zone)
            .is_none_or(|listed| listed.control_plane == Some(true));
        (
            zone.clone(),
            FailureDomain {
                control_plane: Some(control_plane),
                ..Default::default()
            },
        )
    };
    zones.iter().map(domain).collect()
}

/// What to store once the plan has converged.
pub fn spec_patches(input: &Input, observed: &Observed) -> Vec<SpecPatch> {
    let (infra, stored) = (&input.infra, &input.object.spec);
    let mut spec_patches = existing_ranges(input, observed).unwrap_or_default();
    let vnet = &stored.network_spec.vnet;
    if let Some(live) = observed.present(&infra.vnet())
        && !vnet.name.is_empty()
    {
        let mut tags: Tags = serde_json::from_value(live["tags"].clone()).unwrap_or_default();
        let written = vnet.tags.clone().into_iter();
        tags.extend(written.filter(|(key, _)| {
            is_given(&input.object, &["f:vnet", "f:tags", &format!("f:{key}")])
        }));
        if vnet.id.is_empty() {
            spec_patches.push(SpecPatch::new(format!("{NETWORK}/vnet/id"), infra.vnet()));
        }
        if vnet.tags != tags {
            spec_patches.push(SpecPatch::new(format!("{NETWORK}/vnet/tags"), tags));
        }
    }
    for (i, spec) in stored.network_spec.subnets.iter().enumerate() {
        spec_patches.extend(of_subnet(input, observed, i, spec));
    }

    let host = endpoint::host(infra, observed);
    spec_patches.extend(host.and_then(|host| dns_name(input, &host)));
    let known = endpoint(input, observed);
    if known != stored.control_plane_endpoint {
        spec_patches.push(SpecPatch::new("/spec/controlPlaneEndpoint", known));
    }
    spec_patches
}

/// The spec's endpoint, with what it lacks taken from Azure.
pub(super) fn endpoint(input: &Input, observed: &Observed) -> ApiEndpoint {
    let mut known = input.object.spec.control_plane_endpoint.clone();
    if let Some(host) = endpoint::host(&input.infra, observed) {
        if known.host.is_empty() {
            known.host = host;
        }
        if known.port == 0 {
            known.port = input.api_port;
        }
    }
    known
}

fn of_subnet(input: &Input, observed: &Observed, i: usize, spec: &Subnet) -> Vec<SpecPatch> {
    let at = |field: &str| format!("{NETWORK}/subnets/{i}/{field}");
    let mut spec_patches = Vec::new();
    let id = input.infra.subnet(&spec.name);
    if spec.id.is_empty() && observed.present(&id).is_some() {
        spec_patches.push(SpecPatch::new(at("id"), id));
    }
    let gateway = input.infra.nat_gateway(&spec.nat_gateway.name);
    if spec.nat_gateway.id.is_empty() && observed.present(&gateway).is_some() {
        spec_patches.push(SpecPatch::new(at("natGateway/id"), gateway));
    }
    if !spec.security_group.name.is_empty() {
        let (stored, list) = (
            &spec.security_group.security_rules,
            at("securityGroup/securityRules"),
        );
        spec_patches.extend(rule_patches(&list, stored, &rules::of(input, spec)));
    }
    spec_patches
}

/// Removes and appends single rules. Writing a user's rule back would drop its empty values.
fn rule_patches(list: &str, stored: &[SecurityRule], desired: &[SecurityRule]) -> Vec<SpecPatch> {
    let added: Vec<_> = desired.iter().filter(|it| !stored.contains(it)).collect();
    if stored.is_empty() && !added.is_empty() {
        return vec![SpecPatch::new(list, added)];
    }
    let dropped = (0..stored.len()).filter(|i| !desired.contains(&stored[*i]));
    let dropped = dropped
        .rev()
        .map(|i| SpecPatch::new(format!("{list}/{i}"), ()));
    let added = added
        .iter()
        .map(|it| SpecPatch::new(format!("{list}/-"), it));
    dropped.chain(added).collect()
}

/// `frontendIPs` is replaced as a whole by whoever applies it, so writing into a list that the user
/// gave would cause an endless conflict with GitOps. Only the defaulted one gets the name.
fn dns_name(input: &Input, host: &str) -> Option<SpecPatch> {
    let spec = input.object.spec.network_spec.api_server_lb.as_ref()?;
    let frontend = spec.frontend_ips.first()?;
    let ip = frontend.public_ip.as_ref()?;
    let is_default = frontend.name == format!("{}-frontEnd", spec.name)
        && ip.name == format!("pip-{}-apiserver", input.object.metadata.name.as_ref()?);
    (is_default && ip.dns_name.is_empty() && host.parse::<IpAddr>().is_err()).then(|| {
        SpecPatch::new(
            format!("{NETWORK}/apiServerLB/frontendIPs/0/publicIP/dnsName"),
            host,
        )
    })
}

/// Whether these ranges could be what admission gives a virtual network or subnet that has none.
pub(super) fn are_defaults(ranges: &[String]) -> bool {
    match ranges {
        [one] if [DEFAULT_VNET_CIDR, DEFAULT_BASTION_CIDR].contains(&one.as_str()) => true,
        [one] => one.starts_with("10.") && one.ends_with(".0.0/16"),
        other => other.is_empty(),
    }
}

/// Replaces the default ranges of an existing virtual network with its real ones, unless what the
/// user wrote would then lie outside them.
fn existing_ranges(input: &Input, observed: &Observed) -> Option<Vec<SpecPatch>> {
    let (infra, stored) = (&input.infra, &input.object.spec.network_spec);
    let live = observed.foreign(&infra.vnet())?;
    let mut spec_patches = Vec::new();
    let mut real =
        |at: String, path: &[&str], written: &[String], live: Vec<String>| -> Vec<IpNet> {
            let is_default = are_defaults(written)
                && !is_given(&input.object, &[path, &["f:cidrBlocks"]].concat());
            let ranges = if is_default && !live.is_empty() && !subnet::same_ranges(written, &live) {
                spec_patches.push(SpecPatch::new(format!("{NETWORK}/{at}/cidrBlocks"), &live));
                &live
            } else {
                written
            };
            ranges
                .iter()
                .filter_map(|range| range.parse().ok())
                .collect()
        };
    let within =
        |ranges: &[IpNet], address: IpAddr| ranges.iter().any(|range| range.contains(&address));
    let space = real(
        "vnet".into(),
        &["f:vnet"],
        &stored.vnet.cidr_blocks,
        vnet::ranges(live),
    );
    for (i, spec) in stored.subnets.iter().enumerate() {
        let id = infra.subnet(&spec.name);
        let live = observed.foreign(&id).map_or(Vec::new(), subnet::ranges);
        let ranges = real(
            format!("subnets/{i}"),
            &["f:subnets", &Authors::key(&spec.name)],
            &spec.cidr_blocks,
            live,
        );
        let frontends = stored
            .api_server_lb
            .iter()
            .filter(|_| stored.control_plane_subnet() == Some(spec))
            .flat_map(|lb| &lb.frontend_ips);
        let mut addresses = frontends.filter_map(|frontend| frontend.private_ip.parse().ok());
        if !ranges.iter().all(|range| within(&space, range.addr()))
            || !addresses.all(|address| within(&ranges, address))
        {
            return None;
        }
    }
    Some(spec_patches)
}
