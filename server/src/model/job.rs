//! Async work that the backend does, and the one callback that follows its end.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::delivery::DeliveryStatus;
use super::id::{Id, Kind, Seq};
use super::key::Key;
use super::limits;
use super::matching::Subscription;
use super::problem::{Code, Problem};
use super::signing::{Secret, Style};
use super::tenant::{Pipeline, TenantNo};
use super::time::{Tick, Timestamp};
use super::wire::Json;

#[derive(Clone, Debug)]
pub struct Job {
    pub id: Id,
    /// The backend's own id, which then stands for the job everywhere.
    pub name: Option<String>,
    pub tenant: TenantNo,
    pub created_at: Timestamp,
    /// The key that submitted it, or that it was submitted as.
    pub key: Option<Id>,
    /// The all-tenant key that submitted it as `key`.
    pub proxy: Option<Id>,
    pub pipeline: Option<Id>,
    pub deadline: Tick,
    pub status: JobStatus,
    pub finished_at: Option<Timestamp>,
    pub route: Route,
    pub callback: Callback,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

impl JobStatus {
    pub const ALL: [Self; 4] = [Self::Running, Self::Succeeded, Self::Failed, Self::Cancelled];
}

/// Where the callback goes, as decided when the job was submitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The client polls.
    None,
    Webhook {
        id: Id,
        url_version: Seq,
    },
    /// A [`OneOff`] URL; `origin` is a hash of its scheme, host and port.
    OneOff {
        origin: u64,
    },
}

/// A URL given with the job, and how to sign for it.
#[derive(Clone, Debug)]
pub struct OneOff {
    pub url: String,
    pub style: Style,
    pub signer: Signer,
}

#[derive(Clone, Debug)]
pub enum Signer {
    /// A secret made for this job alone.
    Fresh(Secret),
    Key(Id),
    Tenant,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Callback {
    /// The job is running, and has somewhere to call.
    Expected,
    Queued {
        delivery: Id,
        event_type: String,
        status: DeliveryStatus,
    },
    Skipped(SkipReason),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    NoDestination,
    Cancelled,
    NotSubscribed,
}

/// A job that has passed validation and has not been stored yet.
#[derive(Clone, Debug)]
pub struct NewJob {
    pub name: Option<String>,
    pub key: Option<Id>,
    pub proxy: Option<Id>,
    pub timeout: Duration,
    pub brief: Brief,
    pub destination: Destination,
    /// Set when the work is already done.
    pub ending: Option<Ending>,
}

#[derive(Clone, Debug)]
pub enum Destination {
    /// A webhook's id, as the caller wrote it.
    Webhook(String),
    OneOff(OneOff),
    /// See [`default_webhook`].
    Default,
}

/// What the submitter said of the work.
#[derive(Clone, Debug, Default)]
pub struct Brief {
    pub kind: Option<String>,
    pub input: Option<Json>,
    pub metadata: Option<Json>,
}

/// How a job ends.
#[derive(Clone, Debug)]
pub struct Ending {
    pub status: JobStatus,
    /// The `result` of a success, or the `error` of a failure.
    pub value: Option<Json>,
    /// The callback's whole body, in place of the envelope.
    pub payload: Option<Json>,
}

/// The callback's `type` for each way of ending. A name that is absent falls back to the server's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EventNames {
    pub succeeded: Option<String>,
    pub failed: Option<String>,
    pub finished: Option<String>,
}

/// A job as the API shows it, and as its callback carries it.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Job)]
pub struct JobView {
    pub id: String,
    pub object: &'static str,
    pub kind: Option<String>,
    pub status: JobStatus,
    pub input: Option<Json>,
    pub metadata: Option<Json>,
    pub result: Option<Json>,
    pub error: Option<Json>,
    pub created_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    /// Null when none will be sent.
    pub callback: Option<CallbackView>,
    /// Why `callback` is null.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callback_skipped: Option<SkipReason>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Callback)]
pub struct CallbackView {
    pub url: String,
    pub status: DeliveryStatus,
    pub attempts: u32,
    #[serde(skip)]
    pub delivery: Option<Id>,
}

impl Job {
    pub fn public_id(&self) -> String {
        self.name.clone().unwrap_or_else(|| Kind::Job.show(self.id).to_string())
    }

    pub fn callback_status(&self) -> Option<DeliveryStatus> {
        match self.callback {
            Callback::Expected => Some(DeliveryStatus::Pending),
            Callback::Queued { status, .. } => Some(status),
            Callback::Skipped(_) => None,
        }
    }

    pub fn view(&self, brief: Brief, value: Option<Json>, callback: Option<CallbackView>) -> JobView {
        let (result, error) = if self.status == JobStatus::Failed { (None, value) } else { (value, None) };
        JobView {
            id: self.public_id(),
            object: Kind::Job.name(),
            kind: brief.kind,
            status: self.status,
            input: brief.input,
            metadata: brief.metadata,
            result,
            error,
            created_at: self.created_at,
            finished_at: self.finished_at,
            callback,
            callback_skipped: if let Callback::Skipped(reason) = self.callback { Some(reason) } else { None },
        }
    }
}

impl JobView {
    pub fn bytes(&self) -> usize {
        [&self.input, &self.metadata, &self.result, &self.error].into_iter().map(json_bytes).sum()
    }
}

impl Ending {
    pub fn lost() -> Self {
        let error = serde_json::json!({"code": "lost", "message": "The job did not end within its timeout."});
        Self { status: JobStatus::Failed, value: Some(Json::of(&error)), payload: None }
    }
}

/// Holds a job's `input`, `metadata` and `result` or `error`, together, to the size of one message.
pub fn check_size(brief: &Brief, ending: Option<&Ending>) -> Result<(), Problem> {
    let (value, payload) = ending.map_or((0, 0), |it| (json_bytes(&it.value), json_bytes(&it.payload)));
    limits::check_bytes("payload", payload, limits::MESSAGE_BYTES)?;
    let bytes = json_bytes(&brief.input) + json_bytes(&brief.metadata) + value;
    if bytes <= limits::MESSAGE_BYTES {
        return Ok(());
    }
    let detail = format!(
        "the job's `input`, `metadata` and `result` or `error` are {bytes} bytes together; the limit is {}. Store \
         large results elsewhere, and send a link",
        limits::describe_bytes(limits::MESSAGE_BYTES)
    );
    Err(Problem::new(Code::TooLarge, detail))
}

fn json_bytes(json: &Option<Json>) -> usize {
    json.as_ref().map_or(0, |json| json.text().len())
}

/// The webhook that a job goes to when it names no destination: its key's pipeline's, else its key's.
pub fn default_webhook(key: Option<&Key>, pipeline: Option<&Pipeline>) -> Option<Id> {
    pipeline.and_then(|pipeline| pipeline.default_webhook).or(key.and_then(|key| key.default_webhook))
}

/// The callback's type. `names` are tried in order; a one-off URL has no subscription, and takes any.
pub fn callback_type(
    status: JobStatus,
    names: &[&EventNames],
    subscription: Option<&Subscription>,
) -> Result<String, SkipReason> {
    let named = |pick: fn(&EventNames) -> Option<&str>, default| {
        names.iter().find_map(|names| pick(names)).unwrap_or(default)
    };
    let specific = match status {
        JobStatus::Succeeded => named(|names| names.succeeded.as_deref(), "job.succeeded"),
        JobStatus::Failed => named(|names| names.failed.as_deref(), "job.failed"),
        JobStatus::Running | JobStatus::Cancelled => return Err(SkipReason::Cancelled),
    };
    [specific, named(|names| names.finished.as_deref(), "job.finished")]
        .into_iter()
        .find(|name| subscription.is_none_or(|subscription| subscription.wants_type(name)))
        .map(str::to_owned)
        .ok_or(SkipReason::NotSubscribed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_specific_name_wins_and_the_general_one_is_the_fallback() {
        let pipeline = EventNames { succeeded: Some("split.done".into()), ..EventNames::default() };
        let server = EventNames { finished: Some("work.over".into()), ..EventNames::default() };
        let choose = |status, events: &[&str]| {
            let events = Some(events.iter().map(|name| name.to_string()).collect());
            callback_type(status, &[&pipeline, &server], Some(&Subscription { events, ..Default::default() }))
        };
        assert_eq!(choose(JobStatus::Succeeded, &["work.over", "split.done"]).unwrap(), "split.done");
        assert_eq!(choose(JobStatus::Failed, &["work.over", "split.done"]).unwrap(), "work.over");
        assert_eq!(choose(JobStatus::Failed, &["*"]).unwrap(), "job.failed");
        assert_eq!(choose(JobStatus::Succeeded, &["job.succeeded"]), Err(SkipReason::NotSubscribed));
        assert_eq!(choose(JobStatus::Cancelled, &["*"]), Err(SkipReason::Cancelled));
    }
}
