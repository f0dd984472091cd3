//! Counts of attempts over time, for charts.

use std::time::Duration;

use super::attempt::Attempt;
use super::time::Timestamp;

pub const BUCKET: Duration = Duration::from_secs(5 * 60);
pub const KEPT: Duration = Duration::from_secs(7 * 86_400);

/// The attempts that started in one stretch of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub succeeded: u64,
    pub failed: u64,
    pub total_ms: u64,
    pub slowest_ms: u32,
}

impl Tally {
    pub fn of(attempt: &Attempt) -> Self {
        let (ok, ms) = (attempt.succeeded(), attempt.duration_ms);
        Self { succeeded: ok.into(), failed: (!ok).into(), total_ms: ms.into(), slowest_ms: ms }
    }

    pub fn add(&mut self, other: Self) {
        self.succeeded += other.succeeded;
        self.failed += other.failed;
        self.total_ms += other.total_ms;
        self.slowest_ms = self.slowest_ms.max(other.slowest_ms);
    }
}

/// The start of the bucket that `time` falls in.
pub fn bucket_of(time: Timestamp) -> Timestamp {
    Timestamp::from_millis(time.millis() - time.millis().rem_euclid(BUCKET.as_millis() as i64))
}
