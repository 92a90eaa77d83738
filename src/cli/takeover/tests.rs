//! The takeover's decisions, on objects in memory.

use kube::{ResourceExt, api::ApiResource, core::GroupVersionKind};
use rstest::rstest;
use serde_json::{Value, json};

use super::{
    Step,
    aso::{self, FINALIZER, FORMER_POLICY, POLICY},
    inventory::Inventory,
    report::{ClusterReport, Report},
    state::TakeoverState,
    stored::{Stored, Write},
    writes::{self, Round},
};
use crate::{
    api::{GROUP, LEDGER, capi::BLOCK_MOVE},
    cli::installation,
    controllers::DryRunResult,
    model::{Claim, Entry, Ledger, Problem, Reason},
};

const GROUP_ID: &str = "/subscriptions/s/resourceGroups/Prod";

fn stored(group: &str, kind: &str, name: &str, mut object: Value) -> Stored {
    object["metadata"]["name"] = json!(name);
    object["metadata"]["namespace"] = json!("ns");
    Stored {
        resource: ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind)),
        object: serde_json::from_value(object).unwrap(),
    }
}

fn aso_objects(kind: &str, (name, parent): (&str, &str), annotations: Value) -> Stored {
    let owner = json!({ "apiVersion": format!("{GROUP}/v1beta1"), "kind": "AzureCluster", "name": "c", "uid": "1", "controller": true });
    let object = json!({
        "metadata": { "annotations": annotations, "ownerReferences": [owner], "finalizers": [FINALIZER] },
        "spec": { "azureName": name, "owner": { "name": parent } },
    });
    stored("network.azure.com", kind, &name.to_lowercase(), object)
}

/// A cluster in an unmanaged virtual network, with one subnet that CAPZ created and one that it found.
fn cluster(paused: bool) -> Vec<Stored> {
    let reference = json!({ "kind": "AzureCluster", "name": "c" });
    let spec = json!({ "spec": { "paused": paused, "infrastructureRef": reference } });
    let tags = "sigs.k8s.io/cluster-api-provider-azure-last-applied-tags";
    let root = json!({ "spec": { "subscriptionID": "s" } });
    let subnet =
        |name, annotations| aso_objects("VirtualNetworksSubnet", (name, "net"), annotations);
    vec![
        stored("cluster.x-k8s.io", "Cluster", "c", spec),
        stored(GROUP, "AzureCluster", "c", root),
        aso_objects(
            "ResourceGroup",
            ("Prod", ""),
            json!({ POLICY: "manage", tags: r#"{"Team":"a"}"# }),
        ),
        aso_objects("VirtualNetwork", ("net", "prod"), json!({ POLICY: "skip" })),
        subnet("made", json!({ POLICY: "skip", FORMER_POLICY: "manage" })),
        subnet("found", json!({ POLICY: "skip" })),
        subnet("kept", json!({ POLICY: "detach-on-delete" })),
        aso_objects("PrivateEndpoint", ("dropped", "prod"), json!({})),
    ]
}

/// The round that a new run of `--apply` would begin with.
fn next(objects: &[Stored]) -> Round {
    let inventory = Inventory::of(objects.to_vec());
    let report = Report {
        clusters: vec![ClusterReport::new(&inventory.workloads[0], Step::Apply)],
        ..Report::default()
    };
    let states = report.states();
    writes::detach(&[(&inventory.workloads[0], &states["ns/c"])], true, None).unwrap()
}

/// Plays the API server.
fn make(objects: &mut Vec<Stored>, one: &Write) {
    let is_it = |it: &&mut Stored| it.to_string() == one.target.to_string();
    let target = objects.iter_mut().find(is_it).unwrap();
    let deletion = json!({ "metadata": { "deletionTimestamp": "2026-01-01T00:00:00Z" } });
    let mut object = json!(target.object);
    json_patch::merge(&mut object, one.patch.as_ref().unwrap_or(&deletion));
    target.object = serde_json::from_value(object).unwrap();
    objects.retain(|it| !it.is_deleting() || !it.object.finalizers().is_empty());
}

#[rstest]
fn a_run_that_dies_after_each_write_loses_nothing(
    #[values(false, true)] paused: bool,
    #[values(false, true)] backwards: bool,
) {
    let mut objects = cluster(paused);
    for _ in 0..50 {
        let Round::Write(writes) = next(&objects) else {
            break;
        };
        let one = &writes[if backwards { writes.len() - 1 } else { 0 }];
        if one.patch.is_none() {
            assert!(objects[2..].iter().all(aso::is_skipped));
            assert_eq!(objects[0].spec()["paused"], true);
        }
        make(&mut objects, one);
    }
    assert!(matches!(next(&objects), Round::Done));
    assert_eq!(objects.len(), 2);
    let ledger = Ledger::parse(objects[1].annotation(LEDGER).unwrap()).unwrap();
    let network = format!("{GROUP_ID}/providers/Microsoft.Network");
    let claim = |id: String, entries: &[Entry]| {
        let entries = entries.iter().cloned().collect();
        (
            id.parse().unwrap(),
            Claim {
                made: true,
                deleted_unseen: true,
                entries,
                ..Claim::default()
            },
        )
    };
    let claims = [
        claim(GROUP_ID.into(), &[Entry::tag("team")]),
        claim(format!("{network}/privateEndpoints/dropped"), &[]),
        claim(format!("{network}/virtualNetworks/net/subnets/made"), &[]),
    ];
    assert_eq!((ledger.claims, ledger.inherited), (claims.into(), true));

    let resume = |objects: &[Stored]| {
        writes::resume(
            Inventory::of(objects.into()).workloads.iter(),
            &Default::default(),
        )
    };
    assert!(matches!(resume(&objects), Round::Wait(_)));
    objects[1].object.data["status"] = json!({ "conditions": [{ "type": "Paused" }] });
    let Round::Write(writes) = resume(&objects) else {
        panic!("nothing is resumed");
    };
    make(&mut objects, &writes[0]);
    assert_eq!(objects[0].spec()["paused"] == true, paused);
    assert_eq!(TakeoverState::of(&objects[0]), None);
    assert!(matches!(resume(&objects), Round::Done));
}

#[test]
fn nothing_follows_the_pause_until_capz_has_seen_it() {
    let mut objects = cluster(false);
    let annotations = objects[1].object.annotations_mut();
    annotations.insert(BLOCK_MOVE.into(), "true".into());
    let Round::Write(writes) = next(&objects) else {
        panic!("nothing is paused");
    };
    make(&mut objects, &writes[0]);
    assert!(matches!(next(&objects), Round::Wait(what) if what.contains("AzureCluster ns/c")));
}

#[rstest]
#[case(Reason::Throttled, true)]
#[case(Reason::SignInFailed, true)]
#[case(Reason::NotOwned, true)]
#[case(Reason::VMDeleted, false)]
#[case(Reason::WaitingForBootstrapData, false)]
fn no_problem_passes_for_nothing_to_write(#[case] reason: Reason, #[case] blocks: bool) {
    let (mut cluster_report, mut dry_run) = (ClusterReport::default(), DryRunResult::default());
    dry_run.azure.problems.push(Problem::new(reason, "why"));
    cluster_report.add("AzureMachine m", dry_run);
    let report = Report {
        clusters: vec![cluster_report],
        ..Report::default()
    };
    assert_eq!(report.may_proceed(true).is_err(), blocks);
    assert!(!report.to_string().contains("nothing to write"));
}

#[test]
fn flags_are_read_in_both_spellings() {
    let words = ["--gates=a", "--gates", "b", "--gates-too=c", "--gates"];
    assert_eq!(installation::values(&words, "--gates"), ["a", "b"]);
}

#[rstest]
fn whose_pause_it_is_follows_from_the_cluster_as_it_is_now(#[values(true, false)] paused: bool) {
    let inventory = Inventory::of(cluster(paused));
    let outdated = TakeoverState {
        resume: paused,
        ..TakeoverState::default()
    };
    let Ok(Round::Write(writes)) =
        writes::detach(&[(&inventory.workloads[0], &outdated)], true, None)
    else {
        panic!("nothing is done");
    };
    let mut objects = cluster(paused);
    make(&mut objects, &writes[0]);
    assert_eq!(TakeoverState::of(&objects[0]).unwrap().resume, !paused);
}

#[rstest]
#[case::its_namespace("ns", "", true)]
#[case::another_namespace("other", "", false)]
#[case::a_filter_that_it_lacks("", "a", false)]
fn a_cluster_that_the_manager_does_not_watch_is_not_waited_for(
    #[case] namespace: &str,
    #[case] watch_filter: &str,
    #[case] waits: bool,
) {
    let mut objects = cluster(true);
    objects[0]
        .object
        .annotations_mut()
        .insert(super::state::TAKEOVER_ANNOTATION.into(), "{}".into());
    let inventory = Inventory::of(objects);
    let watch_scope = installation::WatchScope {
        namespace: namespace.into(),
        watch_filter: watch_filter.into(),
    };
    let round = writes::resume(inventory.workloads.iter(), &watch_scope);
    assert_eq!(matches!(round, Round::Wait(_)), waits);
}

#[rstest]
fn a_gateway_is_claimed_once_the_spec_has_dropped_it(#[values(true, false)] in_spec: bool) {
    let mut objects = cluster(true);
    objects.push(aso_objects("NatGateway", ("out", "prod"), json!({})));
    let name = if in_spec { "out" } else { "other" };
    objects[1].object.data["spec"]["networkSpec"] =
        json!({ "subnets": [{ "natGateway": { "name": name } }] });
    let ledger = super::ownership::ledger(&Inventory::of(objects).workloads[0], None);
    let claims = ledger.unwrap().unwrap().claims;
    assert_eq!(
        claims
            .keys()
            .any(|id| id.as_str().ends_with("natGateways/out")),
        !in_spec
    );
}

#[test]
fn a_blocked_cluster_keeps_no_other_paused_and_a_failed_vm_not_even_its_own() {
    let inventory = Inventory::of(cluster(true));
    let with = |change: fn(&mut DryRunResult, Problem)| {
        let mut dry_run = DryRunResult::default();
        change(&mut dry_run, Problem::new(Reason::Failed, "Failed."));
        let mut cluster_report = ClusterReport::new(&inventory.workloads[0], Step::Apply);
        cluster_report.add("AzureMachine m", dry_run);
        cluster_report
    };
    let clusters = vec![
        with(|it, problem| it.azure.failed.push(problem)),
        with(|it, problem| it.azure.unread.push(problem)),
    ];
    let mut report = Report {
        clusters,
        ..Report::default()
    };
    let clear = report.take_unblocked(false);
    assert!(clear.to_string().contains("pending: AzureMachine m"));
    assert_eq!(
        (clear.clusters.len(), report.may_proceed(true).is_err()),
        (1, true)
    );
}
