//! Keeps one principal's calls to one subscription below Azure's limits, and remembers what
//! Azure asked us to wait for.

use std::{collections::HashMap, time::Duration};

use azure_core::http::Method;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::{
    model::{Error, ErrorClass},
    telemetry::metrics::{METRICS, Value},
};

/// ARM counts these apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Traffic {
    Reads,
    Writes,
    Deletes,
}

impl Traffic {
    fn label(self) -> Value {
        match self {
            Self::Reads => "reads".into(),
            Self::Writes => "writes".into(),
            Self::Deletes => "deletes".into(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Bucket {
    Arm(Traffic),
    /// Network counts writes and deletes together, 1,000 in five minutes.
    NetworkWrites,
    /// Compute refills 500 creates a minute, and as many updates and deletes.
    Compute(Traffic),
}

impl Bucket {
    /// The burst and the time per call. They stay a fifth below Azure's, which leaves room for
    /// calls that bunch up on the way and for the principal's other users.
    fn rate(self) -> (u32, Duration) {
        let (burst, millis) = match self {
            Self::Arm(Traffic::Reads) => (200, 50),
            Self::Arm(_) => (160, 125),
            Self::NetworkWrites => (400, 600),
            Self::Compute(_) => (1200, 150),
        };
        (burst, Duration::from_millis(millis))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Scope {
    All(Traffic),
    Call(Traffic, String),
}

/// A call as the limits see it.
pub(super) struct Call {
    traffic: Traffic,
    path: String,
}

impl Call {
    pub fn new(method: Method, path: &str) -> Self {
        let traffic = match method {
            Method::Get => Traffic::Reads,
            Method::Delete => Traffic::Deletes,
            _ => Traffic::Writes,
        };
        Self {
            traffic,
            path: path.to_ascii_lowercase(),
        }
    }

    fn buckets(&self) -> impl Iterator<Item = Bucket> {
        let provider = match self.traffic {
            Traffic::Reads => None,
            _ if self.path.contains("/microsoft.network/") => Some(Bucket::NetworkWrites),
            _ if self.path.contains("/microsoft.compute/") => Some(Bucket::Compute(self.traffic)),
            _ => None,
        };
        provider.into_iter().chain([Bucket::Arm(self.traffic)])
    }
}

/// How long a throttled call waits when Azure does not say.
const DEFAULT_HOLD: Duration = Duration::from_secs(60);

/// The clock is tokio's, which the usual rate-limiting crates cannot follow when it is paused.
#[derive(Default)]
pub(super) struct Pacer {
    /// When each bucket will be full again.
    full_at: Mutex<HashMap<Bucket, Instant>>,
    holds: Mutex<HashMap<Scope, (Instant, Error)>>,
}

impl Pacer {
    /// Waits for the call's turn. A call that Azure told to wait fails at once with the same
    /// error and the time that is left, so that it holds no worker.
    pub async fn admit(&self, call: &Call) -> Result<(), Error> {
        self.check_holds(call)?;
        for bucket in call.buckets() {
            if let Some(turn) = self.reserve(bucket) {
                let waited = METRICS.arm_pacing_wait_seconds.with([call.traffic.label()]);
                waited.inc_by((turn - Instant::now()).as_secs_f64());
                sleep_until(turn).await;
            }
        }
        self.check_holds(call)
    }

    fn reserve(&self, bucket: Bucket) -> Option<Instant> {
        let (now, (burst, each)) = (Instant::now(), bucket.rate());
        let mut buckets = self.full_at.lock();
        let full_at = buckets.entry(bucket).or_insert(now);
        *full_at = (*full_at).max(now) + each;
        let wait = (*full_at - now).saturating_sub(each * burst);
        (!wait.is_zero()).then(|| now + wait)
    }

    fn check_holds(&self, call: &Call) -> Result<(), Error> {
        let now = Instant::now();
        let mut holds = self.holds.lock();
        holds.retain(|_, (until, _)| *until > now);
        if holds.is_empty() {
            return Ok(());
        }
        let scopes = [
            Scope::All(call.traffic),
            Scope::Call(call.traffic, call.path.clone()),
        ];
        let applying = scopes.iter().filter_map(|scope| holds.get(scope));
        let Some((until, error)) = applying.max_by_key(|(until, _)| *until) else {
            return Ok(());
        };
        METRICS.arm_held_requests.with([call.traffic.label()]).inc();
        Err(Error {
            retry_after: Some(*until - now),
            ..error.clone()
        })
    }

    /// Notes a refusal, and returns it with the time to wait. Only ARM's own limits span the
    /// subscription; a provider's are mostly per resource, so they hold back that call alone.
    pub fn refused(&self, call: Call, mut error: Error) -> Error {
        let throttled = error.class == ErrorClass::Throttled;
        error.retry_after = error.retry_after.or(throttled.then_some(DEFAULT_HOLD));
        if let Some(wait) = error.retry_after {
            let (scope, label) = if throttled && error.code.ends_with("RequestsThrottled") {
                (Scope::All(call.traffic), "subscription")
            } else {
                (Scope::Call(call.traffic, call.path), "resource")
            };
            if throttled {
                let labels = [call.traffic.label(), label.into()];
                METRICS.arm_throttled_requests.with(labels).inc();
            }
            self.holds
                .lock()
                .insert(scope, (Instant::now() + wait, error.clone()));
        }
        error
    }
}
