//! Bridges to Microsoft's models.

use std::fmt::Display;

pub(super) use azure_mgmt_compute::package_2024_07_01::models as compute;
pub(super) use azure_mgmt_network::package_2024_03::models as network;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::model::{Id, without_nulls};

/// A model as JSON, without the nulls that it writes for unset dates.
pub(super) fn body(model: impl Serialize) -> Value {
    without_nulls(json!(model))
}

/// A body that holds only these properties.
pub(super) fn properties(model: impl Serialize) -> Value {
    Value::from_iter([("properties", body(model))])
}

/// The model's variant that is spelt as one of ours. Open enums take any spelling.
pub(super) fn variant<T: DeserializeOwned>(value: impl Display) -> Option<T> {
    serde_json::from_value(Value::String(value.to_string())).ok()
}

/// Empty means unset.
pub(super) fn given(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

/// Says of each unset property that it must stay so.
pub(super) fn unset_otherwise(properties: &mut Value, names: &[&str]) {
    if let Some(properties) = properties.as_object_mut() {
        for name in names {
            properties.entry(*name).or_insert(Value::Null);
        }
    }
}

pub(super) fn link(id: &Id) -> network::SubResource {
    network::SubResource {
        id: Some(id.to_string()),
    }
}

/// For the models that refer to a resource by a whole object.
pub(super) fn object(id: &impl Display) -> network::Resource {
    network::Resource {
        id: Some(id.to_string()),
        ..Default::default()
    }
}

pub(super) fn subnet_link(id: &Id) -> network::Subnet {
    network::Subnet {
        sub_resource: link(id),
        ..Default::default()
    }
}

pub(super) fn public_ip_link(id: &Id) -> network::PublicIpAddress {
    network::PublicIpAddress {
        resource: object(id),
        ..Default::default()
    }
}

/// An id that a user wrote, which may be in the form of a provider id.
pub(super) fn compute_link(id: &str) -> compute::SubResource {
    compute::SubResource {
        id: Some(id.trim_start_matches("azure://").to_owned()),
    }
}
