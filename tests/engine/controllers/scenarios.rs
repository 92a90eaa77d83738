//! What can happen to a running manager, each with what must then hold.

use std::{mem::replace, time::Duration};

use azure_sim::{CLIENT_ID, Fault, Phase, TENANT};
use capz::model::Reason;
use fastrand::Rng;
use http::Method;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::fleet::{Fleet, assert_waits_for_its_turn, is_reconciled_at_once};
use crate::harness::{
    api_server::{Effect, KubeFault, name},
    conditions::condition,
    fault, manifest,
};

#[derive(Clone, Copy, Debug)]
pub enum Scenario {
    ScalingAfterARestart,
    ScalingWhileNoManagerRuns,
    SignInsThatHang,
    ARenewalThatHangs,
    AnUnansweredCall,
    ASilentWatch,
    APanic,
    AReconcileThatHangs,
    ARefusedPatch,
    ALastingConflictInAzure,
    RemovedFinalizersAndOwners,
    AThrottledReadInADeletion,
}

impl Scenario {
    pub const ALL: [Self; 12] = [
        Self::ScalingAfterARestart,
        Self::ScalingWhileNoManagerRuns,
        Self::SignInsThatHang,
        Self::ARenewalThatHangs,
        Self::AnUnansweredCall,
        Self::ASilentWatch,
        Self::APanic,
        Self::AReconcileThatHangs,
        Self::ARefusedPatch,
        Self::ALastingConflictInAzure,
        Self::RemovedFinalizersAndOwners,
        Self::AThrottledReadInADeletion,
    ];

    pub async fn run(self, fleet: &mut Fleet, rng: &mut Rng) {
        println!("{self:?}");
        match self {
            Self::ScalingAfterARestart => scaling_around_a_restart(fleet, true).await,
            Self::ScalingWhileNoManagerRuns => scaling_around_a_restart(fleet, false).await,
            Self::SignInsThatHang => sign_ins_that_hang(fleet, rng).await,
            Self::ARenewalThatHangs => a_renewal_that_hangs(fleet).await,
            Self::AnUnansweredCall => {
                let paths = [
                    "/azuremachinepools/mp",
                    "/machinepools/mp",
                    "/secrets/identity",
                ];
                strike(
                    fleet,
                    Method::GET,
                    rng.choice(paths).unwrap(),
                    Effect::Hang,
                    1,
                );
                fleet.scales_within(40).await;
            }
            Self::ASilentWatch => {
                fleet.pool.store.api.state().silence_watches();
                fleet.scales_within(65).await;
            }
            Self::APanic => a_panic(fleet).await,
            Self::AReconcileThatHangs => a_reconcile_that_hangs(fleet).await,
            Self::ARefusedPatch => a_refused_patch(fleet, rng).await,
            Self::ALastingConflictInAzure => a_lasting_conflict_in_azure(fleet).await,
            Self::RemovedFinalizersAndOwners => removed_finalizers_and_owners(fleet).await,
            Self::AThrottledReadInADeletion => a_throttled_read_in_a_deletion(fleet).await,
        }
    }
}

fn strike(fleet: &Fleet, method: Method, path: &str, effect: Effect, times: u32) {
    fleet.pool.store.api.state().faults.push(KubeFault {
        method: Some(method),
        path: path.into(),
        effect,
        times,
    });
}

async fn scaling_around_a_restart(fleet: &mut Fleet, has_started: bool) {
    const POOLS: &str = "azuremachinepools";
    assert_waits_for_its_turn(fleet.world(), POOLS, "mp").await;
    if has_started {
        assert!(!is_reconciled_at_once(fleet.world(), POOLS, "mp").await);
    }
    let since = fleet.world().sim.request_count();
    fleet.add_replica();
    assert!(is_reconciled_at_once(fleet.world(), POOLS, "mp").await);
    fleet.pass(5).await;
    let writes = fleet.world().writes_since(since);
    assert_eq!(writes, ["PUT virtualMachineScaleSets/mp"]);
}

/// They have the subscription and the region of the others, and so want the same list of VM sizes.
async fn sign_ins_that_hang(fleet: &mut Fleet, rng: &mut Rng) {
    let (world, identities) = (fleet.world(), rng.choice([1, 4, 12]).unwrap());
    world.restart();
    world.wire.conditions().sign_in_hangs = Some("hangs");
    let names: Vec<_> = (0..12).map(|n| format!("a-stuck{n}")).collect();
    for (n, name) in names.iter().enumerate() {
        let identity = format!("hangs{}", n % identities);
        (world.store.api).create(manifest::secret(&identity, "clientSecret", "any"));
        (world.store.api).create(manifest::identity(&identity, &identity, TENANT));
        let spec = json!({ "identityRef": { "name": identity } });
        world.apply(&manifest::cluster(name, spec));
    }
    fleet.pass(1).await;
    fleet.edit_other();
    fleet.writes_within(5, "PATCH resourceGroups/other").await;
    fleet.scales_within(5).await;
    names
        .iter()
        .for_each(|name| fleet.pool.world.store.remove(name));
    fleet.world().restart();
}

/// The fleet's tokens last an hour, and a token is renewed in its last five minutes.
async fn a_renewal_that_hangs(fleet: &mut Fleet) {
    fleet.world().restart();
    fleet.scales_within(5).await;
    fleet.pool.wire.conditions().sign_in_hangs = Some(CLIENT_ID);
    fleet.pass(55 * 60).await;
    fleet.scales_within(5).await;
    fleet.pool.wire.conditions().sign_in_hangs = None;
}

async fn a_reconcile_that_hangs(fleet: &mut Fleet) {
    let timeout = Duration::from_secs(20);
    let usual = replace(
        &mut fleet.world().store.settings().reconcile_timeout,
        timeout,
    );
    fleet.world().restart();
    fleet.pool.wire.conditions().sign_in_hangs = Some(CLIENT_ID);
    fleet.edit_other();
    fleet.world().pass(timeout + Duration::from_secs(2)).await;
    let message = fleet.world().status("other").messages(Reason::Retrying);
    let message = message.expect("the reconcile has not ended");
    assert!(
        message.contains("within 20 s") && message.contains("--reconcile-timeout"),
        "{message}"
    );
    fleet.pool.wire.conditions().sign_in_hangs = None;
    fleet.settle().await;
    fleet.world().store.settings().reconcile_timeout = usual;
    fleet.world().restart();
}

async fn a_panic(fleet: &mut Fleet) {
    fleet.pool.wire.conditions().panic_at = Some("/resourceGroups/other".into());
    fleet.edit_other();
    let message = fleet.world().reported("other", Reason::Retrying).await;
    assert!(message.contains("panicked"), "{message}");
    fleet.writes_within(10, "PATCH resourceGroups/other").await;
}

async fn a_refused_patch(fleet: &mut Fleet, rng: &mut Rng) {
    let code = rng.choice([403, 409, 422]).unwrap();
    strike(
        fleet,
        Method::PATCH,
        "/azureclusters/other",
        Effect::Refuse(code),
        u32::MAX,
    );
    fleet.edit_other();
    fleet.pass(180).await;
    let message = assert_stalled(fleet, "KubernetesRefused");
    let start =
        format!("Cannot update AzureCluster default/other: the API server answered {code} ");
    assert!(
        message.starts_with(&start) && !message.contains('{'),
        "{message}"
    );

    let since = Instant::now();
    fleet.pass(600).await;
    let calls = fleet.pool.store.api.state().calls.clone();
    let tries = calls.iter().filter(|it| {
        it.at > since
            && it.method == Method::GET
            && it.plural == "azureclusters"
            && it.name == "other"
    });
    assert!(tries.count() <= 5, "it does not back off");

    fleet.pool.store.api.state().faults.clear();
    assert_recovers(fleet).await;
}

async fn a_lasting_conflict_in_azure(fleet: &mut Fleet) {
    fleet.world().sim.add_fault(Fault {
        times: u32::MAX,
        ..fault(
            "PATCH",
            "/other/.*routeTables",
            Phase::Before,
            409,
            "Conflict",
        )
    });
    fleet.edit_other();
    fleet.pass(120).await;
    assert!(
        fleet
            .world()
            .status("other")
            .messages(Reason::Retrying)
            .is_some()
    );
    fleet.pass(600).await;
    assert!(assert_stalled(fleet, "Failed").contains("Conflict"));
    fleet.world().sim.clear_faults();
    assert_recovers(fleet).await;
}

/// Checks what Flux and Argo CD go by, and returns the message.
fn assert_stalled(fleet: &mut Fleet, reason: &str) -> String {
    let object = fleet.world().store.get("other").unwrap().object;
    let (ready, stalled) = (condition(&object, "Ready"), condition(&object, "Stalled"));
    assert_eq!(
        [&ready["reason"], &ready["severity"]],
        [reason, "Error"],
        "{ready}"
    );
    assert_eq!([&stalled["status"], &stalled["reason"]], ["True", reason]);
    assert_eq!(
        object["status"]["observedGeneration"],
        object["metadata"]["generation"]
    );
    stalled["message"].as_str().unwrap().into()
}

async fn assert_recovers(fleet: &mut Fleet) {
    fleet.settle().await;
    let object = fleet.world().store.get("other").unwrap().object;
    assert_eq!(*condition(&object, "Stalled"), Value::Null);
}

async fn removed_finalizers_and_owners(fleet: &mut Fleet) {
    let api = fleet.pool.store.api.clone();
    let instance = api.list("AzureMachinePoolMachine").remove(0);
    // The owner reference to its Machine is Cluster API's to restore.
    let machine = json!([instance["metadata"]["ownerReferences"][0]]);
    let removals = [
        ("AzureCluster", "other", "finalizers", Value::Null),
        ("AzureMachinePool", "mp", "finalizers", Value::Null),
        (
            "AzureMachinePoolMachine",
            name(&instance),
            "finalizers",
            Value::Null,
        ),
        (
            "AzureMachinePoolMachine",
            name(&instance),
            "ownerReferences",
            machine,
        ),
        ("Secret", "identity", "finalizers", Value::Null),
        ("Secret", "mp-azure-json", "ownerReferences", Value::Null),
    ];
    for (kind, name, field, rest) in removals {
        let before = api.get(kind, name).unwrap()["metadata"][field].clone();
        assert_ne!(before, rest);
        api.merge(kind, name, json!({ "metadata": { field: rest } }));
        fleet.pass(5).await;
        assert_eq!(
            api.get(kind, name).unwrap()["metadata"][field],
            before,
            "{kind} {name}"
        );
    }
    // The cluster `demo` is paused, so only `other` puts its finalizer back.
    let patch = json!({ "metadata": { "finalizers": null } });
    api.merge("AzureClusterIdentity", "identity", patch);
    fleet.pass(5).await;
    let identity = api.get("AzureClusterIdentity", "identity").unwrap();
    assert!(identity["metadata"]["finalizers"][0].is_string());
}

/// A VM that cannot be read may still have its NIC.
async fn a_throttled_read_in_a_deletion(fleet: &mut Fleet) {
    let world = fleet.world();
    world.apply(&manifest::worker("other", "other-md", Value::Null));
    world.converge().await;
    world.sim.add_fault(Fault {
        retry_after: Some(30),
        ..fault(
            "GET",
            "virtualMachines/other-md$",
            Phase::Before,
            429,
            "OperationNotAllowed",
        )
    });
    let since = world.sim.request_count();
    world.delete("other-md");
    world.pass(Duration::from_secs(25)).await;
    assert!(
        world
            .status("other-md")
            .messages(Reason::Throttled)
            .is_some()
    );
    world.converge().await;
    assert_eq!(
        world.writes_since(since)[0],
        "DELETE virtualMachines/other-md"
    );
}
