//! The recordings of AKS that begin in the middle.

use azure_sim::Simulator;
use azure_sim::replay::Scenario;
use serde_json::{Value, json};

use crate::support::with;

/// Starts to write a scenario's cluster.
#[track_caller]
fn put(sim: &Simulator, scenario: &Scenario, body: Value) {
    let mut urls = scenario.exchanges.iter().map(|exchange| &exchange.url);
    let url = urls.find(|url| url.contains("/managedClusters/")).unwrap();
    let id: Vec<&str> = url.split(['/', '?']).take(9).collect();
    let (status, answer) = sim.admin("PUT", id.join("/"), body);
    assert!(status < 300, "{}: {answer}", scenario.name);
}

/// Only its refusal is replayed, which met an operation that the recording does not show. Its
/// bodies are of an API version from 2023.
pub const REFUSAL: &str = "Test_Containerservice_v1api20230201_CreationAndDeletion.excerpt";

pub fn seed(sim: &Simulator, scenario: &Scenario) {
    let request = |n| {
        let found = scenario.exchanges.iter().find(|exchange| exchange.n == n);
        found.unwrap().request.clone()
    };
    match scenario.name.as_str() {
        // It refers only to the kubelet identity that AKS makes for it.
        "test_aks_upgrade_with_tier_switch" => {}
        // An earlier run had left the cluster, to which a policy had added an add-on.
        "Test_AKS_ManagedCluster_20250801_CRUD" => {
            let body = with(
                request(13),
                "/properties/addonProfiles/azurepolicy/enabled",
                true,
            );
            put(sim, scenario, body);
        }
        "test_aks_and_agentpool_with_static_egress_gateway.excerpt" => {
            let body = json!({
                "location": "westus2", "identity": { "type": "SystemAssigned" },
                "properties": { "dnsPrefix": "aks", "kubernetesVersion": "1.33.0", "agentPoolProfiles": [{
                    "name": "nodepool1", "mode": "System", "count": 3, "vmSize": "Standard_D4ads_v5",
                    "enableEncryptionAtHost": false, "enableUltraSSD": false,
                }] },
            });
            put(sim, scenario, body);
        }
        REFUSAL => {
            put(sim, scenario, request(3));
            sim.settle();
            put(sim, scenario, request(3));
        }
        other => panic!("{other} has no recipe"),
    }
}
