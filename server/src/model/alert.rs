//! What Sealpost says of itself, as events in tenant `system`, and how often.

use std::collections::HashMap;
use std::time::Duration;

use super::time::Tick;

/// Bounds each type of alert to so many a minute.
#[derive(Debug, Default)]
pub struct Throttle {
    windows: HashMap<String, Window>,
}

#[derive(Debug, Default)]
struct Window {
    ends: Tick,
    raised: u32,
    suppressed: u64,
}

impl Throttle {
    const ALERTS_A_MINUTE: u32 = 60;
    /// High enough for a bulk import, since a gap in an audit trail is worse than a long one.
    const AUDITS_A_MINUTE: u32 = 60_000;

    /// If one more of this type may be raised now, how many were held back before it.
    pub fn admit(&mut self, event_type: &str, now: Tick) -> Option<u64> {
        let window = self.windows.entry(event_type.to_owned()).or_default();
        if now >= window.ends {
            (window.ends, window.raised) = (now + Duration::from_secs(60), 0);
        }
        let limit =
            if event_type.starts_with("audit.") { Self::AUDITS_A_MINUTE } else { Self::ALERTS_A_MINUTE };
        if window.raised >= limit {
            window.suppressed += 1;
            return None;
        }
        window.raised += 1;
        Some(std::mem::take(&mut window.suppressed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_cut_and_the_next_alert_says_by_how_many() {
        let mut throttle = Throttle::default();
        assert_eq!((0..100).filter_map(|_| throttle.admit("delivery.exhausted", Tick(1))).count(), 60);
        assert_eq!(throttle.admit("webhook.failing", Tick(1)), Some(0));
        assert_eq!(throttle.admit("delivery.exhausted", Tick(1) + Duration::from_secs(60)), Some(40));
    }
}
