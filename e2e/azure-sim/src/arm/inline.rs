//! Children that live in their parent's body. Writing one is writing the parent with that entry
//! changed, so both ways in meet the same rules, lock and ETag.

use serde_json::Value;

use super::{deletion, paging, reading, resources, writing};
use crate::error::Result;
use crate::id::Id;
use crate::json::Json;
use crate::kinds::{Child, Kind, View, network};
use crate::store::inline_child;
use crate::wire::{Call, Reply};
use crate::world::World;

pub fn list(world: &World, call: &Call, child: &Child, parent: &Id) -> Result<Reply> {
    let record = world
        .store
        .get(parent)
        .ok_or_else(|| resources::not_found(parent))?;
    let body = reading::show(world, record, &View::of(call));
    let entries = body.at("properties").items(child.collection).iter();
    paging::page(
        world,
        call,
        entries.map(|entry| (entry.text("id"), entry)),
        Value::clone,
    )
}

pub fn serve(
    world: &mut World,
    call: &Call,
    kind: &'static Kind,
    child: &Child,
    name: &str,
    parent: &Id,
) -> Result<Reply> {
    let record = world
        .store
        .get(parent)
        .ok_or_else(|| resources::not_found(parent))?;
    let parent = record.id.clone();
    let id = parent.child(child.collection, name);
    match (call.method.as_str(), &child.paces) {
        ("GET", _) => {
            let body = reading::show(world, record, &View::of(call));
            let found = inline_child(&body, &id).ok_or_else(|| resources::not_found(&id))?;
            Ok(reading::tagged(200, found.clone()))
        }
        ("PUT", Some(_)) if network::is_broken(record.state()) => {
            let message = format!("{id} cannot be written until its failed parent has been.");
            Err(network::refuse("ParentResourceIsInFailedState", message))
        }
        ("PUT", Some(paces)) => {
            let mut body = record.body.clone();
            let path = format!("properties.{}", child.collection);
            let mut entries = body.items(&path).to_vec();
            let mut sent = call.json()?;
            match entries
                .iter_mut()
                .find(|entry| entry.text("name").eq_ignore_ascii_case(name))
            {
                Some(entry) => {
                    sent.set("name", entry.text("name"));
                    *entry = sent;
                }
                None => {
                    sent.set("name", name);
                    entries.push(sent);
                }
            }
            body.set(&path, entries);
            writing::write(world, call, kind, &parent, &id, paces, body)
        }
        ("DELETE", Some(paces)) => deletion::delete_within(world, call, &parent, &id, paces.delete),
        _ => Err(call.not_allowed()),
    }
}

/// Takes the child `id` out of its parent's body.
pub fn remove(parent: &mut Value, id: &Id) {
    if let Some(Value::Array(entries)) = parent.at_mut(&format!("properties.{}", id.collection())) {
        entries.retain(|entry| !entry.text("id").eq_ignore_ascii_case(id.key()));
    }
}
