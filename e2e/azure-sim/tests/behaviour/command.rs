//! The `azure-sim` binary.

use azure_sim::{SUBSCRIPTION, TENANT};
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::{Server, command, with};

#[tokio::test]
async fn it_serves_arm_and_discovery_over_https_at_the_address_that_it_writes() {
    let dir = tempfile::tempdir().unwrap();
    let server = Server::start(dir.path(), 50);
    let sim: Value = std::fs::read_to_string(&server.file)
        .unwrap()
        .parse()
        .unwrap();
    let [url, ca, token] = ["url", "ca", "token"].map(|key| sim[key].as_str().unwrap());
    let ca = reqwest::Certificate::from_pem(&std::fs::read(ca).unwrap()).unwrap();
    let client = reqwest::Client::builder()
        .tls_certs_only([ca])
        .no_proxy()
        .build()
        .unwrap();

    let group =
        format!("{url}/subscriptions/{SUBSCRIPTION}/resourceGroups/capz-ci?api-version=2021-04-01");
    assert_eq!(client.get(&group).send().await.unwrap().status(), 401);
    let accepted = client
        .delete(&group)
        .bearer_auth(token)
        .send()
        .await
        .unwrap();
    assert_eq!(accepted.headers()["retry-after"], "1");
    assert!(
        accepted.headers()["location"]
            .to_str()
            .unwrap()
            .starts_with(url)
    );

    let by_name = url.replace("127.0.0.1", "localhost");
    let discovery = client
        .get(format!(
            "{by_name}/{TENANT}/v2.0/.well-known/openid-configuration"
        ))
        .send()
        .await
        .unwrap();
    let discovery: Value = discovery.json().await.unwrap();
    assert!(
        discovery["token_endpoint"]
            .as_str()
            .unwrap()
            .ends_with(&format!("/{TENANT}/oauth2/v2.0/token"))
    );
}

/// A recording of our own making: a route table is created and its operation polled.
fn recording() -> Value {
    let table = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/routeTables/t";
    let operation = "/subscriptions/s/providers/Microsoft.Network/locations/westus/operations/o?api-version=2024-03-01";
    let create = json!({
        "n": 1, "method": "PUT", "url": format!("{table}?api-version=2024-03-01"),
        "request": { "location": "westus" },
        "status": 201, "headers": { "azure-asyncoperation": operation },
        "response": {
            "id": table, "name": "t", "type": "Microsoft.Network/routeTables", "location": "westus", "etag": "e",
            "properties": {
                "provisioningState": "Updating", "disableBgpRoutePropagation": false, "routes": [],
                "resourceGuid": "00000000-0000-0000-0000-000000000000",
            },
        },
    });
    let poll = json!({ "n": 2, "method": "GET", "url": operation, "status": 200, "response": { "status": "Succeeded" } });
    let scenario = json!({ "name": "one", "selfContained": true, "exchanges": [create, poll] });
    json!({ "format": 1, "subject": "routeTables", "scenarios": [scenario] })
}

#[rstest]
#[case("/subject", json!("routeTables"), 0, "1 of 1 scenarios match (2 answers compared)")]
#[case("/scenarios/0/exchanges/0/status", json!(200), 1, "status: Azure had 200, the simulator 201")]
#[case("/scenarios/0/exchanges/0/headers/location", json!("x"), 1, "header location")]
#[case("/scenarios/0/exchanges/0/response/properties/routes", json!([1]), 1, "body.properties.routes.0")]
#[case("/scenarios/0/exchanges/1/response/status", json!("Failed"), 1, "body.status")]
#[case("/scenarios/0/exchanges/1/url", json!("/operations/other?v"), 1, "one that no answer had named")]
#[case("/scenarios/0/selfContained", json!(false), 0, "1 not self-contained")]
#[case("/format", json!(2), 2, "is not a recording")]
fn replay_exits_with_its_verdict(
    #[case] pointer: &str,
    #[case] value: Value,
    #[case] exit: i32,
    #[case] says: &str,
) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, with(recording(), pointer, value).to_string()).unwrap();
    let output = command().arg("replay").arg(file.path()).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(
        output.status.code() == Some(exit) && said.contains(says),
        "{:?}: {said}",
        output.status
    );
}
