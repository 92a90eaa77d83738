//! What creating a cluster costs in calls, and that saving calls gives up no check.

use std::time::Duration;

use azure_sim::{Phase, RequestRecord};
use capz::model::Reason;
use http::Method;
use rstest::rstest;
use serde_json::{Value, json};

use crate::{
    controllers::template,
    harness::{World, compute, fault, group, manifest, network},
};

fn is_read(request: &RequestRecord) -> bool {
    !request.is_write() && request.operation.is_none()
}

fn describe(requests: &[RequestRecord]) -> Vec<String> {
    let line = |it: &RequestRecord| {
        let path = it.path.rsplit("/providers/").next().unwrap();
        let seconds = it.elapsed.as_secs();
        format!("{seconds} {} {path} {}", it.method, it.status)
    };
    requests.iter().map(line).collect()
}

/// The objects of the default template, in the order in which Cluster API creates them.
async fn default_cluster(workers: usize) -> World {
    let mut world = World::default();
    world.apply(&manifest::cluster("demo", Value::Null));
    for name in ["cp", "md"] {
        world.apply(&template(name, Value::Null));
    }
    world.converge().await;
    let etcd = json!({ "dataDisks": [{ "nameSuffix": "etcddisk", "lun": 0, "diskSizeGB": 256 }] });
    world.apply(&manifest::control_plane("demo", "demo-cp", etcd));
    world.converge().await;
    for name in (0..workers).map(|n| format!("demo-md{n}")) {
        world.apply(&manifest::worker("demo", &name, Value::Null));
    }
    world.converge().await;
    world
}

#[tokio::test(start_paused = true)]
async fn the_default_cluster_takes_18_writes_and_at_most_70_reads() {
    let world = default_cluster(2).await;
    assert_eq!(world.writes_since(0).len(), 18);
    let mut reads = world.requests_since(0);
    reads.retain(is_read);
    assert!(
        reads.len() <= 70,
        "{}: {:#?}",
        reads.len(),
        describe(&reads)
    );
}

#[tokio::test(start_paused = true)]
async fn a_cluster_of_five_machines_takes_at_most_110_calls_to_azure() {
    let calls = default_cluster(4).await.requests_since(0);
    assert!(
        calls.len() <= 110,
        "{}: {:#?}",
        calls.len(),
        describe(&calls)
    );
}

#[tokio::test(start_paused = true)]
async fn a_cluster_of_five_machines_takes_at_most_55_writes_to_the_api_server() {
    let world = default_cluster(4).await;
    let calls = &world.store.api.state().calls;
    let writes = calls.iter().filter(|it| it.method != Method::GET);
    let writes =
        Vec::from_iter(writes.map(|it| format!("{} {}/{}", it.method, it.plural, it.name)));
    assert!(writes.len() <= 55, "{}: {writes:#?}", writes.len());
}

/// The methods and statuses of the requests for the resource whose id ends so.
fn history(world: &World, end: &str) -> Vec<String> {
    let requests = world.requests_since(0).into_iter();
    let its = requests.filter(|it| it.path.ends_with(end));
    Vec::from_iter(its.map(|it| format!("{} {}", it.method, it.status)))
}

#[rstest]
#[case::the_answer_shows_a_resource_group("/resourceGroups/demo", &["GET 404", "PUT 201"])]
#[case::and_a_nic("/demo-md0-nic", &["GET 404", "PUT 201"])]
#[case::a_new_resource_group_is_empty("/demo-node-natgw-1", &["GET 404", "PUT 201", "GET 200"])]
#[tokio::test(start_paused = true)]
async fn what_is_known_is_not_read(#[case] end: &str, #[case] requests: &[&str]) {
    assert_eq!(history(&default_cluster(1).await, end), requests);
}

/// Only the resource group answers 404, so each of its resources must speak for itself.
#[tokio::test(start_paused = true)]
async fn a_false_404_for_the_resource_group_does_not_have_its_contents_overwritten() {
    let mut world = World::default();
    let place = json!({ "location": "westeurope" });
    let id = network("demo", "networkSecurityGroups/demo-node-nsg");
    world.admin("PUT", &group("demo"), place.clone());
    world.admin("PUT", &id, place);
    world.pass(Duration::from_secs(60)).await;
    let (path, code) = ("/resourceGroups/demo$", "ResourceGroupNotFound");
    world
        .sim
        .add_fault(fault("GET", path, Phase::Before, 404, code));
    world.apply(&manifest::cluster("demo", Value::Null));
    world.converge().await;
    assert_eq!(history(&world, "/resourceGroups/demo")[0], "GET 404");
    let writes = world.writes_since(0);
    assert!(
        !writes.iter().any(|it| it.ends_with("/demo-node-nsg")),
        "{writes:?}"
    );
}

fn with_subnets(count: usize) -> Value {
    let subnet = |n| {
        json!({
            "name": format!("s{n}"),
            "role": if n == 0 { "control-plane" } else { "node" },
            "cidrBlocks": [format!("10.0.{n}.0/24")],
            "securityGroup": { "name": format!("s{n}") },
        })
    };
    let subnets = Vec::from_iter((0..count).map(subnet));
    manifest::cluster("demo", json!({ "networkSpec": { "subnets": subnets } }))
}

/// `make bench` goes on to 100 subnets.
#[tokio::test(start_paused = true)]
async fn reads_grow_no_faster_than_the_cluster() {
    let mut shares = Vec::new();
    for subnets in [4, 24] {
        let mut world = World::default();
        world.apply(&with_subnets(subnets));
        world.converge().await;
        let reads = world.requests_since(0).into_iter().filter(is_read).count();
        shares.push(reads as f64 / world.writes_since(0).len() as f64);
    }
    assert!(shares[1] <= 1.5 * shares[0], "{shares:?}");
}

#[rstest]
#[case::another_tools("example.com/team", false)]
#[case::one_that_cluster_api_passes_on("node.cluster.x-k8s.io/role", false)]
#[case::one_without_a_prefix("team", false)]
#[case::ours("infrastructure.cluster.x-k8s.io/reconcile", true)]
#[tokio::test(start_paused = true)]
async fn only_a_label_or_annotation_that_may_matter_causes_reads(
    #[case] key: &str,
    #[case] matters: bool,
) {
    let mut world = World::running().await;
    world.pass(Duration::from_secs(40)).await;
    for (kind, name) in [("AzureCluster", "demo"), ("AzureMachine", "demo-cp")] {
        for part in ["labels", "annotations"] {
            let since = world.sim.request_count();
            let patch = json!({ "metadata": { part: { key: "a" } } });
            world.store.api.merge(kind, name, patch);
            world.pass(Duration::from_secs(35)).await;
            let reads = describe(&world.requests_since(since));
            assert_eq!(!reads.is_empty(), matters, "{kind} {part}: {reads:#?}");
        }
    }
}

async fn until_sent(world: &mut World, write: &str) {
    let is_sent = |world: &mut World| world.writes_since(0).iter().any(|it| it == write);
    world.until(write, is_sent).await;
}

/// Not every type of Azure's is known to honour `If-None-Match`.
#[tokio::test(start_paused = true)]
async fn a_name_that_is_taken_while_we_wait_is_not_written() {
    let mut world = World::default();
    world.apply(&manifest::cluster("demo", Value::Null));
    until_sent(&mut world, "PUT virtualNetworks/demo-vnet").await;
    let (id, write) = (
        "loadBalancers/demo-public-lb",
        "PUT loadBalancers/demo-public-lb",
    );
    assert!(!world.writes_since(0).iter().any(|it| it == write));
    let theirs = json!({ "location": "westeurope", "sku": { "name": "Standard" } });
    world.admin("PUT", &network("demo", id), theirs);
    world.reported("demo", Reason::NotOwned).await;
    assert!(!world.writes_since(0).iter().any(|it| it == write));
}

/// Only the resource group's own creation, which ends with its answer, may come between the two.
#[tokio::test(start_paused = true)]
async fn every_creation_directly_follows_a_read_of_its_resource() {
    let mut world = World::default();
    world.apply(&with_subnets(4));
    world.apply(&manifest::control_plane("demo", "demo-cp", Value::Null));
    world.converge().await;
    assert!(
        world
            .get(&compute("demo", "virtualMachines/demo-cp"))
            .is_some()
    );
    let requests = world.requests_since(0);
    for write in requests.iter().filter(|it| it.is_write()) {
        let is_its_read = |it: &RequestRecord| {
            (is_read(it) && it.path == write.path && it.n < write.n)
                && write.elapsed - it.elapsed < Duration::from_secs(2)
        };
        assert!(requests.iter().any(is_its_read), "{}", write.path);
    }
}

/// The update must not put back the body that the pass before it has read.
#[tokio::test(start_paused = true)]
async fn an_edit_during_a_creation_rests_on_a_new_read() {
    let mut world = World::default();
    let mut cluster = with_subnets(4);
    world.apply(&cluster);
    until_sent(&mut world, "PUT subnets/s1").await;
    let (id, since) = (
        network("demo", "networkSecurityGroups/s1"),
        world.sim.request_count(),
    );
    let rules = json!([manifest::rule("ours", 3000, "*")]);
    cluster["spec"]["networkSpec"]["subnets"][1]["securityGroup"]["securityRules"] = rules;
    world.apply(&cluster);
    world.converge().await;
    let requests = world.requests_since(since).into_iter();
    let methods = requests.filter(|it| it.path == id).map(|it| it.method);
    assert_eq!(Vec::from_iter(methods)[..2], ["GET", "PUT"]);
}

/// The spec gets the subnet together with the `providerID`, which saves a write.
#[tokio::test(start_paused = true)]
async fn a_subnet_that_is_added_while_a_vm_is_created_leaves_it_where_it_is() {
    let mut world = World::default();
    world.apply(&with_subnets(2));
    world.converge().await;
    world.apply(&manifest::worker("demo", "demo-md", Value::Null));
    until_sent(&mut world, "PUT virtualMachines/demo-md").await;
    world.apply(&with_subnets(3));
    world.restart();
    world.converge().await;
    let spec = &world.store.get("demo-md").unwrap().object["spec"];
    assert_eq!(spec["networkInterfaces"][0]["subnetName"], "s1");
}

#[tokio::test(start_paused = true)]
async fn a_repair_has_an_event_and_the_first_provisioning_none() {
    let mut world = World::default();
    world.apply(&manifest::cluster("demo", Value::Null));
    world.converge().await;
    assert_eq!(world.store.events("Creating"), [""; 0]);
    world.admin(
        "DELETE",
        &network("demo", "loadBalancers/demo-public-lb"),
        None,
    );
    world.writes_during(2).await;
    let events = world.store.events("Creating");
    assert!(
        events.len() == 1 && events[0].contains("demo-public-lb"),
        "{events:?}"
    );
}
