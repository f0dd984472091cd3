//! The operator's server-wide choices.

use std::time::Duration;

use super::job::EventNames;
use super::signing::Style;

#[derive(Clone, Debug)]
pub struct Policy {
    /// For one attempt, from DNS to the response.
    pub timeout: Duration,
    pub job_retries: Vec<Duration>,
    pub event_retries: Vec<Duration>,
    pub disable_after: Duration,
    pub retention: Duration,
    pub max_messages: u64,
    pub min_free_disk: u64,
    pub style: Style,
    pub job_event_names: EventNames,
    /// Accept and show everything, and send nothing.
    pub hold_deliveries: bool,
}

impl Default for Policy {
    fn default() -> Self {
        const HOUR: u64 = 3600;
        let early = [10, 20, 40, 80, 160, 320, 640].map(Duration::from_secs);
        let late = [HOUR / 2, 2 * HOUR, 5 * HOUR, 10 * HOUR, 14 * HOUR, 20 * HOUR, 24 * HOUR];
        Self {
            timeout: Duration::from_secs(10),
            job_retries: early.to_vec(),
            event_retries: [early, late.map(Duration::from_secs)].concat(),
            disable_after: Duration::from_secs(5 * 24 * HOUR),
            retention: Duration::from_secs(30 * 24 * HOUR),
            max_messages: 10_000_000,
            min_free_disk: 256 << 20,
            style: Style::default(),
            job_event_names: EventNames::default(),
            hold_deliveries: false,
        }
    }
}
