//! Who may use an identity, and the credential that each type stands for.

use std::{collections::BTreeMap, io, path::Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use capz::{
    api::{AzureCluster, AzureClusterIdentity},
    model::{AuthMethod, Credential, Problem, Secret},
    plan::identity::{
        Permission, Sources, credential, finalizers, named_by, permission, secret_of,
    },
};
use k8s_openapi::{ByteString, api::core::v1::Secret as KubeSecret};
use kube::core::SelectorExt;
use rstest::rstest;
use serde::Deserialize;
use serde_json::json;

use crate::manifests::{UUID, stored, yaml};

const PASSWORD: &str = "type: ServicePrincipal, clientSecret: {name: sp, namespace: vault}";
const CERTIFICATE: &str =
    "type: ServicePrincipalCertificate, clientSecret: {name: sp, namespace: vault}";

fn identity(edit: &str) -> AzureClusterIdentity {
    Deserialize::deserialize(stored("AzureClusterIdentity", edit)).unwrap()
}

pub fn allows(
    identity: &AzureClusterIdentity,
    namespace: &str,
    labels: &BTreeMap<String, String>,
) -> bool {
    match permission(identity, namespace) {
        Permission::Granted => true,
        Permission::Refused => false,
        Permission::IfLabelled(selector) => selector.matches(labels),
    }
}

/// The identity is in `default`. Only `gold` has a label.
#[rstest]
#[case::absent_is_none_not_even_its_own("null", "")]
#[case::empty_is_all("{}", "default a gold")]
#[case::so_are_two_nulls("{list: null, selector: null}", "default a gold")]
#[case::an_empty_list_is_none("{list: []}", "")]
#[case::an_empty_selector_is_none("{selector: {}}", "")]
#[case::so_is_one_with_empty_terms("{selector: {matchLabels: {}, matchExpressions: []}}", "")]
#[case::and_both("{list: [], selector: {}}", "")]
#[case::a_list_names_exactly("{list: [a, gol, Default]}", "a")]
#[case::a_selector("{selector: {matchLabels: {tier: gold}}}", "gold")]
#[case::the_union("{list: [a], selector: {matchLabels: {tier: gold}}}", "a gold")]
#[case::an_exclusion(
    "{selector: {matchExpressions: [{key: tier, operator: NotIn, values: [gold]}]}}",
    "default a"
)]
#[case::an_exclusion_of_nothing_is_invalid(
    "{selector: {matchExpressions: [{key: tier, operator: NotIn, values: []}]}}",
    ""
)]
#[case::an_invalid_selector_leaves_the_list(
    "{list: [a], selector: {matchExpressions: [{key: tier, operator: Near}]}}",
    "a"
)]
fn allowed_namespaces(#[case] allowed: &str, #[case] expected: &str) {
    let identity = identity(&format!("allowedNamespaces: {allowed}"));
    let may_use = |name: &&str| {
        let label = (*name == "gold").then(|| ("tier".into(), "gold".into()));
        allows(&identity, name, &label.into_iter().collect())
    };
    let found: Vec<_> = ["default", "a", "gold"]
        .into_iter()
        .filter(may_use)
        .collect();
    assert_eq!(found.join(" "), expected);
}

/// `secret` is the data of the Secret, or `null`.
fn sign_in(edit: &str, secret: &str) -> Result<Credential, Problem> {
    let data: Option<BTreeMap<String, String>> = Deserialize::deserialize(yaml(secret)).unwrap();
    let entry = |(key, value): (_, String)| (key, ByteString(value.into()));
    let secret = data.map(|data| KubeSecret {
        data: Some(data.into_iter().map(entry).collect()),
        ..KubeSecret::default()
    });
    let file = |client: &str, authority: &str| {
        let file = json!({
            "client_id": client,
            "tenant_id": "tenant",
            "client_secret": BASE64_STANDARD.encode("pem"),
            "authentication_endpoint": authority,
        });
        Ok(file.to_string().into())
    };
    let read_file = |path: &str| match path {
        "/pem" => Ok("hush".into()),
        "/first" => file("first", ""),
        "/second" => file("second", "https://login.example"),
        _ => Err(io::ErrorKind::NotFound.into()),
    };
    let sources = Sources {
        secret: secret.as_ref(),
        token_file: Path::new("/token"),
        read_file: &read_file,
    };
    credential(&identity(edit), &sources)
}

fn certificate(bundle: &str, password: &str) -> AuthMethod {
    AuthMethod::Certificate {
        bundle: Secret::new(bundle),
        password: Secret::new(password),
        sends_chain: false,
    }
}

#[rstest]
#[case::workload("", "null", AuthMethod::TokenFile("/token".into()))]
#[case::managed("type: UserAssignedMSI", "null", AuthMethod::ManagedIdentity)]
#[case::password(
    PASSWORD,
    "{clientSecret: a}",
    AuthMethod::ClientSecret(Secret::new("a"))
)]
#[case::its_old_name(
    "type: ManualServicePrincipal, clientSecret: {name: sp}",
    "{clientSecret: a}",
    AuthMethod::ClientSecret(Secret::new("a"))
)]
#[case::a_certificate_as_capz_documents_it(
    CERTIFICATE,
    "{certificate: a, password: b}",
    certificate("a", "b")
)]
#[case::a_certificate_as_capz_reads_it(CERTIFICATE, "{clientSecret: a}", certificate("a", ""))]
#[case::a_file_wins_over_the_secret(
    &format!("{CERTIFICATE}, certPath: /pem"),
    "{certificate: a, password: b}",
    certificate("hush", "")
)]
fn each_type_has_its_proof(#[case] edit: &str, #[case] secret: &str, #[case] proof: AuthMethod) {
    let expected = Credential {
        tenant: UUID.into(),
        client_id: UUID.into(),
        proof,
        // The cluster's cloud decides.
        authority: None,
    };
    assert_eq!(sign_in(edit, secret), Ok(expected));
}

#[rstest]
#[case("/first", "''", "first", "https://login.microsoftonline.com")]
#[case("/first", "China", "first", "https://login.chinacloudapi.cn")]
#[case("/first", "usgovernment", "first", "https://login.microsoftonline.us")]
#[case("/second", "china", "second", "https://login.example")]
fn each_credentials_file_stands_for_itself(
    #[case] path: &str,
    #[case] cloud: &str,
    #[case] client: &str,
    #[case] authority: &str,
) {
    let edit = format!(
        "type: UserAssignedIdentityCredential, userAssignedIdentityCredentialsPath: {path}, \
         userAssignedIdentityCredentialsCloudType: {cloud}"
    );
    let expected = Credential {
        tenant: "tenant".into(),
        client_id: client.into(),
        proof: AuthMethod::Certificate {
            bundle: Secret::new("pem"),
            password: Secret::new(""),
            sends_chain: true,
        },
        authority: Some(authority.into()),
    };
    assert_eq!(sign_in(&edit, "null"), Ok(expected));
}

#[rstest]
#[case::no_secret(PASSWORD, "null", "IdentityNotFound", "vault/sp does not exist")]
#[case::another_key(PASSWORD, "{key: hush}", "InvalidIdentity", "no key clientSecret")]
#[case::an_empty_key(PASSWORD, "{clientSecret: ''}", "InvalidIdentity", "no key")]
#[case::no_name(
    "type: ServicePrincipal",
    "null",
    "InvalidIdentity",
    "clientSecret.name"
)]
#[case::a_name_that_a_shell_would_run(
    "type: ServicePrincipal, clientSecret: {name: 'a;reboot', namespace: vault}",
    "{clientSecret: hush}",
    "InvalidIdentity",
    "clientSecret.name"
)]
#[case::a_name_that_leaves_its_namespace(
    "type: ServicePrincipal, clientSecret: {name: ../../vault/secrets/sp}",
    "{clientSecret: hush}",
    "InvalidIdentity",
    "clientSecret.name"
)]
#[case::no_client(
    "type: UserAssignedMSI, clientID: ''",
    "null",
    "InvalidIdentity",
    "spec.clientID"
)]
#[case::no_tenant("tenantID: ''", "null", "InvalidIdentity", "spec.tenantID")]
#[case::no_file(
    "type: ServicePrincipalCertificate, certPath: /none",
    "null",
    "InvalidIdentity",
    "spec.certPath"
)]
#[case::a_file_of_another_kind(
    "type: UserAssignedIdentityCredential, userAssignedIdentityCredentialsPath: /pem",
    "null",
    "InvalidIdentity",
    "is not a JSON file"
)]
fn what_is_lacking_is_named_and_no_content_shown(
    #[case] edit: &str,
    #[case] secret: &str,
    #[case] reason: &str,
    #[case] part: &str,
) {
    let Problem {
        reason: given,
        message,
    } = sign_in(edit, secret).unwrap_err();
    assert_eq!(given.to_string(), reason);
    assert!(
        message.contains("default/demo") && message.contains(part),
        "{message}"
    );
    assert!(!message.contains("hush"), "{message}");
}

#[rstest]
#[case::its_own_namespace("type: ServicePrincipal, clientSecret: {name: sp}", Some("default"))]
#[case::another(PASSWORD, Some("vault"))]
#[case::none_is_read_needlessly("clientSecret: {name: sp, namespace: vault}", None)]
fn the_secret_is_looked_for_in(#[case] edit: &str, #[case] namespace: Option<&str>) {
    let expected = namespace.map(|namespace| (namespace.to_owned(), "sp".to_owned()));
    assert_eq!(secret_of(&identity(edit)), expected);
}

#[test]
fn a_cluster_holds_the_identity_of_its_namespace_with_capzs_finalizers() {
    let cluster = AzureCluster::deserialize(stored("AzureCluster", "")).unwrap();
    assert_eq!(named_by(&cluster), ("default".into(), "demo".into()));
    let suffixes = [
        "9cf0be9bbacdef68854972af79b09a95feb55499e669587c79e7d4c6",
        "default-demo",
    ];
    let expected = suffixes.map(|it| format!("azurecluster.infrastructure.cluster.x-k8s.io/{it}"));
    assert_eq!(
        finalizers(
            "azurecluster.infrastructure.cluster.x-k8s.io",
            &capz::model::ObjectName::of(&cluster)
        ),
        expected
    );
}
