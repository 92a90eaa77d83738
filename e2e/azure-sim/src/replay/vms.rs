//! The allowances for VMs, which hold for the instances of scale sets too.

use serde_json::Value;

use super::allowances::Occasion;
use super::compare::{Difference, FRESH};
use crate::id::Id;
use crate::json::Json;

pub fn reason(difference: &Difference, occasion: &Occasion) -> Option<&'static str> {
    let (exchange, place) = (occasion.exchange, difference.place.as_str());
    let member = place.rsplit('.').next().unwrap_or_default();
    let in_view = match place.split_once(".instanceView.") {
        None if exchange.path().name() == "instanceView" => place.strip_prefix("body."),
        split => split.map(|(_, rest)| rest),
    };
    if in_view.is_some_and(|place| is_reported(place, member)) {
        return Some("the simulator has neither hosts nor guest agents to report on");
    }

    Some(match (&difference.azure, &difference.simulator) {
        (Some(Value::String(theirs)), Some(Value::String(ours)))
            if place.ends_with("managedDisk.id") && disk(theirs) == disk(ours) =>
        {
            "Compute at times writes the group in a disk's id in upper case"
        }
        _ if matches!(member, "vhd" | "managedDisk")
            && exchange.response.to_string().contains("\"vhd\":") =>
        {
            "the recorded VM has an unmanaged disk, which is not simulated"
        }
        (None, Some(_))
            if exchange.method == "PATCH"
                && place.starts_with("body.identity.userAssignedIdentities.")
                && matches!(member, "clientId" | "principalId") =>
        {
            "Azure fills in the ids of an added identity only after its answer"
        }
        (Some(Value::Bool(false)), _) if place == "ETag is new" && is_uncounted(occasion) => {
            "Compute may keep an ETag over the end of a creation, a repeated PUT or a redeployment"
        }
        _ => return None,
    })
}

/// Whether a place in an instance view holds what a host or a guest agent says.
fn is_reported(place: &str, member: &str) -> bool {
    let of_host = ["osName", "osVersion", "computerName", "placementGroupId"];
    of_host.contains(&place)
        || place.starts_with("platform")
        || place.starts_with("vmAgent.")
        || (place.starts_with("disks.") && member == "time")
        || matches!(member, "typeHandlerVersion" | "message")
}

/// A disk's id without the GUID in its name, and with its group in upper case.
fn disk(id: &str) -> String {
    let id = Id::new(id).with_upper_group();
    let masked = FRESH.as_ref().map(|fresh| fresh.replace_all(&id, "*"));
    masked.map_or(id.clone(), Into::into)
}

/// Whether the last thing that happened to a resource left its model as it was.
fn is_uncounted(occasion: &Occasion) -> bool {
    let (exchange, path) = (occasion.exchange, occasion.exchange.path());
    let mut earlier = occasion.earlier.iter().rev();
    if !exchange.is_read() {
        return path.is_under("virtualMachineScaleSets")
            && earlier.any(|other| other.path() == path && other.request == exchange.request);
    }
    let last = earlier.find(|other| other.path().root() == path);
    last.is_some_and(|last| {
        last.path().name() == "redeploy"
            || last.response.text("properties.provisioningState") == "Creating"
    })
}
