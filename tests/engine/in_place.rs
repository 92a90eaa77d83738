//! What the gate `InPlaceUpdates` changes on a running VM.

use azure_sim::{Fault, Phase};
use capz::model::Reason;
use rstest::rstest;
use serde_json::{Value, json};

use crate::harness::{World, compute, fault, group, manifest, network, snapshot::Snapshot};

const NAME: &str = "demo-md";

fn identity(name: &str) -> String {
    format!(
        "{}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/{name}",
        group("shared")
    )
}

fn worker(size: u32, identities: &[&str], more: Value) -> Value {
    let identities = identities
        .iter()
        .map(|it| json!({ "providerID": identity(it) }));
    let mut spec = json!({
        "dataDisks": [{ "nameSuffix": "data", "diskSizeGB": size }],
        "identity": "UserAssigned",
        "userAssignedIdentities": identities.collect::<Value>(),
    });
    json_patch::merge(&mut spec, &more);
    manifest::worker("demo", NAME, spec)
}

fn everything() -> Value {
    let more = json!({ "additionalTags": { "team": "b" }, "diagnostics": { "boot": { "storageAccountType": "Disabled" } } });
    worker(64, &["first", "third"], more)
}

async fn running() -> World {
    let mut world = World::new(Default::default(), "InPlaceUpdates=true".parse().unwrap());
    for id in [group("shared")]
        .into_iter()
        .chain(["first", "second", "third", "theirs"].map(identity))
    {
        world.admin("PUT", &id, json!({ "location": "westeurope" }));
    }
    world.apply(&manifest::cluster("demo", Value::Null));
    world.apply(&worker(16, &["first", "second"], json!({})));
    world.converge().await;
    world
}

fn vm() -> String {
    compute("demo", &format!("virtualMachines/{NAME}"))
}

fn identities(world: &World) -> Vec<String> {
    let vm = world.get(&vm()).unwrap();
    let ids = vm["identity"]["userAssignedIdentities"]
        .as_object()
        .unwrap()
        .keys();
    ids.map(|id| id.rsplit('/').next().unwrap().into())
        .collect()
}

fn disk_size(world: &World) -> Value {
    let disk = world.get(&compute("demo", &format!("disks/{NAME}_data")));
    disk.unwrap()["properties"]["diskSizeGB"].take()
}

#[rstest]
#[tokio::test(start_paused = true)]
async fn every_change_reaches_the_same_vm(#[values(false, true)] crashing: bool) {
    let mut world = running().await;
    let (before, start) = (world.get(&vm()).unwrap(), world.sim.request_count());
    world.wire.conditions().crash_at_writes = crashing;
    world.apply(&everything());
    world.converge().await;

    let after = world.get(&vm()).unwrap();
    let nic = world
        .get(&network("demo", &format!("networkInterfaces/{NAME}-nic")))
        .unwrap();
    assert_eq!(after["properties"]["vmId"], before["properties"]["vmId"]);
    assert_eq!([&after["tags"]["team"], &nic["tags"]["team"]], ["b"; 2]);
    assert_eq!(
        after["properties"]["diagnosticsProfile"]["bootDiagnostics"]["enabled"],
        false
    );
    assert_eq!(identities(&world), ["first", "third"]);
    assert_eq!(
        (disk_size(&world), world.status(NAME).notes),
        (json!(64), vec![])
    );
    // One for each disk and the NIC, and for the VM's identities, diagnostics and tags.
    let writes = world.writes_since(start);
    assert!(
        writes
            .iter()
            .all(|it| it.starts_with("P") && !it.starts_with("POST"))
            && writes.len() == 6,
        "{writes:?}"
    );
    assert_eq!(world.writes_during(2).await, [""; 0]);

    world.delete("demo");
    world.converge().await;
    assert_eq!(world.get(&group("demo")), None);
}

#[tokio::test(start_paused = true)]
async fn what_others_changed_on_the_vm_stays() {
    let mut world = running().await;
    world.edit(&vm(), |vm| {
        vm["identity"]["userAssignedIdentities"][identity("theirs")] = json!({})
    });
    world.edit(&compute("demo", &format!("disks/{NAME}_data")), |disk| {
        disk["properties"]["diskSizeGB"] = json!(128)
    });
    world.apply(&everything());
    world.converge().await;
    assert_eq!(identities(&world), ["first", "theirs", "third"]);
    assert_eq!(disk_size(&world), 128);
}

#[rstest]
#[tokio::test(start_paused = true)]
async fn a_failed_update_is_told_and_tried_again(
    #[values("/disks/", "/virtualMachines/")] path: &str,
    #[values(Phase::Before, Phase::Operation)] phase: Phase,
) {
    let mut expected = running().await;
    expected.apply(&everything());
    expected.converge().await;

    let mut world = running().await;
    let method = if path.contains("disks") {
        "PUT"
    } else {
        "PATCH"
    };
    let fault = fault(method, path, phase, 403, "RequestDisallowedByPolicy");
    world.sim.add_fault(Fault { times: 2, ..fault });
    world.apply(&everything());
    assert!(
        world
            .reported(NAME, Reason::Failed)
            .await
            .contains("RequestDisallowedByPolicy")
    );
    world.converge().await;
    assert_eq!(
        Snapshot::of(&world.sim).compare(&Snapshot::of(&expected.sim)),
        Ok(())
    );
}
