//! The work queue. Each object has one task, so its reconciles never overlap, and any number of
//! requests during one reconcile cause one more.

use std::{collections::HashMap, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc},
    task::JoinSet,
};

use crate::model::ObjectName;

/// Why an object is to be reconciled. Of two causes, the later one here covers the other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// The manager has started and found it.
    Startup,
    /// Its spec has reached this generation, perhaps by our own write.
    Generation(i64),
    /// It has changed, or something that it depends on has.
    Change,
}

pub type Requests = mpsc::UnboundedReceiver<(ObjectName, Cause)>;

#[derive(Clone)]
pub struct Queue(mpsc::UnboundedSender<(ObjectName, Cause)>);

impl Queue {
    pub fn new() -> (Self, Requests) {
        let (sender, requests) = mpsc::unbounded_channel();
        (Self(sender), requests)
    }

    pub fn add(&self, name: ObjectName, cause: Cause) {
        // The queue closes only at shutdown.
        let _ = self.0.send((name, cause));
    }
}

/// An object in the queue, as its task sees it.
pub struct Item {
    pub name: Arc<ObjectName>,
    /// Why the task was started.
    pub cause: Cause,
    requests: Arc<Mailbox>,
}

/// The requests that have come since the start of an object's last reconcile.
#[derive(Default)]
struct Mailbox {
    cause: Mutex<Option<Cause>>,
    arrival: Notify,
}

impl Item {
    /// Waits for this long, or until the next change. Reaching `generation` is no change.
    pub async fn wait(&self, at_most: Duration, generation: Option<i64>) {
        let known = generation.map_or(Cause::Startup, Cause::Generation);
        let change = async {
            while *self.requests.cause.lock() <= Some(known) {
                self.requests.arrival.notified().await;
            }
        };
        let _ = tokio::time::timeout(at_most, change).await;
    }

    /// For the start of a reconcile, which will see all changes until now.
    pub fn clear_changes(&self) {
        self.requests.cause.lock().take();
    }
}

/// Starts a task for each requested object that has none. The tasks end when this is dropped.
pub async fn run<F>(mut requests: Requests, task: impl Fn(Item) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let mut running = HashMap::<Arc<ObjectName>, Arc<Mailbox>>::new();
    let mut tasks = JoinSet::new();
    loop {
        let (name, cause) = tokio::select! {
            biased;
            Some(Ok(name)) = tasks.join_next() => match running.remove(&name) {
                // The request came just before the task ended.
                Some(it) if *it.cause.lock() > Some(Cause::Startup) => (name, Cause::Change),
                _ => continue,
            },
            Some((name, cause)) = requests.recv() => (Arc::new(name), cause),
            else => return,
        };
        match running.get(&name) {
            Some(requests) => {
                let mut stored = requests.cause.lock();
                *stored = Some(cause).max(*stored);
                requests.arrival.notify_one();
            }
            None => {
                let requests = running.entry(name.clone()).or_default().clone();
                let work = task(Item {
                    name: name.clone(),
                    cause,
                    requests,
                });
                // After a panic too, the next request must start a new task.
                tasks.spawn(AssertUnwindSafe(work).catch_unwind().map(|_| name));
            }
        }
    }
}

/// Limits how many reconciles run at once. Each kind has its own pool of workers for each identity
/// and subscription, so that a sign-in that hangs or a subscription that is throttled delays no other.
#[derive(Default)]
pub struct WorkerPools(Mutex<HashMap<(String, String), Arc<Semaphore>>>);

impl WorkerPools {
    pub async fn acquire(
        &self,
        kind: &str,
        pool: String,
        size: u16,
    ) -> Option<OwnedSemaphorePermit> {
        let workers = {
            let mut pools = self.0.lock();
            pools.retain(|_, workers| Arc::strong_count(workers) > 1);
            let workers = pools.entry((kind.into(), pool));
            let new = || Arc::new(Semaphore::new(size.into()));
            workers.or_insert_with(new).clone()
        };
        workers.acquire_owned().await.ok()
    }
}
