//! Edits and drift: what changes in Azure, with how many writes, and what is left alone.

use azure_sim::{Config, Switches};
use capz::engine::Reason;
use serde_json::{Value, json};

use crate::harness::{
    World, compute, group,
    manifest::{self, foreign_rule, rule},
    network,
};

fn with_rules(control_plane: Value, nodes: Value) -> Value {
    let subnet = |name, role, rules| json!({ "name": name, "role": role, "securityGroup": { "name": name, "securityRules": rules } });
    manifest::cluster(
        "demo",
        json!({ "networkSpec": { "subnets": [subnet("cp", "control-plane", control_plane), subnet("nodes", "node", nodes)] } }),
    )
}

fn add_rule(group: &mut Value, name: &str, priority: u32) {
    group["properties"]["securityRules"]
        .as_array_mut()
        .unwrap()
        .push(foreign_rule(name, priority));
}

#[tokio::test(start_paused = true)]
async fn a_write_made_from_a_stale_read_never_lands() {
    let (mut world, id) = (
        World::default(),
        network("demo", "networkSecurityGroups/nodes"),
    );
    world.apply(&with_rules(json!([]), json!([])));
    world.converge().await;
    world.edit(&id, |group| add_rule(group, "first", 500));
    let mut once = Some(());
    world.wire.conditions().before_put = Some(Box::new(move |sim, path| {
        if once.take().is_some() {
            sim.admin(
                "PUT",
                format!("{path}/securityRules/second"),
                foreign_rule("second", 501),
            );
            sim.settle();
        }
    }));
    world.apply(&with_rules(json!([]), json!([rule("ours", 3000, "*")])));
    world.converge().await;
    assert_eq!(
        world.names(&id, "securityRules"),
        ["first", "ours", "second"]
    );
    assert!(
        world
            .requests_since(0)
            .iter()
            .any(|request| request.status == 412)
    );
}

#[tokio::test(start_paused = true)]
async fn rules_are_narrowed_removed_and_reversed_in_one_write() {
    let (mut world, id) = (
        World::default(),
        network("demo", "networkSecurityGroups/cp"),
    );
    world.apply(&with_rules(
        json!([
            rule("a", 3000, "*"),
            rule("b", 3001, "*"),
            rule("c", 3002, "*")
        ]),
        json!([]),
    ));
    world.converge().await;
    world.edit(&id, |group| add_rule(group, "theirs", 500));
    let mut denied = rule("c", 3002, "*");
    denied["action"] = "Deny".into();
    world.apply(&with_rules(
        json!([rule("a", 3000, "10.0.0.0/8"), denied]),
        json!([]),
    ));

    assert_eq!(
        world.writes_during(3).await,
        ["PUT networkSecurityGroups/cp"]
    );
    assert_eq!(
        world.names(&id, "securityRules"),
        ["a", "allow_apiserver", "allow_ssh", "c", "theirs"]
    );
    let properties =
        |name| world.get(&format!("{id}/securityRules/{name}")).unwrap()["properties"].clone();
    assert_eq!(properties("a")["sourceAddressPrefix"], "10.0.0.0/8");
    assert_eq!(properties("c")["access"], "Deny");
}

#[tokio::test(start_paused = true)]
async fn a_policys_tag_stays_and_causes_no_write() {
    let switches = Switches {
        policy_tags: [("cost-centre".into(), "7".into())].into(),
        ..Switches::default()
    };
    let mut world = World::new(
        Config {
            switches,
            ..Config::default()
        },
        Default::default(),
    );
    world.apply_demo();
    world.apply(&manifest::cluster(
        "demo",
        json!({ "additionalTags": { "env": "dev", "old": "1" } }),
    ));
    world.converge().await;
    assert_eq!(world.writes_during(3).await, [""; 0]);

    world.apply(&manifest::cluster(
        "demo",
        json!({ "additionalTags": { "env": "prod" } }),
    ));
    assert!(
        world
            .writes_during(1)
            .await
            .iter()
            .all(|write| write.starts_with("PATCH"))
    );
    for id in [
        group("demo"),
        network("demo", "loadBalancers/demo-public-lb"),
        compute("demo", "virtualMachines/demo-md"),
    ] {
        let tags = &world.get(&id).unwrap()["tags"];
        assert_eq!(
            [&tags["env"], &tags["old"], &tags["cost-centre"]],
            [&json!("prod"), &Value::Null, &json!("7")],
            "{id}"
        );
    }
    assert_eq!(world.writes_during(3).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn drift_is_repaired_at_the_next_resync_and_its_fields_are_named() {
    let (mut world, id) = (
        World::running().await,
        network("demo", "loadBalancers/demo-public-lb"),
    );
    world.edit(&id, |balancer| {
        balancer["properties"]["probes"][0]["properties"]["requestPath"] = "/".into()
    });
    assert_eq!(
        world.writes_during(1).await,
        ["PUT loadBalancers/demo-public-lb"]
    );
    assert_eq!(
        world.status("demo").changes.last().unwrap().fields,
        ["properties.probes[HTTPSProbe].properties.requestPath"]
    );
    assert_eq!(world.names(&id, "inboundNatRules"), ["demo-cp"]);
}

#[tokio::test(start_paused = true)]
async fn drift_on_a_machine_is_only_reported() {
    let mut world = World::running().await;
    world.edit(&network("demo", "networkInterfaces/demo-md-nic"), |nic| {
        nic["properties"]["enableIPForwarding"] = true.into()
    });
    world.apply(&manifest::worker(
        "demo",
        "demo-md",
        json!({ "vmSize": "Standard_D4s_v3" }),
    ));
    assert_eq!(world.writes_during(1).await, [""; 0]);
    let status = world.status("demo-md");
    assert!(status.converged);
    assert!(
        ["enableIPForwarding", "vmSize"]
            .iter()
            .all(|field| status.notes.concat().contains(field)),
        "{status:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn an_update_that_azure_undoes_is_not_repeated() {
    let (mut world, id) = (
        World::default(),
        network("demo", "networkSecurityGroups/nodes"),
    );
    world.apply(&with_rules(json!([]), json!([])));
    world.converge().await;
    world.wire.conditions().rewrite_put =
        Some(|body| body["properties"]["securityRules"] = json!([]));
    world.apply(&with_rules(json!([]), json!([rule("ours", 3000, "*")])));
    assert_eq!(
        world.writes_during(2).await,
        ["PUT networkSecurityGroups/nodes"]
    );
    assert!(
        world
            .reported("demo", Reason::NotConverging)
            .await
            .contains("securityRules[ours]")
    );

    // Another edit is tried at once.
    world.wire.conditions().rewrite_put = None;
    world.apply(&with_rules(json!([]), json!([rule("ours", 3001, "*")])));
    world.writes_during(0).await;
    assert_eq!(world.names(&id, "securityRules"), ["ours"]);
}

#[tokio::test(start_paused = true)]
async fn control_plane_machines_made_together_get_a_port_each_without_a_refusal() {
    let mut world = World::default();
    world.apply(&manifest::cluster("demo", Value::Null));
    (0..4).for_each(|n| {
        world.apply(&manifest::control_plane(
            "demo",
            &format!("demo-cp{n}"),
            Value::Null,
        ))
    });
    world.converge().await;
    let balancer = world
        .get(&network("demo", "loadBalancers/demo-public-lb"))
        .unwrap();
    let rules = balancer["properties"]["inboundNatRules"]
        .as_array()
        .unwrap();
    let mut ports: Vec<_> = rules
        .iter()
        .map(|rule| rule["properties"]["frontendPort"].as_u64().unwrap())
        .collect();
    ports.sort_unstable();
    assert_eq!(ports, [22, 2201, 2202, 2203]);
    let refused: Vec<_> = world
        .requests_since(0)
        .into_iter()
        .filter(|request| request.is_write() && request.status >= 400)
        .collect();
    assert_eq!(refused, []);
}
