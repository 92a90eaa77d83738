//! What Azure holds, in a form that two runs can be compared in.

use std::collections::BTreeMap;

use azure_sim::Simulator;
use serde_json::Value;

/// Other parties name all that they add with this.
pub const FOREIGN: &str = "foreign";

/// What Azure draws, or hands out in order of arrival.
const DRAWN: &[&str] = &[
    "etag",
    "resourceGuid",
    "vmId",
    "uniqueId",
    "internalId",
    "timeCreated",
    "createdOn",
    "updatedOn",
    "LastOwnershipUpdateTime",
    "principalId",
    "macAddress",
    "ipAddress",
    "internalDomainNameSuffix",
    "customDnsConfigs",
    "dnsName",
];

/// Each leaf of each resource, by its path.
#[derive(PartialEq, Eq)]
pub struct Snapshot(BTreeMap<String, String>);

impl Snapshot {
    pub fn of(sim: &Simulator) -> Self {
        let mut leaves = BTreeMap::new();
        for resource in sim.resources() {
            let id = resource["id"]
                .as_str()
                .unwrap()
                .splitn(5, '/')
                .last()
                .unwrap();
            flatten(&plain(id), &resource, &mut leaves);
        }
        Self(leaves)
    }

    /// Without what other parties added, and what depends on when a machine was made: the tags
    /// that it gave its availability set, and its SSH port.
    pub fn of_our_own(sim: &Simulator) -> Self {
        let Self(mut leaves) = Self::of(sim);
        leaves.retain(|path, _| {
            let by_timing = (path.contains("/availabilitysets/") && path.contains(".tags."))
                || (path.contains(".inboundnatrules[") && path.ends_with(".frontendport"));
            !path.contains(FOREIGN) && !by_timing
        });
        Self(leaves)
    }

    pub fn compare(&self, expected: &Self) -> Result<(), String> {
        let only = |sign: char, one: &Self, other: &Self| -> Vec<String> {
            let differing = one
                .0
                .iter()
                .filter(|(path, value)| other.0.get(*path) != Some(value));
            differing
                .take(6)
                .map(|(path, value)| format!("{sign} {path} = {value}"))
                .collect()
        };
        let lines = [only('+', self, expected), only('-', expected, self)].concat();
        if lines.is_empty() {
            Ok(())
        } else {
            Err(lines.join("\n"))
        }
    }

    #[track_caller]
    pub fn assert_restored(&self, sim: &Simulator) {
        if let Err(difference) = Self::of(sim).compare(self) {
            panic!("Azure is not as it was:\n{difference}");
        }
    }
}

/// In lower case, and without the GUIDs that Azure puts into names.
fn plain(text: &str) -> String {
    let parts = text.split_inclusive(['.', '/']).map(|part| {
        let is_drawn = part.len() >= 36
            && part.get(..36).is_some_and(|start| {
                uuid::Uuid::try_parse(start).is_ok_and(|id| id.get_version_num() != 5)
            });
        if is_drawn { &part[36..] } else { part }
    });
    parts.collect::<String>().to_lowercase()
}

fn flatten(path: &str, value: &Value, leaves: &mut BTreeMap<String, String>) {
    match value {
        Value::Object(fields) => {
            let is_leased = value["privateIPAllocationMethod"] == "Dynamic";
            for (key, value) in fields
                .iter()
                .filter(|(key, _)| !DRAWN.contains(&key.as_str()))
            {
                if key != "privateIPAddress" || !is_leased {
                    flatten(&format!("{path}.{}", key.to_lowercase()), value, leaves);
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                let key = ["name", "service", "id"]
                    .iter()
                    .find_map(|key| item[key].as_str());
                flatten(
                    &format!("{path}[{}]", plain(key.unwrap_or(&item.to_string()))),
                    item,
                    leaves,
                );
            }
        }
        Value::Null => {}
        leaf => drop(leaves.insert(path.into(), plain(&leaf.to_string()))),
    }
}
