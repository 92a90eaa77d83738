//! What an AzureMachine learns from Azure.

use super::{Input, network};
use crate::{
    api::MachineAddress,
    engine::{Observed, Sight, provisioning_state},
    plan::Fill,
    services::{nic, public_ip, vm::Live},
};

/// The state of the VM. A part is `None` when the pass could not tell, and then stays as it was.
#[derive(Debug, Default, PartialEq)]
pub struct Findings {
    pub vm_state: Option<String>,
    pub zone: Option<String>,
    pub addresses: Option<Vec<MachineAddress>>,
}

pub fn findings(input: &Input, seen: &Observed) -> Findings {
    let (names, id) = (input.names(), input.names().vm());
    match seen.get(&id) {
        Sight::Present(live) if names.owns(seen, &id) => Findings {
            vm_state: Some(provisioning_state(live).into()),
            zone: Some(Live(live).zone().unwrap_or_default().into()),
            addresses: addresses(id.name(), Live(live), seen),
        },
        Sight::Absent if super::has_run(input.object, seen, &id) => Findings {
            vm_state: Some("Deleted".into()),
            ..Findings::default()
        },
        _ => Findings::default(),
    }
}

fn addresses(name: &str, live: Live, seen: &Observed) -> Option<Vec<MachineAddress>> {
    let address = |type_: &str, address: &str| MachineAddress {
        type_: type_.into(),
        address: address.into(),
    };
    let mut addresses = vec![address("InternalDNS", name)];
    for id in live.nics() {
        for configuration in nic::configurations(seen.body(&id)?) {
            addresses.extend(
                configuration
                    .private_address()
                    .map(|ip| address("InternalIP", ip)),
            );
            if let Some(id) = configuration.public_ip() {
                addresses.extend(
                    public_ip::address(seen.body(&id)?).map(|ip| address("ExternalIP", ip)),
                );
            }
        }
    }
    // Cluster API's Machine holds no more.
    addresses.truncate(256);
    Some(addresses)
}

/// What to store in the spec: the subnet once a NIC is in it, so that a subnet added later cannot
/// make it ambiguous, and the provider id once the VM has succeeded.
pub fn fills(input: &Input, seen: &Observed) -> Vec<Fill> {
    let (spec, names) = (input.spec(), input.names());
    let placed = names
        .nics()
        .iter()
        .any(|nic| seen.claims().contains_key(nic));
    let unnamed = spec
        .network_interfaces
        .first()
        .is_some_and(|nic| nic.subnet_name.is_empty());
    let subnet = network::subnet_name(input, 0)
        .ok()
        .filter(|_| placed && unnamed);
    let vm = names.vm();
    let made =
        spec.provider_id.is_empty() && seen.claims().get(&vm).is_some_and(|claim| claim.made);
    let provider_id = seen
        .body(&vm)
        .filter(|_| made)
        .and_then(|live| Live(live).provider_id());
    let subnet = subnet.map(|name| Fill::new("/spec/networkInterfaces/0/subnetName", name));
    subnet
        .into_iter()
        .chain(provider_id.map(|id| Fill::new("/spec/providerID", id)))
        .collect()
}
