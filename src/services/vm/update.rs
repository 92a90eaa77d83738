//! Changes to a running VM and to its data disks.
//!
//! A VM changes by a PATCH, because Azure checks our rights on each identity, image and NIC that a
//! request names. The fields that a write changes stay claimed in the ledger until Azure has succeeded with
//! them. So after a restart an update under way is still waited for, and one that failed is
//! distinguished from a failure that was not our doing.

use serde_json::{Value, json};

use super::{Live, profile};
use crate::{
    api::AzureMachineSpec,
    model::{
        Entry, Id, Intent, Observed, Phase, Resource, Revision, UpdateMethod, is_among, lay_over,
    },
    services::model::body,
};

const IDENTITY: &str = "identity";
const DIAGNOSTICS: &str = "properties.diagnosticsProfile";
const DISK_SIZE: &str = "properties.diskSizeGB";

/// Claims an identity that we assigned.
pub(super) fn identity_entry(id: &str) -> Entry {
    Entry::item("identities", id)
}

/// Keeps the identities and boot diagnostics of `vm` true as well.
pub fn changeable(mut vm: Resource, spec: &AzureMachineSpec, observed: &Observed) -> Resource {
    let has_succeeded = observed
        .claims()
        .get(&vm.id)
        .is_some_and(|claim| claim.made);
    // A write would be a second try at creating it.
    let Some(live) = observed
        .present(&vm.id)
        .filter(|live| has_succeeded || Phase::of(live) == Phase::Succeeded)
    else {
        return vm;
    };
    json_patch::merge(
        &mut vm.watched,
        &json!({ "properties": { "diagnosticsProfile": null } }),
    );

    let is_ours = |id: &str| observed.claims_entry(&vm.id, &identity_entry(id));
    let identity = identity(spec, Live(live), is_ours)
        .and_then(|desired| profile::identity_patch(&live["identity"], &desired));
    let diagnostics = profile::diagnostics(spec).map(body);
    let differs = |desired| identity.is_none() && !has_diagnostics(live, desired);
    let fields = [
        (IDENTITY, identity.is_some()),
        (DIAGNOSTICS, diagnostics.as_ref().is_some_and(differs)),
    ];
    // Any PATCH has Azure try a failed update again.
    let patch = identity.unwrap_or_else(|| diagnostics_patch(live, diagnostics));
    let goal = json!([spec.user_assigned_identities, spec.diagnostics]).to_string();
    revise(
        vm,
        observed,
        (live.clone(), UpdateMethod::Patch(patch)),
        &fields,
        goal,
    )
}

/// A PATCH keeps a storage account that it does not state, and an empty URI removes that.
fn diagnostics_patch(live: &Value, desired: Option<Value>) -> Value {
    let held = &live["properties"]["diagnosticsProfile"];
    let mut profile = json!({});
    if held["bootDiagnostics"]["storageUri"].is_string() {
        profile = json!({ "bootDiagnostics": { "storageUri": "" } });
    }
    lay_over(&mut profile, desired.unwrap_or_else(|| held.clone()));
    json!({ "properties": { "diagnosticsProfile": profile } })
}

/// A data disk of ours that has been read, for as long as it takes to bring it to `size`. One that
/// someone has made larger stays so.
pub fn growing_disk(id: &Id, size: i32, observed: &Observed) -> Option<Resource> {
    let live = observed.present(id)?;
    let is_smaller = live["properties"]["diskSizeGB"].as_i64()? < size.into();
    if !is_smaller && !observed.claims_entry(id, &Entry::updating(DISK_SIZE)) {
        return None;
    }
    let mut body = live.clone();
    if is_smaller {
        lay_over(&mut body, json!({ "properties": { "diskSizeGB": size } }));
    }
    let disk = Resource::new(id.clone(), Intent::Owned);
    let fields = [(DISK_SIZE, is_smaller)];
    Some(revise(
        disk,
        observed,
        (body, UpdateMethod::Put),
        &fields,
        size.to_string(),
    ))
}

/// `fields` are those that `body` may change, each with whether it does.
fn revise(
    resource: Resource,
    observed: &Observed,
    (body, method): (Value, UpdateMethod),
    fields: &[(&str, bool)],
    goal: String,
) -> Resource {
    // Azure shows the new values as soon as it accepts them, and also after it has failed.
    let is_unfinished = |field| {
        Phase::of(&body) != Phase::Succeeded
            && observed.claims_entry(&resource.id, &Entry::updating(field))
    };
    let due = fields
        .iter()
        .filter(|(field, differs)| *differs || is_unfinished(field));
    let fields: Vec<_> = due.map(|(field, _)| (*field).to_owned()).collect();
    let is_dispensable = fields == [DIAGNOSTICS];
    let entries: Vec<_> = fields.iter().map(|it| Entry::updating(it)).collect();
    resource.claim(entries).revise(Revision {
        body,
        fields,
        goal,
        recurs: false,
        is_dispensable,
        method,
    })
}

/// The VM's identity with ours added and removed, unless that changes nothing.
fn identity(spec: &AzureMachineSpec, live: Live, is_ours: impl Fn(&str) -> bool) -> Option<Value> {
    let desired: Vec<_> = profile::desired_identities(spec).collect();
    let is_wanted = |id: &str| is_among(id, desired.iter().map(Id::as_str));
    let (kept, dropped): (Vec<_>, Vec<_>) = live
        .identities()
        .partition(|id| is_wanted(id) || !is_ours(id));
    let missing = desired.iter().filter(|id| !live.has_identity(id));
    let added: Vec<_> = missing.map(Id::as_str).collect();
    if added.is_empty() && dropped.is_empty() {
        return None;
    }
    let users = kept.into_iter().chain(added).map(str::to_owned).collect();
    Some(profile::identity_with(live.principal().is_some(), users))
}

fn has_diagnostics(live: &Value, desired: &Value) -> bool {
    // Azure goes on showing the account of diagnostics that have been turned off.
    let account = |profile: &Value| {
        let boot = &profile["bootDiagnostics"];
        let uri = boot["storageUri"].as_str().unwrap_or_default();
        (boot["enabled"] == true).then(|| uri.trim_end_matches('/').to_ascii_lowercase())
    };
    account(&live["properties"]["diagnosticsProfile"]) == account(desired)
}
