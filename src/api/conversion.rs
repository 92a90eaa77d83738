//! Converts AzureClusters between the stored version and the view that Cluster API reads.
//!
//! CAPZ stores `status.failureDomains` as a map, and Cluster API's v1beta2 contract wants a list
//! at the same path. The view has the list, and reports `status.initialization.provisioned`
//! whenever `status.ready` is true, since the outside manager of a cluster may know only `ready`.
//!
//! Cluster API writes through the view, so a round trip must change nothing. We work on raw JSON
//! and touch only those fields.

use serde_json::{Map, Value, json};

use super::{GROUP, VERSION};

/// The view's version. It sorts below `v1beta1`, which kubectl therefore still prefers, and CAPZ
/// never used it.
pub const VIEW_VERSION: &str = "v1alpha5";

/// The view's status field that lets us undo an inferred `initialization`.
pub(super) const INFERRED: &str = "inferredFromReady";

/// The fields of an object that [`convert`] reads or changes.
pub const FIELDS: [&str; 3] = ["apiVersion", "kind", "status"];

type Object = Map<String, Value>;

/// Why an object cannot be converted.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConversionError {
    #[error("cannot convert kind {kind:?} from {from:?} to {to:?}")]
    Unsupported {
        kind: String,
        from: String,
        to: String,
    },
    #[error("status.failureDomains must be {0}")]
    FailureDomains(&'static str),
}

/// The same object at `api_version`.
pub fn convert(mut object: Value, api_version: &str) -> Result<Value, ConversionError> {
    let text = |key| object.get(key).and_then(Value::as_str).unwrap_or_default();
    let (kind, from) = (text("kind"), text("apiVersion"));
    let step = match (kind, version_of(from), version_of(api_version)) {
        (_, Some(from), Some(to)) if from == to => return Ok(object),
        ("AzureCluster", Some(VERSION), Some(VIEW_VERSION)) => to_view,
        ("AzureCluster", Some(VIEW_VERSION), Some(VERSION)) => to_stored,
        _ => {
            return Err(ConversionError::Unsupported {
                kind: kind.into(),
                from: from.into(),
                to: api_version.into(),
            });
        }
    };
    if let Some(Value::Object(status)) = object.get_mut("status") {
        step(status)?;
    }
    if let Some(slot) = object.get_mut("apiVersion") {
        *slot = api_version.into();
    }
    Ok(object)
}

fn version_of(api_version: &str) -> Option<&str> {
    api_version.strip_prefix(GROUP)?.strip_prefix('/')
}

fn to_view(status: &mut Object) -> Result<(), ConversionError> {
    if let Some(domains) = status
        .get_mut("failureDomains")
        .filter(|domains| !domains.is_null())
    {
        *domains = as_list(domains).ok_or(ConversionError::FailureDomains("a map of objects"))?;
    }
    if status.get("ready") == Some(&Value::Bool(true)) && !is_provisioned(status) {
        let stored = status.insert("initialization".into(), json!({ "provisioned": true }));
        let memo = stored.map_or_else(|| json!({}), |stored| json!({ "initialization": stored }));
        status.insert(INFERRED.into(), memo);
    }
    Ok(())
}

fn to_stored(status: &mut Object) -> Result<(), ConversionError> {
    if let Some(domains) = status
        .get_mut("failureDomains")
        .filter(|domains| !domains.is_null())
    {
        *domains = as_map(domains).ok_or(ConversionError::FailureDomains(
            "a list of objects with distinct names",
        ))?;
    }
    // A writer who took `provisioned` back has overruled the inference, and is obeyed.
    if let Some(memo) = status.remove(INFERRED).filter(|_| is_provisioned(status)) {
        match memo.get("initialization") {
            Some(stored) => status.insert("initialization".into(), stored.clone()),
            None => status.remove("initialization"),
        };
    }
    Ok(())
}

fn is_provisioned(status: &Object) -> bool {
    status
        .get("initialization")
        .and_then(|it| it.get("provisioned"))
        == Some(&Value::Bool(true))
}

fn as_list(domains: &Value) -> Option<Value> {
    let mut entries: Vec<_> = domains.as_object()?.iter().collect();
    entries.sort_by_key(|(name, _)| *name);
    let named = entries.into_iter().map(|(name, domain)| {
        let mut domain = domain.as_object()?.clone();
        domain.insert("name".into(), name.as_str().into());
        Some(Value::Object(domain))
    });
    named.collect()
}

fn as_map(domains: &Value) -> Option<Value> {
    let mut map = Object::new();
    for domain in domains.as_array()? {
        let mut domain = domain.as_object()?.clone();
        let name = domain.remove("name")?.as_str()?.to_owned();
        if map.insert(name, domain.into()).is_some() {
            return None;
        }
    }
    Some(map.into())
}
