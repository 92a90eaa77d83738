//! What the ledger knows of one resource.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Claim {
    /// Whether it has been seen to succeed.
    pub made: bool,
    /// Azure's own unique id for it, which still proves it ours if someone strips its tags.
    pub guid: Option<String>,
    /// Whether it has had the DELETE that is sent although no read finds it, or needs none.
    pub deleted_unseen: bool,
    /// What we put into it. Others may have put more.
    pub entries: BTreeSet<Entry>,
    /// A digest of what we desired, while Azure keeps other values that do no harm.
    pub rewritten: Option<String>,
    /// For a scale set that CAPZ created.
    pub found: Option<AdoptedState>,
    /// For a scale set whose extensions have protected settings.
    pub protected_settings: Option<SettingsRevision>,
}

/// One part of a resource that is ours. Keys and names are in lower case, and JSON pointers are not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entry {
    Tag(String),
    /// An item of a list that has several authors, such as a security rule.
    Item {
        list: String,
        key: String,
    },
    /// A boolean property, which returns to its default once the spec drops it.
    Flag(String),
    /// A field of an update that Azure has not finished.
    Updating(String),
    /// The JSON pointer of a value that AKS has shown.
    Value(String),
    /// The JSON pointer of a value that we ask of AKS, and that it has not shown yet.
    Requested(String),
    /// A value that AKS never shows, and that has been sent.
    Secret {
        pointer: String,
        digest: String,
    },
}

impl Claim {
    /// The tags that are ours.
    pub fn tags(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|it| it.is_tag())
    }
}

impl Entry {
    pub fn is_tag(&self) -> bool {
        matches!(self, Self::Tag(_))
    }

    pub fn tag(key: &str) -> Self {
        Self::Tag(key.to_ascii_lowercase())
    }

    pub fn item(list: &str, key: &str) -> Self {
        Self::Item {
            list: list.to_ascii_lowercase(),
            key: key.to_ascii_lowercase(),
        }
    }

    pub fn flag(name: &str) -> Self {
        Self::Flag(name.to_ascii_lowercase())
    }

    pub fn updating(field: &str) -> Self {
        Self::Updating(field.to_ascii_lowercase())
    }
}

/// The state of a scale set and its spec when we adopted it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AdoptedState {
    /// Of the spec's model. It is empty if the spec gave none.
    pub spec_digest: String,
    pub placement: Placement,
    /// The placements of instances that differed from the scale set.
    #[serde(rename = "strays")]
    pub misplaced: BTreeSet<Placement>,
}

/// A VM size in some zones.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Placement {
    pub size: String,
    pub zones: BTreeSet<String>,
}

/// Numbers the versions of a secret, so that a tag can say which was written and reveal nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SettingsRevision {
    pub digest: String,
    pub number: u32,
}
