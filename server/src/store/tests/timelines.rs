//! What takes minutes or days, on a clock that jumps.

use std::time::Duration;

use crate::model::delivery::{DeliveryStatus, FailureReason};
use crate::model::job::{Brief, Destination, Ending, JobStatus, NewJob};
use crate::model::paging::Window;
use crate::model::policy::Policy;
use crate::model::problem::Code;
use crate::model::replay::Include;
use crate::model::tenant::TenantNo;
use crate::model::time::Timestamp;
use crate::model::webhook::{DisabledReason, Webhook, WebhookStatus};
use crate::model::wire::Json;
use crate::store::testing::{Desk, outcome, publish};
use crate::store::{Change, Error, Load, Report};

const TENANT: TenantNo = TenantNo::DEFAULT;
const HOUR: Duration = Duration::from_secs(3600);

/// Answers everything that is due with `status`. Returns the message ids, and the wait until more is due.
fn attempt_due(desk: &mut Desk, webhook: &Webhook, status: u16) -> (Vec<String>, Option<Duration>) {
    let (lane, url_version, mut sent) = (webhook.lane(), Some(webhook.url_version), Vec::new());
    loop {
        desk.keep_up();
        let load = Load { lane, held: Default::default(), max_parcels: 1, max_weight: usize::MAX };
        let Some(Change::Loaded { mut parcels, next, .. }) = desk.write(|ledger| ledger.load(&load)).1.pop()
        else {
            panic!("a load is answered");
        };
        let Some(parcel) = parcels.pop() else {
            return (sent, next.map(|next| next.due.since(desk.now.tick)));
        };
        let outcome = outcome(Some(status), Duration::ZERO, desk.now.wall);
        desk.write(|ledger| ledger.record(Report { lane, delivery: parcel.delivery, url_version, outcome }));
        sent.push(parcel.letter.message_id.clone());
    }
}

/// Fails every attempt for `time`, or until none is left, and says how long that took.
fn fail_for(desk: &mut Desk, webhook: &Webhook, time: Duration) -> Duration {
    let start = desk.now.tick;
    while let (_, Some(wait)) = attempt_due(desk, webhook, 500) {
        let left = time.saturating_sub(desk.now.tick.since(start));
        desk.advance(wait.min(left));
        if wait > left {
            break;
        }
    }
    desk.now.tick.since(start)
}

fn alerts(desk: &mut Desk) -> Vec<String> {
    let page =
        desk.ledger.events(TenantNo::SYSTEM, None, false, Window { ascending: true, ..Window::default() });
    page.unwrap().items.into_iter().map(|stored| stored.event.head.event_type).collect()
}

fn job_for(webhook: &Webhook, ending: Option<Ending>) -> NewJob {
    let destination = Destination::Webhook(crate::model::id::Kind::Webhook.show(webhook.id).to_string());
    let name = Some("j".to_owned());
    NewJob { name, key: None, proxy: None, timeout: HOUR, brief: Brief::default(), destination, ending }
}

#[test]
fn a_failing_callback_gets_eight_attempts_in_about_21_minutes_and_the_job_is_untouched() {
    let mut desk = Desk::new(Policy::default());
    let webhook = desk.add_webhook(TENANT, |_| ());
    let ending = Ending { status: JobStatus::Succeeded, value: Some(Json::of(&[1, 2])), payload: None };
    desk.write(|ledger| ledger.submit_job(TENANT, job_for(&webhook, Some(ending))));

    let took = fail_for(&mut desk, &webhook, 24 * HOUR).as_secs_f64();
    assert!((1270.0 * 0.9..=1270.0 * 1.1).contains(&took), "{took} s");
    let job = desk.write(|ledger| ledger.job(TENANT, None, "j").and_then(|job| ledger.job_view(&job))).0;
    let callback = job.callback.unwrap();
    assert_eq!((callback.status, callback.attempts), (DeliveryStatus::Failed, 8));
    assert_eq!((job.status, job.result.unwrap().text()), (JobStatus::Succeeded, "[1,2]"));
    assert_eq!(alerts(&mut desk), ["webhook.failing", "delivery.exhausted"]);
}

#[test]
fn after_a_six_hour_outage_one_success_sends_every_waiting_retry() {
    let mut desk = Desk::new(Policy::default());
    let webhook = desk.add_webhook(TENANT, |_| ());
    let mut published = Vec::new();
    for _ in 0..12 {
        published.push(desk.write(|ledger| publish(ledger, TENANT, "a", 10)).0.id.to_string());
        fail_for(&mut desk, &webhook, HOUR / 2);
    }
    desk = desk.reopen();
    published.insert(0, desk.write(|ledger| publish(ledger, TENANT, "a", 10)).0.id.to_string());
    assert_eq!(attempt_due(&mut desk, &webhook, 200), (published, None));
    assert_eq!(alerts(&mut desk), ["webhook.failing", "webhook.recovered"]);
}

#[test]
fn five_days_of_failure_disable_a_webhook_and_a_replay_sends_all_that_it_missed_in_order() {
    let mut desk = Desk::new(Policy::default());
    let webhook = desk.add_webhook(TENANT, |webhook| webhook.subscription.events = Some(vec!["a".into()]));
    let mut published = Vec::new();
    for _ in 0..14 {
        published.push(desk.write(|ledger| publish(ledger, TENANT, "a", 10)).0.id.to_string());
        desk.write(|ledger| publish(ledger, TENANT, "unwanted", 10));
        let took = fail_for(&mut desk, &webhook, 12 * HOUR);
        desk.advance(12 * HOUR - took);
    }
    let disabled = desk.ledger.catalog().get::<Webhook>(TENANT, webhook.id).unwrap().clone();
    assert_eq!(disabled.disabled_reason, Some(DisabledReason::Failing));
    let deliveries = desk.ledger.deliveries(TENANT, None, None, Window::default()).unwrap().items;
    assert!(deliveries.len() < published.len());
    assert_eq!(deliveries[0].failure_reason, Some(FailureReason::WebhookDisabled));

    desk.write(|ledger| {
        let active = ledger.save_webhook(Webhook { status: WebhookStatus::Active, ..(*disabled).clone() })?;
        ledger.start_replay(&active, Timestamp::default(), None, Include::Failed)
    });
    desk = desk.reopen();
    assert_eq!(attempt_due(&mut desk, &webhook, 200), (published, None));
    assert_eq!(alerts(&mut desk).last().unwrap(), "webhook.recovered");
}

#[test]
fn setting_the_wall_clock_neither_loses_a_job_nor_prunes_nor_hides_anything() {
    const YEAR_MS: i64 = 365 * 86_400_000;
    let mut desk = Desk::new(Policy::default());
    let webhook =
        desk.add_webhook(TENANT, |webhook| webhook.subscription.events = Some(vec!["job.*".into()]));
    let status = |desk: &mut Desk| {
        desk.write(|ledger| ledger.upkeep());
        desk.ledger.job(TENANT, None, "j").unwrap().status
    };
    desk.write(|ledger| ledger.submit_job(TENANT, job_for(&webhook, None)));
    let mut ids = Vec::new();
    for jump in [0, YEAR_MS, -2 * YEAR_MS, YEAR_MS + 1] {
        desk.set_wall_clock(jump);
        let event = desk.write(|ledger| publish(ledger, TENANT, "a", 10)).0;
        assert_eq!(status(&mut desk), JobStatus::Running);
        let (since, until) = (Some(event.created_at), Some(event.created_at + Duration::from_millis(1)));
        let found =
            desk.ledger.events(TENANT, None, false, Window { since, until, ..Window::default() }).unwrap();
        assert!(found.items.iter().map(|stored| stored.event.id).eq([event.id.id]));
        ids.push(event.id.to_string());
    }
    assert!(ids.is_sorted());
    assert_eq!(desk.ledger.gauges().unwrap().messages, 5);
    desk.advance(HOUR);
    assert_eq!(status(&mut desk), JobStatus::Failed);
}

#[test]
fn retention_spares_what_is_pending_and_the_feed_owns_up_to_the_gap() {
    let mut desk = Desk::new(Policy { retention: HOUR, ..Policy::default() });
    desk.add_webhook(TENANT, |webhook| webhook.subscription.events = Some(vec!["stuck".into()]));
    let stuck = desk.write(|ledger| publish(ledger, TENANT, "stuck", 10)).0;
    desk.write(|ledger| (0..30).try_for_each(|_| publish(ledger, TENANT, "a", 5000).map(drop)));
    desk.advance(HOUR - Duration::from_secs(1));
    desk.keep_up();
    assert_eq!(desk.ledger.gauges().unwrap().messages, 31);
    desk.advance(Duration::from_secs(2));
    desk.keep_up();
    assert_eq!(desk.ledger.gauges().unwrap().messages, 1);
    assert!(
        matches!(desk.ledger.check_feed(TENANT, stuck.id.id), Err(Error::Refused(it)) if it.code == Code::Gone)
    );
    assert_eq!(desk.ledger.upkeep_due(), None);
}
