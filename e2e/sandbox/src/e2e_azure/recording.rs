//! The journal as a file that `azure-sim replay` reads: one scenario, and one exchange on each line.

use std::collections::HashMap;
use std::sync::Arc;

use reqwest::header::HeaderMap;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::remote::{Exchange, Sender};
use super::scrub::Scrubber;
use crate::json::text;

/// Headers are kept only if their names begin with one of these.
const REQUEST_HEADERS: [&str; 2] = ["if-match", "if-none-match"];
const ANSWER_HEADERS: [&str; 7] = [
    "azure-async",
    "etag",
    "location",
    "retry-after",
    "x-ms-failure-cause",
    "x-ms-ratelimit-",
    "x-ms-request-charge",
];
/// How much is kept of a body that is not JSON.
const TEXT_LENGTH: usize = 200;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    n: usize,
    t: i64,
    by: Sender,
    method: String,
    url: String,
    #[serde(skip_serializing_if = "Map::is_empty")]
    request_headers: Map<String, Value>,
    #[serde(skip_serializing_if = "Value::is_null")]
    request: Value,
    status: u16,
    headers: Map<String, Value>,
    #[serde(flatten)]
    body: Option<Body>,
}

#[derive(Serialize)]
enum Body {
    #[serde(rename = "response")]
    Json(Value),
    #[serde(rename = "responseSameAs")]
    SameAs(usize),
    #[serde(rename = "responseText")]
    Text(String),
}

/// `groups` are the ids of the run's resource groups.
pub fn render(journal: &[Arc<Exchange>], groups: &[String], scrubber: &mut Scrubber) -> String {
    let start = journal.first().map(|it| it.time).unwrap_or_default();
    let (mut lines, mut first_with_body) = (Vec::new(), HashMap::new());
    for (n, exchange) in journal.iter().enumerate() {
        let Exchange { time, call, answer } = &**exchange;
        let mut headers = kept(&answer.headers, &ANSWER_HEADERS, scrubber);
        let body = match first_with_body.get(&answer.body[..]) {
            _ if answer.body.is_empty() => None,
            Some(&first) => Some(Body::SameAs(first)),
            None => Some(match serde_json::from_slice(&answer.body) {
                Ok(body) => {
                    first_with_body.insert(&answer.body[..], n);
                    Body::Json(scrubber.json(without_others(body, groups)))
                }
                Err(_) => {
                    headers.extend(kept(&answer.headers, &["content-type"], scrubber));
                    let text = scrubber.text(&String::from_utf8_lossy(&answer.body));
                    Body::Text(text.chars().take(TEXT_LENGTH).collect())
                }
            }),
        };
        let line = Line {
            n,
            t: time.duration_since(start).as_secs(),
            by: call.sender,
            method: call.method.to_string(),
            url: scrubber.text(&call.target),
            request_headers: kept(&call.headers, &REQUEST_HEADERS, scrubber),
            request: scrubber.json(serde_json::from_slice(&call.body).unwrap_or_default()),
            status: answer.status.as_u16(),
            headers,
            body,
        };
        lines.extend(serde_json::to_string(&line));
    }
    let about = json!(concat!("make e2e-azure, capz ", env!("CARGO_PKG_VERSION")));
    format!(
        r#"{{"format":1,"subject":"e2e-azure","scenarios":[
{{"name":"run","about":{about},"recorded":"{}","selfContained":true,"exchanges":[
{}
]}}]}}
"#,
        start.strftime("%F"),
        lines.join(",\n")
    )
}

/// A list of the whole subscription, such as that of power states, also has the user's other resources.
pub fn without_others(mut body: Value, groups: &[String]) -> Value {
    if let Some(Value::Array(members)) = body.get_mut("value") {
        members.retain(|member| {
            let id = format!("{}/", text(&member["id"])).to_lowercase();
            let is_in = |group: &String| id.starts_with(&format!("{group}/").to_lowercase());
            !id.contains("/resourcegroups/") || groups.iter().any(is_in)
        });
    }
    body
}

fn kept(headers: &HeaderMap, names: &[&str], scrubber: &mut Scrubber) -> Map<String, Value> {
    (headers.iter())
        .filter(|(name, _)| names.iter().any(|it| name.as_str().starts_with(it)))
        .filter_map(|(name, value)| {
            Some((name.to_string(), scrubber.text(value.to_str().ok()?).into()))
        })
        .collect()
}
