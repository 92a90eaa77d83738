//! One planner per kind: an object and what Azure has reported in, a [`Plan`](crate::engine::Plan)
//! out. Pure.
//!
//! A planner is called again whenever more has been read or written, so it may stop at the first
//! thing that it does not know yet.

pub mod cloud_config;
pub mod cluster;
mod fit;
mod infra;
pub mod machine;
mod roles;
pub mod template;

pub use infra::Infra;

use crate::engine::{Problem, Reason};

fn invalid(message: impl Into<String>) -> Problem {
    Problem::new(Reason::InvalidSpec, message)
}

fn cluster_deleting() -> Problem {
    Problem::new(
        Reason::ClusterDeleting,
        "Nothing new is created, because deletion has begun.",
    )
}

/// A value that the controller stores in a spec, at a JSON pointer whose parent exists.
#[derive(Clone, Debug, PartialEq)]
pub struct Fill {
    pub pointer: String,
    pub value: serde_json::Value,
}

impl Fill {
    fn new(pointer: impl Into<String>, value: impl serde::Serialize) -> Self {
        Self {
            pointer: pointer.into(),
            value: serde_json::json!(value),
        }
    }
}

/// The fills as a JSON patch. `add` also replaces what is there.
pub fn patch(fills: &[Fill]) -> Vec<serde_json::Value> {
    fills
        .iter()
        .map(|fill| serde_json::json!({ "op": "add", "path": fill.pointer, "value": fill.value }))
        .collect()
}

/// One of CAPZ's last-applied annotations. One that cannot be read claims nothing.
fn last_applied<T: serde::de::DeserializeOwned + Default>(
    object: &impl kube::ResourceExt,
    annotation: &str,
) -> T {
    object
        .annotations()
        .get(annotation)
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default()
}
