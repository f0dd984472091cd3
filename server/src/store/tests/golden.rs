//! The stored bytes of every record. If this fails, data written by a release would no longer be read:
//! restore the layout, or raise the format version and add a migration.

use std::fmt::{Debug, Write};
use std::sync::Arc;
use std::time::Duration;

use crate::model::attempt::{Attempt, AttemptError, Failure};
use crate::model::delivery::*;
use crate::model::event::*;
use crate::model::health::Streak;
use crate::model::id::Id;
use crate::model::job::*;
use crate::model::key::{Key, Scope};
use crate::model::matching::Subscription;
use crate::model::replay::*;
use crate::model::signing::*;
use crate::model::source::Source;
use crate::model::stats::Tally;
use crate::model::tenant::*;
use crate::model::time::*;
use crate::model::webhook::*;
use crate::model::wire::Json;
use crate::store::engine::{Blob, Marks, codec};
use crate::store::lists::Listed;
use crate::store::records::*;

#[derive(Default)]
struct Sheet(String);

impl Sheet {
    fn add<T: bincode::Encode + bincode::Decode<()> + Debug>(&mut self, name: &str, value: T) {
        let bytes = codec::encode(&value);
        assert_eq!(format!("{:?}", codec::decode::<T>(&bytes).unwrap()), format!("{value:?}"));
        writeln!(self.0, "{name} {}", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
            .unwrap();
    }

    fn add_listed<T: bincode::Encode + bincode::Decode<()> + Debug + Listed>(
        &mut self,
        name: &str,
        value: T,
    ) {
        self.add(&format!("{name}.entries"), value.entries(99));
        self.add(name, value);
    }
}

#[test]
fn records_keep_their_bytes() {
    let mut sheet = Sheet::default();
    enums(&mut sheet);
    messages(&mut sheet);
    settings(&mut sheet);
    let golden = include_str!("format-1.txt");
    assert!(sheet.0 == golden && FORMAT_VERSION == 1, "the records are now:\n{}", sheet.0);
}

fn id(seq: u64) -> Id {
    Id { seq, noise: seq + 100 }
}

fn at(millis: i64) -> Timestamp {
    Timestamp::from_millis(1_800_000_000_000 + millis)
}

fn blob(offset: u64) -> Blob {
    Blob { offset, stored: 300, len: 400 }
}

fn some(text: &str) -> Option<String> {
    Some(text.to_owned())
}

fn enums(sheet: &mut Sheet) {
    use Failure::*;
    use FailureReason::{Exhausted, WebhookDeleted, WebhookDisabled};
    sheet.add("Failure", [Status, Redirect, Timeout, Dns, Connect, Tls, DestinationRefused]);
    sheet.add(
        "FailureReason",
        [Exhausted, FailureReason::DestinationRefused, WebhookDisabled, WebhookDeleted],
    );
    sheet.add("statuses", (DeliveryStatus::ALL, JobStatus::ALL, Scope::ALL));
    sheet.add("State", [State::Queued { due: Tick(1) }, State::Delivered, State::Failed(Exhausted)]);
    sheet.add("Route", [Route::None, Route::OneOff { origin: 7 }]);
    sheet.add("Form", ([Form::Envelope, Form::Payload], MessageRef::Event(1)));
    sheet.add("Signer", [Signer::Key(id(1)), Signer::Tenant]);
    let skips = [SkipReason::NoDestination, SkipReason::Cancelled, SkipReason::NotSubscribed];
    sheet.add("Callback", (Callback::Expected, skips.map(Callback::Skipped)));
    sheet.add("Scheme", [Scheme::Standard, Scheme::Ed25519, Scheme::Timestamped]);
    sheet.add("WebhookStatus", [WebhookStatus::Active, WebhookStatus::Paused, WebhookStatus::Disabled]);
    sheet.add("DisabledReason", [DisabledReason::Gone, DisabledReason::Failing, DisabledReason::Manual]);
    let statuses = [ReplayStatus::Running, ReplayStatus::Done, ReplayStatus::Cancelled];
    sheet.add("Replay", (statuses, [Include::Failed, Include::All]));
}

#[rustfmt::skip]
fn messages(sheet: &mut Sheet) {
    let (tenant, route) = (TenantNo(3), Route::Webhook { id: id(4), url_version: 5 });
    let progress = Progress { now: Now { wall: at(0), tick: Tick(1), skew_ms: -2 }, last_seq: 3, lead_ms: 4, last_tenant: 5 };
    let marks = Marks { swept: 10, sweeping: 11 };
    sheet.add("Counters", Counters { progress, messages: 6, used_bytes: 7, heap_end: 8, answer_heap_end: 9, marks });
    let form = Form::Inbound { source: id(2), content_type: some("text/plain") };
    let head = EventHead { event_type: "a.b".into(), timestamp: at(1), channels: vec!["c".into()], deliver_at: Some(at(2)), form };
    let event = Event { id: id(1), tenant, created_at: at(3), head, deliveries: 6 };
    sheet.add_listed("EventRow", EventRow { event, body: blob(7), open: 8, ended: Some(Tick(9)), sender_id: Some([10, 11]) });
    let job = Job {
        id: id(1), name: some("j"), tenant, created_at: at(1), key: Some(id(2)), proxy: Some(id(6)), pipeline: Some(id(7)),
        deadline: Tick(8), status: JobStatus::Running, finished_at: Some(at(2)), route,
        callback: Callback::Queued { delivery: id(9), event_type: "t".into(), status: DeliveryStatus::Failed },
    };
    let (one_off, value, body) = (Some(blob(11)), Some(blob(12)), Some(blob(13)));
    sheet.add_listed("JobRow", JobRow { job, brief: blob(10), one_off, value, body, ended: Some(Tick(14)) });
    sheet.add("Brief", Brief { kind: some("k"), input: Some(Json::of(&1)), metadata: Some(Json::of(&[2])) });
    sheet.add("OneOff", OneOff { url: "u".into(), style: Style::default(), signer: Signer::Fresh(Secret::new("s")) });
    let (message, state) = (MessageRef::Job(2), State::Waiting { due: Tick(6), place: Tick(7) });
    sheet.add_listed("Delivery", Delivery { id: id(1), tenant, created_at: at(1), message, route, state, attempts: 8, step: 9 });
    let error = Some(AttemptError { code: Failure::Status, detail: "d".into() });
    sheet.add("Attempt", Attempt { at: at(1), status_code: Some(500), duration_ms: 2, error, response: some("r") });
    sheet.add_listed("AnswerRow", AnswerRow { name: [1, 2], request: [3, 4], expires: Tick(5), answer: blob(6) });
    sheet.add("Tally", Tally { succeeded: 1, failed: 2, total_ms: 3, slowest_ms: 4 });
    sheet.add("Streak", Streak { since: Tick(2), counted_from: Tick(3), announced: true });
}

#[rustfmt::skip]
fn settings(sheet: &mut Sheet) {
    let (tenant, created_at, name) = (TenantNo(3), at(1), || "n".to_owned());
    let secrets = || Secrets { current: Secret::new("new"), previous: Some((Secret::new("old"), at(2))) };
    let metadata = || Some(Json::of(&[4]));
    sheet.add("Tenant", Setting::Tenant(Arc::new(Tenant {
        number: tenant, id: "t".into(), name: some("n"), metadata: metadata(), created_at, secrets: secrets(), portal_epoch: 5,
    })));
    sheet.add("Key", Setting::Key(Arc::new(Key {
        id: id(1), tenant, created_at, name: name(), scopes: vec![Scope::Read], hash: [7; 32], hint: "h".into(),
        secrets: Some(secrets()), pipeline: Some(id(4)), default_webhook: Some(id(5)), deleted: true,
    })));
    sheet.add("Pipeline", Setting::Pipeline(Arc::new(Pipeline {
        id: id(1), tenant, created_at, name: name(), default_webhook: Some(id(4)),
        event_names: EventNames { succeeded: some("a"), failed: some("b"), finished: some("c") },
    })));
    sheet.add("Source", Setting::Source(Arc::new(Source {
        id: id(1), tenant, created_at, name: name(), scheme: "github".into(), secrets: vec![Secret::new("s")],
        header: some("h"), endpoint_id: some("e"), tolerance_s: Some(4), raw_secret: true,
    })));
    let filter = serde_json::from_str(r#"{"a.b": [1, "x"]}"#).unwrap();
    sheet.add("Webhook", Setting::Webhook(Arc::new(Webhook {
        id: id(1), tenant, created_at, url: "u".into(), url_version: 4,
        subscription: Subscription { events: Some(vec!["e".into()]), channels: vec!["c".into()], filter },
        description: some("d"), metadata: metadata(), headers: vec![("h".into(), Secret::new("v"))], style: Style::default(),
        secrets: secrets(), timeout: Some(Duration::from_millis(5500)), retries: Some(vec![Duration::from_secs(6)]),
        pace: Pace { ordered: true, rate_limit: Some(0.5), max_concurrency: 7 }, verify_endpoint: false,
        status: WebhookStatus::Disabled, disabled_reason: Some(DisabledReason::Failing), outages: vec![(8, 9)],
        replay: Some(Replay {
            status: ReplayStatus::Done, since: at(3), until: Some(at(4)), include: Include::Failed, queued: 10,
            started_at: at(5), finished_at: Some(at(6)), next: 11, end: 12,
        }),
    })));
}
