//! The rules of AzureClusterTemplate: those of an AzureCluster, on the fields that it has.
//!
//! CAPZ checks less in a template than in a cluster. The rest are warnings here, since the
//! patches of a ClusterClass may yet replace the value.

use super::{check_shared, load_balancer, network};
use crate::api::admission::{Field, Request, Rules};
use crate::api::{
    AzureBastion, AzureClusterSpec, AzureClusterTemplateSpec, BastionSpec, ClusterTemplateSpec,
    LoadBalancer, LoadBalancerTemplate, NatGateway, NetworkSpec, SecurityGroup, Subnet,
    SubnetTemplate, Vnet,
};

impl Rules for AzureClusterTemplateSpec {
    fn set_defaults(&mut self, _: &Request) {
        self.template.spec.apply_defaults();
    }

    fn note_discarded(&self, defaulted: &Self, _: Option<&Self>, spec: &Field) {
        let (sent, defaulted) = (
            (&self.template.spec).into(),
            (&defaulted.template.spec).into(),
        );
        load_balancer::note_discarded(
            &sent,
            &defaulted,
            None,
            &spec.field("template.spec.networkSpec"),
        );
    }

    fn review(&self, old: Option<&Self>, request: &Request, root: &Field) {
        let at = root.field("spec.template.spec");
        if let Some(old) = old.filter(|_| !request.is_topology_dry_run()) {
            let mut old = old.template.spec.clone();
            old.apply_defaults();
            return at.frozen(
                &old,
                &self.template.spec,
                "cannot be changed: make a new template",
            );
        }
        let spec = AzureClusterSpec::from(&self.template.spec);
        check_shared(&spec, &request.gates, &at.lenient());

        let at = at.field("networkSpec");
        network::check_vnet(&spec.network_spec.vnet, &at.field("vnet"));
        network::check_peerings(&spec.network_spec.vnet, &at.field("vnet").lenient());
        network::check_subnets(&spec, false, &at);
        for (at, subnet) in at.lenient().each("subnets", &spec.network_spec.subnets) {
            network::check_endpoints(subnet, false, &at);
        }
        network::check_private_dns(&spec, &at);
        load_balancer::check_shared(&spec, &at);
    }
}

impl From<&ClusterTemplateSpec> for AzureClusterSpec {
    fn from(template: &ClusterTemplateSpec) -> Self {
        let ClusterTemplateSpec {
            location,
            subscription_id,
            azure_environment,
            identity_ref,
            additional_tags,
            extended_location,
            failure_domains,
            network_spec: network,
            bastion_spec,
            cloud_provider_config_overrides,
        } = template.clone();
        let azure_bastion = bastion_spec.azure_bastion.map(|bastion| AzureBastion {
            subnet: (&bastion.subnet).into(),
            ..Default::default()
        });
        Self {
            location,
            subscription_id,
            azure_environment,
            identity_ref,
            additional_tags,
            extended_location,
            failure_domains,
            cloud_provider_config_overrides,
            bastion_spec: BastionSpec { azure_bastion },
            network_spec: NetworkSpec {
                vnet: Vnet {
                    cidr_blocks: network.vnet.cidr_blocks,
                    peerings: network.vnet.peerings,
                    tags: network.vnet.tags,
                    ..Vnet::default()
                },
                subnets: network.subnets.iter().map(Subnet::from).collect(),
                api_server_lb: Some(network.api_server_lb.into()),
                node_outbound_lb: network.node_outbound_lb.map(Into::into),
                control_plane_outbound_lb: network.control_plane_outbound_lb.map(Into::into),
                additional_api_server_lb_ports: network.additional_api_server_lb_ports,
                private_dns_zone: None,
                private_dns_zone_name: network.private_dns_zone_name,
                private_dns_zone_resource_group: network.private_dns_zone_resource_group,
            },
            ..Self::default()
        }
    }
}

impl From<&SubnetTemplate> for Subnet {
    fn from(template: &SubnetTemplate) -> Self {
        let template = template.clone();
        Self {
            name: template.name,
            role: template.role,
            cidr_blocks: template.cidr_blocks,
            security_group: SecurityGroup {
                security_rules: template.security_group.security_rules,
                tags: template.security_group.tags,
                ..SecurityGroup::default()
            },
            nat_gateway: NatGateway {
                name: template.nat_gateway.name,
                ..NatGateway::default()
            },
            service_endpoints: template.service_endpoints,
            private_endpoints: template.private_endpoints,
            ..Self::default()
        }
    }
}

impl From<LoadBalancerTemplate> for LoadBalancer {
    fn from(
        LoadBalancerTemplate {
            type_,
            sku,
            idle_timeout_in_minutes,
        }: LoadBalancerTemplate,
    ) -> Self {
        Self {
            type_,
            sku,
            idle_timeout_in_minutes,
            ..Self::default()
        }
    }
}
