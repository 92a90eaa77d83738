//! One VM behind a security group that denies everything, which is changed while it runs.

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};

use super::network::network;
use super::{ACCEPTED, Prober, Question, UNRECORDED, set, ubuntu};
use crate::e2e_azure::arm::Request;
use crate::json::{items, text};

pub const VM: &str = "Compute/virtualMachines/probe";
pub const OS_DISK: &str = "Compute/disks/probe-os";
const IN_PLACE: &str = "In-place updates";

pub const QUESTIONS: &[Question] = &[
    RUN_COMMAND,
    GROWS,
    POWER_STATE,
    NO_RESTART,
    CREATE_ONLY,
    DISK,
    AVAILABILITY_SET,
];

const RUN_COMMAND: Question = Question {
    topic: "Image caching",
    text: "How does a run command end behind a security group that denies all traffic?",
    expected: "Succeeded with 0",
};
const GROWS: Question = Question {
    topic: IN_PLACE,
    text: "Can a data disk grow while a VM of this size runs?",
    expected: ACCEPTED,
};
const POWER_STATE: Question = Question {
    topic: "Power states",
    text: "Does the subscription's list with `statusOnly` show that a VM runs?",
    expected: "yes",
};
const NO_RESTART: Question = Question {
    topic: IN_PLACE,
    text: "Does a VM keep running while its disk, identities and diagnostics change?",
    expected: "yes",
};
const CREATE_ONLY: Question = Question {
    topic: UNRECORDED,
    text: "What does `If-None-Match: *` do on a VM that exists?",
    expected: "412 PreconditionFailed",
};
const DISK: Question = Question {
    topic: UNRECORDED,
    text: "How is the deletion of an attached disk refused?",
    expected: "409 OperationNotAllowed",
};
const AVAILABILITY_SET: Question = Question {
    topic: UNRECORDED,
    text: "How is the deletion of an availability set with a VM refused?",
    expected: "409 OperationNotAllowed",
};

/// The ids of what the VM and the scale sets need.
pub struct Site {
    pub subnet: String,
    pub identities: [String; 2],
}

impl Site {
    pub async fn create(prober: &Prober<'_>) -> Result<Self> {
        let rules = ["Inbound", "Outbound"].map(|direction| {
            json!({ "name": direction, "properties": {
                "direction": direction, "access": "Deny", "priority": 100, "protocol": "*",
                "sourceAddressPrefix": "*", "sourcePortRange": "*",
                "destinationAddressPrefix": "*", "destinationPortRange": "*",
            } })
        });
        let group = json!({ "properties": { "securityRules": rules } });
        let group = (prober.create("Network/networkSecurityGroups/closed", group)).await?;
        let subnet = json!({ "networkSecurityGroup": { "id": group } });
        let closed = network("10.0.0.0/24", subnet);
        let closed = (prober.create("Network/virtualNetworks/closed", closed)).await?;
        let identity = async |name| {
            let resource = format!("ManagedIdentity/userAssignedIdentities/{name}");
            prober.create(&resource, json!({})).await
        };
        Ok(Self {
            subnet: format!("{closed}/subnets/only"),
            identities: [identity("first").await?, identity("second").await?],
        })
    }
}

/// Azure insists on a way to log in. Nobody keeps this password.
pub fn os_profile(name_key: &str) -> Value {
    let password = format!("Aa1-{}", uuid::Uuid::new_v4().simple());
    json!({ name_key: "probe", "adminUsername": "azureuser", "adminPassword": password })
}

/// The PATCH that adds and removes user-assigned identities.
pub fn identity_patch(id: &str, identities: Value) -> Request {
    let identity = json!({ "type": "UserAssigned", "userAssignedIdentities": identities });
    Request::new(Method::PATCH, id).body(json!({ "identity": identity }))
}

/// The names of a resource's user-assigned identities.
pub fn identities(live: &Value) -> Vec<&str> {
    let assigned = live["identity"]["userAssignedIdentities"].as_object();
    let ids = assigned.into_iter().flat_map(|it| it.keys());
    ids.filter_map(|id| id.rsplit('/').next()).collect()
}

pub async fn probe(prober: &Prober<'_>, site: &Site) -> Result<()> {
    let arm = &prober.run.arm;
    let (vm, availability_set) = create(prober, site).await?;
    let disk = prober.id("Compute/disks/probe-data");
    // /run is in memory, so the file is gone after a restart.
    let marked = run_command(prober, "mark", "touch /run/capz-e2e").await;
    let marked = marked.unwrap_or_else(|error| format!("{error:#}"));
    prober.found(&RUN_COMMAND, &marked);

    let mut grown = prober.read(&disk).await?;
    set(&mut grown, "/properties", "diskSizeGB", json!(8));
    prober.attempt(&GROWS, Request::put(&disk, grown)).await?;

    (arm.write(identity_patch(&vm, json!({ &site.identities[0]: {} })))).await?;
    let diagnostics = json!({ "diagnosticsProfile": { "bootDiagnostics": { "enabled": true } } });
    (arm.write(Request::new(Method::PATCH, &vm).body(json!({ "properties": diagnostics }))))
        .await?;
    prober.found_whether(&POWER_STATE, is_listed_as_running(prober, &vm).await?);

    prober.attempt_to_create_again(&CREATE_ONLY, &vm).await?;
    prober.attempt_to_delete(&DISK, &disk).await?;
    (prober.attempt_to_delete(&AVAILABILITY_SET, &availability_set)).await?;

    ensure!(
        marked == RUN_COMMAND.expected,
        "it needs a run command to work"
    );
    let checked = run_command(prober, "check", "test -e /run/capz-e2e").await?;
    prober.found_whether(&NO_RESTART, checked == marked);
    Ok(())
}

async fn is_listed_as_running(prober: &Prober<'_>, vm: &str) -> Result<bool> {
    let subscription = prober.run.flags.subscription;
    let path = format!(
        "/subscriptions/{subscription}/providers/Microsoft.Compute/virtualMachines?statusOnly=true"
    );
    let listed = prober.run.arm.list(&path).await?;
    let own = listed
        .iter()
        .filter(|it| text(&it["id"]).eq_ignore_ascii_case(vm));
    let mut statuses = own.flat_map(|it| items(&it["properties"]["instanceView"]["statuses"]));
    Ok(statuses.any(|it| it["code"] == "PowerState/running"))
}

/// Returns the ids of the VM and of its availability set.
async fn create(prober: &Prober<'_>, site: &Site) -> Result<(String, String)> {
    let domains = json!({ "platformFaultDomainCount": 2, "platformUpdateDomainCount": 2 });
    let set = json!({ "sku": { "name": "Aligned" }, "properties": domains });
    let set = prober.create("Compute/availabilitySets/probe", set).await?;
    let address = json!({ "name": "only", "properties": { "subnet": { "id": site.subnet } } });
    let nic = json!({ "properties": { "ipConfigurations": [address] } });
    let nic = (prober.create("Network/networkInterfaces/probe", nic)).await?;
    let ssd = json!({ "storageAccountType": "StandardSSD_LRS" });
    let vm = json!({ "properties": {
        "hardwareProfile": { "vmSize": prober.run.flags.vm_size },
        "availabilitySet": { "id": set },
        "networkProfile": { "networkInterfaces": [{ "id": nic }] },
        "osProfile": os_profile("computerName"),
        "storageProfile": {
            "imageReference": ubuntu(),
            "osDisk": { "name": "probe-os", "createOption": "FromImage", "diskSizeGB": 32, "managedDisk": ssd },
            "dataDisks": [{ "name": "probe-data", "lun": 0, "createOption": "Empty", "diskSizeGB": 4, "managedDisk": ssd }],
        },
    } });
    Ok((prober.create(VM, vm).await?, set))
}

/// Returns how the script has ended.
async fn run_command(prober: &Prober<'_>, name: &str, script: &str) -> Result<String> {
    let body = json!({ "properties": { "source": { "script": script }, "timeoutInSeconds": 120 } });
    let id = (prober.create(&format!("{VM}/runCommands/{name}"), body)).await?;
    let live = prober.read(&format!("{id}?$expand=instanceView")).await?;
    let view = &live["properties"]["instanceView"];
    let (state, code) = (text(&view["executionState"]), &view["exitCode"]);
    Ok(format!("{state} with {code}"))
}
