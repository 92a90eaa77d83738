//! A schema as admission needs it. The CRD's own type has every keyword and all descriptions, and
//! takes over ten times the memory.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    JSONSchemaProps, JSONSchemaPropsOrArray, JSONSchemaPropsOrBool,
};
use regex::Regex;
use serde_json::Value;

#[derive(Debug)]
pub(super) struct Node {
    pub type_: Option<String>,
    pub is_int_or_string: bool,
    pub is_int32: bool,
    pub keeps_unknown_fields: bool,
    pub default: Option<Value>,

    pub properties: BTreeMap<String, Box<Node>>,
    pub required: Vec<String>,
    /// Of a map.
    values: Option<Box<Node>>,

    item: Option<Box<Node>>,
    pub max_items: Option<i64>,
    pub unique: Unique,

    pub bounds: (Option<f64>, Option<f64>),
    pub lengths: (Option<i64>, Option<i64>),
    pub choices: Option<Vec<String>>,
    pub pattern: Option<Pattern>,
}

/// What no two items of a list may share.
#[derive(Debug)]
pub(super) enum Unique {
    Nothing,
    Item,
    Field(String),
}

/// Compiled at its first use.
#[derive(Debug)]
pub(super) struct Pattern(pub String, OnceLock<Option<Regex>>);

impl Pattern {
    pub fn matches(&self, text: &str) -> bool {
        let regex = self.1.get_or_init(|| Regex::new(&self.0).ok());
        regex.as_ref().is_some_and(|it| it.is_match(text))
    }
}

impl Node {
    pub fn new(props: &JSONSchemaProps) -> Self {
        let boxed = |it: &JSONSchemaProps| Box::new(Self::new(it));
        let properties = props.properties.iter().flatten();
        let key = props.x_kubernetes_list_map_keys.iter().flatten().next();
        Self {
            type_: props.type_.clone(),
            is_int_or_string: props.x_kubernetes_int_or_string == Some(true),
            is_int32: props.format.as_deref() == Some("int32"),
            keeps_unknown_fields: props.x_kubernetes_preserve_unknown_fields == Some(true),
            default: props.default.as_ref().map(|it| it.0.clone()),
            properties: (properties.map(|(name, it)| (name.clone(), boxed(it)))).collect(),
            required: props.required.clone().unwrap_or_default(),
            values: match &props.additional_properties {
                Some(JSONSchemaPropsOrBool::Schema(values)) => Some(boxed(values)),
                _ => None,
            },
            item: match &props.items {
                Some(JSONSchemaPropsOrArray::Schema(item)) => Some(boxed(item)),
                _ => None,
            },
            max_items: props.max_items,
            unique: match (props.x_kubernetes_list_type.as_deref(), key) {
                (Some("set"), _) => Unique::Item,
                (Some("map"), Some(name)) => Unique::Field(name.clone()),
                _ => Unique::Nothing,
            },
            bounds: (props.minimum, props.maximum),
            lengths: (props.min_length, props.max_length),
            choices: props.enum_.as_ref().map(|values| {
                let texts = values.iter().filter_map(|it| it.0.as_str());
                texts.map(str::to_owned).collect()
            }),
            pattern: (props.pattern.clone()).map(|it| Pattern(it, OnceLock::new())),
        }
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        let child = self.values.as_ref().or_else(|| self.properties.get(name));
        child.map(Box::as_ref)
    }

    pub fn item(&self) -> Option<&Self> {
        self.item.as_deref()
    }
}
