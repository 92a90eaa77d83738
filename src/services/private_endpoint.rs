//! Private endpoints.

use serde_json::{Value, json};

use super::{
    ResourceContext,
    model::{given, network, object, properties, subnet_link},
};
use crate::{
    api::PrivateEndpoint,
    model::{Id, Intent, Resource, items_of},
};

pub fn private_endpoint(
    context: &ResourceContext,
    id: Id,
    subnet: &Id,
    spec: &PrivateEndpoint,
    live: Option<&Value>,
) -> Resource {
    let connections = spec
        .private_link_service_connections
        .iter()
        .enumerate()
        .map(|(i, connection)| network::PrivateLinkServiceConnection {
            name: Some(given(&connection.name).unwrap_or_else(|| format!("{}-{i}", spec.name))),
            properties: Some(network::PrivateLinkServiceConnectionProperties {
                private_link_service_id: Some(connection.private_link_service_id.clone()),
                group_ids: connection.group_ids.clone(),
                request_message: given(&connection.request_message),
                ..Default::default()
            }),
            ..Default::default()
        });
    let groups =
        spec.application_security_groups
            .iter()
            .map(|id| network::ApplicationSecurityGroup {
                resource: object(id),
                ..Default::default()
            });
    let mut desired = network::PrivateEndpointProperties {
        subnet: Some(subnet_link(subnet)),
        custom_network_interface_name: given(&spec.custom_network_interface_name),
        application_security_groups: groups.collect(),
        ip_configurations: spec
            .private_ip_addresses
            .iter()
            .enumerate()
            .map(|(i, ip)| ip_configuration(spec, ip, spec.member_names.get(i), live))
            .collect(),
        ..Default::default()
    };
    if spec.manual_approval {
        desired.manual_private_link_service_connections = connections.collect();
    } else {
        desired.private_link_service_connections = connections.collect();
    }
    let location =
        given(&spec.location.replace(' ', "")).unwrap_or_else(|| context.location.clone());
    let location = json!({ "location": location });
    context
        .resource(id, Intent::Owned, None)
        .enforce(properties(desired))
        .at_creation(location.clone())
        .watch(location)
}

/// Azure wants a name and a member of the target for each fixed address. An address that is there
/// already keeps its name, and its member unless the spec gives one.
fn ip_configuration(
    spec: &PrivateEndpoint,
    ip: &str,
    member: Option<&String>,
    live: Option<&Value>,
) -> network::PrivateEndpointIpConfiguration {
    let existing = live.and_then(|live| {
        let mut all = items_of(&live["properties"]["ipConfigurations"]);
        all.find(|it| it["properties"]["privateIPAddress"] == ip)
    });
    let first_group = spec
        .private_link_service_connections
        .iter()
        .find_map(|connection| connection.group_ids.first());
    let group = first_group.filter(|_| existing.is_none()).cloned();
    let usual_member = group.as_ref().map(|group| match group.as_str() {
        "vault" => "default".into(),
        _ => group.clone(),
    });
    network::PrivateEndpointIpConfiguration {
        name: match existing {
            Some(existing) => existing["name"].as_str().map(str::to_owned),
            None => Some(format!("ip-{}", ip.replace(['.', ':'], "-"))),
        },
        properties: Some(network::PrivateEndpointIpConfigurationProperties {
            private_ip_address: Some(ip.into()),
            member_name: member.cloned().or(usual_member),
            group_id: group,
        }),
        ..Default::default()
    }
}
