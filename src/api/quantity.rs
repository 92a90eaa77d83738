//! Kubernetes quantities, kept as their author spelled them.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// A number such as `4`, `"0.04"`, `"40m"` or `"8Gi"`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "an integer, or a quantity in a string such as \"0.04\" or \"40m\""
)]
pub enum Quantity {
    Integer(i64),
    Text(String),
}

const SUFFIXES: [(&str, Scale); 15] = [
    ("Ki", Scale::Binary(10)),
    ("Mi", Scale::Binary(20)),
    ("Gi", Scale::Binary(30)),
    ("Ti", Scale::Binary(40)),
    ("Pi", Scale::Binary(50)),
    ("Ei", Scale::Binary(60)),
    ("n", Scale::Decimal(-9)),
    ("u", Scale::Decimal(-6)),
    ("m", Scale::Decimal(-3)),
    ("k", Scale::Decimal(3)),
    ("M", Scale::Decimal(6)),
    ("G", Scale::Decimal(9)),
    ("T", Scale::Decimal(12)),
    ("P", Scale::Decimal(15)),
    ("E", Scale::Decimal(18)),
];

enum Scale {
    Binary(i32),
    Decimal(i32),
}

impl Quantity {
    /// The value, or `None` if the text is not a finite quantity.
    pub fn to_f64(&self) -> Option<f64> {
        let text = match self {
            Self::Integer(number) => return Some(*number as f64),
            Self::Text(text) => text,
        };
        let scaled = SUFFIXES
            .iter()
            .find_map(|(suffix, scale)| Some((text.strip_suffix(suffix)?, scale)));
        let value = match scaled {
            // Parsing the exponent with the digits rounds once, so `40m` equals `0.04`.
            Some((digits, Scale::Decimal(power))) => format!("{digits}e{power}").parse().ok()?,
            Some((digits, Scale::Binary(power))) => digits.parse::<f64>().ok()? * 2f64.powi(*power),
            None => text.parse::<f64>().ok()?,
        };
        value.is_finite().then_some(value)
    }
}

/// Quantities compare by value: CAPZ stored `"0.04"` as `"40m"`, and applying the manifest again
/// must not count as a change.
impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(ours), Self::Text(theirs)) if ours == theirs => true,
            _ => self
                .to_f64()
                .is_some_and(|value| Some(value) == other.to_f64()),
        }
    }
}

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "x-kubernetes-int-or-string": true,
            "pattern": r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$",
        })
    }
}
