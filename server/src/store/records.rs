//! What is stored, byte for byte. Changing anything here needs a new format version and a migration.

use std::sync::Arc;

use bincode::de::Decoder;
use bincode::enc::Encoder;
use bincode::error::{DecodeError, EncodeError};
use bincode::{Decode, Encode};

use super::engine::codec::stored;
use super::engine::{Blob, Marks};
use crate::model::attempt::{Attempt, AttemptError, Failure};
use crate::model::delivery::{Delivery, DeliveryStatus, FailureReason, MessageRef, State};
use crate::model::event::{Event, EventHead, Form};
use crate::model::health::Streak;
use crate::model::id::{Id, Seq};
use crate::model::job::{Brief, Callback, EventNames, Job, JobStatus, OneOff, Route, Signer, SkipReason};
use crate::model::key::{Key, Scope};
use crate::model::matching::{Filter, Subscription};
use crate::model::replay::{Include, Replay, ReplayStatus};
use crate::model::signing::{Scheme, Secret, Secrets, Style};
use crate::model::source::Source;
use crate::model::stats::Tally;
use crate::model::tenant::{Pipeline, Tenant, TenantNo};
use crate::model::time::{Now, Tick, Timestamp};
use crate::model::webhook::{DisabledReason, Pace, Webhook, WebhookStatus};
use crate::model::wire::Json;

pub const FORMAT_VERSION: u32 = 1;

/// The first byte of every row's key.
pub mod tag {
    pub const KEYRING: u8 = 1;
    pub const COUNTERS: u8 = 2;
    pub const SETTINGS: u8 = 3;
    pub const URLS: u8 = 4;
    pub const STREAKS: u8 = 5;
    pub const CHORES: u8 = 6;
    pub const PRUNED: u8 = 7;
    pub const TALLIES: u8 = 8;
    pub const INDEX: u8 = 9;
    pub const EVENTS: u8 = 10;
    pub const JOBS: u8 = 11;
    pub const DELIVERIES: u8 = 12;
    pub const ATTEMPTS: u8 = 13;
    pub const ANSWERS: u8 = 14;
    pub const RETIRED_URLS: u8 = 15;
    pub const ANSWER_HEAP: u8 = 16;
    pub const HEAP: u8 = 17;
}

/// The one row that every commit writes.
#[derive(Clone, Debug, Default)]
pub struct Counters {
    pub progress: Progress,
    pub messages: u64,
    pub used_bytes: u64,
    pub heap_end: u64,
    pub answer_heap_end: u64,
    pub marks: Marks,
}

/// How far ids and time have come: the counters that a backup carries.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub now: Now,
    pub last_seq: Seq,
    /// The furthest that the time inside an id has been ahead of the wall clock.
    pub lead_ms: u64,
    pub last_tenant: u32,
}

#[derive(Clone, Debug)]
pub struct EventRow {
    pub event: Event,
    pub body: Blob,
    /// Its pending deliveries.
    pub open: u32,
    /// When the last of them ended: retention counts from here.
    pub ended: Option<Tick>,
    /// A hash of the source and the sender's own id for the message.
    pub sender_id: Option<[u64; 2]>,
}

#[derive(Clone, Debug)]
pub struct JobRow {
    pub job: Job,
    /// A [`Brief`].
    pub brief: Blob,
    /// A sealed [`OneOff`].
    pub one_off: Option<Blob>,
    /// The result or the error.
    pub value: Option<Blob>,
    /// The callback's body.
    pub body: Option<Blob>,
    /// When the job and its callback had both ended.
    pub ended: Option<Tick>,
}

impl JobRow {
    pub fn blobs(&mut self) -> impl Iterator<Item = &mut Blob> {
        [Some(&mut self.brief), self.one_off.as_mut(), self.value.as_mut(), self.body.as_mut()]
            .into_iter()
            .flatten()
    }
}

/// The first answer to a request with an idempotency key.
#[derive(Clone, Debug)]
pub struct AnswerRow {
    pub name: [u64; 2],
    pub request: [u64; 2],
    pub expires: Tick,
    /// Sealed with a key that only the same request yields, and then as any secret is.
    pub answer: Blob,
}

/// An object of the catalog. Stored sealed, since most hold secrets.
#[derive(Clone, Debug)]
pub enum Setting {
    Tenant(Arc<Tenant>),
    Key(Arc<Key>),
    Webhook(Arc<Webhook>),
    Pipeline(Arc<Pipeline>),
    Source(Arc<Source>),
}

stored! {
    struct Counters { progress, messages, used_bytes, heap_end, answer_heap_end, marks }
    struct Progress { now, last_seq, lead_ms, last_tenant }
    struct Now { wall, tick, skew_ms }
    struct Id { seq, noise }
    struct Tick { 0 }
    struct TenantNo { 0 }
    struct Tally { succeeded, failed, total_ms, slowest_ms }
    struct Streak { since, counted_from, announced }
    struct AnswerRow { name, request, expires, answer }

    struct EventRow { event, body, open, ended, sender_id }
    struct Event { id, tenant, created_at, head, deliveries }
    struct EventHead { event_type, timestamp, channels, deliver_at, form }
    enum Form { 0 => Envelope, 1 => Payload, 2 => Inbound { source, content_type } }

    struct JobRow { job, brief, one_off, value, body, ended }
    struct Job { id, name, tenant, created_at, key, proxy, pipeline, deadline, status, finished_at, route, callback }
    struct Brief { kind, input, metadata }
    struct OneOff { url, style, signer }
    enum JobStatus { 0 => Running, 1 => Succeeded, 2 => Failed, 3 => Cancelled }
    enum Route { 0 => None, 1 => Webhook { id, url_version }, 2 => OneOff { origin } }
    enum Signer { 0 => Fresh(secret), 1 => Key(id), 2 => Tenant }
    enum Callback { 0 => Expected, 1 => Queued { delivery, event_type, status }, 2 => Skipped(reason) }
    enum SkipReason { 0 => NoDestination, 1 => Cancelled, 2 => NotSubscribed }

    struct Delivery { id, tenant, created_at, message, route, state, attempts, step }
    struct Attempt { at, status_code, duration_ms, error, response }
    struct AttemptError { code, detail }
    enum MessageRef { 0 => Event(seq), 1 => Job(seq) }
    enum State { 0 => Queued { due }, 1 => Waiting { due, place }, 2 => Delivered, 3 => Failed(reason) }
    enum DeliveryStatus { 0 => Pending, 1 => Delivered, 2 => Failed }
    enum FailureReason { 0 => Exhausted, 1 => DestinationRefused, 2 => WebhookDisabled, 3 => WebhookDeleted }
    enum Failure { 0 => Status, 1 => Redirect, 2 => Timeout, 3 => Dns, 4 => Connect, 5 => Tls, 6 => DestinationRefused }

    enum Setting { 0 => Tenant(it), 1 => Key(it), 2 => Webhook(it), 3 => Pipeline(it), 4 => Source(it) }
    struct Tenant { number, id, name, metadata, created_at, secrets, portal_epoch }
    struct Key { id, tenant, created_at, name, scopes, hash, hint, secrets, pipeline, default_webhook, deleted }
    struct Pipeline { id, tenant, created_at, name, default_webhook, event_names }
    struct Source { id, tenant, created_at, name, scheme, secrets, header, endpoint_id, tolerance_s, raw_secret }
    struct Webhook {
        id, tenant, created_at, url, url_version, subscription, description, metadata, headers, style, secrets,
        timeout, retries, pace, verify_endpoint, status, disabled_reason, outages, replay,
    }
    struct Subscription { events, channels, filter }
    struct Pace { ordered, rate_limit, max_concurrency }
    struct Replay { status, since, until, include, queued, started_at, finished_at, next, end }
    struct EventNames { succeeded, failed, finished }
    struct Secrets { current, previous }
    struct Style { scheme, signature_header }
    enum Scheme { 0 => Standard, 1 => Ed25519, 2 => Timestamped }
    enum Scope { 0 => Jobs, 1 => Publish, 2 => Webhooks, 3 => Keys, 4 => Read }
    enum WebhookStatus { 0 => Active, 1 => Paused, 2 => Disabled }
    enum DisabledReason { 0 => Gone, 1 => Failing, 2 => Manual }
    enum ReplayStatus { 0 => Running, 1 => Done, 2 => Cancelled }
    enum Include { 0 => Failed, 1 => All }
}

/// Stores a type as a plainer one: `$to` makes that, and `$from` may refuse it.
macro_rules! stored_as {
    ($name:ident, $to:expr, $from:expr) => {
        impl Encode for $name {
            fn encode<E: Encoder>(&self, to: &mut E) -> Result<(), EncodeError> {
                $to(self).encode(to)
            }
        }

        impl<C> Decode<C> for $name {
            fn decode<D: Decoder<Context = C>>(from: &mut D) -> Result<Self, DecodeError> {
                $from(Decode::decode(from)?).ok_or(DecodeError::Other(concat!("bad ", stringify!($name))))
            }
        }
    };
}

stored_as!(Timestamp, |time: &Timestamp| time.millis(), |millis| Some(Timestamp::from_millis(millis)));
stored_as!(Secret, Secret::expose, |text: String| Some(Secret::new(text)));
stored_as!(Json, Json::text, |text| Json::parse(text).ok());
stored_as!(Filter, Json::of, |json: Json| serde_json::from_str(json.text()).ok());
