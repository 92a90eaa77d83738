//! What the earlier exchanges of a scenario tell about the values that are new each time.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::Exchange;
use super::compare::{Answer, FRESH};
use crate::id::Id;
use crate::json::Json;

const STATE: &str = "properties.provisioningState";

/// What recorders write in place of a GUID that they withhold.
const WITHHELD: &str = "00000000-0000-0000-0000-000000000000";

#[derive(Default)]
pub struct History {
    /// The GUIDs that a request had before any answer, such as a role's. Azure must repeat these.
    chosen: BTreeSet<String>,
    /// Those that an answer had first.
    given: BTreeSet<String>,
    /// Azure's and the simulator's last ETag, by resource.
    etags: BTreeMap<String, [String; 2]>,
}

impl History {
    pub fn note_request(&mut self, exchange: &Exchange) {
        let sent = guids(&json!([exchange.url, exchange.request]));
        let own = |value: &String| value != WITHHELD && !self.given.contains(value);
        self.chosen.extend(sent.into_iter().filter(own));
    }

    pub fn note_answer(&mut self, exchange: &Exchange, answer: &Answer) {
        let shown = json!([exchange.headers, exchange.response]);
        self.given.extend(guids(&shown));
        let Some((resource, etags)) = etags(exchange, answer) else {
            return;
        };
        // An ETag changes when work ends, so only answers at the same stage can be followed.
        if exchange.response.at(STATE) == answer.body.at(STATE) {
            self.etags.insert(resource, etags);
        } else {
            self.etags.remove(&resource);
        }
    }

    pub fn is_chosen(&self, guid: &str) -> bool {
        self.chosen.contains(guid)
    }

    /// Whether Azure's ETag, and whether the simulator's, differs from the resource's last one.
    pub fn etag_changes(&self, exchange: &Exchange, answer: &Answer) -> Option<[bool; 2]> {
        let (resource, [theirs, ours]) = etags(exchange, answer)?;
        let [their_last, our_last] = self.etags.get(&resource)?;
        Some([theirs != *their_last, ours != *our_last])
    }
}

fn guids(value: &Value) -> Vec<String> {
    let text = value.to_string();
    let found = FRESH.iter().flat_map(|fresh| fresh.find_iter(&text));
    found
        .map(|it| it.as_str().to_owned())
        .filter(|it| crate::id::is_guid(it))
        .collect()
}

/// The resource that an answer shows, with Azure's ETag and the simulator's.
fn etags(exchange: &Exchange, answer: &Answer) -> Option<(String, [String; 2])> {
    let etag = |body: &Value| {
        let etag = body.at("etag").as_str().or(body.at("eTag").as_str());
        etag.map(str::to_owned)
    };
    let theirs = etag(&exchange.response).filter(|etag| !etag.contains(WITHHELD))?;
    let id = Id::new(exchange.response.text("id"));
    // Network's children share the weak ETag of their parent.
    let holder = if theirs.starts_with("W/") {
        id.root()
    } else {
        id
    };
    Some((holder.key().to_owned(), [theirs, etag(&answer.body)?]))
}
