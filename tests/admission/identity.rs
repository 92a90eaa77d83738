//! The rules of AzureClusterIdentity. A `?` marks a warning.

use capz::api::AzureClusterIdentity;
use rstest::rstest;
use serde_json::json;

use crate::support::{assert_found, create, edited, object, stored, update};

const KIND: &str = "AzureClusterIdentity";

#[rstest]
#[case::the_least("", "")]
#[case::no_client("clientID: null", "clientID")]
#[case::a_resource_id("resourceID: a", "resourceID")]
#[case::a_resource_id_for_its_type("type: UserAssignedMSI, resourceID: a", "?resourceID")]
#[case::a_credentials_file(
    "userAssignedIdentityCredentialsPath: /a, userAssignedIdentityCredentialsCloudType: china",
    "userAssignedIdentityCredentialsPath userAssignedIdentityCredentialsCloudType"
)]
#[case::a_file_for_its_type(
    "type: UserAssignedIdentityCredential, userAssignedIdentityCredentialsPath: /a, userAssignedIdentityCredentialsCloudType: China",
    ""
)]
#[case::a_tenant_by_domain("tenantID: contoso.onmicrosoft.com", "")]
#[case::a_secret_without_a_namespace(
    "type: ServicePrincipal, clientSecret: {name: a}",
    "?clientSecret.namespace"
)]
#[case::an_unused_secret("clientSecret: {name: a}", "?clientSecret")]
#[case::a_selector_that_matches_nothing(
    "allowedNamespaces: {selector: {matchExpressions: [{key: a, operator: In}]}}",
    "?allowedNamespaces.selector.matchExpressions[0].values"
)]
fn creating(#[case] edit: &str, #[case] found: &str) {
    assert_found(&create(&object(KIND, edit)), "spec.", found);
}

#[test]
fn only_the_type_is_frozen() {
    let old = stored(KIND, "");
    assert_found(
        &update(&old, &edited(&old, "type: UserAssignedMSI, tenantID: a.b")),
        "spec.",
        "type",
    );
}

#[test]
fn a_spec_can_be_left_out_but_not_taken_away() {
    let old = stored(KIND, "");
    let mut bare = old.clone();
    bare.as_object_mut().unwrap().remove("spec");
    assert_found(&create(&bare), "", "?spec");
    assert_found(&update(&old, &bare), "", "spec");
}

/// Each of these admits other namespaces.
#[rstest]
fn empty_and_absent_namespaces_stay_apart(
    #[values("null", "{}", "{list: []}", "{selector: {}}")] allowed: &str,
) {
    let sent = stored(KIND, &format!("allowedNamespaces: {allowed}"));
    let read: AzureClusterIdentity = serde_json::from_value(sent.clone()).unwrap();
    assert_eq!(json!(read), sent);
}
