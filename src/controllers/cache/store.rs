//! kube's store, with an index on one field. Without it, each cluster's scans would cost more with
//! every other cluster.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
    ops::Deref,
    sync::Arc,
};

use kube::runtime::{
    reflector::{self, Lookup, ObjectRef},
    watcher::Event,
};
use parking_lot::RwLock;

pub trait Stored: Lookup<DynamicType = ()> + Clone + Send + Sync + 'static {}

impl<T: Lookup<DynamicType = ()> + Clone + Send + Sync + 'static> Stored for T {}

/// The field by which an object is indexed, if it has it.
pub type Key<T> = fn(&T) -> Option<&str>;

#[derive(Clone)]
pub struct Store<T: Stored> {
    objects: reflector::Store<T>,
    index: Arc<Index<T>>,
}

struct Index<T> {
    key: Key<T>,
    hasher: RandomState,
    /// By the hash of the key, and then by address.
    entries: RwLock<BTreeMap<(u64, usize), Arc<T>>>,
}

impl<T> Index<T> {
    fn place(&self, object: &Arc<T>) -> Option<(u64, usize)> {
        let hash = self.hasher.hash_one((self.key)(object)?);
        Some((hash, Arc::as_ptr(object).addr()))
    }

    fn entry(&self, object: Arc<T>) -> Option<((u64, usize), Arc<T>)> {
        Some((self.place(&object)?, object))
    }
}

impl<T: Stored> Deref for Store<T> {
    type Target = reflector::Store<T>;

    fn deref(&self) -> &Self::Target {
        &self.objects
    }
}

impl<T: Stored> Store<T> {
    /// The objects that have this key, ordered by namespace and name.
    pub fn with_key(&self, key: &str) -> Vec<Arc<T>> {
        let (hash, entries) = (self.index.hasher.hash_one(key), self.index.entries.read());
        let objects = entries.range((hash, 0)..=(hash, usize::MAX));
        let objects = objects.filter(|(_, it)| (self.index.key)(it) == Some(key));
        let mut objects = Vec::from_iter(objects.map(|(_, it)| it.clone()));
        objects.sort_by(|a, b| (a.namespace(), a.name()).cmp(&(b.namespace(), b.name())));
        objects
    }
}

pub struct Writer<T: Stored> {
    writer: reflector::store::Writer<T>,
    store: Store<T>,
}

impl<T: Stored> Writer<T> {
    pub fn new(key: Key<T>) -> Self {
        let writer = reflector::store::Writer::default();
        let index = Arc::new(Index {
            key,
            hasher: RandomState::new(),
            entries: RwLock::default(),
        });
        let objects = writer.as_reader();
        let store = Store { objects, index };
        Self { writer, store }
    }

    pub fn store(&self) -> Store<T> {
        self.store.clone()
    }

    pub fn apply(&mut self, event: &Event<T>) {
        let Store { objects, index } = &self.store;
        // Held throughout, so that the index never lags behind the store.
        let mut entries = index.entries.write();
        match event {
            Event::Apply(object) | Event::Delete(object) => {
                let name = ObjectRef::from_obj(object);
                if let Some(place) = objects.get(&name).and_then(|old| index.place(&old)) {
                    entries.remove(&place);
                }
                self.writer.apply_watcher_event(event);
                entries.extend(objects.get(&name).and_then(|new| index.entry(new)));
            }
            Event::InitDone => {
                self.writer.apply_watcher_event(event);
                entries.clear();
                entries.extend(objects.state().into_iter().filter_map(|it| index.entry(it)));
            }
            Event::Init | Event::InitApply(_) => self.writer.apply_watcher_event(event),
        }
    }
}

#[cfg(test)]
mod tests {
    use kube::ResourceExt;

    use super::{Event, Writer};
    use crate::api::capi::{Machine, MachineSpec};

    fn machine(name: &str, version: &str) -> Machine {
        let mut spec = MachineSpec::default();
        version.clone_into(&mut spec.version);
        Machine::new(name, spec)
    }

    #[test]
    fn the_index_follows_edits_deletions_and_lists() {
        let mut writer = Writer::<Machine>::new(|it| Some(&it.spec.version));
        let mut after = |event| {
            writer.apply(&event);
            let names = |key| {
                let found = writer.store().with_key(key);
                String::from_iter(found.iter().map(|it| it.name_any()))
            };
            ["1", "2"].map(names)
        };
        assert_eq!(after(Event::Apply(machine("b", "1"))), ["b", ""]);
        assert_eq!(after(Event::Apply(machine("a", "1"))), ["ab", ""]);
        assert_eq!(after(Event::Apply(machine("a", "1"))), ["ab", ""]);
        assert_eq!(after(Event::Apply(machine("b", "2"))), ["a", "b"]);
        // The last state of a deleted object may be one that was never cached.
        assert_eq!(after(Event::Delete(machine("b", "1"))), ["a", ""]);
        assert_eq!(after(Event::Init), ["a", ""]);
        assert_eq!(after(Event::InitApply(machine("c", "2"))), ["a", ""]);
        assert_eq!(after(Event::InitDone), ["", "c"]);
    }
}
