//! The rules of AzureCluster and its template.
//!
//! What CAPZ refused is refused. What it let through although it cannot work is a warning.

mod ledger;
mod load_balancer;
mod network;
mod private_link;
mod routing;
mod security;
mod template;
mod update;

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Value, json};

pub(in crate::api) use self::network::check_endpoints;
use super::{
    ApiEndpoint, Authors, AzureBastion, AzureClusterSpec, BastionSku, CloudProviderConfigOverrides,
    IdentityRef, Subnet, SubnetRole, authors,
};
use crate::api::{
    FeatureGates, GROUP, Quantity, VERSION,
    admission::{
        Field, Request, Rules,
        formats::{self, check_tags},
    },
};

impl Rules for AzureClusterSpec {
    const READS_MANAGED_FIELDS: bool = true;

    fn set_defaults(&mut self, request: &Request) {
        self.default_once(request.name(), &request.gates);
    }

    fn keep_generated(&mut self, old: &Self) {
        self.network_spec.keep_numbers(&old.network_spec);
        self.network_spec.keep_outbound_frontends(&old.network_spec);
    }

    fn keep_filled_in(&mut self, old: &Self, request: &Request) {
        let [now, before] = [Some(request.object), request.old].map(authors::metadata);
        self.network_spec
            .keep_default_rules(Authors(&now), &old.network_spec, Authors(&before));
    }

    fn note_discarded(&self, defaulted: &Self, old: Option<&Self>, spec: &Field) {
        load_balancer::note_discarded(self, defaulted, old, &spec.field("networkSpec"));
    }

    fn review(&self, old: Option<&Self>, request: &Request, root: &Field) {
        root.field("metadata.name")
            .must_be(request.name(), &formats::CLUSTER_NAME);
        if self.network_spec.vnet.name == "-vnet" {
            root.field("metadata.generateName").warn(
                "cannot be used, because the default names of Azure resources need the final \
                 name; set metadata.name",
            );
        }
        let spec = root.field("spec");
        if self.identity_ref.is_none() {
            spec.field("identityRef")
                .required("is required, and must name an AzureClusterIdentity");
        }
        check_shared(self, &request.gates, &spec);

        let vnet = &self.network_spec.vnet;
        // Only the virtual network's resource group is checked by CAPZ, but by default that is this
        // one.
        spec.field("resourceGroup")
            .lenient_if(
                vnet.resource_group != self.resource_group || vnet.resource_group.is_empty(),
            )
            .must_be(&self.resource_group, &formats::GROUP_NAME);
        check_api_endpoint(&self.control_plane_endpoint, &spec);

        let observed = old.is_some_and(|old| update::records_unmanaged_ranges(old, self, request));
        let network = spec.field("networkSpec");
        ledger::check(self, old, request, &network);
        network::check(self, observed, &network);
        load_balancer::check(self, &request.gates, observed, &network);
        routing::check_outbound_type(self, &spec);
        private_link::check(&self.network_spec, &request.gates, observed, &network);
        if let Some(old) = old {
            update::check(old, self, request, &spec);
        }
    }
}

/// The rules outside `networkSpec` that a template has too.
fn check_shared(spec: &AzureClusterSpec, gates: &FeatureGates, at: &Field) {
    check_site(
        &spec.location,
        &spec.subscription_id,
        Some(&spec.azure_environment),
        at,
    );
    check_tags(&spec.additional_tags, &at.field("additionalTags"));
    if let Some(identity) = &spec.identity_ref {
        check_identity_ref(identity, &at.field("identityRef"));
    }
    if let Some(location) = &spec.extended_location {
        let at = at.field("extendedLocation");
        if !gates.edge_zone {
            at.forbid("needs the EdgeZone feature gate");
        }
        at.field("name")
            .lenient()
            .must_be(&location.name, &formats::SIMPLE_NAME);
    }
    for (zone, domain) in &spec.failure_domains {
        let at = at.field("failureDomains").entry(zone);
        at.lenient().must_be(zone, &formats::ZONE);
        at.field("attributes")
            .no_effect(&domain.attributes, "only controlPlane is read");
    }
    if let Some(bastion) = &spec.bastion_spec.azure_bastion {
        check_bastion(bastion, spec, &at.field("bastionSpec.azureBastion"));
    }
    if let Some(overrides) = &spec.cloud_provider_config_overrides {
        check_overrides(
            overrides,
            &at.field("cloudProviderConfigOverrides").lenient(),
        );
    }
}

/// The rules for where in Azure a cluster is. `at` is its spec.
pub(in crate::api) fn check_site(
    location: &str,
    subscription: &str,
    cloud: Option<&str>,
    at: &Field,
) {
    at.field("location")
        .lenient()
        .must_be(location, &formats::REGION);
    at.field("subscriptionID")
        .should_be(subscription, &formats::UUID);
    if let Some(cloud) = cloud {
        at.field("azureEnvironment").lenient().one_of(
            cloud,
            &[
                "AzurePublicCloud",
                "AzureChinaCloud",
                "AzureUSGovernmentCloud",
            ],
        );
    }
}

pub(in crate::api) fn check_api_endpoint(endpoint: &ApiEndpoint, spec: &Field) {
    spec.field("controlPlaneEndpoint.host")
        .should_be(&endpoint.host, &formats::HOST);
    spec.field("controlPlaneEndpoint.port")
        .lenient()
        .within(endpoint.port, 0..=65535);
}

pub(in crate::api) fn check_identity_ref(identity: &IdentityRef, at: &Field) {
    at.field("kind")
        .one_of(&identity.kind, &["AzureClusterIdentity"]);
    at.field("name")
        .lenient()
        .must_be(&identity.name, &formats::OBJECT_NAME);
    at.field("namespace")
        .should_be(&identity.namespace, &formats::NAMESPACE);
    let why = "the identity is found by its name and namespace";
    if identity.api_version != format!("{GROUP}/{VERSION}") {
        at.field("apiVersion").no_effect(&identity.api_version, why);
    }
    at.field("fieldPath").no_effect(&identity.field_path, why);
    at.field("resourceVersion")
        .no_effect(&identity.resource_version, why);
    at.field("uid").no_effect(&identity.uid, why);
}

fn check_bastion(bastion: &AzureBastion, spec: &AzureClusterSpec, at: &Field) {
    if bastion.enable_tunneling && bastion.sku != BastionSku::Standard {
        at.field("sku")
            .invalid_value(&bastion.sku.to_string(), "Standard for enableTunneling");
    }
    at.field("name")
        .should_be(&bastion.name, &formats::RESOURCE_NAME);
    load_balancer::check_public_ip(&bastion.public_ip, &at.field("publicIP"));

    let (subnet, at) = (&bastion.subnet, at.field("subnet").lenient());
    if !subnet.name.is_empty() {
        at.field("name")
            .one_of(&subnet.name, &["AzureBastionSubnet"]);
    }
    if subnet.role != SubnetRole::Bastion {
        at.field("role")
            .warn_no_effect("has no effect: this subnet holds only the bastion host");
    }
    at.field("id")
        .no_effect(&subnet.id, "the subnet is found by its name");
    if subnet.security_group.name.is_empty() {
        at.field("securityGroup.securityRules").no_effect(
            &subnet.security_group.security_rules,
            "this subnet has a security group only if securityGroup.name is given",
        );
    }
    if subnet.route_table.name.is_empty() {
        at.field("routeTable.routes").no_effect(
            &subnet.route_table.routes,
            "this subnet has a route table only if routeTable.name is given",
        );
    }
    at.field("natGateway")
        .no_effect(&subnet.nat_gateway, "a bastion host has its own public IP");
    network::check_subnet(
        subnet,
        &network::ranges(&spec.network_spec.vnet.cidr_blocks),
        false,
        &at,
    );
    network::check_endpoints(subnet, false, &at);
}

fn check_overrides(overrides: &CloudProviderConfigOverrides, at: &Field) {
    const RATE_LIMIT_NUMBERS: [&str; 4] = [
        "cloudProviderRateLimitBucket",
        "cloudProviderRateLimitBucketWrite",
        "cloudProviderRateLimitQPS",
        "cloudProviderRateLimitQPSWrite",
    ];
    const BACK_OFF_NUMBERS: [&str; 4] = [
        "cloudProviderBackoffRetries",
        "cloudProviderBackoffDuration",
        "cloudProviderBackoffExponent",
        "cloudProviderBackoffJitter",
    ];
    let mut names = HashSet::new();
    for (at, limit) in at.each("rateLimits", &overrides.rate_limits) {
        at.field("name").unique(limit.name.to_string(), &mut names);
        let config = json!(limit.config);
        warn_of_negatives(&config, &RATE_LIMIT_NUMBERS, &at.field("config"));
    }
    let back_offs = json!(overrides.back_offs);
    warn_of_negatives(&back_offs, &BACK_OFF_NUMBERS, &at.field("backOffs"));
}

/// Each of `names` is an integer or a quantity in `settings`, if it is there at all.
fn warn_of_negatives(settings: &Value, names: &[&str], at: &Field) {
    for &name in names {
        let number = Quantity::deserialize(&settings[name]).ok();
        if number.and_then(|it| it.to_f64()).is_some_and(|it| it < 0.0) {
            at.field(name).warn("is negative");
        }
    }
}

/// CAPZ checks the node outbound load balancer only where it is the only outbound path.
fn has_ipv6_workers(spec: &AzureClusterSpec) -> bool {
    spec.network_spec.worker_subnets().any(Subnet::is_ipv6)
}
