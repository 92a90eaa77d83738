//! Signing in, and what a caller is shown of a resource group.

use anyhow::Result;
use reqwest::Method;
use reqwest::header::AUTHORIZATION;
use serde_json::{Value, json};

use super::{Prober, Question, UNRECORDED};
use crate::e2e_azure::Run;
use crate::e2e_azure::arm::Request;
use crate::json::{items, text};

const LIST: &str = "The list of a resource group";

pub const QUESTIONS: &[Question] = &[WRONG_SECRET, WRONG_TOKEN, PERMISSIONS, LISTED];

const WRONG_SECRET: Question = Question {
    topic: UNRECORDED,
    text: "How is a wrong client secret refused?",
    expected: "401 AADSTS7000215",
};
const WRONG_TOKEN: Question = Question {
    topic: UNRECORDED,
    text: "How is an invalid token refused?",
    expected: "401 InvalidAuthenticationToken",
};
const PERMISSIONS: Question = Question {
    topic: LIST,
    text: "Do a Contributor's permissions on a resource group show that it may read everything?",
    expected: "yes",
};
const LISTED: Question = Question {
    topic: LIST,
    text: "Is a resource in the list as soon as its creation has ended?",
    expected: "yes",
};

pub async fn probe(prober: &Prober<'_>) -> Result<()> {
    let Run { arm, groups, .. } = prober.run;
    let answer = prober.run.remote.sign_in("wrong-on-purpose").await?;
    let (status, code) = (answer.status.as_u16(), &answer.json()["error_codes"][0]);
    prober.found(&WRONG_SECRET, format!("{status} AADSTS{code}"));

    let group = groups.id(&groups.probes);
    let request = Request::new(Method::GET, &group).header(AUTHORIZATION, "Bearer invalid");
    prober.found(&WRONG_TOKEN, arm.send(&request).await?);

    let roles = arm.list(&prober.id("Authorization/permissions")).await?;
    let mut actions = roles.iter().flat_map(|role| items(&role["actions"]));
    let reads_all = |action: &Value| matches!(text(action), "*" | "*/read");
    prober.found_whether(&PERMISSIONS, actions.any(reads_all));

    let id = (prober.create("Network/networkSecurityGroups/listed", json!({}))).await?;
    let listed = arm.list(&format!("{group}/resources")).await?;
    let is_it = |it: &Value| text(&it["id"]).eq_ignore_ascii_case(&id);
    prober.found_whether(&LISTED, listed.iter().any(is_it));
    Ok(())
}
