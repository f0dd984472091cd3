//! Sending a range of a webhook's history again.

use serde::{Deserialize, Serialize};

use super::id::Seq;
use super::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
pub struct Replay {
    pub status: ReplayStatus,
    pub since: Timestamp,
    #[schema(required)]
    pub until: Option<Timestamp>,
    pub include: Include,
    /// Deliveries put back in the queue so far.
    pub queued: u64,
    pub started_at: Timestamp,
    #[schema(required)]
    pub finished_at: Option<Timestamp>,
    /// The first place in the commit order that has not been looked at.
    #[serde(skip)]
    pub next: Seq,
    /// Whatever was stored from here on is newer than the replay, and left alone.
    #[serde(skip)]
    pub end: Seq,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReplayStatus {
    Running,
    Done,
    /// The webhook was disabled before the replay ended.
    Cancelled,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Include {
    /// Failed and waiting deliveries, and events missed while the webhook was disabled.
    #[default]
    Failed,
    /// Those, what was delivered, and every other stored event that the webhook is subscribed to.
    All,
}

impl Replay {
    pub fn is_running(&self) -> bool {
        self.status == ReplayStatus::Running
    }

    pub fn covers(&self, time: Timestamp) -> bool {
        self.since <= time && self.until.is_none_or(|until| time < until)
    }

    pub fn end(&mut self, status: ReplayStatus, now: Timestamp) {
        self.status = status;
        self.finished_at = Some(now);
    }
}
