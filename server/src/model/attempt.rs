//! One try at a delivery, and what came of it.

use std::time::Duration;

use serde::Serialize;

use super::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
pub struct Attempt {
    pub at: Timestamp,
    #[schema(required)]
    pub status_code: Option<u16>,
    pub duration_ms: u32,
    /// Null when the attempt succeeded.
    #[schema(required)]
    pub error: Option<AttemptError>,
    /// The first 1 KiB of a failed reply.
    #[schema(required)]
    pub response: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
pub struct AttemptError {
    pub code: Failure,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    Status,
    Redirect,
    Timeout,
    Dns,
    Connect,
    Tls,
    DestinationRefused,
}

/// An attempt, with what the receiver asked of the next one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub attempt: Attempt,
    pub retry_after: Option<Duration>,
}

impl Attempt {
    pub fn succeeded(&self) -> bool {
        self.error.is_none()
    }

    pub fn failure(&self) -> Option<Failure> {
        self.error.as_ref().map(|error| error.code)
    }
}
