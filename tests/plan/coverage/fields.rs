//! The fields of a CRD's schema, where they stand in a spec, and other values for them.

use std::collections::BTreeSet;

use capz::api::crds;
use serde_json::{Value, json};

/// Strings that stand in for each other, where the schema has no enum to say so.
const ALTERNATIVES: &[&[&str]] = &[
    &["Public", "Internal"],
    &["Private", "Public"],
    &["Linux", "Windows"],
    &["In", "NotIn"],
    &["system", "none"],
    &["2026-01-02-preview", "2026-02-02-preview"],
    &["30s", "31s"],
    &["5m", "6m"],
    &["100ms", "200ms"],
    &["172.16.0.10", "172.16.1.10"],
    &["Standard_LRS", "StandardSSD_LRS", "Premium_LRS"],
    &["public", "china", "usgovernment"],
    &[
        "AzurePublicCloud",
        "AzureChinaCloud",
        "AzureUSGovernmentCloud",
    ],
];

/// The schema of a kind's spec, in the stored version.
pub fn schema(kind: &str) -> Value {
    let crd = crds().into_iter().find(|it| it.spec.names.kind == kind);
    let mut versions = crd.unwrap().spec.versions.into_iter();
    let stored = versions.find(|version| version.storage).unwrap();
    json!(stored.schema)["openAPIV3Schema"]["properties"]["spec"].take()
}

/// Every field that holds plain values, such as `networkSpec.subnets.cidrBlocks`. The items of lists
/// and the keys of maps have no part in the name.
pub fn all(schema: &Value) -> BTreeSet<String> {
    if let Some(inner) = schema.get("items").or(schema.get("additionalProperties")) {
        return all(inner);
    }
    let Some(properties) = schema["properties"].as_object() else {
        return [String::new()].into();
    };
    let below = |(name, schema): (&String, _)| {
        let name = name.clone();
        all(schema).into_iter().map(move |rest| join(&name, &rest))
    };
    properties.iter().flat_map(below).collect()
}

fn join(first: &str, second: &str) -> String {
    format!("{first}.{second}").trim_matches('.').into()
}

/// One plain value in a spec.
#[derive(Clone, Default)]
pub struct Place {
    /// As [`all`] names it.
    pub field: String,
    /// As admission names it.
    pub path: String,
    pub pointer: String,
    /// The value there, and then others to try.
    pub values: Vec<Value>,
}

pub fn places(schema: &Value, spec: &Value) -> Vec<Place> {
    let root = Place {
        path: "spec".into(),
        pointer: "/spec".into(),
        ..Place::default()
    };
    walk(schema, spec, root)
}

fn walk(schema: &Value, value: &Value, at: Place) -> Vec<Place> {
    let pointer = |key: &str| format!("{}/{}", at.pointer, key.replace('/', "~1"));
    let entry = |key: &str| Place {
        path: format!("{}[{key}]", at.path),
        pointer: pointer(key),
        ..at.clone()
    };
    let field = |name: &str| Place {
        field: join(&at.field, name),
        path: join(&at.path, name),
        pointer: pointer(name),
        values: Vec::new(),
    };
    match value {
        _ if schema.is_null() => Vec::new(),
        Value::Array(items) => (0..)
            .zip(items)
            .flat_map(|(i, item): (usize, _)| walk(&schema["items"], item, entry(&i.to_string())))
            .collect(),
        // An object that can hold nothing says something only by being there.
        Value::Object(_)
            if all(schema) == [String::new()].into()
                && schema.get("additionalProperties").is_none() =>
        {
            let values = vec![value.clone(), Value::Null];
            vec![Place { values, ..at }]
        }
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, value)| match schema.get("additionalProperties") {
                Some(inner) => walk(inner, value, entry(key)),
                None => walk(&schema["properties"][key], value, field(key)),
            })
            .collect(),
        plain => {
            let others = others(schema, plain).into_iter().filter(|it| it != plain);
            let values = std::iter::once(plain.clone()).chain(others).collect();
            vec![Place { values, ..at }]
        }
    }
}

fn others(schema: &Value, value: &Value) -> Vec<Value> {
    match (value, schema["enum"].as_array()) {
        (_, Some(members)) => members.clone(),
        (Value::Bool(set), _) => vec![json!(!set)],
        (Value::String(text), _) => {
            match ALTERNATIVES.iter().find(|it| it.contains(&text.as_str())) {
                Some(texts) => texts.iter().map(|text| json!(text)).collect(),
                None => vec![json!(successor(text))],
            }
        }
        (number, _) => vec![json!(number.as_i64().unwrap() + 1)],
    }
}

/// Steps the last character that can be stepped, so that an id, a range or a version stays one.
fn successor(text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    let mut backwards = bytes.iter_mut().rev();
    let last = backwards.find(|byte| matches!(byte, b'0'..=b'8' | b'a'..=b'y' | b'A'..=b'Y'));
    if let Some(last) = last {
        *last += 1;
    }
    String::from_utf8(bytes).unwrap()
}
