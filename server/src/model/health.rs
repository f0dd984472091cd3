//! Whether a webhook is failing, judged from its attempts.

use std::time::Duration;

use super::time::Tick;

/// How long a webhook must do nothing but fail to count as failing.
pub const FAILING_AFTER: Duration = Duration::from_secs(5 * 60);

/// An unbroken run of failures. A webhook whose last attempt succeeded has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Streak {
    pub since: Tick,
    /// `webhook.failing` has been raised for it.
    pub announced: bool,
}

/// What an attempt means for its webhook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Failing,
    Recovered,
    Disable,
}

impl Streak {
    pub fn is_failing(self, now: Tick) -> bool {
        now.since(self.since) >= FAILING_AFTER
    }
}

/// The streak after one more attempt, and what to do about it.
pub fn judge(
    streak: Option<Streak>,
    succeeded: bool,
    disable_after: Duration,
    now: Tick,
) -> (Option<Streak>, Option<Verdict>) {
    if succeeded {
        return (None, streak.filter(|streak| streak.is_failing(now)).map(|_| Verdict::Recovered));
    }
    let streak = streak.unwrap_or(Streak { since: now, announced: false });
    if now.since(streak.since) >= disable_after {
        (None, Some(Verdict::Disable))
    } else if streak.is_failing(now) && !streak.announced {
        (Some(Streak { announced: true, ..streak }), Some(Verdict::Failing))
    } else {
        (Some(streak), None)
    }
}
