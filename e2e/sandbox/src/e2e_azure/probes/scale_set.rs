//! Updates of a scale set. It has no instances, and so costs nothing.

use anyhow::Result;
use serde_json::{Value, json};

use super::vm::{Site, identities, identity_patch, os_profile};
use super::{Prober, Question, UNRECORDED, UPDATES, set, ubuntu};
use crate::e2e_azure::arm::Request;

pub const QUESTIONS: &[Question] = &[CREATE_ONLY, NO_CAPACITY, PATCH, KEEPS_IDENTITY];

const CREATE_ONLY: Question = Question {
    topic: UNRECORDED,
    text: "What does `If-None-Match: *` do on a scale set that exists?",
    expected: "412 PreconditionFailed",
};
const NO_CAPACITY: Question = Question {
    topic: UPDATES,
    text: "What becomes of a PUT of a scale set whose `sku` has no capacity?",
    expected: "400 InvalidParameter",
};
const PATCH: Question = Question {
    topic: UPDATES,
    text: "Which identities has a scale set after a PATCH that adds `second` and removes `first`?",
    expected: "second",
};
const KEEPS_IDENTITY: Question = Question {
    topic: UPDATES,
    text: "Does a PUT of a scale set keep the identity that it omits?",
    expected: "yes",
};

/// Returns the id of a new scale set without instances.
pub async fn create(prober: &Prober<'_>, site: &Site, name: &str, image: &Value) -> Result<String> {
    let address = json!({ "name": "only", "properties": { "subnet": { "id": site.subnet } } });
    let nic = json!({ "primary": true, "ipConfigurations": [address] });
    let body = json!({
        "sku": { "name": prober.run.flags.vm_size, "capacity": 0 },
        "properties": {
            "orchestrationMode": "Uniform",
            "overprovision": false,
            "upgradePolicy": { "mode": "Manual" },
            "virtualMachineProfile": {
                "osProfile": os_profile("computerNamePrefix"),
                "networkProfile": { "networkInterfaceConfigurations": [{ "name": "only", "properties": nic }] },
                "storageProfile": {
                    "imageReference": image,
                    "osDisk": { "createOption": "FromImage", "diskSizeGB": 32 },
                },
            },
        },
    });
    let resource = format!("Compute/virtualMachineScaleSets/{name}");
    prober.create(&resource, body).await
}

pub async fn probe(prober: &Prober<'_>, site: &Site) -> Result<()> {
    let (arm, [first, second]) = (&prober.run.arm, &site.identities);
    let id = create(prober, site, "updated", &ubuntu()).await?;
    prober.attempt_to_create_again(&CREATE_ONLY, &id).await?;

    let mut body = prober.read(&id).await?;
    set(&mut body, "/sku", "capacity", Value::Null);
    (prober.attempt(&NO_CAPACITY, Request::put(&id, body))).await?;

    arm.write(identity_patch(&id, json!({ first: {} }))).await?;
    (arm.write(identity_patch(&id, json!({ first: null, second: {} })))).await?;
    let mut body = prober.read(&id).await?;
    prober.found(&PATCH, identities(&body).join(", "));

    set(&mut body, "", "identity", Value::Null);
    arm.put(&id, body).await?;
    let is_kept = identities(&prober.read(&id).await?).contains(&"second");
    prober.found_whether(&KEEPS_IDENTITY, is_kept);
    Ok(())
}
