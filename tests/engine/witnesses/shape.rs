//! What a write to Azure is like, apart from its names and values.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Members whose keys the user chooses, so that they count as one field.
const MAPS: [&str; 8] = [
    "config",
    "configurationProtectedSettings",
    "configurationSettings",
    "nodeLabels",
    "protectedSettings",
    "settings",
    "tags",
    "userAssignedIdentities",
];

pub struct Write<'a> {
    pub method: &'a str,
    /// The path and the query.
    pub url: &'a str,
    /// The names of its headers, in lower case.
    pub headers: Vec<&'a str>,
    pub body: &'a Value,
    /// The resource as it was, if it existed.
    pub before: Option<&'a Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    /// That there is such a request at all.
    Exists,
    /// A conditional header, a query parameter, or an operation of the Tags API.
    Uses,
    /// The type of resource that tags or a role assignment are put on.
    Targets,
    Sends,
    /// A field that gets another value, or a list that gains or loses an entry.
    Changes,
    /// A field that the resource has and a PUT leaves out.
    Omits,
}

/// One thing that is true of a write. A field is a dotted path, in which lists have no index.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fact(pub Verb, pub String);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shape {
    /// `create`, `update`, `patch`, `delete` or `post`. The first two are PUTs.
    pub method: String,
    /// Such as `compute`.
    pub provider: String,
    /// The resource type, followed by the action if there is one.
    pub kind: String,
    pub facts: BTreeSet<Fact>,
}

impl Shape {
    pub fn of(write: &Write) -> Self {
        let (path, query) = write.url.split_once('?').unwrap_or((write.url, ""));
        let (scope, provider, kind) = locate(path);
        let method = match (write.method, write.before) {
            ("PUT", None) => "create".into(),
            ("PUT", Some(_)) => "update".into(),
            (other, _) => other.to_lowercase(),
        };
        let mut shape = Self {
            method,
            provider,
            kind,
            facts: BTreeSet::from([Fact(Verb::Exists, String::new())]),
        };
        let parameters = query.split('&').filter_map(|it| it.split('=').next());
        let parameters = parameters.filter(|it| !["", "api-version"].contains(it));
        let conditions = write.headers.iter().filter(|it| it.starts_with("if-"));
        let operation = write.body["operation"].as_str();
        for used in parameters.chain(conditions.copied()).chain(operation) {
            shape.note(Verb::Uses, used);
        }
        if ["tags", "roleAssignments"].contains(&shape.kind.as_str()) {
            shape.note(Verb::Targets, &locate(scope).2);
        }
        shape.note_fields("", write.body);
        if let Some(before) = write.before.filter(|_| write.body.is_object()) {
            shape.note_edits("", write.body, before);
        }
        shape
    }

    /// Such as `update virtualMachines`.
    pub fn request(&self) -> String {
        format!("{} {}", self.method, self.kind)
    }

    pub fn has(&self, verb: Verb, field: &str) -> bool {
        self.facts.contains(&Fact(verb, field.into()))
    }

    fn note(&mut self, verb: Verb, field: &str) {
        self.facts.insert(Fact(verb, field.into()));
    }

    fn note_fields(&mut self, path: &str, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|it| self.note_fields(path, it)),
            Value::Object(members) if !is_map(path) => {
                for (name, member) in members.iter().filter(|(_, it)| !it.is_null()) {
                    self.note(Verb::Sends, &join(path, name));
                    self.note_fields(&join(path, name), member);
                }
            }
            _ => {}
        }
    }

    fn note_edits(&mut self, path: &str, sent: &Value, was: &Value) {
        match sent {
            Value::Object(members) if !is_map(path) => {
                for (name, member) in members {
                    self.note_edits(&join(path, name), member, &was[name]);
                }
                for (name, old) in was.as_object().into_iter().flatten() {
                    if self.method == "update" && !members.contains_key(name) && !is_empty(old) {
                        self.note(Verb::Omits, &join(path, name));
                    }
                }
            }
            Value::Array(entries) => {
                let old = was.as_array().map_or(&[][..], Vec::as_slice);
                if entries.len() != old.len() {
                    self.note(Verb::Changes, path);
                }
                for entry in entries {
                    match old.iter().find(|it| is_same(key(it), key(entry))) {
                        Some(old) => self.note_edits(path, entry, old),
                        None => self.note(Verb::Changes, path),
                    }
                }
            }
            _ if is_same(sent, was) => {}
            _ => self.note(Verb::Changes, path),
        }
    }
}

/// What a path's last resource lies in, its provider and its type.
fn locate(path: &str) -> (&str, String, String) {
    let Some((scope, rest)) = path.rsplit_once("/providers/Microsoft.") else {
        let is_group = path.to_lowercase().contains("/resourcegroups/");
        let kind = if is_group {
            "resourceGroups"
        } else {
            "subscriptions"
        };
        return ("", "resources".into(), kind.into());
    };
    let (provider, rest) = rest.split_once('/').unwrap();
    let types: Vec<_> = rest.split('/').step_by(2).collect();
    (scope, provider.to_lowercase(), types.join("/"))
}

fn join(path: &str, name: &str) -> String {
    format!("{path}.{name}").trim_start_matches('.').into()
}

fn is_map(path: &str) -> bool {
    MAPS.contains(&path.rsplit('.').next().unwrap())
}

/// What tells a list's entry from the others.
fn key(entry: &Value) -> &Value {
    let names = ["lun", "name", "id", "service", "path"];
    names
        .iter()
        .find_map(|name| entry.get(name))
        .unwrap_or(entry)
}

fn is_empty(value: &Value) -> bool {
    ["null", "[]", "{}", "\"\""].contains(&value.to_string().as_str())
}

/// Azure changes the case of ids and enums, and shows nothing for what is empty.
fn is_same(one: &Value, other: &Value) -> bool {
    (is_empty(one) && is_empty(other))
        || (one.is_number() && one.as_f64() == other.as_f64())
        || one.to_string().eq_ignore_ascii_case(&other.to_string())
}

impl Fact {
    /// Its field as the manual writes it: without the steps `properties`.
    pub fn short_field(&self) -> String {
        self.1.replace("properties.", "")
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Verb::Exists => f.write_str("the request itself"),
            verb => write!(
                f,
                "{} `{}`",
                format!("{verb:?}").to_lowercase(),
                self.short_field()
            ),
        }
    }
}
