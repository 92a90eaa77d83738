//! The webhooks as an API server meets them, over HTTP on loopback.

use std::sync::Arc;

use axum::{Json, Router, routing::post};
use capz::{
    api::{
        FeatureGates, LEDGER,
        admission::{Entropy, EntropyError, Kind},
    },
    webhooks::router_with,
};
use reqwest::StatusCode;
use rstest::rstest;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::support::{Seeded, edited, object, stored, yaml};

const MUTATE_MACHINE: &str = "/mutate-infrastructure-cluster-x-k8s-io-v1beta1-azuremachine";
const VALIDATE_MACHINE: &str = "/validate-infrastructure-cluster-x-k8s-io-v1beta1-azuremachine";

/// A server that ends with the test's runtime.
pub struct Server(String);

impl Server {
    async fn start(entropy: impl Entropy + 'static) -> Self {
        Self::beside(Router::new(), entropy).await
    }

    /// The webhooks, reading other objects from `api_server`.
    pub async fn beside(api_server: Router, entropy: impl Entropy + 'static) -> Self {
        Self::gated(FeatureGates::default(), api_server, entropy).await
    }

    pub async fn gated(
        gates: FeatureGates,
        api_server: Router,
        entropy: impl Entropy + 'static,
    ) -> Self {
        let url = Self::serve(api_server).await.0.parse().unwrap();
        let kube = kube::Config::new(url).try_into().unwrap();
        Self::serve(router_with(gates, kube, Arc::new(entropy))).await
    }

    async fn serve(router: Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self(format!("http://{}", listener.local_addr().unwrap()));
        tokio::spawn(axum::serve(listener, router).into_future());
        server
    }

    pub async fn send(&self, path: &str, body: String) -> reqwest::Response {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .build()
            .unwrap();
        let request = client
            .post(format!("{}{path}", self.0))
            .header("content-type", "application/json");
        request.body(body).send().await.unwrap()
    }

    /// The `response` of the review that answers `review`.
    pub async fn ask(&self, path: &str, review: Value) -> Value {
        let response = self
            .send(path, review.to_string())
            .await
            .error_for_status()
            .unwrap();
        let mut answer: Value = response.json().await.unwrap();
        assert_eq!(
            (&answer["apiVersion"], &answer["kind"]),
            (&review["apiVersion"], &review["kind"])
        );
        assert_eq!(answer["response"]["uid"], review["request"]["uid"]);
        answer["response"].take()
    }
}

pub fn review(operation: &str, object: &Value, old: &Value) -> Value {
    let group = "infrastructure.cluster.x-k8s.io";
    json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {
            "uid": "7",
            "kind": { "group": group, "version": "v1beta1", "kind": "AzureMachine" },
            "resource": { "group": group, "version": "v1beta1", "resource": "azuremachines" },
            "operation": operation,
            "userInfo": {},
            "object": object,
            "oldObject": old,
        },
    })
}

fn creation(object: &Value) -> Value {
    review("CREATE", object, &Value::Null)
}

/// A machine as the API server sends it, with the schema's defaults.
fn machine(edit: &str) -> Value {
    let mut machine = object("AzureMachine", edit);
    Kind::of(&machine).unwrap().schema().decode(&mut machine);
    machine
}

#[tokio::test]
async fn the_patch_leads_to_the_defaulted_object_and_then_there_is_none() {
    let server = Server::start(Seeded(1)).await;
    let mut machine = machine("subnetName: a");
    let response = server.ask(MUTATE_MACHINE, creation(&machine)).await;
    assert_eq!(
        (&response["allowed"], &response["patchType"]),
        (&json!(true), &json!("JSONPatch"))
    );

    let bytes: Vec<u8> = serde_json::from_value(response["patch"].clone()).unwrap();
    json_patch::patch(
        &mut machine,
        &serde_json::from_slice::<json_patch::Patch>(&bytes).unwrap(),
    )
    .unwrap();
    assert_eq!(machine, stored("AzureMachine", "subnetName: a"));

    let again = server
        .ask(MUTATE_MACHINE, review("UPDATE", &machine, &machine))
        .await;
    assert_eq!(
        (&again["allowed"], again.get("patch")),
        (&json!(true), None)
    );
}

/// The stored machine lacks a default, and each update changes its ledger.
#[rstest]
#[case::the_managers_metadata("manager", "", false, false)]
#[case::the_managers_spec("manager", "providerID: a", true, false)]
#[case::a_users_metadata("user", "", true, true)]
#[tokio::test]
async fn only_the_managers_own_changes_of_metadata_pass_untouched(
    #[case] user: &str,
    #[case] edit: &str,
    #[case] gets_defaults: bool,
    #[case] keeps_ledger: bool,
) {
    let who = Json(json!({ "status": { "userInfo": { "username": "manager" } } }));
    let path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
    let server = Server::beside(Router::new().route(path, post(who)), Seeded(1)).await;
    let old = machine("subnetName: a");
    let mut new = edited(&old, edit);
    new["metadata"]["annotations"] = json!({ LEDGER: "{}" });
    let mut review = review("UPDATE", &new, &old);
    review["request"]["userInfo"]["username"] = user.into();

    let response = server.ask(MUTATE_MACHINE, review).await;
    assert_eq!(response["allowed"], true);
    let bytes: Option<Vec<u8>> = serde_json::from_value(response["patch"].clone()).unwrap();
    let patch = String::from_utf8(bytes.unwrap_or_default()).unwrap();
    assert_eq!(
        patch.contains("networkInterfaces"),
        gets_defaults,
        "{patch}"
    );
    assert_eq!(patch.contains("azure-ledger"), keeps_ledger, "{patch}");
}

#[tokio::test]
async fn a_refusal_is_an_invalid_status_with_every_cause() {
    let sent = edited(
        &stored("AzureMachine", ""),
        "image: {}, osDisk: {diskSizeGB: 0}, failureDomain: \"a\\nb\"",
    );
    let response = Server::start(Seeded(1))
        .await
        .ask(VALIDATE_MACHINE, creation(&sent))
        .await;
    let expected = r#"
uid: '7'
allowed: false
warnings: ['spec.failureDomain: must be an availability zone: 1, 2 or 3, not "a\nb"']
status:
  status: Failure
  code: 422
  reason: Invalid
  message: >-
    AzureMachine.infrastructure.cluster.x-k8s.io "demo" is invalid:
    spec.image: needs one of id, marketplace, sharedGallery and computeGallery;
    spec.osDisk.diskSizeGB: must be from 1 to 2048, not 0
  details:
    name: demo
    group: infrastructure.cluster.x-k8s.io
    kind: AzureMachine
    causes:
      - field: spec.image
        reason: FieldValueRequired
        message: needs one of id, marketplace, sharedGallery and computeGallery
      - {field: spec.osDisk.diskSizeGB, reason: FieldValueInvalid, message: 'must be from 1 to 2048, not 0'}
"#;
    assert_eq!(response, yaml(expected));
}

#[tokio::test]
async fn deleting_a_machine_is_never_refused() {
    let review = review("DELETE", &Value::Null, &machine("image: {}"));
    assert_eq!(
        Server::start(Seeded(1))
            .await
            .ask(VALIDATE_MACHINE, review)
            .await["allowed"],
        true
    );
}

#[rstest]
#[case::no_object(creation(&Value::Null))]
#[case::another_kind(creation(&object("AzureCluster", "")))]
#[case::unreadable_metadata(creation(&json!({ "metadata": { "labels": 7 } })))]
#[case::nested_too_deeply(creation(&(0..200).fold(json!(1), |it, _| json!({ "spec": it }))))]
#[case::no_old_object(review("UPDATE", &machine(""), &Value::Null))]
#[tokio::test]
async fn a_review_that_makes_no_sense_is_refused(#[case] review: Value) {
    let response = Server::start(Seeded(1))
        .await
        .ask(MUTATE_MACHINE, review)
        .await;
    assert_eq!(
        (&response["allowed"], &response["status"]["code"]),
        (&json!(false), &json!(400))
    );
}

#[tokio::test(start_paused = true)]
async fn a_body_that_never_comes_is_given_up() {
    let server = Server::start(Seeded(1)).await;
    let mut caller = TcpStream::connect(server.0.trim_start_matches("http://"))
        .await
        .unwrap();
    let head = format!(
        "POST {MUTATE_MACHINE} HTTP/1.1\r\nhost: it\r\ncontent-type: application/json\r\ncontent-length: 2\r\n\r\n"
    );
    caller.write_all(head.as_bytes()).await.unwrap();
    let mut status = [0; 12];
    caller.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 408");
}

#[rstest]
#[case::not_json(MUTATE_MACHINE, "{".into(), 400)]
#[case::not_a_review(MUTATE_MACHINE, "[]".into(), 422)]
#[case::no_request(MUTATE_MACHINE, r#"{"apiVersion":"a","kind":"b"}"#.into(), 400)]
#[case::nothing_to_convert("/convert", r#"{"apiVersion":"a","kind":"b"}"#.into(), 400)]
#[case::as_large_as_can_be(MUTATE_MACHINE, " ".repeat(8 << 20), 400)]
#[case::too_large(MUTATE_MACHINE, " ".repeat((8 << 20) + 1), 413)]
#[tokio::test]
async fn malformed_input_is_turned_away(
    #[case] path: &str,
    #[case] body: String,
    #[case] status: u16,
) {
    assert_eq!(
        Server::start(Seeded(1))
            .await
            .send(path, body)
            .await
            .status(),
        status
    );
}

#[tokio::test]
async fn a_failure_to_generate_refuses_the_request() {
    struct Broken;
    impl Entropy for Broken {
        fn ssh_public_key(&self) -> Result<String, EntropyError> {
            Err(EntropyError("no randomness".into()))
        }

        fn uuid(&self) -> uuid::Uuid {
            uuid::Uuid::nil()
        }
    }
    let response = Server::start(Broken)
        .await
        .ask(MUTATE_MACHINE, creation(&machine("")))
        .await;
    assert_eq!(
        (&response["allowed"], &response["status"]["code"]),
        (&json!(false), &json!(500))
    );
}

#[tokio::test]
async fn a_list_is_converted_whole_or_not_at_all() {
    let server = Server::start(Seeded(1)).await;
    let view = "infrastructure.cluster.x-k8s.io/v1alpha5";
    let conversion = |objects: [&Value; 2]| {
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "ConversionReview",
            "request": { "uid": "7", "desiredAPIVersion": view, "objects": objects },
        })
    };
    let cluster = stored("AzureCluster", "");
    let mut converted = cluster.clone();
    converted["apiVersion"] = view.into();

    let response = server
        .ask("/convert", conversion([&cluster, &converted]))
        .await;
    assert_eq!(response["result"]["status"], "Success");
    assert_eq!(response["convertedObjects"], json!([converted, converted]));

    let response = server
        .ask("/convert", conversion([&cluster, &machine("")]))
        .await;
    assert_eq!(
        (&response["result"]["status"], &response["convertedObjects"]),
        (&json!("Failure"), &json!([]))
    );
}

#[rstest]
#[case::mutating(include_str!("../../config/webhook/mutating.yaml"), Kind::has_defaults)]
#[case::validating(include_str!("../../config/webhook/validating.yaml"), |_: &Kind| true)]
#[tokio::test]
async fn the_configuration_sends_each_kind_to_its_path(
    #[case] text: &str,
    #[case] wanted: fn(&Kind) -> bool,
) {
    let server = Server::start(Seeded(1)).await;
    let mut webhooks = yaml(text)["webhooks"].as_array().unwrap().clone();
    webhooks.retain(|it| it["rules"][0]["operations"] != json!(["DELETE"]));
    for crd in capz::api::crds() {
        let object = stored(&crd.spec.names.kind, "");
        if wanted(Kind::of(&object).unwrap()) {
            let covers = |it: &Value| it["rules"][0]["resources"] == json!([crd.spec.names.plural]);
            let webhook = webhooks.remove(webhooks.iter().position(covers).unwrap());
            let path = webhook["clientConfig"]["service"]["path"].as_str().unwrap();
            assert_eq!(
                server.ask(path, creation(&object)).await["allowed"],
                true,
                "{path}"
            );
        }
    }
    assert_eq!(webhooks, [] as [Value; 0]);
    assert_eq!(
        server.send("/mutate", "{}".into()).await.status(),
        StatusCode::NOT_FOUND
    );
}
