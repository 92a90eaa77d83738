//! GET of a resource and of a list.

use serde_json::{Value, json};

use super::{paging, resources};
use crate::error::Result;
use crate::id::Id;
use crate::json::Json;
use crate::kinds::compute::vm;
use crate::kinds::{Kind, View};
use crate::store::{Record, inline_child};
use crate::wire::{Call, Reply};
use crate::world::World;

/// The resource as a caller sees it.
pub fn show(world: &World, record: &Record, view: &View) -> Value {
    let mut body = record.body.clone();
    (record.kind.present)(world, record, view, &mut body);
    body
}

/// The group, role assignment, resource or inline child that a call names, as the caller sees it.
pub fn peek(world: &World, call: &Call) -> Option<Value> {
    let id = Id::new(&call.path);
    let shown = |id: &Id| Some(show(world, world.store.get(id)?, &View::of(call)));
    let group = world.groups.get(id.key()).map(|group| &group.body);
    (group.or(world.assignments.get(id.key())).cloned())
        .or_else(|| shown(&id))
        .or_else(|| inline_child(&shown(&id.parent())?, &id).cloned())
}

/// An answer whose `ETag` header repeats the one in its body.
pub fn tagged(status: u16, body: Value) -> Reply {
    match body.at("etag").as_str().map(str::to_owned) {
        Some(etag) => Reply::json(status, body).header("etag", etag),
        None => Reply::json(status, body),
    }
}

pub fn get(world: &World, call: &Call, id: &Id) -> Result<Reply> {
    let record = world
        .store
        .get(id)
        .ok_or_else(|| resources::not_found(id))?;
    let view = View::of(call);
    let body = show(world, record, &view);
    Ok(if matches!(view.expand, "" | "userData") {
        tagged(200, body)
    } else {
        Reply::json(200, body)
    })
}

pub fn list(
    world: &World,
    call: &Call,
    kind: &Kind,
    below: &str,
    across_groups: bool,
) -> Result<Reply> {
    let records = world
        .store
        .below(below)
        .filter(|record| record.kind.is(kind));
    let status_only = across_groups && call.param("statusOnly") == Some("true");
    let mut view = View::of(call);
    if status_only {
        view.expand = "instanceView";
    } else if kind.is(&vm::KIND) {
        // Only a list that is filtered by scale set can be expanded.
        view.expand = "";
    }
    let recases = across_groups && kind.name.starts_with("Microsoft.Compute/");
    paging::page(
        world,
        call,
        records.map(|record| (record.id.key(), record)),
        |record| {
            let mut body = show(world, record, &view);
            if status_only {
                body = ["name", "type", "location", "properties.instanceView"]
                    .iter()
                    .fold(json!({}), |mut status, path| {
                        status.inherit(path, &body);
                        status
                    });
            }
            if recases {
                body.set("id", record.id.with_upper_group());
            }
            body
        },
    )
}
