//! The format of recorded ARM traffic.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::id::Id;
use crate::json::Json;

/// One file of scenarios.
#[derive(Clone, Debug, Deserialize)]
pub struct Recording {
    format: u32,
    /// The resource type that it is about.
    pub subject: String,
    pub scenarios: Vec<Scenario>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scenario {
    pub name: String,
    /// The date of the traffic.
    pub recorded: Option<String>,
    /// It creates all that it refers to, apart from its resource group.
    pub self_contained: bool,
    pub exchanges: Vec<Exchange>,
}

/// A request and Azure's answer. A body that was empty is null.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Exchange {
    pub n: u64,
    pub method: String,
    pub url: String,
    #[serde(default)]
    pub request_headers: BTreeMap<String, String>,
    #[serde(default)]
    pub request: Value,
    pub status: u16,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    #[serde(default)]
    pub response: Value,
    response_same_as: Option<u64>,
    /// The start of a body that was not JSON.
    pub response_text: Option<String>,
}

impl Recording {
    /// Reads a file, and fills in the answers that it gives by reference.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = std::fs::read_to_string(path)
            .with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(&text).with_context(|| format!("{} is not a recording", path.display()))
    }

    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let mut recording: Self = serde_json::from_str(text)?;
        ensure!(
            recording.format == 1,
            "its format is {}, and only 1 is known",
            recording.format
        );
        for scenario in &mut recording.scenarios {
            let mut bodies = BTreeMap::new();
            for exchange in &mut scenario.exchanges {
                if let Some(n) = exchange.response_same_as {
                    let missing = || {
                        format!(
                            "{}: no exchange {n} comes before {}",
                            scenario.name, exchange.n
                        )
                    };
                    exchange.response = bodies.get(&n).cloned().with_context(missing)?;
                }
                bodies.insert(exchange.n, exchange.response.clone());
            }
        }
        Ok(recording)
    }
}

impl Exchange {
    pub(super) fn path(&self) -> Id {
        Id::new(self.url.split('?').next().unwrap_or_default())
    }

    pub(super) fn is_read(&self) -> bool {
        self.method == "GET" || self.method == "HEAD"
    }

    /// The code of the error that it was refused with, or the empty string.
    pub fn code(&self) -> &str {
        self.response
            .at("error.code")
            .as_str()
            .unwrap_or(self.response.text("code"))
    }

    pub(super) fn detail(&self) -> &str {
        self.response
            .items("error.details")
            .first()
            .map_or("", |detail| detail.text("code"))
    }
}
