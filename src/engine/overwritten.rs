//! Reads that lag behind our own writes.
//!
//! For a while after a write, ARM can still answer with what was there before. Believing that, we would
//! repeat the write, or conclude that Azure has ignored it. So for a minute such an answer counts as no
//! answer.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;

use crate::model::{Change, Error, ErrorClass, Id, Verb};

const LONGEST_LAG: Duration = Duration::from_secs(60);

/// For each resource, when our last write ended, and a digest of what it replaced.
#[derive(Default)]
pub(super) struct Overwritten(Mutex<HashMap<Id, (Instant, u64)>>);

pub(super) fn digest(body: Option<&Value>) -> u64 {
    let mut hasher = DefaultHasher::new();
    body.hash(&mut hasher);
    hasher.finish()
}

impl Overwritten {
    /// For a write that has succeeded.
    pub fn note(&self, change: &Change, former: u64) {
        let mut all = self.0.lock();
        if all.len() == all.capacity() {
            all.retain(|_, (at, _)| at.elapsed() < LONGEST_LAG);
        }
        // The DELETE of what no read found changes no answer.
        if change.verb == Verb::Delete && former == digest(None) {
            all.remove(&change.id);
        } else {
            all.insert(change.id.clone(), (Instant::now(), former));
        }
    }

    /// Passes an answer on, unless it is the one from before our write.
    pub fn check(&self, id: &Id, body: Option<Arc<Value>>) -> Result<Option<Arc<Value>>, Error> {
        let mut all = self.0.lock();
        let is_lagging = all.get(id).is_some_and(|(at, former)| {
            at.elapsed() < LONGEST_LAG && *former == digest(body.as_deref())
        });
        if !is_lagging {
            all.remove(id);
            return Ok(body);
        }
        let message = "Azure does not show the last write yet";
        Err(Error::new(ErrorClass::Transient, "StaleRead", message))
    }
}
