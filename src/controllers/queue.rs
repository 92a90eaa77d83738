//! The work queue. An object has one turn at a time, so its reconciles never overlap, and any number of
//! requests during one turn cause one more. Between turns it has no task, only a time.

use std::{
    collections::{BTreeSet, HashMap},
    panic::AssertUnwindSafe,
    sync::Arc,
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, mpsc},
    task::JoinSet,
    time::{Instant, sleep_until},
};

use super::backoff::Backoff;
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

/// The strongest cause of the requests that have come since the start of an object's reconcile.
type Mailbox = Arc<Mutex<Option<Cause>>>;

/// One turn of one object.
pub struct Turn {
    pub name: Arc<ObjectName>,
    pub cause: Cause,
    pub memory: Memory,
    requests: Mailbox,
}

impl Turn {
    /// For the start of a reconcile, which will see all changes until now.
    pub fn clear_changes(&self) {
        self.requests.lock().take();
    }

    pub fn rest(self, time: Duration, generation: Option<i64>) -> Rest {
        Rest {
            until: Instant::now() + time,
            generation,
            memory: self.memory,
        }
    }
}

/// What one turn passes to the next.
#[derive(Default)]
pub struct Memory {
    pub backoff: Backoff,
    pub uid: Option<String>,
}

/// How a turn ends, unless its object needs no further one.
pub struct Rest {
    /// The next turn comes then, or with the next change.
    pub until: Instant,
    /// Reaching this generation is no change.
    pub generation: Option<i64>,
    pub memory: Memory,
}

impl Rest {
    fn is_ended_by(&self, cause: Cause) -> bool {
        cause > self.generation.map_or(Cause::Startup, Cause::Generation)
    }
}

enum State {
    Running(Mailbox),
    Resting(Rest),
}

struct Scheduler<F> {
    take_turn: F,
    objects: HashMap<Arc<ObjectName>, State>,
    /// The end of each rest.
    timers: BTreeSet<(Instant, Arc<ObjectName>)>,
    tasks: JoinSet<(Arc<ObjectName>, Option<Rest>)>,
}

impl<F: Fn(Turn) -> BoxFuture<'static, Option<Rest>>> Scheduler<F> {
    fn request(&mut self, name: ObjectName, cause: Cause) {
        match self.objects.get(&name) {
            Some(State::Running(requests)) => {
                let mut stored = requests.lock();
                *stored = Some(cause).max(*stored);
            }
            Some(State::Resting(rest)) if !rest.is_ended_by(cause) => {}
            _ => self.start(name.into(), cause),
        }
    }

    /// For an object that is not running.
    fn start(&mut self, name: Arc<ObjectName>, cause: Cause) {
        let mut memory = Memory::default();
        if let Some(State::Resting(rest)) = self.objects.remove(&name) {
            self.timers.remove(&(rest.until, name.clone()));
            memory = rest.memory;
        }
        let requests = Mailbox::default();
        (self.objects).insert(name.clone(), State::Running(requests.clone()));
        let work = (self.take_turn)(Turn {
            name: name.clone(),
            cause,
            memory,
            requests,
        });
        // After a panic too, the next request must start a turn.
        let work = AssertUnwindSafe(work).catch_unwind();
        (self.tasks).spawn(work.map(|rest| (name, rest.ok().flatten())));
    }

    fn finish(&mut self, name: Arc<ObjectName>, rest: Option<Rest>) {
        let requested = match self.objects.remove(&name) {
            Some(State::Running(requests)) => *requests.lock(),
            _ => None,
        };
        if let Some(rest) = rest {
            self.timers.insert((rest.until, name.clone()));
            self.objects.insert(name.clone(), State::Resting(rest));
        }
        if let Some(cause) = requested.filter(|it| *it > Cause::Startup) {
            self.request(ObjectName::clone(&name), cause);
        }
    }
}

/// Gives each requested object its turns. Those that are under way end when this is dropped.
pub async fn run(
    mut requests: Requests,
    take_turn: impl Fn(Turn) -> BoxFuture<'static, Option<Rest>>,
) {
    let mut scheduler = Scheduler {
        take_turn,
        objects: HashMap::new(),
        timers: BTreeSet::new(),
        tasks: JoinSet::new(),
    };
    loop {
        let first = scheduler.timers.first().cloned();
        let due = async {
            let (until, name) = first?;
            sleep_until(until).await;
            Some(name)
        };
        tokio::select! {
            biased;
            Some(Ok((name, rest))) = scheduler.tasks.join_next() => scheduler.finish(name, rest),
            Some((name, cause)) = requests.recv() => scheduler.request(name, cause),
            Some(name) = due => scheduler.start(name, Cause::Change),
            else => return,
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

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use tokio::time::sleep;

    use super::{Cause::*, *};

    /// Each turn takes 10 s, acts on generation 2, and rests for 100 s. The first begins at 0 s.
    #[rstest]
    #[case::no_request(&[], &[0, 110])]
    #[case::a_change_ends_a_rest_and_its_timer(&[(50, Change)], &[0, 50])]
    #[case::changes_during_a_turn_cause_one_more(&[(3, Change), (4, Change)], &[0, 10, 120])]
    #[case::our_own_generation(&[(3, Generation(2)), (50, Generation(2))], &[0, 110])]
    #[case::a_later_generation(&[(3, Generation(3)), (4, Generation(2))], &[0, 10, 120])]
    #[tokio::test(start_paused = true)]
    async fn turns(#[case] requests: &[(u64, Cause)], #[case] expected: &[u64]) {
        let (begun, starts) = (Instant::now(), Arc::new(Mutex::new(Vec::new())));
        let ((queue, receiver), log) = (Queue::new(), starts.clone());
        tokio::spawn(run(receiver, move |turn| {
            log.lock().push(begun.elapsed().as_secs());
            Box::pin(async {
                sleep(Duration::from_secs(10)).await;
                Some(turn.rest(Duration::from_secs(100), Some(2)))
            })
        }));
        for (second, cause) in [(0, Change)].iter().chain(requests) {
            sleep_until(begun + Duration::from_secs(*second)).await;
            queue.add(ObjectName::default(), *cause);
        }
        sleep_until(begun + Duration::from_secs(150)).await;
        assert_eq!(*starts.lock(), expected);
    }
}
