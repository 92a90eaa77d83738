//! The API's promises: definitions, defaults, rules, conversion, and the webhooks' wire format.

mod crds;
