//! What the report says of objects that belong to no running cluster.

use capz::{api::capi::CLUSTER_NAME, cli::takeover::Step};
use rstest::rstest;
use serde_json::{Value, json};

use super::installation::{define, install_capz, run};
use crate::{aks::world::Aks, harness::World};

const ASO: &str = "network.azure.com/v1api20201101";
const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io/v1beta1";

fn owner(api_version: &str, kind: &str, name: &str) -> Value {
    let is_controller = api_version != ASO;
    json!({ "apiVersion": api_version, "kind": kind, "name": name, "uid": "1", "controller": is_controller })
}

fn create(world: &World, kind: &str, name: &str, mut metadata: Value) {
    metadata["name"] = name.into();
    let object = json!({ "apiVersion": ASO, "kind": kind, "metadata": metadata });
    define(world, &object);
    world.store.api.create(object);
}

/// The cluster `demo` under CAPZ, with the object for its virtual network.
async fn under_capz() -> World {
    let mut world = World::running().await;
    world.restart();
    install_capz(&world);
    let owners = [owner(INFRASTRUCTURE, "AzureCluster", "demo")];
    let metadata = json!({ "ownerReferences": owners });
    create(&world, "VirtualNetwork", "net", metadata);
    world
}

/// The garbage collector takes the reference to a deleted owner from an object that has another.
fn written_by(manager: &str, parent: &str) -> Value {
    json!({
        "labels": { CLUSTER_NAME: "gone" },
        "managedFields": [{ "manager": manager }],
        "ownerReferences": [owner(ASO, "VirtualNetwork", parent)],
    })
}

#[rstest]
#[case::a_users(
    written_by("kubectl", "other"),
    "note: Subnet default/s was not created by CAPZ"
)]
#[case::a_users_below_capzs(
    written_by("kubectl", "net"),
    "blocker: Subnet default/s was not created by CAPZ, and would be deleted with VirtualNetwork default/net"
)]
#[case::another_controllers(
    json!({ "ownerReferences": [owner("example.com/v1", "AzureCluster", "gone")] }),
    "note: Subnet default/s was not created by CAPZ"
)]
#[case::of_a_deleted_cluster(
    json!({
        "ownerReferences": [owner(INFRASTRUCTURE, "AzureCluster", "gone")],
        "finalizers": ["serviceoperator.azure.com/finalizer"],
        "deletionTimestamp": "2026-01-01T00:00:00Z",
    }),
    "note: Subnet default/s is left from a cluster or pool that CAPZ deleted"
)]
#[case::without_its_controller(
    written_by("cluster-api-provider-azure-manager", "other"),
    "note: Subnet default/s is left from a cluster or pool that CAPZ deleted"
)]
#[case::without_its_controller_below_capzs(
    written_by("cluster-api-provider-azure-manager", "net"),
    "blocker: Subnet default/s is left from a cluster or pool that CAPZ deleted, and would be deleted with"
)]
#[tokio::test(start_paused = true)]
async fn an_aso_object_of_no_cluster_is_named_for_what_it_is_and_left_alone(
    #[case] metadata: Value,
    #[case] line: &str,
) {
    let world = under_capz().await;
    create(&world, "Subnet", "s", metadata);
    let before = world.store.api.get("Subnet", "s");
    let output = run(&world, Step::Apply).await;
    assert_eq!(output.is_err(), line.starts_with("blocker"), "{output:?}");
    let output = output.unwrap_or_else(|it| it);
    assert!(output.contains(line), "{output}");
    assert_eq!(world.store.api.get("Subnet", "s"), before);
}

#[tokio::test(start_paused = true)]
async fn what_hangs_below_a_users_object_blocks_too() {
    let world = under_capz().await;
    let below = |kind, name| json!({ "ownerReferences": [owner(ASO, kind, name)] });
    create(&world, "Link", "l", below("Subnet", "s"));
    create(&world, "Subnet", "s", below("VirtualNetwork", "net"));
    let output = run(&world, Step::Report).await.unwrap_err();
    assert!(output.contains("Blocker 1 of 2"), "{output}");
}

/// Cluster API cannot become the owner of a control plane of which CAPZ refuses every update.
#[tokio::test(start_paused = true)]
async fn a_control_plane_that_capz_never_started_is_reported() {
    let world = Aks::new(json!({})).world;
    install_capz(&world);
    let unowned = json!({ "metadata": { "ownerReferences": null, "labels": null } });
    (world.store.api).merge("AzureManagedControlPlane", "demo", unowned);
    let output = run(&world, Step::Apply).await.unwrap_err();
    for phrase in [
        "Cluster default/demo: would write to Azure",
        "change: AzureManagedControlPlane demo: create resource group demo",
        "add --accept-changes",
    ] {
        assert!(output.contains(phrase), "{output}");
    }
}

#[rstest]
#[case::by_a_v1beta1_manifest("v1beta1", "f:infrastructureRef", true)]
#[case::by_a_v1beta2_manifest("v1beta2", "f:infrastructureRef", false)]
#[case::by_a_topology("v1beta1", "f:topology", false)]
#[tokio::test(start_paused = true)]
async fn drift_is_foretold_if_the_infrastructure_reference_is_written(
    #[case] version: &str,
    #[case] field: &str,
    #[case] warns: bool,
) {
    let world = under_capz().await;
    let entry = json!({
        "manager": "argocd-controller",
        "apiVersion": format!("cluster.x-k8s.io/{version}"),
        "fieldsV1": { "f:spec": { field: {} } },
    });
    let patch = json!({ "metadata": { "managedFields": [entry] } });
    world.store.api.merge("Cluster", "demo", patch);
    let output = run(&world, Step::Report).await.unwrap();
    assert_eq!(output.contains("v1alpha5"), warns, "{output}");
}
