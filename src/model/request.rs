//! The writes that we send to Azure.

use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Precondition {
    None,
    /// Create only.
    Absent,
    /// Only if the resource still has this ETag.
    Unchanged(String),
}

/// A write to one resource.
#[derive(Clone, PartialEq)]
pub enum Request {
    Put(Value, Precondition),
    /// Changes only what the body states. A `null` removes.
    Patch(Value, Precondition),
    /// The PUT of a peering that also renews its copy of the remote address space.
    SyncPeering(Value, Precondition),
    /// Adds or changes these tags and leaves the rest.
    MergeTags(Value),
    RemoveTags(Value),
    Delete,
    /// One of the resource's actions, by name, with its body or `null`.
    Post(&'static str, Value),
}

impl Request {
    /// The tags, if it is about nothing else.
    pub fn tags(&self) -> Option<&Value> {
        match self {
            Self::MergeTags(tags) | Self::RemoveTags(tags) => Some(tags),
            _ => None,
        }
    }
}
