//! What real Azure sends and the simulator does not, and the guards. Nothing here connects anywhere.

use std::sync::Arc;

use clap::Parser;
use reqwest::Method;
use rstest::rstest;
use serde_json::json;

use super::Flags;
use super::recording::without_others;
use super::remote::{Call, Remote, Sender};
use super::scrub::Scrubber;

const SUBSCRIPTION: &str = "abcdef01-1111-4111-8111-111111111111";
const SECRET: &str = "Q~open.sesame";

/// Flags whose endpoints are a port of the test's own, on which nothing answers.
struct Setting {
    flags: Flags,
    _held: (tempfile::NamedTempFile, tokio::net::TcpSocket),
}

fn setting(resource_manager: Option<&str>) -> Setting {
    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        flags: Flags,
    }
    let (file, socket) = (
        tempfile::NamedTempFile::new().unwrap(),
        tokio::net::TcpSocket::new_v4().unwrap(),
    );
    std::fs::write(&file, SECRET).unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let own = format!("https://{}", socket.local_addr().unwrap());
    let line = format!(
        "e2e-azure --dir unused --subscription {SUBSCRIPTION} --tenant {SUBSCRIPTION} \
         --client-id {SUBSCRIPTION} --client-secret-file {} --authority {own} \
         --resource-manager {} --location westeurope --kubernetes-version v1.34.3",
        file.path().display(),
        resource_manager.unwrap_or(&own),
    );
    Setting {
        flags: Command::parse_from(line.split(' ')).flags,
        _held: (file, socket),
    }
}

fn scrubber() -> Scrubber {
    Scrubber::new(&setting(Some("https://arm.test")).flags, SECRET).unwrap()
}

#[rstest]
#[case::a_signed_link(
    "see https://arm.test:443/a?api-version=1&t=6391&c=MIIH-x&s=bQ_z&h=Zm9v now",
    "see https://management.azure.com/a?api-version=1&t=T&c=C&s=S&h=H now"
)]
#[case::a_next_page("/a?%24skipToken=YWJj%3d&x=1", "/a?%24skipToken=SKIPTOKEN&x=1")]
#[case::a_shared_access_signature("/log?sv=1&sig=abc%2B", "/log?sv=1&sig=SIG")]
#[case::our_id_in_capitals_and_in_a_filter(
    "%2FABCDEF01-1111-4111-8111-111111111111%2F",
    "%2F00000000-0000-0000-0000-000000000000%2F"
)]
#[case::our_id_without_dashes(
    "x-abcdef01111141118111111111111111",
    "x-00000000-0000-0000-0000-000000000000"
)]
#[case::other_ids_stay_apart(
    "aaaaaaaa-1111-4111-8111-111111111111 bbbbbbbb-1111-4111-8111-111111111111 AAAAAAAA-1111-4111-8111-111111111111",
    "00000000-0000-0000-0000-000000000001 00000000-0000-0000-0000-000000000002 00000000-0000-0000-0000-000000000001"
)]
#[case::a_token("bad eyJ0eXAiOiJKV1Qi.eyJhdWQi.c2ln-_x here", "bad OPAQUE1 here")]
#[case::the_secret("with Q~open.sesame.", "with {SECRET}.")]
#[case::a_person("by ann.lee@corp.test", "by user@example.com")]
fn text_is_scrubbed(#[case] text: &str, #[case] scrubbed: &str) {
    assert_eq!(scrubber().text(text), scrubbed);
}

#[test]
fn members_are_scrubbed_by_their_names_and_keep_their_shape() {
    let body = json!({
        format!("/subscriptions/{SUBSCRIPTION}"): { "secret": "a", "disablePasswordAuthentication": true },
        "list": [{ "protectedSettings": { "any": ["b"] }, "userData": "c", "ipAddress": "192.0.2.7" }],
    });
    let scrubbed = json!({
        "/subscriptions/00000000-0000-0000-0000-000000000000": { "secret": "{SECRET}", "disablePasswordAuthentication": true },
        "list": [{ "protectedSettings": { "any": ["{SECRET}"] }, "userData": "UExBQ0VIT0xERVI=", "ipAddress": "203.0.113.1" }],
    });
    assert_eq!(scrubber().json(body), scrubbed);
}

#[test]
fn a_list_keeps_no_resource_of_another_group() {
    let list =
        |ids: &[&str]| json!({ "value": Vec::from_iter(ids.iter().map(|id| json!({ "id": id }))) });
    let [ours, theirs, size] = [
        "/s/resourceGroups/OURS/vm",
        "/s/resourceGroups/ours-2/vm",
        "/s/skus/a",
    ];
    let groups = ["/s/resourceGroups/ours".into()];
    assert_eq!(
        without_others(list(&[ours, theirs, size]), &groups),
        list(&[ours, size])
    );
}

#[rstest]
#[case::as_azure_writes_most("https://arm.test/a?t=1%2B", Some("/a?t=1%2B"))]
#[case::with_the_default_port("https://ARM.test:443/a?$skipToken=x", Some("/a?$skipToken=x"))]
#[case::relative("/a", Some("/a"))]
#[case::to_another_host("https://arm.test.other.test/a", None)]
fn only_links_to_arm_are_followed(#[case] link: &str, #[case] target: Option<&str>) {
    let remote = Remote::new(&setting(Some("https://arm.test")).flags, Vec::new()).unwrap();
    assert_eq!(remote.target_of(link).as_deref(), target);
}

#[rstest]
#[case::in_our_group("/groups/OURS/vm", "does not answer")]
#[case::in_another("/groups/theirs/vm", "outside the resource groups")]
#[case::in_one_with_a_longer_name("/groups/ours-2", "outside the resource groups")]
#[case::by_way_of_ours("/groups/ours/../theirs", "outside the resource groups")]
#[tokio::test]
async fn a_write_is_sent_only_to_the_groups_of_the_run(#[case] target: &str, #[case] error: &str) {
    let setting = setting(None);
    let remote = Arc::new(Remote::new(&setting.flags, vec!["/groups/ours".into()]).unwrap());
    let call = Call {
        sender: Sender::Provider,
        method: Method::DELETE,
        target: target.into(),
        headers: Default::default(),
        body: Default::default(),
    };
    let found = remote.send(call).await.err().unwrap().to_string();
    assert!(found.contains(error), "{found}");
}
