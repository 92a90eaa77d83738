//! What the manager keeps of each object that it reconciles.
//!
//! A reconcile reads its object from the API server. The summary is enough to decide when, and to tell
//! other objects what this one claims. So the most numerous kinds need no other cache.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use jiff::Timestamp;
use kube::{ResourceExt, api::ObjectMeta, runtime::reflector::Lookup};

use crate::{
    api::{
        GROUP, LEDGER, VERSION,
        capi::{self, is_deleting},
    },
    controllers::object_metrics::State,
    model::{Id, Ledger, ObjectName},
    plan::{
        InfraKind,
        conditions::says_paused,
        group::orphans,
        ledger::{History, LedgerOwner},
        machine::join,
    },
    services::image,
};

/// Beside our own, the prefixes of the labels and annotations that a reconcile reads.
const PREFIXES: [&str; 4] = [
    capi::GROUP,
    "clusterctl.cluster.x-k8s.io",
    "serviceoperator.azure.com",
    "sigs.k8s.io",
];

#[derive(Clone)]
pub struct Summary {
    pub name: ObjectName,
    pub uid: Option<String>,
    /// The name of its Cluster.
    pub cluster: Option<String>,
    pub generation: Option<i64>,
    /// Of the metadata that a reconcile reads and others write.
    pub metadata_digest: u64,
    pub finalizer_of_kind: Option<&'static str>,
    pub has_finalizer: bool,
    pub is_deleting: bool,
    pub has_status: bool,
    pub is_up_to_date: bool,
    /// Whether its annotation or its status says that it is paused.
    pub is_marked_paused: bool,
    pub reports_orphans: bool,
    pub reports_overdue_node: bool,
    pub state: Option<State>,
    /// The annotation.
    pub ledger: Option<String>,
    history: History,
    created: Option<Timestamp>,
}

impl Summary {
    pub fn of<K: InfraKind>(object: &K) -> Self {
        let has_condition = |type_: &str| object.conditions().iter().any(|it| it.type_ == type_);
        let owner = object.as_ledger_owner();
        Self {
            name: owner.name,
            uid: ResourceExt::uid(object),
            cluster: owner.cluster.map(Into::into),
            generation: object.meta().generation,
            metadata_digest: digest(object.meta()),
            finalizer_of_kind: K::FINALIZER,
            has_finalizer: owner.has_finalizer,
            is_deleting: is_deleting(object),
            has_status: object.status().is_some(),
            is_up_to_date: object.is_up_to_date(),
            is_marked_paused: object.is_paused(None) || says_paused(object.conditions()),
            reports_orphans: has_condition(orphans::CONDITION),
            reports_overdue_node: has_condition(join::CONDITION),
            state: State::of(object.conditions()),
            ledger: owner.text.map(Into::into),
            history: owner.history,
            created: owner.created,
        }
    }

    pub fn as_ledger_owner(&self) -> LedgerOwner<'_> {
        LedgerOwner {
            name: self.name.clone(),
            cluster: self.cluster.as_deref(),
            text: self.ledger.as_deref(),
            has_finalizer: self.has_finalizer,
            history: self.history,
            created: self.created,
        }
    }

    /// A ledger that cannot be read is empty.
    pub fn stored_ledger(&self) -> Ledger {
        self.as_ledger_owner().ledger().unwrap_or_default()
    }

    pub fn claims(&self, id: &Id) -> bool {
        let name = id.name().to_ascii_lowercase();
        let mentions_it = |text: &String| text.to_ascii_lowercase().contains(&name);
        self.ledger.as_ref().is_some_and(mentions_it)
            && self.stored_ledger().claims.contains_key(id)
    }
}

fn digest(metadata: &ObjectMeta) -> u64 {
    fn read(all: &Option<BTreeMap<String, String>>) -> Vec<(&String, &String)> {
        Vec::from_iter(all.iter().flatten().filter(|(key, _)| is_read(key)))
    }
    let mut hasher = DefaultHasher::new();
    let deleted_at = metadata.deletion_timestamp.as_ref().map(|it| it.0);
    let (labels, annotations) = (read(&metadata.labels), read(&metadata.annotations));
    (&metadata.uid, deleted_at, labels, annotations).hash(&mut hasher);
    for it in metadata.owner_references.iter().flatten() {
        (&it.api_version, &it.kind, &it.name, &it.uid, it.controller).hash(&mut hasher);
    }
    hasher.finish()
}

/// Whether a reconcile may read the label or annotation of this key, and someone else writes it.
fn is_read(key: &str) -> bool {
    match key.split_once('/') {
        _ if [LEDGER, capi::BLOCK_MOVE].contains(&key) => false,
        Some((prefix, _)) => prefix.ends_with(GROUP) || PREFIXES.contains(&prefix),
        None => [image::RUNTIME, image::WINDOWS_VERSION].contains(&key),
    }
}

/// A store finds an entry by its namespace and name alone.
impl Lookup for Summary {
    type DynamicType = ();

    fn kind((): &()) -> Cow<'_, str> {
        "Summary".into()
    }

    fn group((): &()) -> Cow<'_, str> {
        GROUP.into()
    }

    fn version((): &()) -> Cow<'_, str> {
        VERSION.into()
    }

    fn plural((): &()) -> Cow<'_, str> {
        "summaries".into()
    }

    fn name(&self) -> Option<Cow<'_, str>> {
        Some(self.name.name.as_str().into())
    }

    fn namespace(&self) -> Option<Cow<'_, str>> {
        Some(self.name.namespace.as_str().into())
    }

    fn resource_version(&self) -> Option<Cow<'_, str>> {
        None
    }

    fn uid(&self) -> Option<Cow<'_, str>> {
        None
    }
}
