//! Virtual machines. One is written once; afterwards only its tags are kept true.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Map, Value, json};

use super::{
    Site, id_at, image,
    model::{body, compute, compute_link, given, properties, variant},
    vm_profile as profile,
};
use crate::{
    api::{AzureMachineSpec, Image, VmIdentity},
    arm::{Id, Secret},
    engine::{Intent, Resource},
};

const ADMIN: &str = "capi";

/// What only the request that creates a VM needs.
pub struct Birth<'a> {
    pub image: &'a Image,
    pub zone: Option<&'a str>,
    pub availability_set: Option<&'a Id>,
    pub nics: &'a [Id],
    pub bootstrap_data: &'a Secret,
    /// Windows insists on one. Nobody keeps it.
    pub password: &'a Secret,
}

/// A VM that exists.
pub fn vm(site: &Site, id: Id, role: &str, spec: &AzureMachineSpec) -> Resource {
    let vm_size = Some(compute::hardware_profile::VmSize::UnknownValue(
        spec.vm_size.clone(),
    ));
    site.resource(id, Intent::Owned, Some(role))
        .watch(properties(compute::VirtualMachineProperties {
            hardware_profile: Some(compute::HardwareProfile { vm_size, ..Default::default() }),
            additional_capabilities: profile::capabilities(spec),
            diagnostics_profile: profile::diagnostics(spec),
            ..Default::default()
        }))
        .never_repaired("It is not created again: mend the cause, then delete the Machine so that it is replaced.")
}

/// A VM that has yet to be made.
pub fn new_vm(site: &Site, id: Id, role: &str, spec: &AzureMachineSpec, birth: &Birth) -> Resource {
    let name = id.name();
    let (image_reference, plan) = image::reference(birth.image);
    let spot = spec.spot_vm_options.as_ref();
    let max_price = spot.and_then(|spot| spot.max_price.as_ref()?.to_f64());
    let reservation = spec
        .capacity_reservation_group_id
        .as_deref()
        .and_then(given);
    let wanted = compute::VirtualMachineProperties {
        storage_profile: Some(compute::StorageProfile {
            image_reference: Some(image_reference),
            os_disk: Some(profile::os_disk(name, &spec.os_disk)),
            data_disks: spec
                .data_disks
                .iter()
                .map(|disk| profile::data_disk(name, disk))
                .collect(),
            ..Default::default()
        }),
        os_profile: Some(os_profile(name, spec)),
        network_profile: Some(network_profile(birth.nics)),
        security_profile: profile::security(spec),
        availability_set: birth.availability_set.map(|id| compute_link(id.as_str())),
        virtual_machine_scale_set: given(&spec.virtual_machine_scale_set_id)
            .map(|id| compute_link(&id)),
        capacity_reservation: reservation.map(|id| compute::CapacityReservationProfile {
            capacity_reservation_group: Some(compute_link(&id)),
        }),
        priority: spot.map(|_| compute::Priority::Spot),
        eviction_policy: spot.and_then(|spot| variant(spot.eviction_policy?)),
        billing_profile: max_price.map(|price| compute::BillingProfile {
            max_price: Some(price),
        }),
        ..Default::default()
    };
    let secrets = compute::OsProfile {
        custom_data: Some(STANDARD.encode(birth.bootstrap_data.expose())),
        admin_password: spec
            .os_disk
            .is_windows()
            .then(|| birth.password.expose_text()),
        ..Default::default()
    };
    let whole = compute::VirtualMachine {
        plan,
        zones: birth.zone.into_iter().map(str::to_owned).collect(),
        properties: Some(wanted),
        ..compute::VirtualMachine::new(compute::Resource::new(site.location.clone()))
    };
    vm(site, id, role, spec)
        .at_creation(body(whole))
        .at_creation(json!({ "identity": identity(spec) }))
        .at_creation(site.edge())
        .write_only(properties(compute::VirtualMachineProperties {
            os_profile: Some(secrets),
            ..Default::default()
        }))
}

fn os_profile(name: &str, spec: &AzureMachineSpec) -> compute::OsProfile {
    let key = compute::SshPublicKey {
        path: Some(format!("/home/{ADMIN}/.ssh/authorized_keys")),
        key_data: spec.authorized_keys(),
    };
    let windows = spec.os_disk.is_windows();
    compute::OsProfile {
        computer_name: Some(name.into()),
        admin_username: Some(ADMIN.into()),
        allow_extension_operations: Some(spec.disable_extension_operations != Some(true)),
        linux_configuration: (!windows).then(|| compute::LinuxConfiguration {
            disable_password_authentication: Some(true),
            ssh: Some(compute::SshConfiguration {
                public_keys: vec![key],
            }),
            ..Default::default()
        }),
        windows_configuration: windows.then(|| compute::WindowsConfiguration {
            enable_automatic_updates: Some(false),
            ..Default::default()
        }),
        ..Default::default()
    }
}

fn network_profile(nics: &[Id]) -> compute::NetworkProfile {
    let nics = nics
        .iter()
        .enumerate()
        .map(|(i, id)| compute::NetworkInterfaceReference {
            sub_resource: compute_link(id.as_str()),
            properties: Some(compute::NetworkInterfaceReferenceProperties {
                primary: Some(i == 0),
                ..Default::default()
            }),
        });
    compute::NetworkProfile {
        network_interfaces: nics.collect(),
        ..Default::default()
    }
}

/// Built by hand, because the model cannot hold user-assigned identities.
fn identity(spec: &AzureMachineSpec) -> Value {
    match spec.identity {
        VmIdentity::None => Value::Null,
        VmIdentity::SystemAssigned => json!({ "type": "SystemAssigned" }),
        VmIdentity::UserAssigned => {
            let ids: Map<_, _> = wanted_identities(spec)
                .map(|id| (id.to_string(), json!({})))
                .collect();
            json!({ "type": "UserAssigned", "userAssignedIdentities": ids })
        }
    }
}

pub fn wanted_identities(spec: &AzureMachineSpec) -> impl Iterator<Item = Id> {
    spec.user_assigned_identities
        .iter()
        .filter_map(|identity| identity.provider_id.parse().ok())
}

/// A VM as Azure reports it.
#[derive(Clone, Copy)]
pub struct Live<'a>(pub &'a Value);

impl<'a> Live<'a> {
    /// The id that Azure's cloud provider gives the Node: Azure's own, with the group in lower case.
    pub fn provider_id(self) -> Option<String> {
        let segments = self.0["id"].as_str()?.split('/').enumerate();
        let segments: Vec<_> = segments
            .map(|(i, text)| {
                if i == 4 {
                    text.to_lowercase()
                } else {
                    text.into()
                }
            })
            .collect();
        Some(format!("azure://{}", segments.join("/")))
    }

    /// The primary one first.
    pub fn nics(self) -> Vec<Id> {
        let mut nics: Vec<_> = self.0["properties"]["networkProfile"]["networkInterfaces"]
            .as_array()
            .into_iter()
            .flatten()
            .collect();
        nics.sort_by_key(|nic| (nic["properties"]["primary"] != true, id_at(nic)));
        nics.into_iter().filter_map(id_at).collect()
    }

    pub fn has_disk(self, name: &str) -> bool {
        let storage = &self.0["properties"]["storageProfile"];
        let mut disks = storage["dataDisks"]
            .as_array()
            .into_iter()
            .flatten()
            .chain([&storage["osDisk"]]);
        disks.any(|disk| {
            disk["name"]
                .as_str()
                .is_some_and(|other| other.eq_ignore_ascii_case(name))
        })
    }

    pub fn availability_set(self) -> Option<Id> {
        id_at(&self.0["properties"]["availabilitySet"])
    }

    pub fn zone(self) -> Option<&'a str> {
        self.0["zones"][0].as_str()
    }

    pub fn principal(self) -> Option<&'a str> {
        self.0["identity"]["principalId"].as_str()
    }

    pub fn has_identity(self, id: &Id) -> bool {
        let mut assigned = self.0["identity"]["userAssignedIdentities"]
            .as_object()
            .into_iter()
            .flatten();
        assigned.any(|(other, _)| other.eq_ignore_ascii_case(id.as_str()))
    }
}
