//! The steps of an AKS cluster and its agent pool. Its API server is not contacted.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::driver::{Driver, Part};
use crate::client::Kind;
use crate::e2e_azure::Run;

pub fn control_plane(run: &Run) -> Part {
    let name = &run.groups.aks;
    let resource = format!("ContainerService/managedClusters/{name}");
    Part {
        title: "the AKS cluster".into(),
        kind: Kind::MANAGED_CONTROL_PLANE,
        name: name.clone(),
        at_rest: "Ready",
        id: run.groups.resource(name, &resource),
    }
}

pub fn agent_pool(run: &Run) -> Part {
    Part {
        title: "the agent pool".into(),
        kind: Kind::MANAGED_POOL,
        name: "agents".into(),
        at_rest: "Ready",
        id: format!("{}/agentPools/agents", control_plane(run).id),
    }
}

pub async fn build(driver: &Driver<'_>, cluster: &Part, pool: &Part) -> bool {
    let create = async || {
        driver.create(include_str!("aks.yaml"), &[]).await?;
        driver.settle(cluster, &[]).await?;
        has_nodes(driver, pool, 1).await
    };
    let edit = async || {
        let change = |spec: &mut Value| {
            spec["additionalTags"]["edited"] = json!("yes");
            spec["securityProfile"] =
                json!({ "imageCleaner": { "enabled": true, "intervalHours": 48 } });
        };
        driver.edit(cluster.kind, &cluster.name, change).await?;
        let cleaner = "/properties/securityProfile/imageCleaner/enabled";
        let wanted = [("/tags/edited", json!("yes")), (cleaner, json!(true))];
        driver.settle(cluster, &wanted).await
    };
    let label = async |labels: Value| {
        let change = |spec: &mut Value| spec["nodeLabels"] = labels.clone();
        driver.edit(pool.kind, &pool.name, change).await?;
        let wanted = [("/properties/nodeLabels/tier", labels["tier"].clone())];
        driver.settle(pool, &wanted).await
    };
    let add_label = async || label(json!({ "tier": "a" })).await;
    let remove_label = async || label(Value::Null).await;
    let scale = async || {
        let change = |spec: &mut Value| spec["replicas"] = json!(2);
        driver.edit(Kind::MACHINE_POOL, &pool.name, change).await?;
        has_nodes(driver, pool, 2).await
    };
    driver.step("Create {}", cluster, create).await
        && (driver.step("Give {} a tag and the image cleaner", cluster, edit)).await
        && driver.step("Give {} a label", pool, add_label).await
        && (driver.step("Remove the label of {}", pool, remove_label)).await
        && driver.step("Scale {} to 2", pool, scale).await
}

async fn has_nodes(driver: &Driver<'_>, pool: &Part, count: usize) -> Result<()> {
    let check = async || {
        let replicas = &driver.at_rest(pool).await?["status"]["replicas"];
        ensure!(*replicas == count, "status.replicas is {replicas}");
        (driver.shows(&pool.id, &[("/properties/count", json!(count))])).await
    };
    driver.run.pace.until(check).await
}
