//! A registered URL, with its subscriptions, its manners and its status.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::delivery::LaneId;
use super::id::{Id, Seq};
use super::job::Route;
use super::matching::Subscription;
use super::replay::Replay;
use super::signing::{Secret, Secrets, Style};
use super::tenant::TenantNo;
use super::time::Timestamp;
use super::wire::Json;

#[derive(Clone, Debug)]
pub struct Webhook {
    pub id: Id,
    pub tenant: TenantNo,
    pub created_at: Timestamp,
    pub url: String,
    /// Names this value of `url` among the webhook's past ones, so that old deliveries show where they went.
    pub url_version: Seq,
    pub subscription: Subscription,
    pub description: Option<String>,
    pub metadata: Option<Json>,
    pub headers: Vec<(String, Secret)>,
    pub style: Style,
    pub secrets: Secrets,
    pub timeout: Option<Duration>,
    pub retries: Option<Vec<Duration>>,
    pub pace: Pace,
    pub verify_endpoint: bool,
    pub status: WebhookStatus,
    pub disabled_reason: Option<DisabledReason>,
    /// The stretches of the commit order during which it was disabled, and so missed events.
    pub outages: Vec<(Seq, Seq)>,
    /// The latest replay, running or done.
    pub replay: Option<Replay>,
}

/// How fast, and in what order, one destination is sent to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pace {
    pub ordered: bool,
    pub rate_limit: Option<f64>,
    pub max_concurrency: u32,
}

impl Default for Pace {
    fn default() -> Self {
        Self { ordered: false, rate_limit: None, max_concurrency: super::limits::DEFAULT_CONCURRENCY }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WebhookStatus {
    Active,
    Paused,
    Disabled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DisabledReason {
    /// It answered an event with 410.
    Gone,
    /// It only failed for `--disable-after`.
    Failing,
    Manual,
}

const OUTAGES_KEPT: usize = 64;

impl Webhook {
    /// An active webhook with every default, which has no id yet.
    pub fn new(tenant: TenantNo, url: String, style: Style, secrets: Secrets) -> Self {
        Self {
            id: Id::default(),
            tenant,
            created_at: Timestamp::default(),
            url,
            url_version: 0,
            subscription: Subscription::default(),
            description: None,
            metadata: None,
            headers: Vec::new(),
            style,
            secrets,
            timeout: None,
            retries: None,
            pace: Pace::default(),
            verify_endpoint: false,
            status: WebhookStatus::Active,
            disabled_reason: None,
            outages: Vec::new(),
            replay: None,
        }
    }

    pub fn lane(&self) -> LaneId {
        LaneId { tenant: self.tenant, subject: self.id.seq }
    }

    pub fn route(&self) -> Route {
        Route::Webhook { id: self.id, url_version: self.url_version }
    }

    pub fn is_disabled(&self) -> bool {
        self.status == WebhookStatus::Disabled
    }

    /// Opens or closes an outage at `at`, so that the last one is open exactly while the webhook is disabled.
    pub fn note_outage(&mut self, at: Seq) {
        let disabled = self.is_disabled();
        match self.outages.last_mut().filter(|(_, end)| *end == Seq::MAX) {
            Some((_, end)) if !disabled => *end = at,
            None if disabled => self.outages.push((at, Seq::MAX)),
            _ => {}
        }
        if self.outages.len() > OUTAGES_KEPT {
            // Merging is safe: a replay skips the events in between, since they already have a delivery.
            self.outages[0].0 = self.outages.remove(0).0;
        }
    }
}

/// A URL's scheme, host and port: all that an alert shows of it, since paths and queries often hold tokens.
pub fn origin(url: &str) -> String {
    url::Url::parse(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
}
