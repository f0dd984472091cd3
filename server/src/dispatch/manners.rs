//! How hard one destination may be pressed: its concurrency window and its rate.

use std::time::Duration;

use crate::model::attempt::{Attempt, Failure};
use crate::model::time::Tick;
use crate::model::webhook::Pace;

const FIRST_WINDOW: usize = 4;
/// An answer within this long marks a destination as quick.
const QUICK_MS: u32 = 1000;
const BURST: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Manners {
    pub standing: Standing,
    window: usize,
    /// When the attempts started so far will have been paid for, at the rate limit.
    paid_at: Tick,
}

/// What the last attempt said of the destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Quick,
    /// New, or slow to answer.
    Unproven,
    TimedOut,
}

impl Default for Manners {
    fn default() -> Self {
        Self { standing: Standing::Unproven, window: FIRST_WINDOW, paid_at: Tick(0) }
    }
}

impl Manners {
    /// How many attempts may be in flight.
    pub fn window(&self, pace: Pace) -> usize {
        if pace.ordered { 1 } else { self.window.min(pace.max_concurrency as usize) }
    }

    /// Halves the window when the destination is struggling. While there is `demand` for more, each success
    /// adds one, which doubles it every round trip.
    pub fn learn(&mut self, attempt: &Attempt, pace: Pace, demand: bool) {
        let timed_out = attempt.failure() == Some(Failure::Timeout);
        self.standing = match attempt.duration_ms {
            _ if timed_out => Standing::TimedOut,
            ..=QUICK_MS => Standing::Quick,
            _ => Standing::Unproven,
        };
        if timed_out || matches!(attempt.status_code, Some(429 | 502..=504)) {
            self.window = (self.window(pace) / 2).max(1);
        } else if attempt.succeeded() && demand {
            self.window = self.window(pace) + 1;
        }
    }

    /// How many attempts the rate limit lets start now.
    pub fn tokens(&self, pace: Pace, now: Tick) -> usize {
        let Some(interval) = interval(pace) else { return usize::MAX };
        let credit = BURST.max(interval).saturating_sub(self.paid_at.since(now));
        (credit.as_micros() / interval.as_micros()) as usize
    }

    /// When there will be a token again, given that there is none.
    pub fn next_token(&self, pace: Pace, now: Tick) -> Tick {
        now + self.paid_at.since(now + BURST.saturating_sub(interval(pace).unwrap_or_default()))
    }

    pub fn spend_token(&mut self, pace: Pace, now: Tick) {
        self.paid_at = self.paid_at.max(now) + interval(pace).unwrap_or_default();
    }

    /// Caps what is owed under an earlier limit at what the new one could have run up.
    pub fn adopt(&mut self, pace: Pace, now: Tick) {
        self.paid_at = self.paid_at.min(now + interval(pace).map_or(Duration::ZERO, |it| it.max(BURST)));
    }

    /// From when forgetting this would not let a burst through.
    pub fn paid_at(&self) -> Tick {
        self.paid_at
    }
}

fn interval(pace: Pace) -> Option<Duration> {
    pace.rate_limit.map(|rate| Duration::from_micros((1e6 / rate).ceil() as u64))
}
