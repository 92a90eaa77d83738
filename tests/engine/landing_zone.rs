//! Spokes of a hub in another subscription. Only a cluster's own entries there are ever written.

use azure_sim::{CLIENT_ID, CLIENT_SECRET, Fault, Grant, Phase, Principal, Role, SUBSCRIPTION};
use capz::model::Reason;
use rstest::rstest;
use serde_json::{Value, json};

use crate::harness::{
    SYNC_PERIOD, World, fault, group,
    hub::{self, FIREWALL, VNET, ZONE},
    manifest, network,
    snapshot::Snapshot,
};

pub const NONE: [&str; 0] = [];

/// A cluster at `10.<n>.0.0/16`, whose record has its name.
pub fn spoke(name: &str, n: u8) -> Value {
    let routes = json!({ "routes": [hub::default_route(FIREWALL)] });
    let mut spec = hub::spoke(name);
    spec["vnet"] = json!({ "name": format!("{name}-vnet"), "cidrBlocks": [format!("10.{n}.0.0/16")], "peerings": [hub::peering()] });
    spec["apiServerLB"] =
        json!({ "frontendIPs": [{ "name": "api", "privateIP": format!("10.{n}.0.100") }] });
    spec["subnets"] = json!([
        { "name": "cp", "role": "control-plane", "cidrBlocks": [format!("10.{n}.0.0/24")] },
        { "name": "nodes", "role": "node", "cidrBlocks": [format!("10.{n}.1.0/24")], "routeTable": routes },
    ]);
    manifest::cluster(name, json!({ "networkSpec": spec }))
}

pub fn spec(cluster: &mut Value) -> &mut Value {
    &mut cluster["spec"]["networkSpec"]
}

pub fn with_hub() -> (World, Snapshot) {
    let world = World::default();
    hub::create(&world, "westeurope");
    let before = Snapshot::of(&world.sim);
    (world, before)
}

pub async fn apply(world: &mut World, cluster: &Value) {
    world.apply(cluster);
    world.converge().await;
}

pub async fn delete(world: &mut World, name: &str) {
    world.delete(name);
    world.converge().await;
}

fn record(name: &str) -> String {
    hub::id(&format!("{ZONE}/A/{name}"))
}

fn links(world: &World) -> Vec<String> {
    let list = world
        .get(&hub::id(&format!("{ZONE}/virtualNetworkLinks")))
        .unwrap();
    let links = list["value"].as_array().unwrap().iter();
    let mut names = Vec::from_iter(links.map(|it| it["name"].as_str().unwrap().to_owned()));
    names.sort();
    names
}

fn peerings(world: &World) -> Vec<String> {
    world.names(&hub::id(VNET), "virtualNetworkPeerings")
}

/// Leaves the identity its own subscription, and only these actions on each scope in the hub.
fn restrict(world: &World, in_hub: &[(String, &[&str])]) {
    let own = Grant {
        scope: format!("/subscriptions/{SUBSCRIPTION}"),
        role: Role::Owner,
    };
    let others = in_hub.iter().map(|(scope, actions)| Grant {
        scope: scope.clone(),
        role: Role::Custom(actions.iter().map(|it| it.to_string()).collect()),
    });
    world.sim.add_principal(Principal {
        grants: others.chain([own]).collect(),
        ..Principal::with_secret(CLIENT_ID, CLIENT_SECRET)
    });
}

async fn until_it_says(world: &mut World, part: &str) {
    let says = |world: &mut World| {
        let message = world.status("demo").messages(Reason::HubOwnerMustAct);
        message.is_some_and(|it| it.contains(part))
    };
    world.until(&format!("the cluster said {part}"), says).await;
}

#[tokio::test(start_paused = true)]
async fn two_spokes_come_and_go_and_the_hub_is_as_it_was() {
    let (mut world, before) = with_hub();
    world.apply(&spoke("demo", 1));
    apply(&mut world, &spoke("other", 2)).await;
    assert_eq!(peerings(&world), ["hub-To-demo-vnet", "hub-To-other-vnet"]);
    assert_eq!(
        links(&world),
        ["demo-vnet-link", "other-vnet-link", "resolver"]
    );
    let stored = world.store.get("other").unwrap().object;
    assert_eq!(
        stored["spec"]["controlPlaneEndpoint"]["host"],
        "other.clusters.example"
    );
    assert_eq!(world.status("demo").notes, NONE);
    world.restart();
    assert_eq!(world.writes_during(1).await, NONE);

    delete(&mut world, "demo").await;
    assert_eq!(peerings(&world), ["hub-To-other-vnet"]);
    assert_eq!(links(&world), ["other-vnet-link", "resolver"]);
    assert!(world.get(&record("demo")).is_none() && world.get(&record("other")).is_some());
    delete(&mut world, "other").await;
    before.assert_restored(&world.sim);
}

#[tokio::test(start_paused = true)]
async fn our_failed_link_in_a_shared_zone_is_repaired() {
    let (mut world, _) = with_hub();
    let failure = fault(
        "PUT",
        "demo-vnet-link",
        Phase::Operation,
        500,
        "InternalOperationError",
    );
    world.sim.add_fault(failure);
    apply(&mut world, &spoke("demo", 1)).await;
    let mut writes = world.writes_since(0);
    writes.retain(|it| it.contains("virtualNetworkLinks"));
    assert_eq!(writes, ["PUT virtualNetworkLinks/demo-vnet-link"; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_second_cluster_with_the_same_names_takes_nothing_from_the_first() {
    let (mut world, _) = with_hub();
    apply(&mut world, &spoke("demo", 1)).await;
    let (first, before) = (world.get(&record("demo")), Snapshot::of(&world.sim));
    let mut twin = spoke("other", 1);
    spec(&mut twin)["privateDNSRecordName"] = json!("demo");
    spec(&mut twin)["vnet"]["name"] = json!("demo-vnet");
    world.apply(&twin);
    world
        .until("it has a link", |world| links(world).len() == 3)
        .await;
    let message = world.reported("other", Reason::NotOwned).await;
    assert!(
        message.contains("DNS record clusters.example/demo"),
        "{message}"
    );
    assert!(
        message.contains("peering hub/hub-To-demo-vnet"),
        "{message}"
    );

    delete(&mut world, "other").await;
    assert_eq!(world.get(&record("demo")), first);
    before.assert_restored(&world.sim);
}

#[tokio::test(start_paused = true)]
async fn a_shared_zone_is_never_created_nor_linked_to_the_hub() {
    let (mut world, _) = with_hub();
    world.admin(
        "DELETE",
        &hub::id(&format!("{ZONE}/virtualNetworkLinks/resolver")),
        None,
    );
    world.admin("DELETE", &hub::id(ZONE), None);
    world.apply(&spoke("demo", 1));
    let message = world.reported("demo", Reason::ResourceNotFound).await;
    assert!(message.contains(&hub::id(ZONE)), "{message}");

    world.admin("PUT", &hub::id(ZONE), json!({ "location": "global" }));
    world.converge().await;
    assert_eq!(links(&world), ["demo-vnet-link"]);
    let note = world.status("demo").notes.concat();
    assert!(
        note.contains(&format!("--virtual-network {}", hub::id(VNET))),
        "{note}"
    );
}

#[rstest]
#[case::it_may_read_the_hub(&["Microsoft.Network/virtualNetworks/peer/action", "*/read"])]
#[case::it_may_only_peer(&["Microsoft.Network/virtualNetworks/peer/action"])]
#[tokio::test(start_paused = true)]
async fn what_the_hubs_owner_is_told_to_create_is_used_and_stays(#[case] on_hub: &[&str]) {
    let (mut world, _) = with_hub();
    restrict(
        &world,
        &[(hub::id(VNET), on_hub), (hub::id(ZONE), &["*/read"])],
    );
    world.apply(&spoke("demo", 1));
    let vnet = network("demo", "virtualNetworks/demo-vnet");
    let place = format!(
        "--subscription {} --resource-group connectivity",
        hub::SUBSCRIPTION
    );
    for command in [
        format!(
            "peering create {place} --vnet-name hub --name to-demo-vnet --remote-vnet {vnet} --allow-vnet-access true"
        ),
        format!(
            "link vnet create {place} --zone-name clusters.example --name demo-vnet-link --virtual-network {vnet}"
        ),
        format!(
            "add-record {place} --zone-name clusters.example --record-set-name demo --ipv4-address 10.1.0.100"
        ),
    ] {
        until_it_says(&mut world, &command).await;
    }

    world.restart();
    let peering = json!({ "properties": { "remoteVirtualNetwork": { "id": vnet } } });
    let address =
        json!({ "properties": { "ttl": 3600, "aRecords": [{ "ipv4Address": "10.1.0.100" }] } });
    world.admin(
        "PUT",
        &hub::id(&format!("{VNET}/virtualNetworkPeerings/to-demo-vnet")),
        peering,
    );
    world.admin(
        "PUT",
        &hub::id(&format!("{ZONE}/virtualNetworkLinks/any")),
        hub::link_to(&vnet),
    );
    world.admin("PUT", &record("demo"), address);
    // The identity could now undo all of that.
    if on_hub.len() > 1 {
        restrict(&world, &[(hub::group(), &["*"])]);
    }
    let start = world.sim.request_count();
    world.converge().await;
    assert_eq!(world.writes_during(1).await, NONE);
    assert_eq!(world.problems("demo"), []);
    delete(&mut world, "demo").await;
    let requests = world.requests_since(start).into_iter();
    let mut in_hub = requests.filter(|it| it.is_write() && it.path.contains(hub::SUBSCRIPTION));
    assert_eq!(in_hub.next().map(|it| it.path), None);
}

#[rstest]
#[case::it_may_read_the_hub(&["*/read"])]
#[case::it_may_do_nothing_there(&[])]
#[tokio::test(start_paused = true)]
async fn a_cluster_that_never_got_into_the_hub_can_be_deleted(#[case] actions: &[&str]) {
    let (mut world, before) = with_hub();
    restrict(&world, &[(hub::group(), actions)]);
    world.apply(&spoke("demo", 1));
    until_it_says(
        &mut world,
        "may not create the peering demo-vnet/demo-vnet-To-hub",
    )
    .await;
    delete(&mut world, "demo").await;
    before.assert_restored(&world.sim);
}

/// The same with its zone in a resource group of its own subscription.
fn with_zone_in(group: &str, mut cluster: Value) -> Value {
    let zone =
        json!({ "privateDNSZoneSubscriptionID": null, "privateDNSZoneResourceGroup": group });
    json_patch::merge(spec(&mut cluster), &zone);
    cluster
}

fn without_peerings(mut cluster: Value) -> Value {
    spec(&mut cluster)["vnet"]["peerings"] = json!([]);
    cluster
}

fn another_clusters_record() -> Value {
    let (address, owner) = (
        json!({ "ipv4Address": "10.9.0.100" }),
        json!({ "capzcluster": "twin" }),
    );
    json!({ "properties": { "ttl": 300, "aRecords": [address], "metadata": owner } })
}

#[rstest]
#[case::in_a_shared_zone("demo")]
#[case::in_an_existing_zone("")]
#[tokio::test(start_paused = true)]
async fn a_record_that_another_cluster_creates_first_stays_its_own(#[case] name: &str) {
    let (mut world, _) = with_hub();
    world.admin("PUT", &group("dns"), json!({ "location": "westeurope" }));
    world.admin(
        "PUT",
        &network("dns", ZONE),
        json!({ "location": "global" }),
    );
    let mut once = Some(());
    world.wire.conditions().before_put = Some(Box::new(move |sim, path| {
        if path.contains("/A/") && once.take().is_some() {
            sim.admin("PUT", path, another_clusters_record());
        }
    }));
    let mut cluster = with_zone_in("dns", spoke("demo", 1));
    spec(&mut cluster)["privateDNSRecordName"] = json!(name);
    world.apply(&cluster);
    world.pass(SYNC_PERIOD).await;
    let message = world.status("demo").messages(Reason::NotOwned);
    assert!(message.is_some_and(|it| it.contains("DNS record")));

    delete(&mut world, "demo").await;
    let name = if name.is_empty() { "apiserver" } else { name };
    let live = world.get(&network("dns", &format!("{ZONE}/A/{name}")));
    let address = &live.unwrap()["properties"]["aRecords"][0]["ipv4Address"];
    assert_eq!(address, "10.9.0.100");
}

#[rstest]
#[case::deleted(|_: &mut World| {})]
#[case::the_peering_is_dropped_first(|it: &mut World| it.apply(&without_peerings(spoke("demo", 1))))]
#[case::deleted_while_a_subnet_cannot_be_read(|it: &mut World| it.sim.add_fault(Fault {
    times: 20,
    ..fault("GET", "subnets/cp$", Phase::Before, 500, "InternalServerError")
}))]
#[tokio::test(start_paused = true)]
async fn a_claim_deletes_nothing_that_has_its_name_and_serves_another_network(
    #[case] meanwhile: fn(&mut World),
) {
    let (mut world, _) = with_hub();
    apply(&mut world, &spoke("demo", 1)).await;
    world.restart();
    let twin = hub::id("virtualNetworks/demo-vnet");
    let peering = hub::id(&format!("{VNET}/virtualNetworkPeerings/hub-To-demo-vnet"));
    world.admin("PUT", &twin, manifest::foreign_network("10.9.0.0/24"));
    world.admin("DELETE", &peering, None);
    let to_twin = json!({ "properties": { "remoteVirtualNetwork": { "id": twin } } });
    world.admin("PUT", &peering, to_twin);
    world.admin("PUT", &record("demo"), another_clusters_record());

    // An edit is given the time to be applied. Otherwise the deletion is the first to see all that.
    let version = world.store.version();
    meanwhile(&mut world);
    if world.store.version() != version {
        world.pass(SYNC_PERIOD).await;
    }
    delete(&mut world, "demo").await;
    let stays = [peering, record("demo")].map(|it| world.get(&it).is_some());
    assert_eq!(stays, [true; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_zone_to_share_is_not_created_in_someone_elses_resource_group() {
    let (mut world, _) = with_hub();
    world.admin("PUT", &group("spokes"), json!({ "location": "westeurope" }));
    let mut cluster = with_zone_in("spokes", spoke("demo", 1));
    spec(&mut cluster)["vnet"]["resourceGroup"] = json!("spokes");
    world.apply(&cluster);
    world.pass(SYNC_PERIOD).await;
    let message = world.status("demo").messages(Reason::ResourceNotFound);
    assert!(message.is_some_and(|it| it.contains(ZONE)));
    assert_eq!(world.get(&network("spokes", ZONE)), None);
}

#[tokio::test(start_paused = true)]
async fn our_own_zone_uses_and_keeps_the_links_of_others() {
    let (mut world, _) = with_hub();
    let cluster = with_zone_in("demo", spoke("demo", 1));
    apply(&mut world, &without_peerings(cluster.clone())).await;
    let in_zone = |path: &str| network("demo", &format!("{ZONE}/{path}"));
    // A virtual network can be linked to only one zone of a name.
    let resolver = hub::id(&format!("{ZONE}/virtualNetworkLinks/resolver"));
    world.admin("DELETE", &resolver, None);
    let theirs = in_zone("virtualNetworkLinks/theirs");
    world.admin("PUT", &theirs, hub::link_to(&hub::id(VNET)));
    world.apply(&cluster);
    apply(&mut world, &with_zone_in("demo", spoke("other", 2))).await;

    delete(&mut world, "demo").await;
    let stays = [theirs, in_zone("A/other"), in_zone("A/demo")].map(|it| world.get(&it).is_some());
    assert_eq!(stays, [true, true, false]);
}

#[tokio::test(start_paused = true)]
async fn the_owner_is_told_to_delete_the_peering_that_an_earlier_cluster_left() {
    let (mut world, _) = with_hub();
    apply(&mut world, &without_peerings(spoke("demo", 1))).await;
    let theirs = hub::id(&format!("{VNET}/virtualNetworkPeerings/to-demo-vnet"));
    let vnet = network("demo", "virtualNetworks/demo-vnet");
    let peering = json!({ "properties": { "remoteVirtualNetwork": { "id": vnet } } });
    world.admin("PUT", &theirs, peering);
    apply(&mut world, &spoke("demo", 1)).await;
    delete(&mut world, "demo").await;

    world.apply(&spoke("demo", 1));
    until_it_says(&mut world, &format!("peering delete --ids {theirs}")).await;
    world.admin("DELETE", &theirs, None);
    world.converge().await;
    assert_eq!(peerings(&world), ["hub-To-demo-vnet"]);
}

#[tokio::test(start_paused = true)]
async fn a_deny_assignment_on_the_hub_is_a_matter_for_its_owner() {
    let (mut world, before) = with_hub();
    for method in ["PUT", "DELETE"] {
        let code = "DenyAssignmentAuthorizationFailed";
        world.sim.add_fault(Fault {
            times: u32::MAX,
            ..fault(method, "hub-To-demo-vnet", Phase::Before, 403, code)
        });
    }
    world.apply(&spoke("demo", 1));
    until_it_says(&mut world, "--vnet-name hub --name to-demo-vnet").await;
    delete(&mut world, "demo").await;
    before.assert_restored(&world.sim);
}
