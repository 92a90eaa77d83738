//! Decodes the objects of a watch. One that we cannot read must not stop the others.

use std::borrow::Cow;

use kube::{Resource, ResourceExt, api::ObjectMeta, runtime::watcher::Event};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::api::{LAST_APPLIED, Object, WithoutManagedFields};

/// An object without the bulk of its metadata, or why it cannot be read. kube's `DeserializeGuard`
/// would build all of it three times.
#[derive(Clone, Debug)]
pub struct Watched<K>(Result<K, (Box<ObjectMeta>, String)>);

impl<'de, K: Object> Deserialize<'de> for Watched<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Parts {
            metadata: WithoutManagedFields,
            spec: Option<Value>,
            status: Option<Value>,
        }
        let parts = Parts::deserialize(deserializer)?;
        let fields = [
            ("metadata", Some(Map::new().into())),
            ("spec", parts.spec),
            ("status", parts.status),
        ];
        let fields = fields.into_iter().filter_map(|it| Some((it.0, it.1?)));
        Ok(Self(match serde_json::from_value::<K>(fields.collect()) {
            Ok(mut object) => {
                *object.meta_mut() = parts.metadata.0;
                object.annotations_mut().remove(LAST_APPLIED);
                Ok(object)
            }
            Err(error) => Err((parts.metadata.0.into(), error.to_string())),
        }))
    }
}

/// `None` for the event of an object that cannot be read.
pub fn readable<K: Object>(event: Event<Watched<K>>) -> Option<Event<K>> {
    let open = |watched: Watched<K>| {
        let log = |(metadata, error): &(Box<ObjectMeta>, String)| {
            let (namespace, name) = (&metadata.namespace, &metadata.name);
            tracing::error!(kind = %K::kind(&()), namespace, name, error, "cannot read an object");
        };
        watched.0.inspect_err(log).ok()
    };
    Some(match event {
        Event::Apply(watched) => Event::Apply(open(watched)?),
        Event::Delete(watched) => Event::Delete(open(watched)?),
        Event::InitApply(watched) => Event::InitApply(open(watched)?),
        Event::Init => Event::Init,
        Event::InitDone => Event::InitDone,
    })
}

impl<K: Object> Resource for Watched<K> {
    type DynamicType = ();
    type Scope = K::Scope;

    fn kind(dynamic: &()) -> Cow<'_, str> {
        K::kind(dynamic)
    }

    fn group(dynamic: &()) -> Cow<'_, str> {
        K::group(dynamic)
    }

    fn version(dynamic: &()) -> Cow<'_, str> {
        K::version(dynamic)
    }

    fn plural(dynamic: &()) -> Cow<'_, str> {
        K::plural(dynamic)
    }

    fn meta(&self) -> &ObjectMeta {
        self.0.as_ref().map_or_else(|it| &*it.0, K::meta)
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        self.0.as_mut().map_or_else(|it| &mut *it.0, K::meta_mut)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::AzureMachine;

    fn watched(spec: Value) -> Watched<AzureMachine> {
        let metadata = json!({
            "annotations": { LAST_APPLIED: "{}", "team": "a" },
            "managedFields": [{ "manager": "kubectl", "fieldsV1": { "f:spec": {} } }],
            "resourceVersion": "7",
        });
        let object = json!({ "metadata": metadata, "spec": spec, "status": { "ready": true } });
        serde_json::from_str(&object.to_string()).unwrap()
    }

    #[test]
    fn only_the_bulk_of_the_metadata_is_left_out() {
        let object = watched(json!({ "vmSize": "big" })).0.unwrap();
        let metadata = json!({ "annotations": { "team": "a" }, "resourceVersion": "7" });
        assert_eq!(json!(object.metadata), metadata);
        assert_eq!(object.spec.vm_size, "big");
        assert!(object.status.unwrap().ready);
    }

    #[test]
    fn the_watch_goes_on_after_an_unreadable_object() {
        let object = watched(json!({ "vmSize": 7 }));
        assert_eq!(object.resource_version().unwrap(), "7");
        assert!(readable(Event::Apply(object)).is_none());
    }
}
