//! Carries an edit of `additionalTags` to what has no claim on tags of its own: the VMs, NICs and disks
//! of a Flexible scale set, and the gallery of cached images.
//!
//! The scale set's claim names the edited keys until all of those have followed. Without an edit nothing
//! is compared, so an upgrade writes nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::{Input, inventory::PoolInventory};
use crate::{
    api::Tags,
    model::{Entry, Id, Observed, Phase, Plan, Request, Resource, items_of, kind, tag},
    services::{scale_set, vm},
};

const EDITED: &str = "editedtags";

/// Returns `scale_set` with its claims.
pub(super) fn plan(
    plan: &mut Plan,
    scale_set: Resource,
    input: &Input,
    observed: &Observed,
    inventory: &PoolInventory,
) -> Resource {
    let cluster = &input.infra.context;
    let desired = (cluster.with_tags(input.object.spec.additional_tags.clone())).user_tags();
    let mut pending = observed.pending_tags(&scale_set);
    pending.retain(|key| {
        let is_dropped = tag(&scale_set.enforced, key).is_none();
        is_dropped || value_of(&desired, key).is_some()
    });
    let claimed = observed.entries_of(&scale_set).into_iter();
    let claimed = claimed.filter_map(|entry| match entry {
        Entry::Item { list, key } if list == EDITED => Some(key),
        _ => None,
    });
    let keys: BTreeSet<_> = claimed
        .chain(pending.iter().map(|it| it.to_ascii_lowercase()))
        .collect();
    if keys.is_empty() {
        return scale_set;
    }
    // Instances that are on their way may have the former tags.
    let mut is_done = pending.is_empty() && !inventory.live.is_busy();
    let parts = parts(plan, observed, inventory);
    is_done &= parts.is_some();
    for (id, live) in parts.into_iter().flatten() {
        let request = request(&keys, &desired, live);
        is_done &= request.is_none();
        if let Some(request) = request.filter(|_| Phase::of(live) == Phase::Succeeded) {
            plan.add(scale_set::tagging(&id, request).recurring());
        }
    }
    let keys = keys.iter().filter(|_| !is_done);
    scale_set.claim(keys.map(|key| Entry::item(EDITED, key)))
}

fn value_of<'a>(tags: &'a Tags, key: &str) -> Option<(&'a String, &'a String)> {
    tags.iter().find(|(it, _)| it.eq_ignore_ascii_case(key))
}

/// What brings a live resource closer to `desired` in these keys.
fn request(keys: &BTreeSet<String>, desired: &Tags, live: &Value) -> Option<Request> {
    let (mut set, mut removed) = (Map::new(), Map::new());
    for key in keys {
        match (value_of(desired, key), tag(live, key)) {
            (Some((key, value)), held) if held != Some(value) => {
                set.insert(key.clone(), value.clone().into());
            }
            (None, Some(held)) => drop(removed.insert(key.clone(), held.into())),
            _ => {}
        }
    }
    let merging = (!set.is_empty()).then(|| Request::MergeTags(set.into()));
    merging.or((!removed.is_empty()).then(|| Request::RemoveTags(removed.into())))
}

/// Asks for the reads, and returns `None` until they are done.
fn parts<'a>(
    plan: &mut Plan,
    observed: &'a Observed,
    inventory: &PoolInventory<'a>,
) -> Option<BTreeMap<Id, &'a Value>> {
    let members = inventory.members.iter();
    let vms = members.filter(|it| it.instance.id.is(&kind::VM) && !it.is_leaving());
    let mut parts: BTreeMap<_, _> = vms.map(|it| (it.instance.id.clone(), it.body)).collect();
    let of_vm = |body: &&'a Value| {
        vm::Live(body)
            .nics()
            .into_iter()
            .chain(vm::Live(body).own_disks())
    };
    let listed: BTreeSet<_> = parts.values().flat_map(of_vm).collect();

    let mut reads = Vec::new();
    if let Some(group) = inventory.id.group().filter(|_| !listed.is_empty()) {
        reads.extend([&kind::NIC, &kind::DISK].map(|it| Resource::all_of(&group, it).optional()));
    }
    let reads: Vec<_> = reads.into_iter().map(|it| plan.add(it)).collect();
    let cached = (observed.claims().keys()).filter(|id| id.root().is(&kind::GALLERY));
    cached.clone().for_each(|id| plan.read(id));
    if reads
        .iter()
        .chain(cached.clone())
        .any(|it| observed.awaits_read(it))
    {
        return None;
    }
    let bodies = reads
        .iter()
        .filter_map(|it| observed.present(it))
        .flat_map(items_of);
    parts.extend(bodies.filter_map(|it| Some((listed.get(&Id::in_body(it)?)?.clone(), it))));
    parts.extend(cached.filter_map(|id| Some((id.clone(), observed.owned(id)?))));
    Some(parts)
}
