//! Reads that lag behind writes, as they can while ARM replicates between regions.

use std::collections::BTreeMap;
use std::time::Duration;

use http::Method;
use serde_json::Value;

use super::{TAGS, admit};
use crate::entra::ADMIN;
use crate::id::Id;
use crate::wire::{Call, Reply};
use crate::world::World;

/// By a resource's key, what a GET still answers and until when.
#[derive(Default)]
pub struct Replicas(BTreeMap<String, Former>);

pub struct Former {
    status: u16,
    body: Value,
    until: Duration,
}

/// What a GET of a write's resource answers now, if reads are to lag behind that write.
pub fn before(world: &mut World, call: &Call) -> Option<(Id, Former)> {
    let delay = world.switches.read_delay_seconds;
    if delay == 0 || call.spared || call.is_read() || call.method == Method::POST {
        return None;
    }
    let path = Id::new(&call.path);
    let scope = path.key().strip_suffix(TAGS);
    let id = Id::new(call.path.get(..scope.unwrap_or(path.key()).len())?);
    let mut read = Call::internal(Method::GET, &id);
    if scope.is_none() {
        (read.query).push(("api-version".into(), call.version().into()));
    }
    if id.collection().eq_ignore_ascii_case("virtualMachines") {
        read.query.push(("$expand".into(), "instanceView".into()));
    }
    let reply = admit(world, &read, ADMIN, &mut Vec::new()).unwrap_or_else(Reply::from);
    let former = Former {
        status: reply.status,
        body: reply.into_json(),
        until: world.now + Duration::from_secs(delay),
    };
    Some((id, former))
}

impl Replicas {
    /// For a write that was accepted. An earlier one that no read shows yet keeps its lag.
    pub fn remember(&mut self, (id, former): (Id, Former), now: Duration) {
        self.0.retain(|_, it| now < it.until);
        self.0.entry(id.key().into()).or_insert(former);
    }

    pub fn answer(&self, call: &Call, now: Duration) -> Option<Reply> {
        let former = self.0.get(Id::new(&call.path).key())?;
        (call.is_read() && !call.spared && now < former.until)
            .then(|| Reply::json(former.status, former.body.clone()))
    }
}
