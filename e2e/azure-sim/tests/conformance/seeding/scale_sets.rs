//! The recordings of scale sets that begin in the middle.

use azure_sim::Simulator;
use azure_sim::replay::Scenario;
use serde_json::{Value, json};

use super::resources::{Seeder, call};
use crate::support::with;

/// The set that a listed instance comes from, as far as the instance tells.
fn set_of(instance: &Value) -> Value {
    let id = instance["id"].as_str().unwrap();
    let (id, _) = id.split_once("/virtualMachines/").unwrap();
    let own = &instance["properties"];
    let mut os = own["osProfile"].clone();
    let name = os.as_object_mut().unwrap().remove("computerName").unwrap();
    let name = name.as_str().unwrap();
    json!({
        "id": id, "location": instance["location"], "tags": instance["tags"],
        "sku": with(instance["sku"].clone(), "/capacity", 2),
        "properties": { "virtualMachineProfile": {
            "priority": own["priority"], "evictionPolicy": own["evictionPolicy"],
            "osProfile": with(os, "/computerNamePrefix", &name[..name.len() - 6]),
            "networkProfile": own["networkProfileConfiguration"],
            "storageProfile": {
                "imageReference": own["storageProfile"]["imageReference"],
                "osDisk": { "createOption": "FromImage", "caching": "ReadWrite" },
            },
        } },
    })
}

/// Makes a set. If its instances are known, it gets those with these numbers.
fn make(sim: &Simulator, set: &Value, numbers: &[u64]) {
    let id = set["id"].as_str().unwrap();
    let password = "/properties/virtualMachineProfile/osProfile/adminPassword";
    let body = with(set.clone(), password, "Recorded-1234");
    let Some(last) = numbers.iter().max() else {
        return call(sim, "PUT", id, body);
    };
    let body = with(body, "/properties/overprovision", false);
    call(sim, "PUT", id, with(body, "/sku/capacity", last + 1));
    for gap in (0..*last).filter(|number| !numbers.contains(number)) {
        let instance = format!("{id}/virtualMachines/{gap}");
        call(sim, "DELETE", &instance, Value::Null);
    }
    let overprovision = json!({ "properties": { "overprovision": true } });
    call(sim, "PATCH", id, overprovision);
}

/// Makes each set that the scenario reads without having written it, as the reading shows it.
pub fn seed(sim: &Simulator, scenario: &Scenario) {
    let mut seen = Vec::new();
    for exchange in &scenario.exchanges {
        let listed = exchange.response["value"].as_array().into_iter().flatten();
        let numbers: Vec<u64> = listed
            .filter_map(|instance| instance["instanceId"].as_str()?.parse().ok())
            .collect();
        let set = match exchange.response["type"].as_str() {
            Some("Microsoft.Compute/virtualMachineScaleSets") => exchange.response.clone(),
            _ if !numbers.is_empty() => set_of(&exchange.response["value"][0]),
            _ => continue,
        };
        if seen.contains(&set["id"]) {
            continue;
        }
        seen.push(set["id"].clone());
        let profile = &set["properties"]["virtualMachineProfile"];
        let seeder = Seeder {
            sim,
            location: set["location"].as_str().unwrap(),
            earlier: &[],
        };
        seeder.make_references(&profile["networkProfile"]);
        if exchange.method == "GET" {
            make(sim, &set, &numbers);
        }
    }
}
