//! Each way to prove who we are, against the simulator's token service.

use std::{sync::Arc, time::Duration};

use azure_core::http::{AsyncRawResponse, HttpClient, Request, StatusCode, headers::Headers};
use azure_sim::{CLIENT_ID, CLIENT_SECRET, FEDERATED_SUBJECT, Principal, SUBSCRIPTION};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use capz::{
    arm::{Azure, Client, Endpoints, Transports},
    model::{AuthMethod, Cloud, Error, ErrorClass, Id, Secret},
};
use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, PrivateKey, PrivateKeyChain};
use rstest::rstest;
use serde_json::json;

use crate::harness::{World, manager::credential, wire::Link};

fn client(world: &World, proof: AuthMethod) -> Client {
    Link::new(&world.wire)
        .azure()
        .client(Cloud::Public, &credential(proof))
}

async fn call(client: &Client) -> Result<(), Error> {
    client
        .get(&Id::of_group(SUBSCRIPTION, "capz-ci"))
        .await
        .map(|group| assert!(group.is_some()))
}

#[tokio::test(start_paused = true)]
async fn one_token_serves_until_arm_refuses_it() {
    let world = World::default();
    let client = client(
        &world,
        AuthMethod::ClientSecret(Secret::new(format!("{CLIENT_SECRET}\n"))),
    );
    let (first, second) = tokio::join!(call(&client), call(&client));
    assert_eq!(
        (first, second, world.sim.tokens_issued()),
        (Ok(()), Ok(()), 1)
    );
    world.sim.expire_tokens();
    assert_eq!(
        (call(&client).await, world.sim.tokens_issued()),
        (Ok(()), 2)
    );
}

#[tokio::test(start_paused = true)]
async fn a_wrong_secret_is_told_in_entras_words_and_is_not_quoted() {
    let error = call(&client(
        &World::default(),
        AuthMethod::ClientSecret(Secret::new("hunter2")),
    ))
    .await
    .unwrap_err();
    assert_eq!(
        (error.class, error.code.as_str()),
        (ErrorClass::SignIn, "AADSTS7000215")
    );
    assert!(
        error.message.contains(CLIENT_ID) && !error.message.contains("hunter2"),
        "{error}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_federated_token_is_read_again_for_each_sign_in() {
    let (world, directory) = (World::default(), tempfile::tempdir().unwrap());
    let path = directory.path().join("token");
    let client = client(&world, AuthMethod::TokenFile(path.clone()));
    assert!(
        call(&client)
            .await
            .unwrap_err()
            .message
            .contains(path.to_str().unwrap())
    );
    for (subject, accepted) in [
        ("system:serviceaccount:other:other", false),
        (FEDERATED_SUBJECT, true),
    ] {
        let claims = json!({ "sub": subject, "aud": ["api://AzureADTokenExchange"], "exp": 4_000_000_000_u64 });
        std::fs::write(
            &path,
            [json!({ "alg": "RS256" }), claims, json!(0)]
                .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
                .join("."),
        )
        .unwrap();
        tokio::time::sleep(Duration::from_secs(10)).await;
        assert_eq!(call(&client).await.is_ok(), accepted);
    }
}

#[rstest]
#[case::pem(None, "", Ok(()))]
#[case::pkcs12(Some(""), "", Ok(()))]
#[case::pkcs12_with_password(Some("open"), "open", Ok(()))]
#[case::wrong_password(Some("open"), "shut", Err(ErrorClass::SignIn))]
#[tokio::test(start_paused = true)]
async fn a_certificate_signs_in(
    #[case] pkcs12: Option<&str>,
    #[case] password: &str,
    #[case] expected: Result<(), ErrorClass>,
    #[values(false, true)] sends_chain: bool,
) {
    let world = World::new(
        azure_sim::Config {
            epoch: jiff::Timestamp::now(),
            ..Default::default()
        },
        Default::default(),
    );
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap();
    let certificate = rcgen::CertificateParams::default()
        .self_signed(&key)
        .unwrap();
    world.sim.add_principal(Principal {
        certificate: Some(certificate.pem()),
        needs_chain: sends_chain,
        ..Principal::new(CLIENT_ID)
    });
    let bundle = pkcs12.map_or_else(
        || (certificate.pem() + &key.serialize_pem()).into_bytes(),
        |password| {
            let (key, chain) = (
                PrivateKey::from_der(&key.serialize_der()).unwrap(),
                [Certificate::from_der(certificate.der()).unwrap()],
            );
            let mut store = KeyStore::new();
            store.add_entry(
                "key",
                KeyStoreEntry::PrivateKeyChain(PrivateKeyChain::new(vec![1], key, chain)),
            );
            store
                .writer(password)
                .encryption_iterations(1)
                .mac_iterations(1)
                .write()
                .unwrap()
        },
    );
    let proof = AuthMethod::Certificate {
        bundle: Secret::new(bundle),
        password: Secret::new(password),
        sends_chain,
    };
    assert_eq!(
        call(&client(&world, proof))
            .await
            .map_err(|error| error.class),
        expected
    );
}

/// Answers every request with one body, and keeps the URLs. Nothing leaves the process.
#[derive(Debug)]
struct Canned(String, std::sync::Mutex<Vec<String>>);

impl Canned {
    fn token(token: &str) -> Arc<Self> {
        let body = json!({ "access_token": token, "token_type": "Bearer", "resource": "arm", "expires_in": 3600, "expires_on": "4000000000" });
        Arc::new(Self(body.to_string(), Default::default()))
    }
}

#[async_trait::async_trait]
impl HttpClient for Canned {
    async fn execute_request(&self, request: &Request) -> azure_core::Result<AsyncRawResponse> {
        self.1.lock().unwrap().push(request.url().to_string());
        Ok(AsyncRawResponse::from_bytes(
            StatusCode::Ok,
            Headers::new(),
            self.0.clone(),
        ))
    }
}

#[tokio::test(start_paused = true)]
async fn a_managed_identity_asks_the_host_for_its_client_id() {
    let world = World::default();
    let host = Canned::token(&world.sim.admin_token());
    let transports = Transports {
        azure: Link::new(&world.wire),
        metadata: host.clone(),
    };
    let client = Azure::new(transports, Endpoints::default())
        .client(Cloud::Public, &credential(AuthMethod::ManagedIdentity));
    assert_eq!(call(&client).await, Ok(()));
    assert!(host.1.lock().unwrap()[0].contains(&format!("client_id={CLIENT_ID}")));
}

#[rstest]
#[case(Cloud::Public, ["login.microsoftonline.com", "management.azure.com"])]
#[case(Cloud::China, ["login.chinacloudapi.cn", "management.chinacloudapi.cn"])]
#[case(Cloud::UsGovernment, ["login.microsoftonline.us", "management.usgovcloudapi.net"])]
#[tokio::test(start_paused = true)]
async fn each_cloud_has_its_own_hosts(
    #[case] cloud: Cloud,
    #[case] hosts: [&str; 2],
    // The workload identity webhook names the management cluster's authority.
    #[values(None, Some("https://login.microsoftonline.com/"))] injected: Option<&str>,
) {
    let canned = Canned::token("token");
    let azure = Azure::new(
        Transports {
            azure: canned.clone(),
            metadata: canned.clone(),
        },
        Endpoints {
            authority: injected.map(|it| it.parse().unwrap()),
            ..Endpoints::default()
        },
    );
    call(&azure.client(
        cloud,
        &credential(AuthMethod::ClientSecret(Secret::new("secret"))),
    ))
    .await
    .unwrap();
    let asked = canned.1.lock().unwrap();
    assert_eq!(
        asked
            .iter()
            .map(|url| url.split('/').nth(2).unwrap())
            .collect::<Vec<_>>(),
        hosts
    );
}

#[tokio::test(start_paused = true)]
async fn our_token_follows_no_link_to_another_host() {
    let page = json!({ "access_token": "token", "expires_in": 3600, "value": [], "nextLink": "https://elsewhere.test/next" });
    let canned = Arc::new(Canned(page.to_string(), Default::default()));
    let azure = Azure::new(
        Transports {
            azure: canned.clone(),
            metadata: canned.clone(),
        },
        Endpoints::default(),
    );
    let client = azure.client(
        Cloud::Public,
        &credential(AuthMethod::ClientSecret(Secret::new("secret"))),
    );
    assert!(
        client
            .list::<serde_json::Value>("/subscriptions/s/resourceGroups", "1", &[])
            .await
            .is_err()
    );
    assert!(
        canned
            .1
            .lock()
            .unwrap()
            .iter()
            .all(|url| !url.contains("elsewhere"))
    );
}
