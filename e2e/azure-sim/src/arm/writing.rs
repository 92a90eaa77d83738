//! PUT and PATCH. A write replaces the whole resource, and is stored as soon as it is accepted;
//! its operation then decides the `provisioningState`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::operations::{self, Dialect, Ending, Work};
use super::{etags, reading, resources, tags};
use crate::error::{Error, Result};
use crate::id::Id;
use crate::json::{Json, merge};
use crate::kinds::{Etag, Haste, Kind, Pace, Paces, Placement, View, Write, network};
use crate::regions;
use crate::store::{Record, inline_child};
use crate::wire::{Call, Reply, unreadable};
use crate::world::World;

pub fn put(world: &mut World, call: &Call, kind: &'static Kind, id: &Id) -> Result<Reply> {
    write(world, call, kind, id, id, &kind.paces, call.json()?)
}

pub fn patch(world: &mut World, call: &Call, id: &Id) -> Result<Reply> {
    let record = world
        .store
        .get(id)
        .ok_or_else(|| resources::not_found(id))?;
    let (kind, mut body, mut changes) = (record.kind, record.body.clone(), call.json()?);
    let tags = changes.unset("tags");
    if kind.provider.dialect == Dialect::Network {
        if changes
            .at("properties")
            .as_object()
            .is_some_and(|properties| !properties.is_empty())
        {
            return Err(network::refuse(
                "OnlyTagsSupportedForPatch",
                "PATCH can change only the tags.",
            ));
        }
        etags::check(call, kind, Some(&body))?;
        tags::replace(world, id, tags)?;
        return answer(world, call, id, id, Reply::empty(200));
    }
    merge(&mut body, changes);
    if !tags.is_null() {
        body.set("tags", tags);
    }
    write(world, call, kind, id, id, &kind.paces, body)
}

/// Writes the record `id` with the whole body `sent`, on behalf of a call that named `target`.
pub fn write(
    world: &mut World,
    call: &Call,
    kind: &'static Kind,
    id: &Id,
    target: &Id,
    paces: &Paces,
    sent: Value,
) -> Result<Reply> {
    let old = world.store.get(id).cloned();
    let old_body = old.as_ref().map(|old| &old.body);
    let old_target = if target == id {
        old_body
    } else {
        old_body.and_then(|old| inline_child(old, target))
    };
    let created = old_target.is_none();
    let pace = if created { paces.create } else { paces.update };

    let body = envelope(kind, id, sent, old_body)?;
    if let Err(error) = etags::check(call, kind, old_target) {
        return refuse_late(world, call, kind, id, pace, error);
    }
    let superseded = operations::contend(world, old.as_ref())?;
    let mut write = Write {
        call,
        kind,
        id: id.clone(),
        target: target.clone(),
        body,
        hidden: old
            .as_ref()
            .map(|old| old.hidden.clone())
            .unwrap_or_default(),
        old: old_body,
        haste: Haste::Running,
        failure: None,
    };
    for step in [kind.provider.prepare, kind.admit, kind.provider.review] {
        step(world, &mut write)?;
    }

    let Write {
        id,
        mut body,
        hidden,
        haste,
        failure,
        ..
    } = write;
    tags::adjust(&mut body, &world.switches);
    rewrite(&mut body, &world.switches.rewrites);
    let doom = pace.seconds.and_then(|_| {
        failure
            .map(Ending::Failed)
            .or_else(|| world.faults.doom(call))
    });
    let haste = match (pace.seconds, &doom) {
        (None, _) => Haste::Unannounced,
        (_, Some(_)) => Haste::Running,
        _ => haste,
    };
    operations::supersede(world, superseded);
    body.inherit("etag", old_body.unwrap_or(&Value::Null));
    let mut record = Record {
        kind,
        id: id.clone(),
        body,
        hidden,
        operation: None,
    };
    let work = Work::Write {
        created: old.is_none(),
    };
    mark(
        world,
        &mut record,
        target,
        kind.creating.filter(|_| created).unwrap_or("Updating"),
    );
    let mut reply = Reply::empty(pace.status);
    if haste != Haste::Unannounced {
        let pace = if haste == Haste::Finished {
            Pace::takes(pace.status, 0.0, 0.0)
        } else {
            pace
        };
        reply = operations::start(world, call, &mut record, target, work, pace, doom);
    }
    world.store.insert(record);
    (kind.stored)(world, &id, old_body);
    match haste {
        Haste::Running => {}
        Haste::Finished => operations::hasten(world, &id),
        Haste::Unannounced => conclude(world, &id, target, work, &Ending::Succeeded),
    }
    answer(world, call, &id, target, reply)
}

pub fn rewrite(body: &mut Value, rewrites: &BTreeMap<String, Value>) {
    match body {
        _ if rewrites.is_empty() => {}
        Value::Array(items) => items.iter_mut().for_each(|it| rewrite(it, rewrites)),
        Value::Object(members) => members.retain(|name, value| {
            match rewrites.get(name) {
                Some(Value::Null) => return false,
                Some(other) => value.clone_from(other),
                None => rewrite(value, rewrites),
            }
            true
        }),
        _ => {}
    }
}

/// The body and the hidden part that a new resource would get from `admit`. Nothing is stored.
pub fn rehearse(
    world: &mut World,
    kind: &'static Kind,
    id: &Id,
    sent: Value,
    admit: fn(&mut World, &mut Write) -> Result,
) -> Result<(Value, Value)> {
    let mut write = Write {
        call: &Call::internal(http::Method::PUT, id),
        kind,
        id: id.clone(),
        target: id.clone(),
        body: envelope(kind, id, sent, None)?,
        hidden: Value::Null,
        old: None,
        haste: Haste::Running,
        failure: None,
    };
    (kind.provider.prepare)(world, &mut write)?;
    admit(world, &mut write)?;
    Ok((write.body, write.hidden))
}

/// Private DNS checks the conditions on a zone or link only once the operation runs.
fn refuse_late(
    world: &mut World,
    call: &Call,
    kind: &Kind,
    id: &Id,
    pace: Pace,
    error: Error,
) -> Result<Reply> {
    let dialect = kind.provider.dialect;
    if dialect != Dialect::PrivateDns || pace.seconds.is_none() {
        return Err(error);
    }
    let doom = Some(Ending::Failed(error));
    let (_, reply) = operations::launch(world, call, dialect, id, Work::Nothing, pace, doom);
    Ok(Reply {
        headers: reply.headers,
        ..Reply::json(reply.status, json!({}))
    })
}

fn answer(world: &World, call: &Call, id: &Id, target: &Id, head: Reply) -> Result<Reply> {
    let record = world
        .store
        .get(id)
        .ok_or_else(|| resources::not_found(id))?;
    let mut body = reading::show(world, record, &View::of(call));
    if target != id {
        body = inline_child(&body, target).cloned().unwrap_or_default();
    }
    let mut reply = match record.kind.provider.dialect {
        Dialect::Network => Reply::json(head.status, body),
        Dialect::PrivateDns if head.status == 202 => Reply::json(202, json!({})),
        // A trap for pollers: this Location names the finished resource, not an operation.
        Dialect::Identity if head.status == 201 => Reply::json(201, body).header("location", id),
        _ => reading::tagged(head.status, body),
    };
    reply.headers.extend(head.headers);
    Ok(reply)
}

/// Reads the body, and does what ARM does for every type: identity, location, zones and tags.
fn envelope(kind: &Kind, id: &Id, sent: Value, old: Option<&Value>) -> Result<Value> {
    if sent.has("sku") && !sent.has("sku.name") {
        return Err(unreadable("'sku' lacks the required 'name'"));
    }
    let mut body = kind.read(sent)?;
    body.set("id", id.as_str());
    body.set("name", id.name());
    body.set("type", kind.name);
    let given = body.unset("location");
    if kind.placement == Placement::None {
        body.unset("tags");
        return Ok(body);
    }
    let location = regions::normalise(given.as_str().unwrap_or_default());
    if location.is_empty() {
        return Err(Error::gateway(
            400,
            "LocationRequired",
            "The location property is required.",
        ));
    }
    let offered = if kind.placement == Placement::Global {
        location == "global"
    } else {
        regions::exists(&location)
    };
    if !offered {
        let message = format!(
            "The location '{location}' is not available for {}.",
            kind.name
        );
        return Err(Error::gateway(
            400,
            "LocationNotAvailableForResourceType",
            message,
        ));
    }
    if let Some(old) = old
        .map(|old| old.text("location"))
        .filter(|old| *old != location)
    {
        let message = format!(
            "'{}' exists already in '{old}', not in '{location}'.",
            id.name()
        );
        return Err(Error::gateway(409, "InvalidResourceLocation", message));
    }
    regions::check_zones(&body, &location)?;
    if body.items("zones").is_empty() {
        body.unset("zones");
    }
    tags::check(body.at("tags"))?;
    body.set("location", location);
    Ok(body)
}

/// Shows that work on `target` has begun.
pub fn mark(world: &mut World, record: &mut Record, target: &Id, state: &str) {
    if record.kind.etag == Etag::Weak {
        network::mark(record, target, state);
    } else if record.kind.creating.is_some() {
        record.body.set("properties.provisioningState", state);
    }
    etags::renew(world, record.kind, &mut record.body);
}

/// Shows how work on `target` has ended, for a record that outlives it.
pub fn conclude(world: &mut World, id: &Id, target: &Id, work: Work, ending: &Ending) {
    let Some(mut record) = world.store.remove(id) else {
        return;
    };
    let kind = record.kind;
    record.operation = None;
    if kind.etag == Etag::Weak {
        network::conclude(&mut record, target, ending.status());
    } else if kind.creating.is_some() {
        record
            .body
            .set("properties.provisioningState", ending.status());
    }
    let created = work == Work::Write { created: true };
    if created && kind.placement != Placement::None {
        tags::add_missing(&mut record.body, &world.switches.policy_tags);
    }
    // Compute counts an update once, when it is accepted.
    if created || kind.etag != Etag::Counter {
        etags::renew(world, kind, &mut record.body);
    }
    (kind.finished)(world, &mut record, work, ending);
    world.store.insert(record);
}
