//! A Flexible set's members, which are ordinary VMs, and the two ways to list them.

use serde_json::{Value, json};

use super::super::{invalid, not_allowed, valid, vm};
use super::members::{self, Draft};
use super::{KIND, PROFILE, capacity, instance, is_flexible, model, resize};
use crate::arm::{paging, reading};
use crate::error::{Error, Result};
use crate::id::Id;
use crate::json::Json;
use crate::kinds::network::interface;
use crate::kinds::{View, Write};
use crate::store::Record;
use crate::wire::{Call, Reply};
use crate::world::World;

pub const SET: &str = "properties.virtualMachineScaleSet";

pub fn draft(world: &mut World, set: &Record, zone: Option<&str>) -> Draft {
    let profile = set.body.at(PROFILE);
    let suffix: String = (0..6).map(|_| world.rng.digit(36)).collect();
    let secrets = set.hidden.at("secrets");
    let mut body = model::machine(&set.body, secrets, &suffix.to_ascii_uppercase(), zone);
    body.set(SET, json!({ "id": set.id.as_str() }));
    body.inherit("tags", &set.body);
    if let Ok(modelled) = profile.text("timeCreated").parse::<jiff::Timestamp>() {
        let date = modelled.strftime("%-m/%-d/%Y %-I:%M:%S %p +00:00");
        body.set("tags.VirtualMachineProfileTimeCreated", date.to_string());
    }
    let mut unique = |kind: &str, stem: &str, joint: char| {
        let name = format!("{stem}{joint}{:08x}", world.rng.u32(..));
        members::beside(&set.id, kind, &name)
    };
    Draft {
        kind: &vm::KIND,
        id: unique(vm::KIND.name, set.id.name(), '_'),
        body,
        interface_kind: &interface::KIND,
        interfaces: (profile.items(model::INTERFACES).iter())
            .map(|nic| unique(interface::KIND.name, nic.text("name"), '-'))
            .collect(),
    }
}

/// Checks the set that a new VM names.
pub fn check_joining(world: &World, write: &Write) -> Result {
    let Some(id) = write.body.reference(SET).filter(|_| write.old.is_none()) else {
        return Ok(());
    };
    let near = |set: &&Record| {
        set.kind.is(&KIND) && set.location() == write.location() && id.group() == write.id.group()
    };
    let set = world.store.get(&id).filter(near).ok_or_else(|| {
        let message = format!("The scale set {id} cannot be found in the VM's group and region.");
        Error::new(404, "NotFound", message)
    })?;
    if set.state() == "Deleting" {
        return Err(not_allowed("The scale set is marked for deletion."));
    }
    valid(
        is_flexible(&set.body),
        "virtualMachineScaleSet",
        "a VM can join only a Flexible set",
    )?;
    let zones = set.body.strings("zones");
    let within = |zone: &&str| zones.is_empty() || zones.contains(zone);
    valid(
        write.body.strings("zones").iter().all(within),
        "zones",
        "it is not one of the scale set's",
    )
}

/// Raises the capacity for a VM that somebody has made in a set.
pub fn count_in(world: &mut World, id: &Id) {
    let Some(set) = world.store.get(id).and_then(members::set_of) else {
        return;
    };
    let live = members::live(world, &set).len();
    if live > world.store.find(&set).map_or(0, capacity) {
        resize(world, &set, live);
    }
}

/// `{set}/virtualMachines`, which tells little more than the names.
pub fn list_stubs(world: &World, call: &Call, set: &Record) -> Result<Reply> {
    let all = members::all(world, &set.id).map(|member| (member.id.key(), member));
    paging::page(world, call, all, |member| {
        let name = member.id.name();
        json!({
            "id": set.id.child("virtualMachines", name).as_str(),
            "name": name,
            "type": instance::KIND.name,
            "location": member.location(),
            "instanceId": name,
            "zones": [members::zone(member)],
        })
    })
}

/// A list of VMs with `$filter='virtualMachineScaleSet/id' eq 'ID'`.
pub fn list_filtered(world: &mut World, call: &Call, path: &Id) -> Option<Result<Reply>> {
    let scope = path
        .key()
        .strip_suffix("providers/microsoft.compute/virtualmachines")?;
    let filter = call.param("$filter")?.to_ascii_lowercase();
    let set = filter
        .strip_prefix("'virtualmachinescaleset/id' eq '")
        .and_then(|rest| rest.strip_suffix('\'').map(Id::new));
    let Some(set) = set else {
        let complaint = "it must be 'virtualMachineScaleSet/id' eq 'ID'";
        return Some(Err(invalid("$filter", complaint)));
    };
    let (world, view) = (&*world, View::of(call));
    let chosen = members::all(world, &set)
        .filter(|member| member.id.is_root() && member.id.key().starts_with(scope))
        .map(|member| (member.id.key(), member));
    Some(paging::page(world, call, chosen, |member| -> Value {
        let mut body = reading::show(world, member, &view);
        let set = members::set_of(member).map(|set| set.with_upper_group());
        body.set("id", member.id.with_upper_group());
        body.set(SET, json!({ "id": set }));
        body
    }))
}
