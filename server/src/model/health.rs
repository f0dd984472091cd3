//! Whether a webhook is failing, judged from its attempts.

use std::time::Duration;

use super::time::Tick;

/// How long a webhook must do nothing but fail to count as failing.
pub const FAILING_AFTER: Duration = Duration::from_secs(5 * 60);

/// An unbroken run of failures. A webhook whose last attempt succeeded has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Streak {
    /// When the first of them began.
    pub since: Tick,
    /// From when it counts towards disabling: later, if the webhook has been paused or disabled meanwhile.
    pub counted_from: Tick,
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

/// The streak after one more attempt, and what to do about it. A failure comes with when it began.
pub fn judge(
    streak: Option<Streak>,
    failure: Option<Tick>,
    disable_after: Duration,
    now: Tick,
) -> (Option<Streak>, Option<Verdict>) {
    let Some(began) = failure else {
        return (None, streak.filter(|streak| streak.is_failing(now)).map(|_| Verdict::Recovered));
    };
    let streak = streak.unwrap_or(Streak { since: began, counted_from: now, announced: false });
    let streak = Streak { since: streak.since.min(began), ..streak };
    if now.since(streak.counted_from) >= disable_after {
        (Some(streak), Some(Verdict::Disable))
    } else if streak.is_failing(now) && !streak.announced {
        (Some(Streak { announced: true, ..streak }), Some(Verdict::Failing))
    } else {
        (Some(streak), None)
    }
}
