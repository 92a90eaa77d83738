//! Every value that only one of the two providers sends, or that they send differently.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde_json::{Value, json};

use super::{recorded::Sent, stored::take};

/// The recording shows only that secrets and keys were sent. The hash is that of the custom data.
const WITHHELD: [&str; 5] = [
    "aadClientSecret",
    "adminPassword",
    "capz-custom-data-hash",
    "customData",
    "keyData",
];

/// CAPZ's and ours. A value that is not sent is null.
#[derive(Clone, Copy)]
pub struct Pair<T> {
    pub capz: T,
    pub ours: T,
}

pub struct Difference<'a> {
    pub request: &'a Request,
    /// With the name or the place of a list's entry in brackets. It is empty if only one of the two
    /// sends the request.
    pub field: String,
    pub values: Pair<&'a Value>,
    /// All that is sent for the manifest.
    pub all: Pair<&'a Bodies>,
}

impl fmt::Display for Difference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Request { method, path, .. }, Pair { capz, ours }) = (self.request, self.values);
        write!(
            f,
            "{method} {path} {}: CAPZ sends {capz}, and we send {ours}",
            self.field
        )
    }
}

/// A write, or a file in an `azure.json` Secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    /// In lower case.
    pub path: String,
    pub method: String,
    /// How many others have gone to this path before it. Repeats do not count.
    pub earlier: usize,
}

impl Request {
    /// The last part of the resource's type, or `azure.json`.
    pub fn collection(&self) -> &str {
        self.path.rsplit('/').nth(1).unwrap()
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap()
    }
}

pub type Bodies = BTreeMap<Request, Value>;

pub fn bodies(sent: &Sent) -> Bodies {
    let mut all = Bodies::new();
    let mut add = |method: &str, path: String, body: Value| {
        let earlier = all
            .iter()
            .filter(|(it, _)| it.path == path && it.method == method);
        let earlier: Vec<_> = earlier.map(|(_, body)| body).collect();
        if !earlier.contains(&&body) {
            let (method, earlier) = (method.into(), earlier.len());
            all.insert(
                Request {
                    path,
                    method,
                    earlier,
                },
                body,
            );
        }
    };
    for write in &sent.writes {
        let mut body = normalised("", &write.body);
        take(&mut body, "name");
        add(&write.method, write.path.to_lowercase(), body);
    }
    for (secret, files) in &sent.secrets {
        for (key, file) in files {
            add(
                "",
                format!("{secret}/azure.json/{key}"),
                normalised("", file),
            );
        }
    }
    all
}

/// Without empty values, and with one word for what is secret or random.
fn normalised(key: &str, value: &Value) -> Value {
    let is_empty = |it: &Value| [json!(null), json!([]), json!({})].contains(it);
    match value {
        Value::String(_) if WITHHELD.contains(&key) => "<withheld>".into(),
        Value::Array(items) => items.iter().map(|it| normalised(key, it)).collect(),
        // Its keys are what it says.
        Value::Object(_) if key == "userAssignedIdentities" => value.clone(),
        Value::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, it)| (key.clone(), normalised(key, it)));
            fields.filter(|(_, it)| !is_empty(it)).collect()
        }
        other => other.clone(),
    }
}

pub fn differences(all: Pair<&Bodies>) -> Vec<Difference<'_>> {
    let mut differences = Vec::new();
    for request in BTreeSet::from_iter(all.capz.keys().chain(all.ours.keys())) {
        let mut found = |field: &str, values| {
            let field = field.trim_start_matches('.').into();
            differences.push(Difference {
                request,
                field,
                values,
                all,
            });
        };
        let [capz, ours] = [all.capz, all.ours].map(|it| it.get(request).unwrap_or(&Value::Null));
        match capz.is_null() || ours.is_null() {
            true => found("", Pair { capz, ours }),
            false => compare("", Pair { capz, ours }, &mut found),
        }
    }
    differences
}

/// An object that only one side has is taken apart too, so that a rule covers just what it names.
fn compare<'a>(
    field: &str,
    values: Pair<&'a Value>,
    found: &mut impl FnMut(&str, Pair<&'a Value>),
) {
    let Pair { capz, ours } = values;
    match [capz, ours].map(parts) {
        _ if capz == ours => {}
        [Some(capz), Some(ours)] => {
            for key in BTreeSet::from_iter(capz.keys().chain(ours.keys())) {
                let [capz, ours] = [&capz, &ours].map(|it| *it.get(key).unwrap_or(&&Value::Null));
                compare(&format!("{field}{key}"), Pair { capz, ours }, found);
            }
        }
        _ => found(field, values),
    }
}

/// The fields of an object, or the entries of a list of objects by their names or else their places.
fn parts(value: &Value) -> Option<BTreeMap<String, &Value>> {
    match value {
        Value::Null => Some(BTreeMap::new()),
        Value::Object(fields) if !fields.is_empty() => Some(
            fields
                .iter()
                .map(|(key, it)| (format!(".{key}"), it))
                .collect(),
        ),
        Value::Array(entries) if value[0].is_object() => {
            let keyed = entries
                .iter()
                .enumerate()
                .map(|(at, it)| match it["name"].as_str() {
                    Some(name) => (format!("[{name}]"), it),
                    None => (format!("[{at}]"), it),
                });
            Some(keyed.collect())
        }
        _ => None,
    }
}
