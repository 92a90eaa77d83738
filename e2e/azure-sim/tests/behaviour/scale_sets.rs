//! A scale set's members in both modes: how they come, fail and go, and how they are listed.

use std::collections::BTreeSet;

use azure_sim::{Contention, Fault, Phase};
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::*;

const INSTANCES: &str = "virtualMachineScaleSets/pool/virtualMachines";

/// An Azure with a network, which lets a test look as often as it likes.
pub fn unthrottled() -> Azure {
    let azure = Azure::new().with_network();
    azure.sim.switch(|switches| switches.throttling = false);
    azure
}

/// The members in full, from the list that has them in the set's mode.
pub fn members(azure: &Azure) -> Vec<Value> {
    let list = match azure.get(SET).text("/properties/orchestrationMode") {
        "Flexible" => format!(
            "virtualMachines?$filter='virtualMachineScaleSet/id'%20eq%20'{}'",
            azure.id(SET)
        ),
        _ => INSTANCES.into(),
    };
    let mut all = azure.get(&list).body["value"].as_array().unwrap().clone();
    all.sort_by_key(|member| member["properties"]["timeCreated"].to_string());
    all
}

fn id(member: &Value) -> &str {
    member["id"].as_str().unwrap()
}

fn states(azure: &Azure) -> Vec<Value> {
    let state = |member: &Value| member["properties"]["provisioningState"].clone();
    members(azure).iter().map(state).collect()
}

fn capacity(azure: &Azure) -> Value {
    azure.get(SET).at("/sku/capacity").clone()
}

pub fn scale(azure: &Azure, capacity: u32) -> Answer {
    let patch = json!({ "sku": { "capacity": capacity } });
    azure.send("PATCH", SET, &[], &patch)
}

fn fail_one(azure: &Azure, code: &str) {
    azure.sim.add_fault(Fault {
        method: "PUT".into(),
        path: "pool(/virtualMachines/|_)".into(),
        phase: Phase::Operation,
        code: code.into(),
        ..Fault::default()
    });
}

#[rstest]
fn members_appear_and_boot_one_by_one(#[values("Uniform", "Flexible")] mode: &str) {
    let azure = unthrottled();
    let accepted = azure.put(SET, azure.set(mode, 5));
    assert_eq!((accepted.status, accepted.state()), (201, "Creating"));
    let (mut listed, mut booted) = (BTreeSet::new(), BTreeSet::new());
    while azure.poll(&accepted).text("/status") == "InProgress" {
        assert_eq!(azure.get(SET).state(), "Creating");
        listed.insert(members(&azure).len());
        booted.insert(azure.sim.guests().len());
        azure.wait(1);
    }
    assert_eq!(listed, (0..=5).collect());
    assert!(booted.len() > 2, "{booted:?}");
    assert_eq!(azure.get(SET).state(), "Succeeded");
    assert_eq!(states(&azure), ["Succeeded"; 5]);
    assert_eq!(azure.sim.guests().len(), 5);
}

#[rstest]
fn deleting_a_member_lowers_the_capacity(#[values("Uniform", "Flexible")] mode: &str) {
    let azure = unthrottled();
    let before = azure.make(SET, azure.set(mode, 3));
    let gone = members(&azure).remove(1);
    // Asking twice counts once.
    for _ in 0..2 {
        assert_eq!(azure.delete(id(&gone)).status, 202);
        assert_eq!(capacity(&azure), 2);
    }
    assert_eq!(states(&azure), ["Succeeded", "Deleting", "Succeeded"]);
    let stale = [("if-match", before.text("/etag"))];
    assert_eq!(azure.send("PUT", SET, &stale, &before.body).status, 412);
    azure.sim.settle();
    assert_eq!(azure.get(id(&gone)).status, 404);
    assert_eq!(azure.delete(id(&gone)).status, 204);

    azure.make(SET, azure.set(mode, 3));
    assert_eq!(states(&azure), ["Succeeded"; 3]);
    assert!(members(&azure).iter().all(|one| id(one) != id(&gone)));
}

#[rstest]
fn a_member_that_cannot_be_deleted_counts_again(#[values("Uniform", "Flexible")] mode: &str) {
    let azure = unthrottled();
    azure.make(SET, azure.set(mode, 2));
    azure.sim.add_fault(Fault {
        phase: Phase::Operation,
        ..Fault::default()
    });
    azure.delete(id(&members(&azure)[0]));
    azure.sim.settle();
    assert_eq!(states(&azure), ["Failed", "Succeeded"]);
    assert_eq!(capacity(&azure), 2);
}

#[rstest]
fn several_members_go_in_one_action(#[values("Uniform", "Flexible")] mode: &str) {
    let azure = unthrottled();
    azure.make(SET, azure.set(mode, 3));
    let listed = azure.get(INSTANCES).body["value"].clone();
    let delete = |names: Value| {
        let body = json!({ "instanceIds": names });
        azure.send("POST", &format!("{SET}/delete"), &[], &body)
    };
    let refused = delete(json!([listed[0]["instanceId"], "77"]));
    assert_eq!(refused.outcome(), (400, "InvalidParameter"));
    assert!(refused.text("/error/message").contains("not an active"));
    assert_eq!(capacity(&azure), 3);

    let accepted = delete(json!([listed[0]["instanceId"], listed[1]["instanceId"]]));
    assert_eq!(azure.finish(&accepted).text("/status"), "Succeeded");
    assert_eq!(azure.get(INSTANCES).body["value"], json!([listed[2]]));
    assert_eq!(capacity(&azure), 1);
}

#[rstest]
fn a_lower_capacity_takes_the_newest_of_the_fullest_zone(
    #[values("Uniform", "Flexible")] mode: &str,
) {
    let azure = unthrottled();
    azure.make(SET, with(azure.set(mode, 4), "/zones", json!(["1", "3"])));
    let all = members(&azure);
    let zones: Vec<&Value> = all.iter().map(|member| &member["zones"][0]).collect();
    assert_eq!(zones, ["1", "3", "1", "3"]);
    azure.remove(id(&all[1]));
    assert_eq!(azure.finish(&scale(&azure, 2)).text("/status"), "Succeeded");
    assert_eq!(members(&azure), [all[0].clone(), all[3].clone()]);
}

#[test]
fn a_protected_instance_survives_scaling_in() {
    let azure = unthrottled();
    azure.make(SET, azure.set("Uniform", 2));
    let protection =
        json!({ "properties": { "protectionPolicy": { "protectFromScaleIn": true } } });
    azure.make(&format!("{INSTANCES}/1"), protection);
    azure.finish(&scale(&azure, 1));
    let names: Vec<Value> = members(&azure)
        .iter()
        .map(|one| one["name"].clone())
        .collect();
    assert_eq!(names, ["pool_1"]);
}

#[test]
fn overprovisioning_boots_instances_that_do_not_stay() {
    let azure = unthrottled();
    let body = with(
        azure.set("Uniform", 2),
        "/properties/overprovision",
        Value::Null,
    );
    let (accepted, mut most) = (azure.put(SET, body), 0);
    while azure.poll(&accepted).text("/status") == "InProgress" {
        most = most.max(azure.sim.guests().len());
        azure.wait(1);
    }
    assert_eq!((most, members(&azure).len()), (3, 2));
    assert_eq!(capacity(&azure), 2);
}

#[rstest]
fn a_write_that_preempts_another_finishes_its_work(#[values("Uniform", "Flexible")] mode: &str) {
    let azure = unthrottled();
    let first = azure.put(SET, azure.set(mode, 6));
    azure.wait(10);
    let meet = |outcome| azure.sim.switch(|all| all.contention = Some(outcome));
    meet(Contention::Conflict);
    assert_eq!(scale(&azure, 7).outcome(), (409, "Conflict"));
    meet(Contention::Supersede);
    assert_eq!(azure.finish(&scale(&azure, 7)).text("/status"), "Succeeded");
    assert_eq!(azure.poll(&first).text("/error/code"), "OperationPreempted");
    assert_eq!(states(&azure), ["Succeeded"; 7]);
}

#[rstest]
#[case::before_it_boots("OSProvisioningTimedOut", 3)]
#[case::in_an_extension("VMExtensionProvisioningError", 4)]
fn one_member_fails_alone(
    #[values("Uniform", "Flexible")] mode: &str,
    #[case] code: &str,
    #[case] booted: usize,
) {
    let azure = unthrottled();
    let extensions = json!([{ "name": "boot", "properties": azure.extension()["properties"] }]);
    let place = "/properties/virtualMachineProfile/extensionProfile/extensions";
    azure.make(SET, with(azure.set(mode, 2), place, extensions));
    fail_one(&azure, code);
    let ended = azure.finish(&scale(&azure, 4));
    assert_eq!(ended.text("/status"), "Failed");
    assert_eq!(ended.text("/error/code"), code);
    assert_eq!(azure.get(SET).state(), "Failed");
    let view = azure.get(&format!("{SET}/instanceView"));
    assert!(view.text("/statuses/0/code").ends_with(code));
    assert_eq!(
        states(&azure),
        ["Succeeded", "Succeeded", "Failed", "Succeeded"]
    );
    for member in members(&azure) {
        assert_eq!(
            member["resources"][0]["properties"]["provisioningState"],
            member["properties"]["provisioningState"]
        );
    }
    assert_eq!(azure.sim.guests().len(), booted);

    azure.remove(id(&members(&azure)[2]));
    assert_eq!(azure.get(SET).state(), "Succeeded");
}

#[rstest]
fn quota_refuses_and_scarcity_fails(#[values("Uniform", "Flexible")] mode: &str) {
    let azure = unthrottled();
    azure.sim.switch(|switches| switches.core_quota = Some(6));
    azure.make(SET, azure.set(mode, 2));
    let refused = scale(&azure, 4);
    assert_eq!(refused.outcome(), (409, "OperationNotAllowed"));
    assert!(refused.text("/error/message").contains("Regional Cores"));
    let sizes = vec!["Standard_D2s_v3".into()];
    azure.sim.switch(|all| all.exhausted_sizes = sizes);
    let ended = azure.finish(&scale(&azure, 3));
    assert_eq!(ended.text("/error/code"), "AllocationFailed");
    assert_eq!(states(&azure), ["Succeeded", "Succeeded", "Failed"]);
}

#[rstest]
fn a_full_subnet_ends_the_growth(#[values("Uniform", "Flexible")] mode: &str) {
    let azure = unthrottled();
    azure.make(SUBNET, subnet("10.0.0.0/29"));
    let ended = azure.finish(&azure.put(SET, azure.set(mode, 5)));
    assert_eq!(ended.text("/error/code"), "SubnetIsFull");
    assert_eq!(states(&azure), ["Succeeded"; 3]);
}

#[rstest]
#[case::kept("Deallocate", 2)]
#[case::deleted("Delete", 1)]
fn a_spot_member_is_evicted_by_its_policy(
    #[values("Uniform", "Flexible")] mode: &str,
    #[case] policy: &str,
    #[case] left: usize,
) {
    let azure = unthrottled();
    let mut body = azure.set(mode, 2);
    body["properties"]["virtualMachineProfile"]["priority"] = "Spot".into();
    body["properties"]["virtualMachineProfile"]["evictionPolicy"] = policy.into();
    azure.make(SET, body);
    let evicted = azure.post(&format!("{}/simulateEviction", id(&members(&azure)[0])));
    assert_eq!(evicted.status, 204);
    azure.sim.settle();
    assert_eq!(
        (members(&azure).len(), capacity(&azure)),
        (left, left.into())
    );
    let guests = azure.sim.guests();
    let running = guests.iter().filter(|one| one["powerState"] == "running");
    assert_eq!(running.count(), 1);
}

#[rstest]
#[case::uniform("Uniform", 1)]
#[case::flexible_with_vms_nics_and_disks("Flexible", 1 + 2 * 4)]
fn a_set_holds_its_network_and_leaves_nothing(#[case] mode: &str, #[case] resources: usize) {
    let azure = unthrottled().with_lb();
    let before = azure.sim.resources();
    let pool = "loadBalancers/lb/backendAddressPools/pool";
    let body = with(
        azure.set(mode, 0),
        &format!("{SET_ADDRESS}/loadBalancerBackendAddressPools"),
        json!([azure.to(pool)]),
    );
    let disks = json!([{ "name": "data", "lun": 0, "createOption": "Empty", "diskSizeGB": 8 }]);
    let place = "/properties/virtualMachineProfile/storageProfile/dataDisks";
    azure.make(SET, with(body, place, disks));
    assert_eq!(
        azure.delete(SUBNET).outcome().1,
        "InUseSubnetCannotBeDeleted"
    );
    assert_eq!(
        azure.delete(LB).outcome(),
        (400, "LoadBalancerInUseByVirtualMachineScaleSet")
    );

    azure.finish(&scale(&azure, 2));
    assert_eq!(azure.sim.resources().len(), before.len() + resources);
    for (name, list) in [
        (SUBNET, "ipConfigurations"),
        (pool, "backendIPConfigurations"),
    ] {
        let users = azure.get(name).body["properties"][list].clone();
        assert_eq!(users.as_array().map(Vec::len), Some(2), "{name}");
    }
    azure.remove(SET);
    assert_eq!(azure.sim.resources(), before);
    assert_eq!(azure.sim.guests(), [Value::Null; 0]);
}

#[rstest]
fn a_group_goes_with_a_growing_set(#[values("Uniform", "Flexible")] mode: &str) {
    let azure = unthrottled();
    azure.put(SET, azure.set(mode, 40));
    azure.remove("");
    assert_eq!(azure.sim.guests(), [Value::Null; 0]);
    assert_eq!(azure.get("/_sim/children").body, json!([]));
}

#[test]
fn an_instance_is_named_by_its_number() {
    let azure = unthrottled();
    azure.make(SET, azure.set("Uniform", 11));
    let last = azure.get(&format!("{INSTANCES}/10"));
    assert_eq!(last.text("/name"), "pool_10");
    assert_eq!(
        last.text("/properties/osProfile/computerName"),
        "pool00000A"
    );
    let nic = azure.get(&format!(
        "{}?api-version=2018-10-01",
        last.text("/properties/networkProfile/networkInterfaces/0/id")
    ));
    let address = nic.text("/properties/ipConfigurations/0/properties/privateIPAddress");
    assert_eq!(address, "10.0.0.14");
    let outcome = |name: &str| azure.get(name).outcome().1.to_owned();
    assert_eq!(outcome(&format!("{INSTANCES}/11")), "NotFound");
    assert_eq!(outcome(&format!("{INSTANCES}/pool_1")), "InvalidParameter");
    let orphan = "virtualMachineScaleSets/other/virtualMachines";
    assert_eq!(outcome(orphan), "ParentResourceNotFound");
}

#[test]
fn a_flexible_set_lists_stubs_of_ordinary_vms() {
    let azure = unthrottled();
    azure.make(SET, with(azure.set("Flexible", 1), "/tags/team", "a"));
    let member = members(&azure).remove(0);
    let name = member["name"].as_str().unwrap();
    assert!(id(&member).contains("/resourceGroups/DEMO/"));
    assert_eq!(member["tags"]["team"], "a");
    assert_eq!(azure.get(&format!("virtualMachines/{name}")).status, 200);
    let stub = &azure.get(INSTANCES).body["value"][0];
    assert_eq!(stub["id"], azure.id(&format!("{INSTANCES}/{name}")));
    assert_eq!(stub["instanceId"], name);
    assert_eq!(stub["zones"], json!([null]));
    assert_eq!(stub.get("properties"), None);
    assert_eq!(azure.delete(id(stub)).outcome(), (400, "InvalidParameter"));
}

#[test]
fn a_vm_can_join_only_a_flexible_set() {
    let azure = Azure::new().with_nic();
    let vm = with(
        azure.vm(),
        "/properties/virtualMachineScaleSet",
        azure.to(SET),
    );
    assert_eq!(azure.put(VM, vm.clone()).outcome(), (404, "NotFound"));
    azure.make(SET, azure.set("Uniform", 0));
    assert_eq!(
        azure.put(VM, vm.clone()).outcome(),
        (400, "InvalidParameter")
    );
    azure.remove(SET);
    let hollow = json!({ "orchestrationMode": "Flexible", "platformFaultDomainCount": 1 });
    azure.make(SET, azure.located(hollow));
    azure.make(VM, vm);
    assert_eq!(members(&azure)[0]["name"], "vm");
    assert_eq!(azure.delete(SET).outcome(), (409, "OperationNotAllowed"));
}

#[test]
fn instances_have_buckets_of_their_own_and_their_list_a_small_one() {
    let azure = Azure::new().with_network();
    azure.make(SET, azure.set("Uniform", 2));
    let allowed = |name: &str| (0..).take_while(|_| azure.get(name).status == 200).count();
    assert_eq!(allowed(INSTANCES), 30);
    assert_eq!(allowed(&format!("{INSTANCES}/0")), 36);
    assert_eq!(allowed(&format!("{INSTANCES}/1")), 36);
}
