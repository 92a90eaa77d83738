//! A stream of Kubernetes objects that a scenario can edit before applying it.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use serde_json::Value;

pub struct Manifest(pub Vec<Value>);

impl Manifest {
    /// The `spec` of the first object of a kind.
    pub fn spec(&mut self, kind: &str) -> Result<&mut Value> {
        let object = self.0.iter_mut().find(|object| object["kind"] == kind);
        object
            .and_then(|object| object.get_mut("spec"))
            .with_context(|| format!("the manifest has no {kind}"))
    }
}

impl FromStr for Manifest {
    type Err = Error;

    fn from_str(yaml: &str) -> Result<Self> {
        Ok(Self(serde_saphyr::from_multiple(yaml)?))
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|object| writeln!(f, "---\n{object}"))
    }
}
