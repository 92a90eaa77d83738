//! The steps of an AzureCluster and of an AzureMachine.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::driver::{Driver, Part};
use crate::client::Kind;
use crate::e2e_azure::Run;
use crate::json::text;

fn id(run: &Run, resource: &str) -> String {
    run.groups.resource(&run.groups.cluster, resource)
}

pub fn network(run: &Run) -> Part {
    Part {
        title: "the network".into(),
        kind: Kind::AZURE_CLUSTER,
        name: run.groups.cluster.clone(),
        at_rest: "Ready",
        id: id(run, "Network/virtualNetworks/network"),
    }
}

pub fn vm(run: &Run) -> Part {
    Part {
        title: "the VM".into(),
        kind: Kind::AZURE_MACHINE,
        name: "machine".into(),
        at_rest: "Ready",
        id: id(run, "Compute/virtualMachines/machine"),
    }
}

pub async fn build_network(driver: &Driver<'_>, part: &Part) -> bool {
    let create = async || {
        driver.create(include_str!("network.yaml"), &[]).await?;
        driver.settle(part, &[]).await
    };
    let change = |spec: &mut Value| {
        spec["additionalTags"]["edited"] = json!("yes");
        let subnets = spec["networkSpec"]["subnets"].as_array_mut();
        let subnets = subnets.into_iter().flatten();
        for subnet in subnets.filter(|it| it["role"] == "node") {
            let location = &driver.run.flags.location;
            subnet["serviceEndpoints"] =
                json!([{ "service": "Microsoft.Storage", "locations": [location] }]);
            subnet["securityGroup"]["securityRules"] = json!([{
                "name": "no-telnet", "description": "Added by an edit", "priority": 300,
                "direction": "Inbound", "action": "Deny", "protocol": "Tcp",
                "source": "*", "sourcePorts": "*", "destination": "*", "destinationPorts": "23",
            }]);
        }
    };
    let edit = async || {
        driver.edit(part.kind, &part.name, change).await?;
        (driver.settle(part, &[("/tags/edited", json!("yes"))])).await?;
        let endpoint = "/properties/serviceEndpoints/0/service";
        let subnet = format!("{}/subnets/nodes", part.id);
        (driver.shows(&subnet, &[(endpoint, json!("Microsoft.Storage"))])).await?;
        let rule = "Network/networkSecurityGroups/nodes/securityRules/no-telnet";
        driver.shows(&id(driver.run, rule), &[]).await
    };
    let name = "Give {} a tag, a security rule and a service endpoint";
    driver.step("Create {}", part, create).await && driver.step(name, part, edit).await
}

pub async fn build_vm(driver: &Driver<'_>, part: &Part) -> bool {
    const DIAGNOSTICS: &str = "/properties/diagnosticsProfile/bootDiagnostics/enabled";
    let create = async || {
        driver.create(include_str!("vm.yaml"), &[]).await?;
        driver.settle(part, &[(DIAGNOSTICS, json!(true))]).await
    };
    let extend = async || {
        let change = |spec: &mut Value| {
            spec["additionalTags"] = json!({ "part": "machine" });
            spec["vmExtensions"] = json!([{
                "name": "CustomScript", "publisher": "Microsoft.Azure.Extensions",
                "version": "2.1", "settings": { "commandToExecute": "true" },
            }]);
        };
        driver.edit(part.kind, &part.name, change).await?;
        (driver.settle(part, &[("/tags/part", json!("machine"))])).await?;
        let extension = format!("{}/extensions/CustomScript", part.id);
        driver.shows(&extension, &[]).await
    };
    let update = async || {
        let change = |spec: &mut Value| {
            spec["diagnostics"] = json!({ "boot": { "storageAccountType": "Disabled" } });
            for disk in spec["dataDisks"].as_array_mut().into_iter().flatten() {
                disk["diskSizeGB"] = json!(8);
            }
        };
        driver.edit(part.kind, &part.name, change).await?;
        driver.settle(part, &[(DIAGNOSTICS, json!(false))]).await?;
        let disk = id(driver.run, "Compute/disks/machine_data");
        (driver.shows(&disk, &[("/properties/diskSizeGB", json!(8))])).await
    };
    driver.step("Create {}", part, create).await
        && (driver.step("Give {} a tag and an extension", part, extend)).await
        && (driver.step("Change the disk and diagnostics of {}", part, update)).await
}

/// Deletes a VM or a pool. Its disks, NICs and VMs are named after it, and must go too.
pub async fn delete_member(driver: &Driver<'_>, part: &Part, owner: Kind) {
    let Run { arm, groups, .. } = driver.run;
    let check = async || -> Result<()> {
        let all = format!("{}/resources", groups.id(&groups.cluster));
        let all = arm.list(&all).await?;
        let names = all.iter().map(|it| text(&it["name"]));
        let left: Vec<_> = names.filter(|it| it.starts_with(&part.name)).collect();
        ensure!(left.is_empty(), "Azure still has {left:?}");
        Ok(())
    };
    let work = async || {
        driver.delete(part, owner).await?;
        driver.run.pace.until(&check).await
    };
    driver.step("Delete {}", part, work).await;
}
