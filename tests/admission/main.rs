//! The API's promises: definitions, defaults, rules, conversion, and the webhooks' wire format.

mod cluster_defaults;
mod cluster_rules;
mod conversion;
mod crds;
mod identity;
mod machine;
mod pool;
mod support;
mod values;
mod wire;
