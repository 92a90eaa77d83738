//! Long-running operations, ETags, concurrent writes, and the deletion of groups.

use std::collections::BTreeSet;
use std::time::Duration;

use azure_sim::{Config, Contention};
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::*;

/// The status, A and L for the polling headers, `Retry-After`, and the state in the body.
fn style(answer: &Answer) -> String {
    let mark = |name, letter: &str| answer.header(name).map(|_| letter.to_owned());
    let state = Some(answer.state().to_owned()).filter(|state| !state.is_empty());
    let wait = answer.retry_after().map(|seconds| seconds.to_string());
    let parts = [
        Some(answer.status.to_string()),
        mark("azure-asyncoperation", "A"),
        mark("location", "L"),
        wait,
        state,
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

#[test]
fn each_type_answers_in_its_own_style() {
    let azure = Azure::new();
    let plain = azure.located(json!({}));
    let disk =
        azure.located(json!({ "creationData": { "createOption": "Empty" }, "diskSizeGB": 8 }));
    let rows = [
        (
            VNET,
            azure.vnet("10.0.0.0/16"),
            "201 A 3 Updating",
            "202 A L 10",
        ),
        (
            SUBNET,
            subnet("10.0.0.0/24"),
            "201 A 3 Updating",
            "202 A L 10",
        ),
        (
            "networkSecurityGroups/a",
            plain.clone(),
            "201 A 1 Updating",
            "202 A L 1",
        ),
        (
            "routeTables/a",
            plain.clone(),
            "201 A 2 Updating",
            "202 A L 2",
        ),
        (
            "natGateways/a",
            azure.standard(json!({})),
            "201 A 10 Updating",
            "202 A L 10",
        ),
        (
            LB,
            azure.standard(json!({})),
            "201 A Succeeded",
            "202 A L 10",
        ),
        (NIC, azure.nic(), "201 Succeeded", "202 A L 4"),
        (
            "privateDnsZones/a.test",
            json!({ "location": "global" }),
            "202 A L 30",
            "202 A L 30",
        ),
        (
            "privateDnsZones/a.test/A/www",
            json!({ "properties": { "ttl": 1 } }),
            "201",
            "200",
        ),
        ("availabilitySets/a", plain.clone(), "200", "200"),
        ("disks/a", disk, "202 A L 2 Updating", "202 A L"),
        (VM, azure.vm(), "201 A 10 Creating", "202 A L 10"),
        (
            "virtualMachines/vm/extensions/a",
            azure.extension(),
            "201 A Creating",
            "202 A L",
        ),
        ("userAssignedIdentities/abc", plain, "201 L", "200"),
    ];
    for (name, body, created, _) in &rows {
        assert_eq!(style(&azure.put(name, body.clone())), *created, "{name}");
        azure.sim.settle();
    }
    for (name, _, _, deleted) in rows.iter().rev() {
        assert_eq!(style(&azure.delete(name)), *deleted, "{name}");
        azure.sim.settle();
        assert_eq!(azure.get(name).status, 404, "{name}");
    }
    assert_eq!(style(&azure.delete("")), "202 L 15");
}

#[test]
fn status_and_result_urls_tell_when_the_work_is_over() {
    let azure = Azure::new().with_network();
    let accepted = azure.delete(VNET);
    let result = accepted.header("location").unwrap();
    assert_eq!(
        azure.poll(&accepted).body,
        json!({ "status": "InProgress" })
    );
    assert_eq!(
        (azure.get(result).status, azure.get(VNET).state()),
        (202, "Deleting")
    );
    assert_eq!(
        azure.finish(&accepted).body,
        json!({ "status": "Succeeded" })
    );
    assert_eq!(azure.get(result).status, 204);

    let rebuilt = result.split("&s=").next().unwrap();
    assert_eq!(azure.get(rebuilt).status, 400, "a polling URL is opaque");
    azure.wait(25 * 3600);
    assert_eq!(azure.get(result).outcome(), (404, "NotFound"));
}

#[test]
fn private_dns_polls_with_202_and_fails_a_condition_late() {
    let azure = Azure::new();
    let (name, zone) = ("privateDnsZones/a.test", json!({ "location": "global" }));
    assert_eq!(azure.poll(&azure.put(name, zone.clone())).status, 202);
    azure.sim.settle();
    let again = azure.send("PUT", name, &[("if-none-match", "*")], &zone);
    assert_eq!(again.status, 202);
    assert_eq!(azure.finish(&again).outcome(), (200, "PreconditionFailed"));
    assert_eq!(azure.get(name).state(), "Succeeded");
}

#[tokio::test(start_paused = true)]
async fn time_is_tokios_and_the_scale_shortens_it() {
    let azure = Azure::with(Config {
        time_scale: 4.0,
        ..Config::default()
    })
    .with_nic();
    assert_eq!(azure.put(VM, azure.vm()).retry_after(), Some(3));
    tokio::time::sleep(Duration::from_millis(2900)).await;
    assert_eq!(azure.get(VM).state(), "Creating");
    tokio::time::sleep(Duration::from_millis(8200)).await;
    assert_eq!(azure.get(VM).state(), "Succeeded");
}

#[test]
fn a_seed_decides_everything() {
    let run = |seed| {
        let azure = Azure::seeded(seed).with_vm().with_lb();
        (azure.sim.resources(), azure.sim.requests())
    };
    assert_eq!(run(7), run(7));
    assert_ne!(run(7).0, run(8).0);
}

#[test]
fn an_etag_is_shared_with_children_and_stale_once_the_operation_ends() {
    let azure = Azure::new().with_network();
    let conditional =
        |etag: &str| azure.send("PUT", SUBNET, &[("if-match", etag)], &subnet("10.0.1.0/24"));
    let accepted = conditional(azure.get(VNET).header("etag").unwrap());
    assert_eq!(accepted.status, 200);
    azure.sim.settle();
    let stale = conditional(accepted.text("/etag"));
    assert_eq!(
        (stale.outcome(), stale.detail()),
        (
            (412, "PreconditionFailed"),
            "PreconditionFailedEtagMismatch"
        )
    );
}

#[rstest]
#[case::create_only_on_what_exists("PUT", VNET, "if-none-match", "*", 412)]
#[case::create_only_on_what_does_not("PUT", "virtualNetworks/new", "if-none-match", "*", 201)]
#[case::update_only_on_what_does_not("PUT", "virtualNetworks/new", "if-match", "*", 412)]
#[case::a_stale_delete("DELETE", VNET, "if-match", "W/\"old\"", 412)]
fn conditions_are_checked(
    #[case] method: &str,
    #[case] name: &str,
    #[case] header: &str,
    #[case] value: &str,
    #[case] status: u16,
) {
    let azure = Azure::new().with_network();
    let body = if method == "PUT" {
        azure.vnet("10.0.0.0/16")
    } else {
        Value::Null
    };
    assert_eq!(
        azure.send(method, name, &[(header, value)], &body).status,
        status
    );
}

#[test]
fn a_second_write_under_one_network_meets_each_of_three_outcomes() {
    let mut seen = BTreeSet::new();
    for seed in 0..24 {
        let azure = Azure::seeded(seed).with_network();
        let first = azure.put("virtualNetworks/vnet/subnets/a", subnet("10.0.1.0/24"));
        let second = azure.put("virtualNetworks/vnet/subnets/b", subnet("10.0.2.0/24"));
        let first = azure.finish(&first);
        let (status, code) = second.outcome();
        assert_eq!(
            azure.get("virtualNetworks/vnet/subnets/b").status == 200,
            status == 201
        );
        assert_eq!(
            azure.get("virtualNetworks/vnet/subnets/a").state(),
            "Succeeded"
        );
        assert!(status != 429 || second.retry_after().is_some());
        seen.insert(format!(
            "{status} {code}/{}, {}/{}",
            second.detail(),
            first.text("/status"),
            first.detail()
        ));
    }
    let expected = [
        "201 /, Canceled/CanceledAndSupersededDueToAnotherOperation",
        "409 AnotherOperationInProgress/, Succeeded/",
        "429 RetryableError/RetryableErrorDueToAnotherOperation, Succeeded/",
    ];
    assert_eq!(Vec::from_iter(seen), expected);
}

#[test]
fn a_superseded_delete_leaves_the_subnet() {
    let azure = Azure::new().with_network();
    azure
        .sim
        .switch(|switches| switches.contention = Some(Contention::Supersede));
    let delete = azure.delete(SUBNET);
    azure.make("virtualNetworks/vnet/subnets/b", subnet("10.0.2.0/24"));
    assert_eq!(azure.poll(&delete).text("/status"), "Canceled");
    assert_eq!(azure.get(SUBNET).state(), "Succeeded");
}

#[test]
fn a_group_goes_with_all_in_it_and_takes_no_writes_meanwhile() {
    let untouched = azure_sim::Simulator::new(Config::default()).resources();
    let azure = Azure::new().with_vm().with_lb();
    let accepted = azure.delete("");
    assert_eq!(azure.get("").state(), "Deleting");
    assert_eq!(
        azure.put("publicIPAddresses/b", azure.ip()).outcome(),
        (409, "ResourceGroupBeingDeleted")
    );
    azure.sim.settle();
    assert_eq!(azure.get(accepted.header("location").unwrap()).status, 200);
    assert_eq!(azure.sim.resources(), untouched);
}

#[test]
fn a_group_stays_while_another_uses_what_is_in_it() {
    let azure = Azure::new().with_network().with_lb();
    let other = azure.in_group(&format!("{}-other", azure.group), REGION);
    other.make(NIC, azure.nic());
    let accepted = azure.delete("");
    azure.sim.settle();
    assert_eq!(
        azure.get(accepted.header("location").unwrap()).outcome(),
        (409, "ResourceGroupDeletionBlocked")
    );
    assert_eq!(
        (
            azure.get("").state(),
            azure.get(VNET).status,
            azure.get(LB).status
        ),
        ("Succeeded", 200, 404)
    );
    other.remove("");
    azure.remove("");
}
