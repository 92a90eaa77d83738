//! The two security rules that every control plane gets unless its spec covers their ports.

use super::Input;
use crate::api::{RuleDirection, SecurityRule, Subnet};

const SSH: &str = "allow_ssh";
const API: &str = "allow_apiserver";

pub(super) fn is_default(rule: &SecurityRule) -> bool {
    [SSH, API].contains(&rule.name.as_str())
}

/// A subnet's rules, with the defaults that it lacks appended.
pub(super) fn of(input: &Input, subnet: &Subnet) -> Vec<SecurityRule> {
    let mut rules = subnet.security_group.security_rules.clone();
    let infra = input.infra;
    if !infra.spec.control_plane_enabled
        || infra
            .network()
            .control_plane_subnet()
            .is_none_or(|it| it.name != subnet.name)
    {
        return rules;
    }
    for (name, description, priority, port) in [
        (SSH, "Allow SSH", 2200, 22),
        (API, "Allow K8s API Server", 2201, input.api_port),
    ] {
        let port = Some(port.to_string());
        if rules
            .iter()
            .any(|rule| rule.destination_ports == port || rule.name.eq_ignore_ascii_case(name))
        {
            continue;
        }
        let is_taken = |priority: &i32| {
            rules.iter().any(|rule| {
                rule.priority == *priority && rule.direction != Some(RuleDirection::Outbound)
            })
        };
        let any = || Some("*".to_owned());
        rules.push(SecurityRule {
            name: name.into(),
            description: description.into(),
            priority: (priority..=4096)
                .find(|priority| !is_taken(priority))
                .unwrap_or(priority),
            direction: Some(RuleDirection::Inbound),
            source: any(),
            source_ports: any(),
            destination: any(),
            destination_ports: port,
            ..Default::default()
        });
    }
    rules
}
