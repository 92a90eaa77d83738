//! The differences that are not the simulator's fault: where Azure itself varies from one call,
//! year or subscription to the next. Each use is counted and reported under its reason.

use serde_json::Value;

use super::compare::{Answer, Difference};
use super::{Exchange, Scenario, aks, unsimulated, vms};
use crate::id::Id;
use crate::json::Json;

/// Properties that Azure began to return at some date, whatever the API version in the URL says.
const YOUNG: &[(&str, &str)] = &[
    ("privateEndpointVNetPolicies", "2024-11"),
    ("resilientVMDeletionStatus", "2024-11"),
];

/// The codes of a 404 for what has just been deleted. An HTML page has none.
const ABSENCES: &[&str] = &[
    "NotFound",
    "ResourceNotFound",
    "ParentResourceNotFound",
    "ResourceGroupNotFound",
    "",
];

const EXTENSIONS: &str = "properties.virtualMachineProfile.extensionProfile";

pub struct Occasion<'a> {
    pub scenario: &'a Scenario,
    pub earlier: &'a [&'a Exchange],
    pub exchange: &'a Exchange,
    pub answer: &'a Answer,
}

/// Why a difference is no mismatch, if it is none.
pub fn reason(difference: &Difference, occasion: &Occasion) -> Option<&'static str> {
    let Occasion {
        scenario,
        earlier,
        exchange,
        answer,
    } = occasion;
    let (place, path) = (difference.place.as_str(), exchange.path());
    let member = place.rsplit('.').next().unwrap_or_default();

    // Two messages differ only if a client would read them differently.
    if member == "message" && difference.azure.is_some() && difference.simulator.is_some() {
        return None;
    }

    let deleted = |other: &&Exchange| {
        other.method == "DELETE" && other.status < 300 && other.path().contains(&path)
    };
    let codes = [exchange.code(), answer.body.text("error.code")];
    let other_404 = exchange.status == 404
        && answer.status == 404
        && codes[0] != codes[1]
        && codes.iter().all(|code| ABSENCES.contains(code));
    if other_404 && earlier.iter().any(deleted) {
        return Some("after a deletion, which 404 comes depends on how far the news has spread");
    }

    let polled = exchange.headers.contains_key("azure-asyncoperation")
        && answer.headers.contains_key("azure-asyncoperation");
    let odd = matches!(
        (exchange.method.as_str(), exchange.status, answer.status),
        ("PUT", 201, 200) | ("DELETE", 200, 202)
    );
    let repeated = earlier
        .iter()
        .any(|other| other.method == "PUT" && other.status == 201 && other.path() == path);
    if place == "status" && polled && odd && repeated {
        return Some("Network at times answers an update with 201, or a running delete with 200");
    }

    let pace = member == "provisioningState" || place == "header retry-after";
    let pooled = answer.body.items("properties.backendAddressPools").len()
        + usize::from(!path.is_root())
        > 0;
    if pace && pooled && polled && exchange.method == "PUT" && path.is_under("loadBalancers") {
        return Some("a load balancer's write may or may not be over when it is answered");
    }

    if member == "allowPort25Out" && difference.azure == Some(false.into()) {
        return Some("whether mail may be sent depends on the kind of subscription");
    }

    let unheaded = place == "header etag" && difference.azure.is_none();
    if unheaded && exchange.response.text("etag").starts_with("W/") && exchange.is_read() {
        return Some("Network at times leaves the ETag header out of a GET");
    }

    let of_image = [
        "supportsHibernation",
        "supportedCapabilities",
        "diskSizeBytes",
    ];
    let from_marketplace = |other: &&Exchange| {
        let image = other
            .request
            .reference("properties.creationData.imageReference");
        image.is_some_and(|image| image.key().contains("/publishers/"))
    };
    if of_image.contains(&member) && earlier.iter().any(from_marketplace) {
        return Some(
            "the simulator does not know a marketplace image's capabilities or exact size",
        );
    }

    let of_target = place.contains(".customDnsConfigs.")
        || place.ends_with(".privateLinkServiceConnectionState.description")
        || member == "privateLinkConnectionProperties";
    if of_target && difference.azure.is_some() && exchange.response.to_string().contains("blob") {
        return Some("what a storage account tells its private endpoint is not simulated");
    }

    let renewed = place == "ETag is new" && difference.azure == Some(true.into());
    if renewed && exchange.is_read() && shows_foreign(&exchange.response) {
        return Some("it shows a resource of a type that is not simulated");
    }

    let about_compute = exchange.url.contains("/Microsoft.Compute/");
    if let Some(reason) = vms::reason(difference, occasion).filter(|_| about_compute) {
        return Some(reason);
    }

    let about_sets = exchange.url.contains("virtualMachineScaleSet");
    if let Some(reason) = of_scale_set(difference, occasion).filter(|_| about_sets) {
        return Some(reason);
    }

    let about_aks = exchange.url.contains("/Microsoft.ContainerService/");
    if let Some(reason) = aks::reason(difference, occasion).filter(|_| about_aks) {
        return Some(reason);
    }

    match (&difference.azure, &difference.simulator) {
        (None, Some(_)) => {
            let (_, since) = YOUNG.iter().find(|(name, _)| *name == member)?;
            let older = scenario
                .recorded
                .as_deref()
                .is_none_or(|date| date < *since);
            older.then_some("the recording is older than the property")
        }
        (Some(tags), None) if member == "tags" || place.ends_with(&format!(".tags.{member}")) => {
            let names = tags.as_object().map_or(vec![member], |tags| {
                tags.keys().map(String::as_str).collect()
            });
            let sent = |name: &&str| {
                let sends = |other: &Exchange| {
                    ["tags", "properties.tags"]
                        .iter()
                        .any(|path| other.request.at(path).get(name).is_some())
                };
                scenario.exchanges.iter().any(sends)
            };
            (!names.is_empty() && !names.iter().any(sent))
                .then_some("a policy of the recorded subscription added a tag")
        }
        (Some(value), None) if is_foreign(value) => {
            Some("it shows a resource of a type that is not simulated")
        }
        _ => None,
    }
}

fn of_scale_set(difference: &Difference, occasion: &Occasion) -> Option<&'static str> {
    let (exchange, place) = (occasion.exchange, difference.place.as_str());
    let member = place.rsplit(['.', ' ']).next().unwrap_or_default();
    let requests = || occasion.earlier.iter().chain([&exchange]);
    let unasked = |path| !requests().any(|other| other.request.has(path));
    let drawn = [
        "id",
        "name",
        "computerName",
        "VirtualMachineProfileTimeCreated",
    ];
    let date = occasion.scenario.recorded.as_deref();
    let made_by_template = requests().all(|other| other.is_read());

    Some(match (&difference.azure, &difference.simulator) {
        (Some(_), None) if place.ends_with("linuxConfiguration.enableVMAgentPlatformUpdates") => {
            "a Linux scale set's agent updates are shown in some years and not in others"
        }
        (Some(_), None)
            if (member == "identity" && unasked("identity"))
                || (member == "extensionProfile" && unasked(EXTENSIONS)) =>
        {
            "a policy of the recorded subscription added an extension or an identity"
        }
        (None, Some(_)) if member == "etag" && date.is_some_and(|date| date < "2024-05") => {
            "the recording is older than the property"
        }
        (None, Some(Value::Bool(false)))
            if member == "enableAcceleratedNetworking" && made_by_template =>
        {
            "a scale set that a template made at times lacks this default"
        }
        (Some(state), Some(_))
            if member == "provisioningState" && state == "Updating" && made_by_template =>
        {
            "the recording begins during work that it does not show"
        }
        (Some(Value::String(theirs)), Some(Value::String(ours)))
            if exchange.url.contains("filter=")
                && drawn.contains(&member)
                && theirs.len().abs_diff(ours.len())
                    <= usize::from(member.ends_with("Created")) =>
        {
            "the names and times of a Flexible set's members are new each time"
        }
        _ => return None,
    })
}

fn is_foreign(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty() && items.iter().all(is_foreign),
        _ => Id::parse(value.text("id")).is_some_and(|id| unsimulated(&id).is_some()),
    }
}

fn shows_foreign(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(shows_foreign),
        Value::Object(members) => is_foreign(value) || members.values().any(shows_foreign),
        _ => false,
    }
}
