//! The takeover of each state that the real CAPZ and Azure Service Operator (ASO) stored.

use std::collections::BTreeMap;

use azure_sim::{Config, Simulator};
use capz::{cli::takeover::Step, model::differences};
use sandbox::json::{items, text};
use serde_json::{Value, json};

use super::{
    installation::{define, install_capz, run, upgrade},
    stored::{State, is_asos},
};
use crate::harness::{
    World,
    api_server::{NAMESPACE, name},
    conditions::Conditions,
    group, manifest, network,
};

const NOTHING: [&str; 0] = [];
const KUBECONFIG: &str = "
current-context: it
contexts: [{name: it, context: {cluster: it}}]
clusters: [{name: it, cluster: {server: 'https://workload.test', certificate-authority-data: ''}}]";

pub fn restore_azure(sim: &Simulator, state: &State) {
    let request = http::Request::post("/_sim/snapshot").body(state.snapshot().to_string().into());
    let answer = sim.handle(request.unwrap());
    assert!(answer.status().is_success(), "{answer:?}");
}

/// The day after the recording, with its objects in the harness's one namespace.
fn restore(state: &State) -> World {
    let config = Config {
        epoch: "2026-12-30T00:00:00Z".parse().unwrap(),
        ..Config::default()
    };
    let world = World::new(config, Default::default());
    restore_azure(&world.sim, state);
    install_capz(&world);
    let (api, mut uids) = (&world.store.api, BTreeMap::new());
    let [old, new] = [&*state.name, NAMESPACE].map(|it| format!(r#""namespace":"{it}""#));
    let moved = json!(state.objects).to_string().replace(&old, &new);
    let objects: Vec<Value> = serde_json::from_str(&moved).unwrap();
    for object in &objects {
        api.overwrite(object.clone());
        let stored = api.get(text(&object["kind"]), name(object)).unwrap();
        let uid = stored["metadata"]["uid"].clone();
        uids.insert(text(&object["metadata"]["uid"]), uid);
    }
    for object in &objects {
        api.edit(text(&object["kind"]), name(object), |object| {
            let owners = object.pointer_mut("/metadata/ownerReferences");
            for owner in owners.and_then(Value::as_array_mut).into_iter().flatten() {
                owner["uid"] = uids
                    .get(text(&owner["uid"]))
                    .unwrap_or(&owner["uid"])
                    .clone();
            }
        });
        if is_asos(object) {
            define(&world, object);
        }
        if object["kind"] == "Machine" {
            add_node(&world, object);
        }
    }
    let data = manifest::secret("", "value", KUBECONFIG)["data"].take();
    let secret = format!("{}-kubeconfig", state.name);
    api.merge("Secret", &secret, json!({ "data": data }));
    world
}

fn add_node(world: &World, machine: &Value) {
    if let Some(node) = machine["status"]["nodeRef"]["name"].as_str() {
        world.store.workload.create(json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": { "name": node },
            "spec": { "providerID": machine["spec"]["providerID"] },
            "status": {
                "conditions": [{ "type": "Ready", "status": "True" }],
                "nodeInfo": { "kubeletVersion": machine["spec"]["version"] },
            },
        }));
    }
}

/// Follows the manual, and returns the first report.
async fn take_over(world: &mut World, state: &State) -> String {
    let expect = |step: Result<String, String>| step.unwrap_or_else(|it| panic!("{it}"));
    let report = expect(run(world, Step::Report).await);
    expect(run(world, Step::Apply).await);
    for object in &state.objects {
        let (api, kind) = (&world.store.api, text(&object["kind"]));
        if is_asos(object) {
            assert_eq!(api.get(kind, name(object)), None);
        } else if items(&object["metadata"]["ownerReferences"])
            .iter()
            .any(is_asos)
        {
            // The garbage collector's part.
            api.remove(kind, name(object));
        }
    }
    upgrade(world);
    world.keep_alive();
    expect(run(world, Step::Finish).await);
    report
}

#[test]
#[ignore = "needs EVIDENCE"]
fn the_simulator_returns_the_resources_as_they_were_recorded() {
    for state in State::all() {
        let sim = Simulator::new(Config::default());
        restore_azure(&sim, &state);
        for recorded in &state.azure {
            let (status, restored) = sim.admin("GET", text(&recorded["id"]), None);
            assert_eq!(status, 200, "{restored}");
            assert_eq!(
                differences(recorded, &restored),
                NOTHING,
                "{recorded}\n{restored}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
#[ignore = "needs EVIDENCE"]
async fn every_stored_state_is_taken_over_with_no_write_to_azure() {
    for state in State::all() {
        let mut world = restore(&state);
        let report = take_over(&mut world, &state).await;
        println!("{report}");
        let verdict = format!("Cluster {NAMESPACE}/{}: nothing to write", state.name);
        assert!(report.contains(&verdict));
        assert!(!report.contains("differs") && !report.contains("pending:"));

        world.writes_during(1).await;
        world.restart();
        world.writes_during(1).await;
        assert_eq!(world.writes_since(0), NOTHING, "{}", state.name);
        let reconciled = state
            .objects
            .iter()
            .filter(|it| it["status"]["ready"] == true);
        for object in reconciled {
            let now = world.store.api.get(text(&object["kind"]), name(object));
            let status = Conditions::of(&now.unwrap());
            let is_well = status.converged && status.notes.is_empty();
            assert!(is_well, "{} {}: {status:?}", object["kind"], name(object));
        }

        // So the quiet was not that of a manager that does nothing.
        for kind in ["AzureCluster", "AzureManagedControlPlane"] {
            let tags = json!({ "spec": { "additionalTags": { "new": "tag" } } });
            world.store.api.merge(kind, &state.name, tags);
        }
        world.writes_during(0).await;
        assert_eq!(
            world.get(&group(&state.name)).unwrap()["tags"]["new"],
            "tag"
        );
    }
}

/// A subnet has no tags, so the policy of ASO's object is the only record that CAPZ created it.
#[tokio::test(start_paused = true)]
#[ignore = "needs EVIDENCE"]
async fn only_the_subnet_that_capz_created_in_an_existing_network_is_deleted() {
    let state = State::read("byo");
    let mut world = restore(&state);
    let annotations = json!({ "serviceoperator.azure.com/reconcile-policy": "manage" });
    let patch = json!({ "metadata": { "annotations": annotations } });
    (world.store.api).merge("VirtualNetworksSubnet", "shared-control", patch);
    take_over(&mut world, &state).await;
    world.converge().await;
    world.delete("byo");
    world.converge().await;
    let vnet = network("byo_net", "virtualNetworks/shared");
    assert_eq!(world.names(&vnet, "subnets"), ["nodes"]);
    assert_eq!(world.get(&group("byo")), None);
}
