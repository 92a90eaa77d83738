//! Azure's time: the time since the start, sped up by the time scale.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use crate::Config;

pub struct Clock {
    started: Option<Instant>,
    scale: f64,
    skipped: Duration,
    epoch: Timestamp,
}

impl Clock {
    pub fn new(config: &Config) -> Self {
        let scale = config.time_scale;
        Self {
            started: (!config.manual_clock).then(Instant::now),
            scale: if scale.is_nan() {
                1.0
            } else {
                scale.clamp(1e-3, 1e6)
            },
            skipped: Duration::ZERO,
            epoch: config.epoch,
        }
    }

    pub fn read(&self) -> Duration {
        let elapsed = self.started.map(|at| at.elapsed()).unwrap_or_default();
        elapsed.mul_f64(self.scale).saturating_add(self.skipped)
    }

    pub fn skip(&mut self, by: Duration) {
        self.skipped = self.skipped.saturating_add(by);
    }

    /// A span of Azure's time, as the caller's clock measures it.
    pub fn unscaled(&self, span: Duration) -> Duration {
        Duration::try_from_secs_f64(span.as_secs_f64() / self.scale).unwrap_or(Duration::MAX)
    }

    /// The `Retry-After` that makes a caller wait for at least `seconds` of Azure's time.
    pub fn retry_after(&self, seconds: f64) -> u32 {
        ((seconds / self.scale).ceil() as u32).max(1)
    }

    /// The date at a moment. Dates follow the caller's clock, so that they agree with its logs.
    pub fn date(&self, at: Duration) -> Timestamp {
        self.epoch
            .checked_add(self.unscaled(at))
            .unwrap_or(Timestamp::MAX)
    }
}
