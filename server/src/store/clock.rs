//! The one place that reads the time for decisions.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use crate::model::time::{Now, Tick, Timestamp};

/// Pairs the wall clock with ticks, which follow the monotonic clock.
#[derive(Debug)]
pub struct Clock {
    started: Instant,
    started_at: Tick,
    skew_ms: AtomicI64,
}

impl Clock {
    /// A smaller disagreement between the two clocks is noise, not the wall clock being set.
    const JUMP_MS: i64 = 1000;

    /// Goes on from the store's last commit. Only the wall clock knows how long the server was down.
    pub fn resume(last: Now) -> Self {
        let wall = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let started_at = Tick((wall.as_micros() as u64).saturating_add_signed(last.skew_ms * 1000));
        Self { started: Instant::now(), started_at: started_at.max(last.tick), skew_ms: last.skew_ms.into() }
    }

    pub fn tick(&self) -> Tick {
        self.started_at + self.started.elapsed()
    }

    pub fn now(&self) -> Now {
        let (tick, wall) = (self.tick(), Timestamp::from(SystemTime::now()));
        let seen = (tick.0 / 1000) as i64 - wall.millis();
        if (seen - self.skew_ms.load(Ordering::Relaxed)).abs() > Self::JUMP_MS {
            self.skew_ms.store(seen, Ordering::Relaxed);
        }
        Now { wall, tick, skew_ms: self.skew_ms.load(Ordering::Relaxed) }
    }

    /// How long from now until `tick`; zero if it has passed.
    pub fn until(&self, tick: Tick) -> Duration {
        tick.since(self.tick())
    }
}
