//! Compute's rules: secrets, what cannot change, disks, quota, capacity and power.

use azure_sim::{Chance, SUBSCRIPTION};
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::*;

const SIZE: &str = "/properties/hardwareProfile/vmSize";
const OS_DISK: &str = "disks/vm_OSDisk";

fn power(azure: &Azure) -> String {
    azure
        .get("virtualMachines/vm/instanceView")
        .text("/statuses/1/code")
        .replace("PowerState/", "")
}

/// The body of another VM, with an interface and a disk of its own.
fn another(azure: &Azure, name: &str) -> Value {
    let nic = format!("networkInterfaces/{name}");
    azure.make(&nic, azure.nic());
    let body = with(
        azure.vm(),
        "/properties/networkProfile/networkInterfaces/0",
        azure.to(&nic),
    );
    with(body, "/properties/storageProfile/osDisk/name", name)
}

#[test]
fn secrets_are_withheld_and_only_the_guest_has_its_data() {
    let azure = Azure::new().with_nic();
    let body = with(
        with(
            azure.vm(),
            "/properties/osProfile/adminPassword",
            "Hush-123",
        ),
        "/properties/userData",
        "dXNlcg==",
    );
    let accepted = azure.put(VM, body);
    assert_eq!(azure.get("/_sim/guests").body, json!([]));
    azure.sim.settle();
    azure.make("virtualMachines/vm/extensions/a", azure.extension());
    let shown = format!("{} {}", accepted.body, azure.get("/_sim/resources").body);
    for secret in ["Hush-123", "aGVsbG8=", "dXNlcg==", "hush"] {
        assert!(!shown.contains(secret), "{secret}");
    }
    let vm = azure.get("virtualMachines/vm?$expand=userData");
    assert_eq!(vm.text("/properties/userData"), "dXNlcg==");
    let guest = json!({
        "id": azure.id(VM), "vmId": vm.at("/properties/vmId"), "computerName": "vm",
        "customData": "aGVsbG8=", "powerState": "running", "osType": "Linux",
    });
    assert_eq!(azure.get("/_sim/guests").body, json!([guest]));
    azure.remove(VM);
    assert_eq!(azure.get("/_sim/guests").body, json!([]));
}

#[rstest]
#[case("/properties/osProfile/customData", json!("bmV3"))]
#[case("/properties/osProfile/adminUsername", json!("other"))]
#[case("/properties/storageProfile/imageReference/sku", json!("other"))]
#[case("/properties/storageProfile/osDisk/name", json!("other"))]
#[case("/zones", json!(["1"]))]
fn some_properties_never_change(#[case] pointer: &str, #[case] value: Value) {
    let azure = Azure::new().with_vm();
    assert_eq!(
        azure.put(VM, with(azure.vm(), pointer, value)).outcome(),
        (409, "PropertyChangeNotAllowed")
    );
}

#[rstest]
#[case("/properties/osProfile/customDta", json!(""), 400, "BadRequest")]
#[case("/properties/osProfile/customData", json!("not base64"), 400, "InvalidParameter")]
#[case("/properties/osProfile/adminUsername", json!("root"), 400, "InvalidParameter")]
#[case(
    "/properties/osProfile/linuxConfiguration/ssh",
    Value::Null,
    400,
    "InvalidParameter"
)]
#[case("/properties/storageProfile/osDisk/osType", json!("Windows"), 400, "InvalidParameter")]
#[case("/properties/storageProfile/osDisk/diskSizeGB", json!(8), 409, "OperationNotAllowed")]
#[case("/properties/securityProfile/securityType", json!("ConfidentialVM"), 400, "InvalidParameter")]
#[case("/properties/evictionPolicy", json!("Delete"), 400, "InvalidParameter")]
#[case("/identity/type", json!("UserAssigned"), 400, "InvalidIdentityValues")]
#[case(SIZE, json!("Standard_Z9"), 400, "InvalidParameter")]
#[case(SIZE, json!("Standard_NV8as_v4"), 409, "SkuNotAvailable")]
fn a_bad_vm_is_refused(
    #[case] pointer: &str,
    #[case] value: Value,
    #[case] status: u16,
    #[case] code: &str,
) {
    let azure = Azure::new().with_nic();
    assert_eq!(
        azure.put(VM, with(azure.vm(), pointer, value)).outcome(),
        (status, code)
    );
    assert_eq!(
        (azure.get(VM).status, azure.get(OS_DISK).status),
        (404, 404)
    );
}

#[test]
fn disks_outlive_their_vm_unless_told_and_then_block_its_name() {
    let azure = Azure::new().with_nic();
    let data = json!([{ "name": "data", "lun": 0, "createOption": "Empty", "diskSizeGB": 8, "deleteOption": "Delete" }]);
    azure.make(
        VM,
        with(azure.vm(), "/properties/storageProfile/dataDisks", data),
    );
    assert_eq!(azure.get("disks/data").text("/managedBy"), azure.id(VM));
    assert_eq!(
        azure.delete(OS_DISK).outcome(),
        (409, "OperationNotAllowed")
    );
    azure.remove("virtualMachines/vm?forceDeletion=true");
    assert_eq!(
        (
            azure.get("disks/data").status,
            azure.get(OS_DISK).text("/properties/diskState")
        ),
        (404, "Unattached")
    );
    assert_eq!(
        azure.put(VM, azure.vm()).outcome(),
        (409, "ConflictingUserInput")
    );
    azure.remove(OS_DISK);
    azure.make(VM, azure.vm());
}

#[test]
fn an_interface_stays_reserved_after_its_vm() {
    let azure = Azure::new().with_vm();
    azure
        .sim
        .switch(|switches| switches.nic_reservation = Chance::Always);
    azure.remove(VM);
    azure.wait(179);
    assert_eq!(
        azure.delete(NIC).outcome(),
        (400, "NicReservedForAnotherVm")
    );
    assert_eq!(
        azure.put("virtualMachines/other", azure.vm()).outcome(),
        (400, "NicReservedForAnotherVm")
    );
    azure.wait(2);
    azure.remove(NIC);
}

#[test]
fn quota_refuses_the_put_and_deallocation_frees_it() {
    let azure = Azure::new().with_vm();
    azure.sim.switch(|switches| switches.core_quota = Some(3));
    let second = another(&azure, "b");
    let refused = azure.put("virtualMachines/b", second.clone());
    assert_eq!(refused.outcome(), (409, "OperationNotAllowed"));
    assert!(
        refused
            .text("/error/message")
            .contains("Total Regional Cores")
    );
    assert_eq!(
        azure.delete("networkInterfaces/b").outcome(),
        (400, "NicReservedForAnotherVm")
    );
    azure.make(
        "virtualMachines/spot",
        with(another(&azure, "spot"), "/properties/priority", "Spot"),
    );

    azure.finish(&azure.post("virtualMachines/vm/deallocate"));
    azure.make("virtualMachines/b", second);
    assert_eq!(
        azure.post("virtualMachines/vm/start").outcome(),
        (409, "OperationNotAllowed")
    );
}

#[test]
fn without_capacity_the_operation_fails_and_a_later_put_mends_the_vm() {
    let azure = Azure::new().with_nic();
    azure
        .sim
        .switch(|switches| switches.exhausted_sizes = vec!["standard_d2s_v3".into()]);
    let body = with(azure.vm(), "/zones", json!(["2"]));
    assert_eq!(
        azure.finish(&azure.put(VM, body.clone())).outcome(),
        (200, "ZonalAllocationFailed")
    );
    let vm = azure.get("virtualMachines/vm?$expand=instanceView");
    assert_eq!(
        vm.text("/properties/instanceView/statuses/0/code"),
        "ProvisioningState/failed/ZonalAllocationFailed"
    );
    assert_eq!((vm.state(), azure.sim.guests().len()), ("Failed", 0));
    azure
        .sim
        .switch(|switches| switches.exhausted_sizes.clear());
    assert_eq!(
        (azure.make(VM, body).state(), azure.sim.guests().len()),
        ("Succeeded", 1)
    );
}

#[test]
fn power_actions_pass_through_their_states() {
    let azure = Azure::new().with_vm();
    for (action, during, after) in [
        ("deallocate", "deallocating", "deallocated"),
        ("start", "starting", "running"),
        ("powerOff", "stopping", "stopped"),
    ] {
        assert_eq!(azure.post(&format!("{VM}/{action}")).status, 202);
        assert_eq!(power(&azure), during);
        azure.sim.settle();
        assert_eq!(power(&azure), after);
    }
    assert_eq!(
        azure
            .put("virtualMachines/vm/extensions/a", azure.extension())
            .outcome(),
        (409, "OperationNotAllowed")
    );
}

#[test]
fn a_delete_preempts_a_create_and_then_admits_no_write() {
    let azure = Azure::new().with_nic();
    let create = azure.put(VM, azure.vm());
    assert_eq!(azure.delete(VM).status, 202);
    assert_eq!(azure.poll(&create).outcome(), (200, "OperationPreempted"));
    assert_eq!(
        azure.put(VM, azure.vm()).outcome(),
        (409, "OperationNotAllowed")
    );
    azure.sim.settle();
    assert_eq!(
        azure.delete(NIC).outcome(),
        (400, "NicReservedForAnotherVm")
    );
}

#[test]
fn a_patch_changes_only_what_it_names() {
    let azure = Azure::new().with_vm();
    let identity = azure.make("userAssignedIdentities/abc", json!({ "location": REGION }));
    let assigned = json!({ "type": "SystemAssigned,UserAssigned", "userAssignedIdentities": { identity.text("/id"): {} } });
    let stale = azure.get(VM);
    azure.finish(&azure.send(
        "PATCH",
        VM,
        &[],
        &json!({ "tags": { "a": "1" }, "identity": assigned }),
    ));
    let vm = azure.get(VM);
    assert_eq!(
        (vm.text("/identity/type"), vm.text("/tags/a")),
        ("SystemAssigned, UserAssigned", "1")
    );
    assert_eq!(
        vm.at("/identity/userAssignedIdentities")[identity.text("/id")]["clientId"],
        identity.text("/properties/clientId")
    );
    assert_eq!(vm.at("/properties"), stale.at("/properties"));
    assert_eq!(
        azure
            .send("PUT", VM, &[("if-match", stale.text("/etag"))], &azure.vm())
            .status,
        412
    );
}

#[test]
fn an_availability_set_lists_its_vms_and_waits_for_them() {
    let azure = Azure::new();
    let azure = azure
        .in_group(&format!("{}2", azure.group), "westcentralus")
        .with_nic();
    assert_eq!(
        azure
            .put(VM, with(azure.vm(), "/zones", json!(["1"])))
            .outcome(),
        (400, "LocationNotSupportAvailabilityZones")
    );
    let set = |domains: u8| {
        with(
            azure.located(json!({ "platformFaultDomainCount": domains })),
            "/sku/name",
            "Aligned",
        )
    };
    assert_eq!(
        azure.put("availabilitySets/a", set(3)).outcome(),
        (400, "InvalidParameter")
    );
    azure.make("availabilitySets/a", set(2));
    azure.make(
        VM,
        with(
            azure.vm(),
            "/properties/availabilitySet",
            azure.to("availabilitySets/a"),
        ),
    );
    assert!(
        azure
            .get("availabilitySets/a")
            .text("/properties/virtualMachines/0/id")
            .ends_with("/VM")
    );
    assert_eq!(
        azure.delete("availabilitySets/a").outcome(),
        (409, "OperationNotAllowed")
    );
    azure.remove(VM);
    azure.remove("availabilitySets/a");
}

#[test]
fn the_sku_list_says_what_a_put_then_meets() {
    let azure = Azure::new().with_nic();
    let sku = |region: &str, name: &str| {
        let list = azure.get(&format!("/subscriptions/{SUBSCRIPTION}/providers/Microsoft.Compute/skus?$filter=location%20eq%20'{region}'"));
        list.at("/value")
            .as_array()
            .unwrap()
            .iter()
            .find(|sku| sku["name"] == name)
            .cloned()
            .unwrap()
    };
    let place = &sku(REGION, "Standard_D2s_v3")["locationInfo"][0];
    assert_eq!(
        (&place["zones"], &place["zoneDetails"][0]["Name"]),
        (&json!(["3", "1", "2"]), &json!(["3", "1", "2"]))
    );
    assert_eq!(
        sku("northcentralus", "Standard_D2s_v3")["locationInfo"][0]["zones"],
        json!([])
    );
    assert_eq!(
        sku("westcentralus", "Aligned")["capabilities"][0]["value"],
        "2"
    );
    assert_eq!(
        sku(REGION, "Standard_M8ms")["restrictions"][0]["restrictionInfo"]["zones"],
        json!(["3"])
    );

    let placed = |zone| {
        with(
            with(azure.vm(), SIZE, "Standard_M8ms"),
            "/zones",
            json!([zone]),
        )
    };
    assert_eq!(
        azure.put(VM, placed("3")).outcome(),
        (409, "SkuNotAvailable")
    );
    azure.make(VM, placed("1"));
}

#[test]
fn a_new_principal_is_unknown_for_some_seconds() {
    let azure = Azure::new();
    let identity = azure.put("userAssignedIdentities/abc", json!({ "location": REGION }));
    let name = |n: u8| format!("roleAssignments/00000000-0000-0000-0000-00000000000{n}");
    let assignment = |role: u8| {
        let role = format!(
            "/providers/Microsoft.Authorization/roleDefinitions/00000000-0000-0000-0000-00000000000{role}"
        );
        json!({ "properties": { "principalId": identity.at("/properties/principalId"), "roleDefinitionId": role } })
    };
    assert_eq!(
        azure.put(&name(1), assignment(1)).outcome(),
        (400, "PrincipalNotFound")
    );
    assert_eq!(
        azure
            .put(
                &name(2),
                with(
                    assignment(2),
                    "/properties/principalType",
                    "ServicePrincipal"
                )
            )
            .status,
        201
    );
    azure.wait(12);
    assert_eq!(azure.put(&name(1), assignment(1)).status, 201);
    assert_eq!(
        azure.put(&name(3), assignment(1)).outcome(),
        (409, "RoleAssignmentExists")
    );
    assert_eq!(
        azure
            .get("roleAssignments")
            .at("/value")
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(
        [azure.delete(&name(1)).status, azure.delete(&name(1)).status],
        [200, 204]
    );
    azure.remove("");
    assert_eq!(azure.sim.resources().len(), 2);
}
