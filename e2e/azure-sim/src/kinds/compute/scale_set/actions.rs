//! A scale set's instance view, and its actions on several members at once.

use std::collections::BTreeMap;

use http::Method;
use serde_json::{Value, json};

use super::super::{conflict, invalid, power, valid};
use super::{instance, is_flexible, members, progress};
use crate::arm::operations::{self, Work};
use crate::arm::{self, writing};
use crate::error::{Error, Result};
use crate::id::Id;
use crate::json::Json;
use crate::kinds::Pace;
use crate::store::Record;
use crate::wire::{Call, Reply};
use crate::world::World;

pub fn verb(world: &mut World, call: &Call, id: &Id, verb: &str) -> Option<Result<Reply>> {
    let set = world.store.get(id)?;
    let upgrades = verb == "manualupgrade" && !is_flexible(&set.body);
    let acts = upgrades || verb == "delete" || power::is_action(verb);
    Some(match call.method {
        Method::GET if verb == "instanceview" => Ok(Reply::json(200, instance_view(world, set))),
        Method::POST if acts => act(world, call, &set.clone(), verb),
        _ if acts => Err(call.not_allowed()),
        _ => return None,
    })
}

pub fn not_active(name: &str) -> Error {
    let complaint = format!("{name} is not an active Virtual Machine Scale Set VM instanceId");
    invalid("instanceIds", &complaint)
}

/// The members that a call names. Without a list, or with `*`, it is all of them.
fn chosen(world: &World, call: &Call, set: &Id, verb: &str) -> Result<Vec<Id>> {
    let sent = match call.body.is_empty() {
        true => Value::Null,
        false => call.json()?,
    };
    let names = sent.strings("instanceIds");
    valid(
        !names.is_empty() || power::is_action(verb),
        "instanceIds",
        "it is required",
    )?;
    let all = members::ids(world, set);
    if names.is_empty() || names == ["*"] {
        return Ok(all);
    }
    let find = |name: &str| {
        let found = all.iter().find(|id| id.name().eq_ignore_ascii_case(name));
        found.cloned().ok_or_else(|| not_active(name))
    };
    names.into_iter().map(find).collect()
}

fn act(world: &mut World, call: &Call, set: &Record, verb: &str) -> Result<Reply> {
    let chosen = chosen(world, call, &set.id, verb)?;
    let superseded = operations::contend(world, Some(set))?;
    let busy = |id| {
        let member = world.store.get(id);
        member.is_some_and(|member| member.operation.is_some())
    };
    if verb != "delete" && chosen.iter().any(busy) {
        return Err(conflict());
    }
    for id in &chosen {
        match verb {
            "delete" => drop(arm::delete(world, &Call::internal(Method::DELETE, id), id)?),
            "manualupgrade" => instance::upgrade(world, set, id)?,
            _ => drop(power::verb(world, &Call::internal(Method::POST, id), id, verb).transpose()?),
        }
    }
    operations::supersede(world, superseded);
    // Deletions have lowered the capacity meanwhile.
    let (id, found) = (&set.id, world.store.get(&set.id).cloned());
    let mut record = found.ok_or_else(|| arm::not_found(id))?;
    let (doom, work) = (world.faults.doom(call), Work::Action("members"));
    writing::mark(world, &mut record, id, "Updating");
    let pace = Pace::takes(202, 0.2, 1.0);
    let reply = operations::start(world, call, &mut record, id, work, pace, doom);
    world.store.insert(record);
    progress::begin(world, id);
    Ok(reply)
}

fn instance_view(world: &World, set: &Record) -> Value {
    let mut counts = BTreeMap::<String, usize>::new();
    for member in members::all(world, &set.id) {
        let state = member.state().to_ascii_lowercase();
        *counts.entry(state).or_default() += 1;
    }
    let summary =
        |(state, count)| json!({ "code": format!("ProvisioningState/{state}"), "count": count });
    json!({
        "virtualMachine": { "statusesSummary": counts.into_iter().map(summary).collect::<Value>() },
        "statuses": [power::provisioning_status(set)],
    })
}
