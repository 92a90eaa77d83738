//! What Microsoft's schemas say about a field.

use std::{collections::BTreeMap, fs};

use serde_json::Value;

use super::shape::Shape;
use crate::microsoft::evidence;

/// What ARM itself puts into a resource of any type.
const OF_ANY_TYPE: [&str; 6] = [
    "eTag",
    "etag",
    "id",
    "name",
    "properties.provisioningState",
    "type",
];

#[derive(PartialEq)]
pub enum Definition {
    /// Azure ignores it in a request.
    ReadOnly,
    Writable,
    /// The schema lacks it, or the evidence has no schema for the type.
    Unknown,
}

/// The schemas that have been read, or null for those that the evidence lacks.
#[derive(Default)]
pub struct Definitions(BTreeMap<String, Value>);

impl Definitions {
    pub fn of(&mut self, shape: &Shape, field: &str) -> Definition {
        let name = format!("{}.{}", shape.provider, shape.kind.replace('/', "."));
        let root = &*self.0.entry(name).or_insert_with_key(|name| {
            let text = fs::read(evidence(&format!("azure/schemas/{name}.json")));
            text.map_or(Value::Null, |text| serde_json::from_slice(&text).unwrap())
        });
        let mut here = root;
        for step in field.split('.') {
            let object = resolve(root, here);
            here = object["properties"]
                .get(step)
                .unwrap_or(&object["additionalProperties"]);
            if here["readOnly"] == true || OF_ANY_TYPE.contains(&field) {
                return Definition::ReadOnly;
            }
        }
        if here.is_object() {
            Definition::Writable
        } else {
            Definition::Unknown
        }
    }
}

/// The schema of an object, through references and lists.
fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let target = schema["$ref"]
        .as_str()
        .and_then(|it| root.pointer(&it[1..]));
    (target.or(schema.get("items"))).map_or(schema, |inner| resolve(root, inner))
}
