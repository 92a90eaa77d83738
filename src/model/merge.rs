//! Compares what we state with what Azure holds, and merges the two.
//!
//! Only stated values count, so Azure's defaults are no drift. Tags, and the lists directly
//! under `properties` whose items have a key, have several authors: there we add and change our
//! entries, remove those we claimed and no longer want, and leave the rest alone.

use std::collections::BTreeSet;

use ipnet::IpNet;
use serde_json::{Map, Value};

use super::{Entry, fields_of, items_of};

/// Free text. Everything else is an id, name or enum, which Azure recases at will.
const CASED: &[&str] = &["description", "requestMessage", "requestPath"];

/// The live body with the desired values in it, and what had to change.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Merged {
    pub body: Value,
    /// Paths that differ, tags aside.
    pub fields: Vec<String>,
    pub set_tags: Map<String, Value>,
    pub removed_tags: Map<String, Value>,
}

impl Merged {
    pub fn differences(&self) -> Vec<String> {
        let tags = self.set_tags.keys().chain(self.removed_tags.keys());
        self.fields
            .iter()
            .cloned()
            .chain(tags.map(|key| format!("tags.{key}")))
            .collect()
    }
}

fn key_of(item: &Value) -> Option<&str> {
    ["name", "service", "id"]
        .into_iter()
        .find_map(|key| item[key].as_str())
}

/// The entries that a desired body claims.
pub(crate) fn entries(desired: &Value) -> BTreeSet<Entry> {
    let tags = fields_of(&desired["tags"]).map(|(key, _)| Entry::tag(key));
    let items = fields_of(&desired["properties"]).flat_map(|(list, items)| {
        items_of(items)
            .filter_map(key_of)
            .map(|key| Entry::item(list, key))
    });
    // Noted so that a service can put a switch back to its default once the spec lets go of it.
    let flags = fields_of(&desired["properties"]).filter(|(_, value)| value.is_boolean());
    tags.chain(items)
        .chain(flags.map(|(name, _)| Entry::flag(name)))
        .collect()
}

pub(crate) fn merge(claimed: &BTreeSet<Entry>, desired: &Value, live: &Value) -> Merged {
    let mut merged = Merged {
        body: live.clone(),
        ..Merged::default()
    };
    let dropped: BTreeSet<_> = claimed.difference(&entries(desired)).cloned().collect();
    if !dropped.is_empty() {
        merged.remove(&dropped);
    }
    for (key, value) in fields_of(desired) {
        match key.as_str() {
            "tags" => merged.tags(value),
            _ => overlay(&mut merged.body, key, value, key, &mut merged.fields),
        }
    }
    merged
}

/// The paths at which `live` does not say what `desired` says.
pub fn differences(desired: &Value, live: &Value) -> Vec<String> {
    if fields_of(desired).next().is_none() {
        return Vec::new();
    }
    merge(&BTreeSet::new(), desired, live).differences()
}

impl Merged {
    fn remove(&mut self, dropped: &BTreeSet<Entry>) {
        if let Some(tags) = self.body.get_mut("tags").and_then(Value::as_object_mut) {
            let split = std::mem::take(tags).into_iter();
            (self.removed_tags, *tags) =
                split.partition(|(key, _)| dropped.contains(&Entry::tag(key)));
        }
        let lists = self
            .body
            .get_mut("properties")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flatten();
        for (list, items) in lists.filter_map(|(list, items)| Some((list, items.as_array_mut()?))) {
            items.retain(|item| {
                let key = key_of(item).filter(|key| dropped.contains(&Entry::item(list, key)));
                self.fields
                    .extend(key.map(|key| format!("properties.{list}[{key}]")));
                key.is_none()
            });
        }
    }

    fn tags(&mut self, desired: &Value) {
        for (key, value) in fields_of(desired) {
            if super::tag(&self.body, key) != value.as_str() {
                let tags = object(object(&mut self.body).entry("tags").or_insert(Value::Null));
                tags.retain(|other, _| !other.eq_ignore_ascii_case(key));
                tags.insert(key.clone(), value.clone());
                self.set_tags.insert(key.clone(), value.clone());
            }
        }
    }
}

/// `value` as an object, which it becomes if it was not one.
fn object(value: &mut Value) -> &mut Map<String, Value> {
    match value {
        Value::Object(fields) => fields,
        other => {
            *other = Value::Object(Map::new());
            object(other)
        }
    }
}

/// Makes `live[key]` agree with `desired`, noting each path that did not.
fn overlay(live: &mut Value, key: &str, desired: &Value, path: &str, changed: &mut Vec<String>) {
    let shared = path.strip_prefix("properties.") == Some(key)
        && desired
            .as_array()
            .is_some_and(|items| items.iter().all(|item| key_of(item).is_some()));
    if !shared && agrees(key, desired, &live[key]) {
        return;
    }
    match (desired, live.get_mut(key)) {
        (Value::Object(fields), Some(live @ Value::Object(_))) => {
            for (key, desired) in fields {
                overlay(live, key, desired, &format!("{path}.{key}"), changed);
            }
        }
        (Value::Array(desired), Some(Value::Array(live))) if shared => {
            for item in desired {
                overlay_entry(live, item, path, changed);
            }
        }
        (Value::Array(desired), _) if shared && desired.is_empty() => {}
        (Value::Null, _) => {
            object(live).remove(key);
            changed.push(path.into());
        }
        _ => {
            object(live).insert(key.into(), without_nulls(desired.clone()));
            changed.push(path.into());
        }
    }
}

fn overlay_entry(live: &mut Vec<Value>, desired: &Value, list: &str, changed: &mut Vec<String>) {
    let name = key_of(desired).unwrap_or_default();
    let path = format!("{list}[{name}]");
    match live
        .iter_mut()
        .find(|item| key_of(item).is_some_and(|key| key.eq_ignore_ascii_case(name)))
    {
        Some(item) => {
            for (key, desired) in fields_of(desired) {
                overlay(item, key, desired, &format!("{path}.{key}"), changed);
            }
        }
        None => {
            live.push(without_nulls(desired.clone()));
            changed.push(path);
        }
    }
}

/// Whether `live` says what `desired` says. Azure reorders lists, and may drop or add empty values.
pub fn agrees(key: &str, desired: &Value, live: &Value) -> bool {
    match (desired, live) {
        (Value::Object(fields), _) => fields
            .iter()
            .all(|(key, desired)| agrees(key, desired, &live[key])),
        (Value::Array(desired), Value::Array(live)) => {
            desired
                .iter()
                .all(|desired| live.iter().any(|live| agrees(key, desired, live)))
                && live
                    .iter()
                    .all(|live| desired.iter().any(|desired| agrees(key, desired, live)))
        }
        (Value::String(desired), Value::String(live)) if CASED.contains(&key) => desired == live,
        (Value::String(desired), Value::String(live)) => {
            desired.eq_ignore_ascii_case(live)
                || desired
                    .parse::<IpNet>()
                    .is_ok_and(|net| live.parse() == Ok(net))
        }
        (Value::Number(desired), Value::Number(live)) => desired.as_f64() == live.as_f64(),
        _ => desired == live || (is_empty(desired) && is_empty(live)),
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}

/// Joins two parts of a body. Objects merge; anything else in `part` wins.
pub fn lay_over(body: &mut Value, part: Value) {
    match (body, part) {
        (Value::Object(body), Value::Object(part)) if !body.is_empty() => {
            for (key, value) in part {
                lay_over(body.entry(key).or_insert(Value::Null), value);
            }
        }
        (body, part) => *body = part,
    }
}

pub fn without_nulls(mut value: Value) -> Value {
    drop_nulls(&mut value);
    value
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => fields.retain(|_, value| {
            drop_nulls(value);
            !value.is_null()
        }),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn rules(names: &str) -> Value {
        let rules: Vec<_> = names
            .split_whitespace()
            .map(|name| json!({ "name": name }))
            .collect();
        json!({ "properties": { "securityRules": rules } })
    }

    #[rstest]
    #[case::a_foreign_rule_is_not_drift("ssh", "lb ssh", None)]
    #[case::nor_is_a_recased_name("ssh", "SSH", None)]
    #[case::our_missing_rule_returns("ssh", "lb", Some("lb ssh"))]
    #[case::our_dropped_rule_leaves_alone("", "ssh lb", Some("lb"))]
    #[case::a_dropped_rule_that_is_gone_is_done("", "lb", None)]
    fn merging_rules(#[case] desired: &str, #[case] live: &str, #[case] written: Option<&str>) {
        let merged = merge(&entries(&rules("ssh")), &rules(desired), &rules(live));
        assert_eq!(
            (!merged.fields.is_empty()).then_some(merged.body),
            written.map(rules)
        );
    }

    #[rstest]
    #[case::server_defaults(json!({"a": 1}), json!({"a": 1.0, "b": 2}), true)]
    #[case::recased_id(json!({"a": {"id": "/x/Y"}}), json!({"a": {"id": "/X/y"}}), true)]
    #[case::free_text_has_case(json!({"description": "a"}), json!({"description": "A"}), false)]
    #[case::reordered(json!({"zones": ["1", "2"]}), json!({"zones": ["2", "1"]}), true)]
    #[case::longer_plain_list(json!({"zones": ["1"]}), json!({"zones": ["2", "1"]}), false)]
    #[case::respelt_range(json!({"a": "2001:0db8::/64"}), json!({"a": "2001:db8::/64"}), true)]
    #[case::dropped_false(json!({"a": false}), json!({}), true)]
    #[case::unset_comes_back_empty(json!({"a": null}), json!({"a": []}), true)]
    #[case::must_not_be_set(json!({"a": null}), json!({"a": "x"}), false)]
    #[case::wrong_shape(json!({"a": {"b": 1}}), json!({"a": 7}), false)]
    fn comparing(#[case] desired: Value, #[case] live: Value, #[case] same: bool) {
        let (desired, live) = (
            json!({ "properties": desired }),
            json!({ "properties": live }),
        );
        let merged = merge(&BTreeSet::new(), &desired, &live);
        assert_eq!(merged.fields.is_empty(), same);
        assert_eq!(
            merge(&BTreeSet::new(), &desired, &merged.body).fields,
            [""; 0]
        );
    }

    #[test]
    fn an_edit_keeps_what_we_do_not_state() {
        let rule = |properties| json!({ "properties": { "rules": [{ "name": "r", "properties": properties }] } });
        let desired = rule(json!({ "one": null, "many": ["a"] }));
        let merged = merge(
            &entries(&desired),
            &desired,
            &rule(json!({ "one": "*", "many": [], "new": 1 })),
        );
        assert_eq!(merged.body, rule(json!({ "many": ["a"], "new": 1 })));
        assert_eq!(
            merged.fields,
            [
                "properties.rules[r].properties.many",
                "properties.rules[r].properties.one"
            ]
        );
    }

    #[test]
    fn tags_merge_three_ways() {
        let claimed = entries(&json!({ "tags": { "old": "", "env": "" } }));
        let live = json!({ "tags": { "Old": "1", "ENV": "dev", "policy": "x" } });
        let merged = merge(&claimed, &json!({ "tags": { "env": "Dev" } }), &live);
        assert_eq!(
            merged.body,
            json!({ "tags": { "env": "Dev", "policy": "x" } })
        );
        assert_eq!(merged.differences(), ["tags.env", "tags.Old"]);
    }
}
