//! The scheduler and the real store, against made-up receivers, operators, crashes and clocks.
//! A seed fixes all of those; only the jitter of retries differs from run to run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::scheduler::{Action, Scheduler};
use crate::model::delivery::LaneId;
use crate::model::id::{Id, Seq};
use crate::model::paging::Window;
use crate::model::parcel::Parcel;
use crate::model::policy::Policy;
use crate::model::replay::Include;
use crate::model::tenant::TenantNo;
use crate::model::time::{Tick, Timestamp, earliest};
use crate::model::webhook::{Pace, Webhook, WebhookStatus};
use crate::store::testing::{Desk, outcome, publish};
use crate::store::{Change, Ledger, Load, Report, Result};

const MAX_ATTEMPTS: usize = 512;
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Always answers at once, and is never touched.
    Healthy,
    /// Ordered throughout, flaky, and paused at times.
    Ordered,
    /// Flaky, and has everything done to it.
    Meddled,
    Hanging,
}

struct Receiver {
    role: Role,
    id: Id,
    /// What it has yet to accept, by message id, and so in the order of publishing.
    owed: BTreeMap<String, Tick>,
    /// When attempts started, since its pace last changed.
    starts: Vec<Tick>,
}

struct World {
    desk: Desk,
    scheduler: Scheduler,
    rng: StdRng,
    receivers: BTreeMap<LaneId, Receiver>,
    /// By when each attempt ends, with the status that it will get.
    flights: BTreeMap<(Tick, Seq), (Parcel, Option<u16>, Duration)>,
    loads: Vec<Load>,
    reports: Vec<Report>,
    /// In flight, or with an outcome that is not yet recorded.
    unsettled: BTreeSet<(LaneId, Seq)>,
    healed: bool,
    restarted_at: Tick,
}

#[test]
fn nothing_is_lost_or_stuck_and_order_limits_and_fairness_hold() {
    let seeds = std::env::var("SIMULATION_SEEDS").map_or(2, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        let mut world = World::new(seed);
        for _ in 0..250 {
            world = world.disturb();
            let pause = Duration::from_millis([0, 1, 30, 900][world.rng.random_range(0..4)]);
            world.run_until(Some(world.desk.now.tick + pause));
        }
        world.heal();
        world.run_until(None);
        for (lane, receiver) in &world.receivers {
            assert!(receiver.owed.is_empty(), "{lane:?} never got {:?}", receiver.owed.keys());
        }
        assert_eq!(world.desk.ledger.backlog(None), 0);
        assert_eq!(world.scheduler.footprint(), (0, 0));
    }
}

impl World {
    fn new(seed: u64) -> Self {
        let gaps = vec![Duration::from_secs(2); 50];
        let (mut desk, mut receivers) =
            (Desk::new(Policy { event_retries: gaps, ..Policy::default() }), BTreeMap::new());
        let roles = [
            [Role::Healthy, Role::Ordered, Role::Meddled, Role::Meddled],
            [Role::Hanging; 4],
            [Role::Hanging; 4],
        ];
        for (tenant, role) in [TenantNo::DEFAULT, TenantNo(3)]
            .into_iter()
            .flat_map(|it| roles.concat().into_iter().map(move |role| (it, role)))
        {
            let webhook = desk.add_webhook(tenant, |webhook| {
                webhook.pace.ordered = role == Role::Ordered;
                webhook.subscription.events =
                    Some(vec![if role == Role::Hanging { "flood" } else { "a" }.into()]);
            });
            receivers.insert(
                webhook.lane(),
                Receiver { role, id: webhook.id, owed: BTreeMap::new(), starts: Vec::new() },
            );
        }
        Self {
            desk,
            scheduler: Scheduler::new(MAX_ATTEMPTS),
            rng: StdRng::seed_from_u64(seed),
            receivers,
            flights: BTreeMap::new(),
            loads: Vec::new(),
            reports: Vec::new(),
            unsettled: BTreeSet::new(),
            healed: false,
            restarted_at: Tick(0),
        }
    }

    fn disturb(mut self) -> Self {
        let (lane, receiver) =
            self.receivers.iter().nth(self.rng.random_range(0..self.receivers.len())).unwrap();
        let (lane, role) = (*lane, receiver.role);
        match (self.rng.random_range(0..100), role) {
            (0, _) => return self.restart(),
            (1..3, _) => self.desk.set_wall_clock(self.rng.random_range(-86_400_000..86_400_000)),
            (3..8, _) => self.publish(lane.tenant, "flood"),
            (8..40, Role::Ordered) => {
                let status = [WebhookStatus::Active, WebhookStatus::Paused][self.rng.random_range(0..2)];
                self.configure(lane, |webhook| webhook.status = status);
            }
            (8..70, Role::Meddled) => {
                let statuses = [
                    WebhookStatus::Active,
                    WebhookStatus::Active,
                    WebhookStatus::Paused,
                    WebhookStatus::Disabled,
                ];
                let status = statuses[self.rng.random_range(0..4)];
                let rate_limit = [None, Some(0.5), Some(20.0)][self.rng.random_range(0..3)];
                let pace = Pace {
                    ordered: self.rng.random_bool(0.3),
                    rate_limit,
                    max_concurrency: self.rng.random_range(1..9),
                };
                self.configure(lane, |webhook| (webhook.status, webhook.pace) = (status, pace));
            }
            (70..90, Role::Meddled) => {
                let id = self.receivers[&lane].id;
                self.write(|ledger| {
                    let recent = ledger.deliveries(
                        lane.tenant,
                        Some(id),
                        None,
                        Window { limit: 3, ..Window::default() },
                    )?;
                    // Refused while the webhook is disabled.
                    recent.items.iter().for_each(|delivery| {
                        drop(ledger.retry_delivery(lane.tenant, &delivery.id.to_string()))
                    });
                    Ok(())
                });
            }
            _ => self.publish(lane.tenant, "a"),
        }
        self
    }

    fn publish(&mut self, tenant: TenantNo, event_type: &str) {
        let bytes = if self.rng.random_bool(0.03) { 300_000 } else { 100 };
        let count = if bytes == 100 && self.rng.random_bool(0.15) { 12 } else { 1 };
        let events: Vec<_> =
            self.write(|ledger| (0..count).map(|_| publish(ledger, tenant, event_type, bytes)).collect());
        for (lane, receiver) in &mut self.receivers {
            if lane.tenant == tenant && (receiver.role == Role::Hanging) == (event_type == "flood") {
                receiver.owed.extend(events.iter().map(|event| (event.id.to_string(), self.desk.now.tick)));
            }
        }
    }

    fn webhook(&self, lane: LaneId) -> Arc<Webhook> {
        self.desk.ledger.catalog().get(lane.tenant, self.receivers[&lane].id).cloned().unwrap()
    }

    fn configure(&mut self, lane: LaneId, change: impl FnOnce(&mut Webhook)) {
        let mut webhook = (*self.webhook(lane)).clone();
        change(&mut webhook);
        self.receivers.get_mut(&lane).unwrap().starts.clear();
        self.write(|ledger| ledger.save_webhook(webhook));
    }

    fn restart(self) -> Self {
        let mut world = Self { desk: self.desk.reopen(), scheduler: Scheduler::new(MAX_ATTEMPTS), ..self };
        (world.flights, world.loads, world.reports, world.unsettled) = Default::default();
        world.receivers.values_mut().for_each(|receiver| receiver.starts.clear());
        world.restarted_at = world.desk.now.tick;
        world.write(|_| Ok(()));
        world
    }

    /// Mends every receiver, and does what the manual says to after an outage.
    fn heal(&mut self) {
        self.healed = true;
        for lane in self.receivers.keys().copied().collect::<Vec<_>>() {
            self.configure(lane, |webhook| webhook.status = WebhookStatus::Active);
            if self.receivers[&lane].role == Role::Meddled {
                let webhook = self.webhook(lane);
                self.write(|ledger| {
                    ledger.start_replay(&webhook, Timestamp::default(), None, Include::Failed)
                });
            }
        }
    }

    fn write<T>(&mut self, operation: impl FnOnce(&mut Ledger) -> Result<T>) -> T {
        let (result, changes) = self.desk.write(operation);
        for change in changes {
            if let Change::Settled { lane, delivery, .. } = change {
                self.unsettled.remove(&(lane, delivery));
            }
            self.scheduler.apply(change, self.desk.now.tick, |lane| self.desk.ledger.catalog().pace(lane));
        }
        self.poll();
        result
    }

    /// Lets time pass, waking only for deadlines. With no `end`, until nothing is left to wake for.
    fn run_until(&mut self, end: Option<Tick>) {
        for _ in 0..200_000 {
            let now = self.desk.now.tick;
            self.land_flights();
            // The store gets round to its work a little later, and in any order.
            match self.rng.random_range(0..3) {
                0 if !self.loads.is_empty() => {
                    let loads = std::mem::take(&mut self.loads);
                    self.write(|ledger| loads.iter().try_for_each(|load| ledger.load(load)));
                }
                1 if !self.reports.is_empty() => {
                    let reports = std::mem::take(&mut self.reports);
                    self.write(|ledger| reports.into_iter().try_for_each(|report| ledger.record(report)));
                }
                2 if self.desk.ledger.upkeep_due().is_some_and(|due| due <= now) => {
                    self.write(Ledger::upkeep)
                }
                _ => {}
            }
            let store = (!self.loads.is_empty() || !self.reports.is_empty()).then_some(now);
            let upkeep = self.desk.ledger.upkeep_due().filter(|due| due.since(now) < Duration::from_secs(60));
            let landing = self.flights.keys().next().map(|(at, _)| *at);
            let next =
                [store, upkeep, landing, self.scheduler.next_deadline()].into_iter().fold(end, earliest);
            let Some(next) = next.filter(|_| end.is_none_or(|end| now < end)) else { return };
            self.desk.advance(next.since(now).max(Duration::from_micros(200)));
        }
        panic!("the world never comes to rest");
    }

    fn land_flights(&mut self) {
        let now = self.desk.now;
        while let Some(flight) = self.flights.first_entry().filter(|flight| flight.key().0 <= now.tick) {
            let (Parcel { lane, delivery, letter }, status, took) = flight.remove();
            if status == Some(200) {
                self.receivers.get_mut(&lane).unwrap().owed.remove(&letter.message_id);
            }
            let (outcome, url_version) =
                (outcome(status, took, now.wall), Some(self.webhook(lane).url_version));
            self.scheduler.finish(lane, delivery, Some(&outcome.attempt), now.tick);
            self.reports.push(Report { lane, delivery, url_version, outcome });
            self.poll();
        }
        self.poll();
    }

    fn poll(&mut self) {
        for action in self.scheduler.poll(self.desk.now.tick) {
            match action {
                Action::Load(load) => self.loads.push(load),
                Action::Send(parcel) => self.send(parcel),
            }
        }
        assert!(
            self.flights.len() <= MAX_ATTEMPTS
                && self.scheduler.footprint().1 <= MAX_ATTEMPTS * Parcel::OVERHEAD
        );
    }

    fn send(&mut self, parcel: Parcel) {
        let (lane, now, webhook) = (parcel.lane, self.desk.now.tick, self.webhook(parcel.lane));
        let (pace, id) = (webhook.pace, &parcel.letter.message_id);
        assert_eq!(webhook.status, WebhookStatus::Active);
        let flying = self.flights.values().filter(|(other, ..)| other.lane == lane).count();
        assert!(flying < pace.max_concurrency as usize, "over max_concurrency");
        assert!(
            !pace.ordered || !self.unsettled.iter().any(|(other, _)| *other == lane),
            "ordered, yet two at once"
        );
        assert!(self.unsettled.insert((lane, parcel.delivery)), "two attempts of one delivery at once");

        let receiver = self.receivers.get_mut(&lane).unwrap();
        receiver.starts.push(now);
        for (count, start) in receiver.starts.iter().rev().enumerate() {
            let allowed = pace
                .rate_limit
                .map_or(f64::MAX, |rate| rate.max(1.0) + rate * now.since(*start).as_secs_f64());
            assert!((count + 1) as f64 <= allowed + 1e-6, "over rate_limit");
        }
        match (receiver.role, receiver.owed.get(id)) {
            (Role::Ordered, _) => {
                assert!(receiver.owed.keys().next().is_none_or(|first| first >= id), "out of order")
            }
            (Role::Healthy, Some(published)) if !self.healed => {
                let waited = now.since((*published).max(self.restarted_at));
                assert!(waited < Duration::from_millis(200), "a healthy lane waited {waited:?}");
            }
            _ => {}
        }
        let (status, took) = match receiver.role {
            Role::Hanging if !self.healed => (None, TIMEOUT),
            Role::Ordered | Role::Meddled if !self.healed && self.rng.random_bool(0.3) => [
                (Some(500), Duration::from_millis(5)),
                (Some(429), Duration::from_millis(50)),
                (None, TIMEOUT),
            ][self.rng.random_range(0..3)],
            _ => (Some(200), Duration::from_millis(self.rng.random_range(1..4))),
        };
        self.flights.insert((now + took, parcel.delivery), (parcel, status, took));
    }
}
