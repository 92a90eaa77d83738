//! The recordings of scale sets that begin in the middle, replayed after seeding what they lack.

use azure_sim::Simulator;
use azure_sim::replay::{Recording, Report, Scenario};
use regex::Regex;
use serde_json::{Value, json};

use crate::support::with;

#[track_caller]
fn call(sim: &Simulator, method: &str, id: &str, body: Value) {
    let (status, answer) = sim.admin(method, id, body);
    assert!(status < 300, "{method} {id}: {answer}");
    sim.settle();
}

/// Makes the subnet, security group and load balancer that a model's interface names.
fn network(sim: &Simulator, location: &Value, nic: &Value) {
    let located = |properties| json!({ "location": location, "properties": properties });
    let split = |reference: &Value, at| {
        let (parent, name) = reference["id"].as_str()?.split_once(at)?;
        Some((parent.to_owned(), name.to_owned()))
    };
    let address = &nic["ipConfigurations"][0]["properties"];
    let (vnet, name) = split(&address["subnet"], "/subnets/").unwrap();
    let body = located(json!({
        "addressSpace": { "addressPrefixes": ["10.0.0.0/16"] },
        "subnets": [{ "name": name, "properties": { "addressPrefix": "10.0.0.0/24" } }],
    }));
    call(sim, "PUT", &vnet, body);
    if let Some(group) = nic["networkSecurityGroup"]["id"].as_str() {
        call(sim, "PUT", group, located(json!({})));
    }
    let pool = &address["loadBalancerBackendAddressPools"][0];
    if let Some((balancer, name)) = split(pool, "/backendAddressPools/") {
        let body = located(json!({ "backendAddressPools": [{ "name": name }] }));
        call(sim, "PUT", &balancer, with(body, "/sku/name", "Standard"));
    }
}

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
fn prepare(scenario: &Scenario, sim: &Simulator) {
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
        let nic = &profile["networkProfile"]["networkInterfaceConfigurations"][0];
        network(sim, &set["location"], &nic["properties"]);
        if exchange.method == "GET" {
            make(sim, &set, &numbers);
        }
    }
}

#[test]
#[ignore = "needs EVIDENCE"]
fn excerpts_match_once_they_are_seeded() {
    let mut report = Report::default();
    let missed = Regex::new(r"CLI_TEST_VM_LIST_FILTER_\w+").unwrap();
    for subject in ["virtualMachineScaleSets", "virtualMachineScaleSetVMs"] {
        let file = crate::recordings_dir().join(format!("{subject}.json"));
        // The recorder's stand-ins are shorter than the names were, which shows where Azure cut
        // them, and it missed a name that Azure wrote in upper case.
        let text = std::fs::read_to_string(file).unwrap();
        let text = text.replace("clitestvmss000002", "clitestvmss000000002");
        let text = missed.replace_all(&text, "CLI_TEST_VM_LIST_FILTER_000001");
        for mut scenario in Recording::parse(&text).unwrap().scenarios {
            // What the network looked like before the seeding cannot be compared.
            let exchanges = &mut scenario.exchanges;
            exchanges.retain(|exchange| exchange.url.contains("/Microsoft.Compute/"));
            if !scenario.self_contained {
                report.replay_after(&scenario, |sim| prepare(&scenario, sim));
            }
        }
    }
    println!("{report}");
    assert!(report.replayed() > 0);
    assert_eq!(report.matched(), report.replayed());
}
