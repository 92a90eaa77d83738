//! Carries `additionalTags` to a machine's NICs, public IP, disks, extensions and availability set.
//!
//! CAPZ and release 2.0.0 left those as they were created, and an upgrade must write nothing. So the
//! tags of each are enforced only from its creation or from the first edit on, which its claim records.

use serde_json::{Value, json};

use super::Input;
use crate::{
    model::{
        Entry, Id, Intent, Observation, Observed, Plan, Problem, Reason, Report, Resource, kind,
    },
    services::vm::Live,
};

pub(super) fn plan(plan: &mut Plan, input: &Input, observed: &Observed) {
    let Some(vm) = plan.resources.get(&input.names().vm()).cloned() else {
        return;
    };
    let live = observed.present(&vm.id).map(Live);
    let is_edited = !observed.pending_tags(&vm).is_empty();
    let dropped = &observed.entries_of(&vm) - &vm.desired_entries();
    let dropped: Vec<_> = dropped.into_iter().filter(Entry::is_tag).collect();

    let mut unread = None;
    for part in plan.resources.values_mut() {
        let Some(tags) = tags_of(part, input) else {
            continue;
        };
        let claim = observed.claims().get(&part.id);
        let is_claimed = claim.is_some_and(|it| it.tags().next().is_some());
        let is_new = live.is_none() || observed.get(&part.id) == Observation::Absent;
        if is_edited || is_claimed || (is_new && tags != json!({})) {
            let is_attached = live.is_some_and(|it| it.has_disk(part.id.name()));
            *part = (part.clone().enforce(json!({ "tags": tags })))
                .inherit(dropped.clone())
                .expected_if(is_attached && observed.was_made(&vm.id));
            unread = unread.or(observed.body(&part.id).is_err().then(|| part.id.clone()));
        }
    }
    // Once the VM has its new tags, only the claims tell of the edit.
    let waiting = |part: Id| Problem::waiting(&vm.id, &part);
    let blocker = unread.filter(|_| is_edited).map(waiting);
    plan.replace(vm.held_by(blocker));
}

/// What to enforce on a resource, if it is a part of the machine that has tags.
fn tags_of(part: &Resource, input: &Input) -> Option<Value> {
    let (id, spec, cluster) = (&part.id, input.spec(), &input.infra.context);
    let is_ephemeral = spec.os_disk.diff_disk_settings.is_some()
        && input.names().disks().next().as_ref() == Some(id);
    if (part.intent == Intent::ReadOnly && !id.is(&kind::DISK)) || is_ephemeral {
        None
    } else if id.is(&kind::NIC) || id.is(&kind::PUBLIC_IP) {
        // The mark of a shortened name is not among the tags that a user can edit.
        let mut tags = part.at_creation["tags"].as_object()?.clone();
        tags.remove(super::names::MACHINE_TAG);
        Some(tags.into())
    } else if id.is(&kind::DISK) || id.is(&kind::EXTENSION) {
        Some(json!(
            cluster.with_tags(spec.additional_tags.clone()).user_tags()
        ))
    } else if id.is(&kind::AVAILABILITY_SET) {
        // Several machines share it, and they agree only on the cluster's tags.
        Some(json!(cluster.user_tags()))
    } else {
        None
    }
}

/// A machine works without the tags of its parts, so Azure's refusal of those becomes a note.
pub(super) fn note_refusals(report: &mut Report) {
    for (id, (_, problem)) in &mut report.resources {
        let refused = report.observed.refused_fields(id);
        let is_of_tags = !refused.is_empty() && refused.iter().all(|it| it.starts_with("tags."));
        let refusal =
            problem.take_if(|it| is_of_tags && it.reason == Reason::Failed && !id.is(&kind::VM));
        report.notes.extend(refusal.map(|it| it.message));
    }
}
