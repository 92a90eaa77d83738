//! What an AzureCluster wants of Azure.

mod endpoint;
mod findings;
mod load_balancers;
mod network;
mod rules;

use std::collections::BTreeSet;

pub use findings::{failure_domains, fills};

use super::{Infra, cluster_deleting, invalid};
use crate::{
    api::AzureCluster,
    arm::kind,
    engine::{Observed, Plan, Problem, tag},
    services::{ROLE_TAG, group, public_ip},
};

pub const DEFAULT_API_PORT: i32 = 6443;

pub struct Input<'a> {
    pub object: &'a AzureCluster,
    pub infra: &'a Infra,
    /// The port on which the API servers listen.
    pub api_port: i32,
    pub zones: BTreeSet<String>,
    pub cluster_deleting: bool,
}

impl Input<'_> {
    fn all_zones(&self) -> Vec<String> {
        self.zones.iter().cloned().collect()
    }
}

pub fn plan(input: &Input, seen: &Observed) -> Plan {
    if let Some(problem) = destructive_edit(input, seen) {
        return Plan::default().stop(problem);
    }
    let plan = resources(input, seen);
    if input.cluster_deleting {
        plan.without_creation(cluster_deleting())
    } else {
        plan
    }
}

pub fn teardown(input: &Input, seen: &Observed) -> Plan {
    resources(input, seen).teardown()
}

fn resources(input: &Input, seen: &Observed) -> Plan {
    let (infra, mut plan) = (input.infra, Plan::default());
    plan.add(group::group(&infra.site, infra.group()));
    plan.add(group::vnet_group(&infra.site, infra.vnet_group()));
    if !network::plan(&mut plan, input, seen) {
        return plan;
    }
    load_balancers::plan(&mut plan, input, seen);
    endpoint::private_dns(&mut plan, input, seen);
    plan.complete()
}

/// Admission allows edits that, taken at their word, would delete the network under the nodes or
/// the address at which everyone reaches the cluster.
fn destructive_edit(input: &Input, seen: &Observed) -> Option<Problem> {
    let infra = input.infra;
    let (vnet, api) = (infra.vnet(), infra.api_load_balancer());
    let api_ip = api
        .and_then(endpoint::public_frontend)
        .map(|(_, ip)| infra.public_ip(&ip.name));
    let host = &infra.spec.control_plane_endpoint.host;
    seen.claims().keys().find_map(|id| {
        let live = seen.body(id);
        let field = if id.is(&kind::VNET) && *id != vnet {
            "spec.networkSpec.vnet"
        } else if id.is(&kind::PUBLIC_IP) && api_ip.as_ref() != Some(id) && live.and_then(public_ip::fqdn) == Some(host) {
            "spec.networkSpec.apiServerLB.frontendIPs"
        } else if api.is_none() && live.and_then(|live| tag(live, ROLE_TAG)) == Some(load_balancers::API_ROLE) {
            "spec.controlPlaneEnabled"
        } else {
            return None;
        };
        Some(invalid(format!("The spec no longer names the {}, which the cluster depends on. Undo the edit of {field}.", id.label())))
    })
}
