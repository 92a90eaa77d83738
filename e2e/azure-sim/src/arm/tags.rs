//! Tags: their rules, the tags API, and the policy that adds some. Names match in any case.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{check_version, etags, groups, resources};
use crate::Switches;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::json::{Json, merge};
use crate::kinds::{Placement, aks};
use crate::wire::{Call, Reply, unreadable};
use crate::world::World;

pub fn check(tags: &Value) -> Result {
    let tags = match tags {
        Value::Null => return Ok(()),
        Value::Object(tags) => tags,
        _ => return Err(unreadable("'tags' is not an object")),
    };
    if tags.len() > 50 {
        return Err(Error::gateway(
            400,
            "InvalidTag",
            "At most 50 tags are allowed.",
        ));
    }
    let mut seen = BTreeSet::new();
    for (name, value) in tags {
        let value = value
            .as_str()
            .ok_or_else(|| unreadable(format!("the tag '{name}' is not a string")))?;
        let (code, cause) =
            if name.is_empty() || name.contains(['<', '>', '%', '&', '\\', '?', '/']) {
                (
                    "InvalidTagNameCharacters",
                    "has reserved characters in its name",
                )
            } else if name.chars().count() > 512 {
                ("InvalidTagNameLength", "has a name of over 512 characters")
            } else if value.chars().count() > 256 {
                (
                    "InvalidTagValueLength",
                    "has a value of over 256 characters",
                )
            } else if !seen.insert(name.to_lowercase()) {
                ("DuplicateTagKey", "is given twice")
            } else {
                continue;
            };
        return Err(Error::gateway(
            400,
            code,
            format!("The tag '{name}' {cause}."),
        ));
    }
    Ok(())
}

pub fn add_missing(body: &mut Value, tags: &BTreeMap<String, String>) {
    if !tags.is_empty() {
        let mut all = json!(tags);
        if body.has("tags") {
            merge(&mut all, body.unset("tags"));
        }
        body.set("tags", all);
    }
}

/// Drops the tags that the type does not store, and applies the policy that appends some.
pub fn adjust(body: &mut Value, switches: &Switches) {
    if body.text("type").contains("/privateDnsZones")
        && let Some(Value::Object(tags)) = body.at_mut("tags")
    {
        tags.retain(|name, _| !name.contains([' ', ':']));
    }
    let kind = body.text("type").rsplit('/').next().unwrap_or_default();
    if [
        "resourceGroups",
        "virtualMachineScaleSets",
        "ManagedClusters",
    ]
    .contains(&kind)
    {
        add_missing(body, &switches.appended_tags);
    }
}

fn holder<'a>(world: &'a World, scope: &Id) -> Result<&'a Value> {
    if let Some(group) = world.groups.get(scope.key()) {
        return Ok(&group.body);
    }
    let record = world
        .store
        .get(scope)
        .filter(|record| record.kind.placement != Placement::None);
    record
        .map(|record| &record.body)
        .ok_or_else(|| resources::not_found(scope))
}

/// Gives a group or resource these tags and no others. Null changes nothing.
pub fn replace(world: &mut World, scope: &Id, tags: Value) -> Result {
    check(&tags)?;
    if tags.is_null() {
        return Ok(());
    }
    if let Some(group) = world.groups.get_mut(scope.key()) {
        group.body.set("tags", tags);
        adjust(&mut group.body, &world.switches);
        return Ok(());
    }
    let mut record = world
        .store
        .get(scope)
        .cloned()
        .ok_or_else(|| resources::not_found(scope))?;
    if record.kind.is(&aks::cluster::KIND) {
        let call = Call::internal(http::Method::PATCH, scope);
        return aks::cluster::retag(world, &call, scope, tags).map(drop);
    }
    // Tags are written through the provider, so they meet its lock. They cancel nothing.
    if let Some(running) = &record.operation {
        let message = format!("The tags of {scope} cannot change during operation {running}.");
        return Err(Error::new(409, "AnotherOperationInProgress", message));
    }
    record.body.set("tags", tags);
    adjust(&mut record.body, &world.switches);
    if let Some(tags) = record.body.at_mut("tags") {
        super::writing::rewrite(tags, &world.switches.rewrites);
    }
    etags::renew(world, record.kind, &mut record.body);
    world.store.insert(record);
    Ok(())
}

/// `{scope}/providers/Microsoft.Resources/tags/default`.
pub fn serve(world: &mut World, call: &Call, scope: &Id) -> Result<Reply> {
    check_version(call, groups::VERSIONS)?;
    groups::enter(world, call, scope)?;
    let mut tags = holder(world, scope)?
        .at("tags")
        .as_object()
        .cloned()
        .unwrap_or_default();
    match call.method.as_str() {
        "GET" => {}
        "DELETE" => return replace(world, scope, json!({})).map(|()| Reply::empty(200)),
        method @ ("PUT" | "PATCH") => {
            let sent = call.json()?;
            check(sent.at("properties.tags"))?;
            let given = sent.at("properties.tags").as_object().cloned();
            let given = given.ok_or_else(|| unreadable("'properties.tags' is missing"))?;
            let operation = if method == "PUT" {
                "replace".into()
            } else {
                sent.text("operation").to_ascii_lowercase()
            };
            let given_value = |name: &str| {
                given
                    .iter()
                    .find(|(key, _)| key.eq_ignore_ascii_case(name))
                    .map(|(_, value)| value)
            };
            match operation.as_str() {
                "replace" => tags = given,
                "merge" => {
                    tags.retain(|name, _| given_value(name).is_none());
                    tags.extend(given);
                }
                // A tag given with a value goes only if it has that value.
                "delete" => tags.retain(|name, value| {
                    given_value(name).is_none_or(|given| given != value && given != "")
                }),
                _ => return Err(unreadable("'operation' must be Merge, Replace or Delete")),
            }
            replace(world, scope, tags.into())?;
            let stored = holder(world, scope)?.at("tags").as_object();
            tags = stored.cloned().unwrap_or_default();
        }
        _ => return Err(call.not_allowed()),
    }
    let body = json!({
        "id": format!("{scope}/providers/Microsoft.Resources/tags/default"),
        "name": "default",
        "type": "Microsoft.Resources/tags",
        "properties": { "tags": tags },
    });
    Ok(Reply::json(200, body))
}
