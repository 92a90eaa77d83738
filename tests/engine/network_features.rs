//! Routes, DNS servers, application security groups and Private Link services, as their spec changes.

use capz::model::Reason;
use serde_json::{Value, json};

use crate::{
    harness::{
        World, group,
        hub::{self, FIREWALL},
        manifest, network,
        snapshot::Snapshot,
    },
    landing_zone::{NONE, apply, delete, spec, spoke, with_hub},
};

#[tokio::test(start_paused = true)]
async fn routes_change_beside_the_cloud_providers_and_the_default_route_stays() {
    let (mut world, _) = with_hub();
    let table = network("demo", "routeTables/demo-node-routetable");
    let with_routes = |routes: Value| {
        let mut cluster = spoke("demo", 1);
        spec(&mut cluster)["subnets"][1]["routeTable"]["routes"] = routes;
        cluster
    };
    world.apply(&with_routes(json!([])));
    world.reported("demo", Reason::DefaultRouteMissing).await;
    world.writes_during(0).await;
    assert_ne!(
        world.store.get("demo").unwrap().object["status"]["ready"],
        true
    );
    world.edit(&table, |table| {
        let pods = json!({ "addressPrefix": "192.168.0.0/24", "nextHopType": "VirtualAppliance", "nextHopIpAddress": "10.1.1.4" });
        table["properties"]["routes"] = json!([{ "name": "node", "properties": pods }]);
    });

    let drop = json!({ "name": "drop", "addressPrefix": "192.0.2.0/24", "nextHopType": "None" });
    apply(
        &mut world,
        &with_routes(json!([hub::default_route(FIREWALL), drop])),
    )
    .await;
    assert_eq!(world.names(&table, "routes"), ["default", "drop", "node"]);
    let gateway = json!({ "name": "default", "addressPrefix": "0.0.0.0/0", "nextHopType": "VirtualNetworkGateway" });
    apply(&mut world, &with_routes(json!([gateway]))).await;
    let route = world.get(&format!("{table}/routes/default")).unwrap();
    assert_eq!(route["properties"]["nextHopType"], "VirtualNetworkGateway");

    world.apply(&with_routes(json!([])));
    world.reported("demo", Reason::DefaultRouteMissing).await;
    assert_eq!(world.writes_during(0).await, NONE);
    assert_eq!(world.names(&table, "routes"), ["default", "node"]);
}

#[tokio::test(start_paused = true)]
async fn a_route_table_and_a_security_group_elsewhere_are_never_written() {
    let (mut world, _) = with_hub();
    let located = |properties| json!({ "location": "westeurope", "properties": properties });
    let route = json!({ "addressPrefix": "0.0.0.0/0", "nextHopType": "VirtualAppliance", "nextHopIpAddress": FIREWALL });
    let routes = json!({ "routes": [{ "name": "out", "properties": route }] });
    world.admin(
        "PUT",
        &group("central"),
        json!({ "location": "westeurope" }),
    );
    world.admin(
        "PUT",
        &network("central", "routeTables/spokes"),
        located(routes),
    );
    world.admin(
        "PUT",
        &network("central", "networkSecurityGroups/spokes"),
        located(json!({})),
    );
    let before = Snapshot::of(&world.sim);

    let mut cluster = spoke("demo", 1);
    let nodes = &mut spec(&mut cluster)["subnets"][1];
    nodes["routeTable"] = json!({ "name": "spokes", "resourceGroup": "central" });
    nodes["securityGroup"] = json!({ "name": "spokes", "resourceGroup": "central", "securityRules": [manifest::rule("ours", 3000, "*")] });
    apply(&mut world, &cluster).await;
    let notes = world.status("demo").notes;
    assert_eq!(
        notes,
        ["The security group spokes is someone else's, so its securityRules are not applied."]
    );
    delete(&mut world, "demo").await;
    let mut requests = world.requests_since(0).into_iter();
    assert!(!requests.any(|it| it.is_write() && it.path.contains("/central/")));
    before.assert_restored(&world.sim);
}

#[tokio::test(start_paused = true)]
async fn dns_servers_are_ours_in_their_order_only_while_the_spec_has_them() {
    let mut world = World::default();
    let vnet = network("demo", "virtualNetworks/demo-vnet");
    let servers =
        |world: &World| world.get(&vnet).unwrap()["properties"]["dhcpOptions"]["dnsServers"].take();
    for given in [
        json!(["10.9.0.4"]),
        json!(["10.9.0.4", "10.9.0.5"]),
        json!(["10.9.0.5", "10.9.0.4"]),
        json!([]),
    ] {
        let spec = json!({ "networkSpec": { "vnet": { "dnsServers": given } } });
        apply(&mut world, &manifest::cluster("demo", spec)).await;
        assert_eq!(servers(&world), given);
    }
    world.edit(&vnet, |it| {
        it["properties"]["dhcpOptions"] = json!({ "dnsServers": ["10.9.0.9"] })
    });
    assert_eq!(world.writes_during(1).await, NONE);
}

#[tokio::test(start_paused = true)]
async fn a_rule_changes_between_addresses_and_application_security_groups() {
    let mut world = World::default();
    let workers = network("apps", "applicationSecurityGroups/workers");
    world.admin("PUT", &group("apps"), json!({ "location": "westeurope" }));
    world.admin("PUT", &workers, json!({ "location": "westeurope" }));
    let by_address = manifest::rule("a", 3000, "*");
    let mut by_group = by_address.clone();
    for side in ["source", "destination"] {
        by_group.as_object_mut().unwrap().remove(side);
        by_group[format!("{side}ApplicationSecurityGroups")] = json!([workers]);
    }
    for rule in [&by_group, &by_address, &by_group] {
        let subnets = json!([{ "name": "nodes", "role": "node", "securityGroup": { "securityRules": [rule] } }]);
        apply(
            &mut world,
            &manifest::cluster("demo", json!({ "networkSpec": { "subnets": subnets } })),
        )
        .await;
        let live = world.get(&network(
            "demo",
            "networkSecurityGroups/demo-node-nsg/securityRules/a",
        ));
        let live = &live.unwrap()["properties"];
        assert_eq!(live["sourceAddressPrefix"], rule["source"]);
        assert_eq!(
            live["destinationApplicationSecurityGroups"][0]["id"],
            rule["destinationApplicationSecurityGroups"][0]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_private_link_service_is_edited_and_stays_while_someone_is_connected() {
    let mut world = World::default();
    world.admin("PUT", &group("client"), json!({ "location": "westeurope" }));
    world.admin(
        "PUT",
        &network("client", "virtualNetworks/net"),
        manifest::foreign_network("172.18.0.0/24"),
    );
    let before = Snapshot::of(&world.sim);
    let with_links = |links: Value| {
        let balancer = json!({ "type": "Internal", "privateLinks": links });
        manifest::cluster(
            "demo",
            json!({ "networkSpec": { "apiServerLB": balancer } }),
        )
    };
    let service = network("demo", "privateLinkServices/api");
    let primary =
        json!({ "subnet": "nodes", "allocationMethod": "Static", "privateIPAddress": "10.1.0.10" });
    let plain = json!([{ "name": "api", "natIPConfigurations": [primary] }]);
    let open = json!([{
        "name": "api", "natIPConfigurations": [primary, { "subnet": "nodes" }], "enableProxyProtocol": true,
        "allowedSubscriptions": ["*"], "autoApprovedSubscriptions": [hub::SUBSCRIPTION],
    }]);
    apply(&mut world, &with_links(json!([]))).await;
    for (links, addresses, approved) in [
        (&plain, 1, json!([])),
        (&open, 2, json!([hub::SUBSCRIPTION])),
        (&plain, 1, json!([])),
    ] {
        apply(&mut world, &with_links(links.clone())).await;
        let live = &world.get(&service).unwrap()["properties"];
        assert_eq!(world.names(&service, "ipConfigurations").len(), addresses);
        assert_eq!(live["autoApproval"]["subscriptions"], approved);
        assert_eq!(live["enableProxyProtocol"], addresses == 2);
    }
    assert_eq!(world.writes_during(1).await, NONE);

    let endpoint = network("client", "privateEndpoints/api");
    let properties = json!({
        "subnet": { "id": network("client", "virtualNetworks/net/subnets/theirs") },
        "privateLinkServiceConnections": [{ "name": "api", "properties": { "privateLinkServiceId": service } }],
    });
    world.admin(
        "PUT",
        &endpoint,
        json!({ "location": "westeurope", "properties": properties }),
    );
    world.apply(&with_links(json!([])));
    let message = world.reported("demo", Reason::DeletionBlocked).await;
    assert!(message.contains("Private Link service api"), "{message}");
    world.admin("DELETE", &endpoint, None);
    world.converge().await;
    assert_eq!(world.get(&service), None);

    let mut cluster = with_links(plain);
    apply(&mut world, &cluster).await;
    cluster["spec"]["additionalTags"] = json!({ "team": "a" });
    apply(&mut world, &cluster).await;
    assert_eq!(world.get(&service).unwrap()["tags"]["team"], "a");
    // Its NIC must not keep the resource group.
    delete(&mut world, "demo").await;
    before.assert_restored(&world.sim);
}
