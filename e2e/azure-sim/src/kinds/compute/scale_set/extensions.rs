//! A scale set's extensions by their own URLs. They live in its model, so writing one is writing
//! the set, with its rules and its lock.

use http::Method;
use serde_json::{Value, json};

use super::super::PROVIDER;
use super::{PROFILE, STATE, model};
use crate::arm::{self, paging, throttle, writing};
use crate::error::Result;
use crate::id::Id;
use crate::json::Json;
use crate::kinds::{Kind, Pace, Paces};
use crate::store::Record;
use crate::wire::{Body, Call, Reply};
use crate::world::World;

pub static KIND: Kind = Kind {
    policy: |call, _| {
        Some(match call.is_read() {
            true => &throttle::GET_SET,
            false => &throttle::UPDATE_SET,
        })
    },
    intercept: |world, call, path| Some(serve(world, call, path)),
    ..Kind::of(
        &PROVIDER,
        "Microsoft.Compute/virtualMachineScaleSets/extensions",
    )
};

fn serve(world: &mut World, call: &Call, path: &Id) -> Result<Reply> {
    let found = world.store.get(&path.root()).cloned();
    let set = found.ok_or_else(|| arm::not_found(path))?;
    let all = set.body.at(PROFILE).items(model::EXTENSIONS);
    if path.subject() == set.id {
        let entries = all.iter().map(|entry| (entry.text("name"), entry));
        return paging::page(world, call, entries, |entry| show(&set, entry));
    }
    if path.parent() != set.id {
        return Err(arm::unknown_type(&call.path));
    }
    let own = |entry: &Value| entry.text("name").eq_ignore_ascii_case(path.name());
    let known = all.iter().find(|entry| own(entry));
    let mut kept: Vec<Value> = all.iter().filter(|entry| !own(entry)).cloned().collect();
    match (&call.method, known) {
        (&Method::GET, Some(known)) => Ok(Reply::json(200, show(&set, known))),
        (&Method::GET, None) => Err(arm::not_found(path)),
        (&Method::DELETE, None) => Ok(Reply::empty(204)),
        (&Method::DELETE, Some(_)) => rewrite(world, call, &set, kept, 202),
        (&Method::PUT, _) => {
            kept.push(json!({ "name": path.name(), "properties": call.json()?.at("properties") }));
            let status = if known.is_some() { 200 } else { 201 };
            let head = rewrite(world, call, &set, kept, status)?;
            let set = world.store.get(&set.id).unwrap_or(&set);
            let stored = set.body.at(PROFILE).named(model::EXTENSIONS, path.name());
            let mut body = show(set, stored.unwrap_or(&Value::Null));
            if known.is_none() {
                body.set(STATE, "Creating");
            }
            let body = Body::Json(body);
            Ok(Reply { body, ..head })
        }
        _ => Err(call.not_allowed()),
    }
}

/// Gives a set these extensions, and returns the status and headers of the operation.
fn rewrite(
    world: &mut World,
    call: &Call,
    set: &Record,
    extensions: Vec<Value>,
    status: u16,
) -> Result<Reply> {
    let mut body = set.body.clone();
    body.set(&format!("{PROFILE}.{}", model::EXTENSIONS), extensions);
    let paces = Paces {
        update: Pace {
            status,
            ..set.kind.paces.update
        },
        ..set.kind.paces
    };
    let mut reply = writing::write(world, call, set.kind, &set.id, &set.id, &paces, body)?;
    reply.headers.retain(|(name, _)| *name != "etag");
    reply.body = Body::Empty;
    Ok(reply)
}

fn show(set: &Record, entry: &Value) -> Value {
    let mut body = entry.clone();
    body.set(
        "id",
        set.id.child("extensions", entry.text("name")).as_str(),
    );
    body.set("type", KIND.name);
    body.set(STATE, set.state());
    body
}
