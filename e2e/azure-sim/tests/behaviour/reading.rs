//! What reads return: the kinds of 404, letter case, order, pages and tags.

use std::collections::BTreeSet;

use azure_sim::{SUBSCRIPTION, Simulator};
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::*;

#[rstest]
#[case("GET", "virtualNetworks/none", 404, "ResourceNotFound")]
#[case("GET", "virtualNetworks/vnet/subnets/none", 404, "NotFound")]
#[case("DELETE", "virtualNetworks/none/subnets/a", 404, "ResourceNotFound")]
#[case(
    "GET",
    "virtualMachines/none/extensions/a",
    404,
    "ParentResourceNotFound"
)]
#[case("GET", "roleAssignments/none", 404, "RoleAssignmentNotFound")]
#[case(
    "GET",
    "/subscriptions/none/resourceGroups/a",
    404,
    "SubscriptionNotFound"
)]
#[case("DELETE", "virtualNetworks/none", 204, "")]
#[case("DELETE", "virtualNetworks/vnet/subnets/none", 204, "")]
#[case(
    "GET",
    "virtualNetworks/vnet?api-version=2024-03-02",
    400,
    "NoRegisteredProviderFound"
)]
#[case(
    "GET",
    "disks/a?api-version=2024-07-01",
    400,
    "NoRegisteredProviderFound"
)]
#[case(
    "GET",
    "virtualNetworks/vnet?api-version=",
    400,
    "MissingApiVersionParameter"
)]
#[case("GET", "flyingSaucers/a", 400, "InvalidResourceType")]
fn absence_has_many_answers(
    #[case] method: &str,
    #[case] name: &str,
    #[case] status: u16,
    #[case] code: &str,
) {
    let azure = Azure::new().with_network();
    assert_eq!(
        azure.send(method, name, &[], &Value::Null).outcome(),
        (status, code)
    );
}

#[test]
fn a_missing_group_is_named_whatever_the_method() {
    let azure = Azure::new();
    azure.remove("");
    for answer in [
        azure.get(VNET),
        azure.delete(VNET),
        azure.put(VNET, azure.vnet("10.0.0.0/8")),
        azure.get("disks"),
    ] {
        assert_eq!(answer.outcome(), (404, "ResourceGroupNotFound"));
        assert_eq!(answer.header("x-ms-failure-cause"), Some("gateway"));
    }
}

#[test]
fn ids_match_in_any_case_and_come_back_in_another() {
    let azure = Azure::new().with_vm();
    assert_eq!(
        azure
            .get(
                &azure
                    .id(VM)
                    .to_uppercase()
                    .replace("/SUBSCRIPTIONS", "/subscriptions")
                    .replace(".COMPUTE", ".Compute")
            )
            .text("/id"),
        azure.id(VM)
    );
    let user = azure.get(SUBNET);
    assert!(user.text("/properties/ipConfigurations/0/id").ends_with(
        "/DEMO/providers/Microsoft.Network/networkInterfaces/NIC/ipConfigurations/MAIN"
    ));
    let all = azure.get(&format!(
        "/subscriptions/{SUBSCRIPTION}/providers/Microsoft.Compute/virtualMachines"
    ));
    assert_eq!(
        all.text("/value/0/id"),
        azure.id(VM).replace("Demo", "DEMO")
    );
    let identity = azure.make(
        "userAssignedIdentities/abc",
        json!({ "location": "West Europe" }),
    );
    assert!(identity.text("/id").contains("/resourcegroups/"));
    assert_eq!(identity.text("/location"), "westeurope");

    azure.make("privateDnsZones/a.test", json!({ "location": "global" }));
    let link = json!({ "virtualNetwork": azure.to(VNET), "registrationEnabled": false });
    let link = azure.make(
        "privateDnsZones/a.test/virtualNetworkLinks/Link",
        json!({ "location": "global", "properties": link }),
    );
    assert_eq!(link.text("/name"), "link");
}

fn names(page: &Answer) -> Vec<String> {
    page.at("/value")
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["name"].as_str().unwrap().into())
        .collect()
}

#[test]
fn lists_and_zones_come_in_any_order() {
    let (mut lists, mut zones) = (BTreeSet::new(), BTreeSet::new());
    for seed in 0..8 {
        let azure = Azure::seeded(seed);
        for name in ["a", "b", "c"] {
            let made = azure.make(
                &format!("publicIPAddresses/{name}"),
                with(azure.ip(), "/zones", json!(["1", "3"])),
            );
            assert_eq!(
                made.at("/zones").as_array().unwrap().len(),
                3,
                "two zones become all three"
            );
            zones.insert(made.at("/zones").to_string());
        }
        lists.insert(names(&azure.get("publicIPAddresses")));
    }
    assert!(lists.len() > 1 && zones.len() > 1);
}

#[test]
fn pages_may_be_empty_and_lose_nothing_to_a_deletion() {
    let azure = Azure::new();
    for name in ["a", "b", "c", "d", "e"] {
        azure.make(
            &format!("availabilitySets/{name}"),
            azure.located(json!({})),
        );
    }
    azure.sim.switch(|switches| switches.page_size = Some(2));
    let (mut next, mut sizes, mut seen) = (
        String::from("availabilitySets"),
        Vec::new(),
        BTreeSet::new(),
    );
    while !next.is_empty() {
        let page = azure.get(&next);
        sizes.push(names(&page).len());
        for name in names(&page) {
            azure.remove(&format!("availabilitySets/{name}"));
            seen.insert(name);
        }
        next = page.text("/nextLink").into();
        assert!(next.is_empty() || next.starts_with("https://management.azure.test:443/"));
    }
    assert_eq!((sizes, seen.len()), (vec![0, 2, 0, 2, 0, 1, 0], 5));
}

#[test]
fn a_groups_list_has_no_properties_and_no_inline_children() {
    let azure = Azure::new().with_vm();
    let list = azure.get(&format!("{}/resources", azure.group));
    assert_eq!(
        Vec::from_iter(BTreeSet::from_iter(names(&list))),
        ["nic", "vm", "vm_OSDisk", "vnet"]
    );
    assert_eq!(list.at("/value/0/properties"), &Value::Null);
    let filtered = azure.get(&format!(
        "{}/resources?$filter=resourceType%20eq%20'Microsoft.Compute/disks'&api-version=2021-04-01",
        azure.group
    ));
    assert_eq!(names(&filtered), ["vm_OSDisk"]);
}

#[test]
fn a_policy_tags_what_is_new_and_a_careless_put_strips_it() {
    let azure = Azure::new();
    azure
        .sim
        .switch(|switches| switches.policy_tags = [("owner".into(), "policy".into())].into());
    let body = with(azure.ip(), "/tags/ours", "1");
    assert_eq!(
        azure.put(IP, body.clone()).at("/tags"),
        &json!({ "ours": "1" })
    );
    azure.sim.settle();
    assert_eq!(
        azure.get(IP).at("/tags"),
        &json!({ "ours": "1", "owner": "policy" })
    );
    assert_eq!(azure.make(IP, body).at("/tags"), &json!({ "ours": "1" }));
    assert_eq!(
        azure
            .in_group(&format!("{}2", azure.group), REGION)
            .get("")
            .text("/tags/owner"),
        "policy"
    );
}

#[test]
fn the_tags_api_merges_and_deletes_without_regard_to_case() {
    let azure = Azure::new();
    let before = azure.make(IP, with(azure.ip(), "/tags", json!({ "a": "1", "b": "2" })));
    let url = format!(
        "{}/providers/Microsoft.Resources/tags/default",
        azure.id(IP)
    );
    let patch = |operation, tags| {
        azure.send(
            "PATCH",
            &url,
            &[],
            &json!({ "operation": operation, "properties": { "tags": tags } }),
        )
    };
    patch("Merge", json!({ "A": "3", "c": "4" }));
    patch("Delete", json!({ "B": "2", "c": "other" }));
    let after = azure.get(IP);
    assert_eq!(after.at("/tags"), &json!({ "A": "3", "c": "4" }));
    assert_ne!(after.text("/etag"), before.text("/etag"));
    assert_eq!(
        patch("Merge", json!({ "a/b": "1" })).outcome(),
        (400, "InvalidTagNameCharacters")
    );
}

#[test]
fn it_starts_with_what_the_templates_expect() {
    let sim = Simulator::new(azure_sim::Config::default());
    let names: Vec<Value> = sim
        .resources()
        .iter()
        .map(|resource| resource["name"].clone())
        .collect();
    assert_eq!(names, ["capz-ci", "cloud-provider-user-identity"]);
    assert_eq!(sim.requests(), []);
}
