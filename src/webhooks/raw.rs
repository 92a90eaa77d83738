//! An object of a review, whose parts are decoded only if they are needed. Most reviews are for the
//! manager's own writes, and need next to nothing.

use std::collections::BTreeMap;

use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::{
    Result, Value, from_str, to_value,
    value::{RawValue, to_raw_value},
};

use crate::api::WithoutManagedFields;

/// The JSON text of each top-level field.
#[derive(Serialize, Deserialize)]
pub(super) struct RawObject(BTreeMap<String, Box<RawValue>>);

impl RawObject {
    /// The API server always encodes a value in the same way, so equal specs have equal texts.
    pub fn has_spec_of(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|it| it.0.get("spec").map(|spec| spec.get()));
        own == others
    }

    pub fn decode(&self, with_managed_fields: bool) -> Result<Value> {
        let decode = |name: &str, text: &str| match name {
            "metadata" if with_managed_fields => to_value(from_str::<ObjectMeta>(text)?),
            "metadata" => to_value(from_str::<WithoutManagedFields>(text)?.0),
            _ => from_str(text),
        };
        let fields = self.0.iter();
        (fields.map(|(name, text)| Ok((name, decode(name, text.get())?)))).collect()
    }

    /// Removes these fields, and returns them as an object.
    pub fn take(&mut self, names: &[&str]) -> Result<Value> {
        let fields = names.iter().filter_map(|name| self.0.remove_entry(*name));
        (fields.map(|(name, text)| Ok((name, from_str::<Value>(text.get())?)))).collect()
    }

    pub fn extend(&mut self, fields: &Value) -> Result<()> {
        for (name, value) in fields.as_object().into_iter().flatten() {
            self.0.insert(name.clone(), to_raw_value(value)?);
        }
        Ok(())
    }
}
