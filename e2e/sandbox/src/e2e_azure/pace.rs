//! How often the command looks, and for how long.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep};

use super::Flags;

#[derive(Clone, Copy)]
pub struct Pace {
    pub sync_period: Duration,
    pub patience: Duration,
}

/// The context of a complaint that waiting is not expected to cure.
#[derive(Debug)]
pub struct Stuck;

impl fmt::Display for Stuck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("nothing is under way")
    }
}

impl Pace {
    pub fn new(flags: &Flags) -> Self {
        Self {
            sync_period: Duration::from_secs(flags.sync_period.into()),
            patience: Duration::from_mins(flags.patience.into()),
        }
    }

    /// By default this stays within what Compute allows for a VM and for an operation.
    pub fn pause(self) -> Duration {
        self.sync_period / 10
    }

    /// Repeats `check` until it succeeds. It gives up sooner while the complaint is [`Stuck`],
    /// because the resources cost money meanwhile.
    pub async fn until<T>(self, check: impl AsyncFn() -> Result<T>) -> Result<T> {
        let grace = (self.sync_period * 5).max(Duration::from_mins(1));
        let (begun, mut stuck_since) = (Instant::now(), None);
        loop {
            let error = match check().await {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            stuck_since = (error.is::<Stuck>()).then(|| stuck_since.unwrap_or_else(Instant::now));
            if begun.elapsed() > self.patience || stuck_since.is_some_and(|it| it.elapsed() > grace)
            {
                return Err(error.context(format!("gave up after {:.0?}", begun.elapsed())));
            }
            sleep(self.pause()).await;
        }
    }
}
