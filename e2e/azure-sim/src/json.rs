//! Reading and editing JSON by dotted paths, without ever panicking.

use serde_json::{Map, Value, json};

use crate::id::Id;

pub trait Json {
    /// The value at a path, or null.
    fn at(&self, path: &str) -> &Value;
    fn at_mut(&mut self, path: &str) -> Option<&mut Value>;
    /// Puts a value at a path, making the objects on the way.
    fn set(&mut self, path: &str, value: impl Into<Value>);
    /// Removes the value at a path and returns it, or null.
    fn unset(&mut self, path: &str) -> Value;

    fn has(&self, path: &str) -> bool {
        !self.at(path).is_null()
    }

    /// The string at a path, or the empty one.
    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    fn int(&self, path: &str) -> Option<i64> {
        self.at(path).as_i64()
    }

    fn flag(&self, path: &str) -> bool {
        self.at(path).as_bool().unwrap_or(false)
    }

    fn items(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    fn items_mut(&mut self, path: &str) -> &mut [Value] {
        match self.at_mut(path) {
            Some(Value::Array(items)) => items,
            _ => &mut [],
        }
    }

    fn strings(&self, path: &str) -> Vec<&str> {
        self.items(path).iter().filter_map(Value::as_str).collect()
    }

    /// The entry of a list that has this name, in any case.
    fn named(&self, path: &str, name: &str) -> Option<&Value> {
        self.items(path)
            .iter()
            .find(|item| item.text("name").eq_ignore_ascii_case(name))
    }

    /// The target of the `{id}` at a path.
    fn reference(&self, path: &str) -> Option<Id> {
        self.at(path).get("id")?.as_str().map(Id::new)
    }

    /// The targets of the list of `{id}` at a path.
    fn references(&self, path: &str) -> Vec<Id> {
        self.items(path)
            .iter()
            .map(|item| Id::new(item.text("id")))
            .collect()
    }

    fn set_default(&mut self, path: &str, value: impl Into<Value>) {
        if !self.has(path) {
            self.set(path, value);
        }
    }

    /// Takes the value at a path from `other`, if there is one there and none here.
    fn inherit(&mut self, path: &str, other: &Value) {
        if other.has(path) {
            self.set_default(path, other.at(path).clone());
        }
    }

    /// Writes a list of `{id}`, unless it would be empty.
    fn set_references<T: ToString>(&mut self, path: &str, ids: impl IntoIterator<Item = T>) {
        let list: Vec<Value> = ids
            .into_iter()
            .map(|id| json!({ "id": id.to_string() }))
            .collect();
        if !list.is_empty() {
            self.set(path, list);
        }
    }
}

impl Json for Value {
    fn at(&self, path: &str) -> &Value {
        let mut here = self;
        for step in Steps(Some(path)) {
            match here {
                Value::Object(members) => here = members.get(step).unwrap_or(&Value::Null),
                _ => return &Value::Null,
            }
        }
        here
    }

    fn at_mut(&mut self, path: &str) -> Option<&mut Value> {
        let mut here = self;
        for step in Steps(Some(path)) {
            here = here.as_object_mut()?.get_mut(step)?;
        }
        Some(here)
    }

    fn set(&mut self, path: &str, value: impl Into<Value>) {
        let mut here = self;
        for step in Steps(Some(path)) {
            if !here.is_object() {
                *here = Value::Object(Map::new());
            }
            here = &mut here[step];
        }
        *here = value.into();
    }

    fn unset(&mut self, path: &str) -> Value {
        let (holder, name) = match path.rsplit_once('.') {
            Some((holder, name)) => (self.at_mut(holder), name),
            None => (Some(self), path),
        };
        holder
            .and_then(|holder| holder.as_object_mut()?.remove(name))
            .unwrap_or_default()
    }
}

/// The steps of a path. This is the hottest loop of a debug build, where `str::split` is slow.
struct Steps<'a>(Option<&'a str>);

impl<'a> Iterator for Steps<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let path = self.0.take()?;
        let mut rest = path.as_bytes();
        while let [byte, tail @ ..] = rest {
            if *byte == b'.' {
                let (step, after) = path.split_at(path.len() - rest.len());
                self.0 = Some(after.split_at(1).1);
                return Some(step);
            }
            rest = tail;
        }
        Some(path)
    }
}

/// Applies a JSON merge patch whose member names match without regard to case.
pub fn merge(target: &mut Value, patch: Value) {
    match (target, patch) {
        (Value::Object(members), Value::Object(changes)) => {
            for (name, change) in changes {
                let known = members
                    .keys()
                    .find(|known| known.eq_ignore_ascii_case(&name));
                let name = known.cloned().unwrap_or(name);
                if change.is_null() {
                    members.remove(&name);
                } else {
                    merge(members.entry(name).or_insert(Value::Null), change);
                }
            }
        }
        (target, patch) => *target = patch,
    }
}
