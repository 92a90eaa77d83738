//! Takes secrets and ids out of what is meant to be published.
//!
//! The placeholders are those of the recordings that the simulator is held to. An id that is not the
//! caller's own gets a number, so that one can still see where it recurs.

use std::collections::HashMap;

use anyhow::Result;
use regex::{Captures, Regex, escape};
use serde_json::Value;

use super::Flags;

const ARM: &str = "https://management.azure.com";
const SECRET: &str = "{SECRET}";
/// The word PLACEHOLDER, for what has to be base64.
const BASE64: &str = "UExBQ0VIT0xERVI=";
/// A public key of zeros. Unlike the recordings' `{KEY}`, it lets a replay create the VM.
const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";
const ZERO: &str = "00000000-0000-0000-0000-000000000000";

pub struct Scrubber {
    client_secret: String,
    pattern: Regex,
    numbers: HashMap<String, usize>,
}

impl Scrubber {
    pub fn new(flags: &Flags, client_secret: &str) -> Result<Self> {
        let own = [flags.subscription, flags.tenant, flags.client_id];
        let own = own.map(|id| id.to_string().replace('-', "-?")).join("|");
        let arm = escape(&flags.resource_manager.origin().ascii_serialization());
        let parts = [
            format!("(?<arm>{arm}(?::443)?)"),
            // The name of Cluster API's community gallery, which is public.
            "ClusterAPI-f72ceb4f-5159-4c26-a0fe-2ea738f0d019".into(),
            format!("(?<own>{own})"),
            "(?<guid>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})".into(),
            // JSON in base64: a token, or the name of an operation.
            r"(?<opaque>(?-i:eyJ)[a-z0-9_.%=-]{8,})".into(),
            r#"(?<name>[?&](?:[tcsh]|sig|(?:\$|%24)?skiptoken))=[^&\s"']*"#.into(),
            r"(?<email>[a-z0-9_.+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)+)".into(),
        ];
        Ok(Self {
            client_secret: client_secret.into(),
            pattern: Regex::new(&format!("(?i){}", parts.join("|")))?,
            numbers: HashMap::new(),
        })
    }

    pub fn text(&mut self, text: &str) -> String {
        let mut number = |found: &str| {
            let next = self.numbers.len() + 1;
            *self.numbers.entry(found.to_lowercase()).or_insert(next)
        };
        let replacement = |found: &Captures| {
            let is = |group| found.name(group).is_some();
            match found.name("name").map(|it| it.as_str()) {
                Some(name) => format!("{name}={}", signature(name)),
                None if is("arm") => ARM.into(),
                None if is("own") => ZERO.into(),
                None if is("guid") => format!("{ZERO:.24}{:012}", number(&found[0])),
                None if is("opaque") => format!("OPAQUE{}", number(&found[0])),
                None if is("email") => "user@example.com".into(),
                None => found[0].into(),
            }
        };
        let text = text.replace(&self.client_secret, SECRET);
        self.pattern.replace_all(&text, replacement).into_owned()
    }

    pub fn json(&mut self, value: Value) -> Value {
        self.member(value, None)
    }

    /// `placeholder` stands for every string in `value`.
    fn member(&mut self, value: Value, placeholder: Option<&'static str>) -> Value {
        match value {
            Value::String(text) => placeholder.map_or_else(|| self.text(&text).into(), Value::from),
            Value::Array(items) => (items.into_iter())
                .map(|item| self.member(item, placeholder))
                .collect(),
            Value::Object(members) => (members.into_iter())
                .map(|(key, value)| {
                    let placeholder = placeholder.or_else(|| placeholder_for(&key));
                    (self.text(&key), self.member(value, placeholder))
                })
                .collect(),
            other => other,
        }
    }
}

/// What stands for the value of a parameter such as `&s`, which is `S`.
fn signature(name: &str) -> String {
    let letters = name.chars().filter(char::is_ascii_alphabetic);
    letters.collect::<String>().to_uppercase()
}

fn placeholder_for(key: &str) -> Option<&'static str> {
    let key = key.to_ascii_lowercase();
    let ends = |endings: &[&str]| endings.iter().any(|it| key.ends_with(it));
    match key.as_str() {
        "customdata" | "userdata" | "kubeconfigs" => Some(BASE64),
        "keydata" => Some(KEY),
        "ipaddress" => Some("203.0.113.1"),
        "protectedsettings" | "protectedparameters" => Some(SECRET),
        _ => ends(&["password", "secret", "token"]).then_some(SECRET),
    }
}
