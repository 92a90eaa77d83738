//! The steps of an AzureMachinePool.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::driver::{Driver, Part, path};
use crate::client::{Kind, name};
use crate::e2e_azure::{Run, probes};
use crate::json::items;

#[derive(Clone, Copy, Debug)]
pub enum Mode {
    Uniform,
    Flexible,
}

pub fn part(run: &Run, mode: Mode) -> Part {
    let name = format!("{mode:?}").to_lowercase();
    let scale_set = format!("Compute/virtualMachineScaleSets/{name}");
    Part {
        title: format!("the {mode:?} pool"),
        kind: Kind::AZURE_MACHINE_POOL,
        name,
        at_rest: "WaitingForNodes",
        id: run.groups.resource(&run.groups.cluster, &scale_set),
    }
}

pub async fn build(driver: &Driver<'_>, part: &Part, mode: Mode) -> bool {
    // The default image is not in every region, so only one pool depends on it.
    let image = match mode {
        Mode::Uniform => json!({ "marketplace": probes::ubuntu() }),
        Mode::Flexible => Value::Null,
    };
    let (mode, image) = (format!("{mode:?}"), image.to_string());
    let create = async || {
        let variables = [("POOL", &*part.name), ("MODE", &mode), ("IMAGE", &image)];
        driver.create(include_str!("pool.yaml"), &variables).await?;
        has_instances(driver, part, 1).await?;
        let wanted = [("/properties/orchestrationMode", json!(mode))];
        driver.settle(part, &wanted).await
    };
    let edit = async || {
        let change = |spec: &mut Value| {
            spec["additionalTags"] = json!({ "part": part.name });
            spec["template"]["osDisk"]["diskSizeGB"] = json!(40);
        };
        driver.edit(part.kind, &part.name, change).await?;
        let size = "/properties/virtualMachineProfile/storageProfile/osDisk/diskSizeGB";
        let wanted = [("/tags/part", json!(part.name)), (size, json!(40))];
        driver.settle(part, &wanted).await
    };
    let scale = async |replicas: usize| {
        let change = |spec: &mut Value| spec["replicas"] = json!(replicas);
        driver.edit(Kind::MACHINE_POOL, &part.name, change).await?;
        has_instances(driver, part, replicas).await
    };
    driver.step("Create {}", part, create).await
        && (driver.step("Give {} a tag and larger disks", part, edit)).await
        && (driver.step("Scale {} to 2", part, async || scale(2).await)).await
        && (driver.step("Scale {} to 1", part, async || scale(1).await)).await
}

async fn has_instances(driver: &Driver<'_>, part: &Part, count: usize) -> Result<()> {
    let check = async || {
        remove_surplus(driver, part, count).await?;
        let pool = driver.at_rest(part).await?;
        let instances = items(&pool["status"]["instances"]).iter();
        let states: Vec<_> = instances.map(|it| &it["provisioningState"]).collect();
        ensure!(
            states.len() == count && states.iter().all(|it| *it == "Succeeded"),
            "its instances are {}",
            json!(states)
        );
        (driver.shows(&part.id, &[("/sku/capacity", json!(count))])).await
    };
    driver.run.pace.until(check).await
}

/// The provider scales down by deleting a Machine, whereupon Cluster API deletes its pool machine.
/// But Cluster API gives a pool no Machines while it cannot reach the cluster, so we do its part.
async fn remove_surplus(driver: &Driver<'_>, part: &Part, count: usize) -> Result<()> {
    let kind = Kind::AZURE_MACHINE_POOL_MACHINE;
    let all = driver.kube.list(&path(kind, "")).await?;
    let staying = (all.iter().filter(|it| name(it).starts_with(&part.name)))
        .filter(|it| it["metadata"]["deletionTimestamp"].is_null());
    for surplus in staying.skip(count) {
        driver.kube.delete(&path(kind, name(surplus))).await?;
    }
    Ok(())
}
