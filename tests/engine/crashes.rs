//! The manager dies after each single request of a creation, and of a deletion.

use rstest::rstest;
use serde_json::json;

use crate::harness::{World, group, manifest, snapshot::Snapshot};

#[derive(Clone, Copy, PartialEq)]
enum During {
    Creation,
    Deletion,
}

/// A cluster's life with at most one crash. Returns what Azure held while it ran, and whether the
/// crash came.
async fn life(
    supplied_group: bool,
    during: During,
    crash_after: Option<usize>,
) -> (Snapshot, bool) {
    let mut world = World::default();
    if supplied_group {
        world.admin("PUT", &group("demo"), json!({ "location": "westeurope" }));
    }
    let before = Snapshot::of(&world.sim);
    let arm = |world: &World, now| {
        world.wire.conditions().crash_after = crash_after.filter(|_| now == during)
    };
    let has_come =
        |world: &World, now| now == during && world.wire.conditions().crash_after.is_none();

    arm(&world, During::Creation);
    world.apply(&manifest::cluster("demo", json!({})));
    let spec = json!({ "identity": "SystemAssigned", "allocatePublicIP": true, "dataDisks": [{ "nameSuffix": "etcd", "diskSizeGB": 16 }] });
    world.apply(&manifest::control_plane("demo", "demo-m0", spec));
    world.converge().await;
    let (running, came) = (Snapshot::of(&world.sim), has_come(&world, During::Creation));
    let vm_writes = world
        .writes_since(0)
        .into_iter()
        .filter(|write| write.starts_with("PUT virtualMachines"));
    assert_eq!(vm_writes.count(), 1, "after request {crash_after:?}");

    arm(&world, During::Deletion);
    world.delete("demo");
    world.converge().await;
    if let Err(leak) = Snapshot::of(&world.sim).compare(&before) {
        panic!("a crash after request {crash_after:?} leaks:\n{leak}");
    }
    (running, came || has_come(&world, During::Deletion))
}

#[rstest]
#[case::creation(true, During::Creation)]
#[case::deletion_one_by_one(true, During::Deletion)]
#[case::creation_with_the_group(false, During::Creation)]
#[case::deletion_with_the_group(false, During::Deletion)]
#[tokio::test(start_paused = true)]
async fn a_crash_after_any_request_changes_nothing(
    #[case] supplied_group: bool,
    #[case] during: During,
) {
    let (expected, _) = life(supplied_group, during, None).await;
    for request in 1.. {
        let (running, crashed) = life(supplied_group, during, Some(request)).await;
        if let Err(difference) = running.compare(&expected) {
            panic!("a crash after request {request} ends otherwise:\n{difference}");
        }
        if !crashed {
            assert!(request > 20, "only {request} requests");
            break;
        }
    }
}
