//! Sending what is due: a thin async shell around the `Scheduler`, which makes every decision.

mod lane;
mod manners;
mod meters;
mod pool;
mod scheduler;
#[cfg(test)]
mod simulation;
mod target;
mod turn;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::{JoinError, JoinSet};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

pub use self::meters::Meters;
use self::scheduler::{Action, Scheduler};
pub use self::target::{Target, shipment_to};
use crate::model::parcel::Parcel;
use crate::model::time::Tick;
use crate::outbound::Outbound;
use crate::store::{Change, Report, Store};

pub struct Dispatcher {
    pub store: Store,
    pub outbound: Arc<Outbound>,
    pub meters: Meters,
    /// For webhooks that have none of their own.
    pub timeout: Duration,
    pub max_attempts: usize,
}

/// An attempt, and whether its lane is ordered, and so waits for the outcome to be synced.
type Finished = (Report, bool);

impl Dispatcher {
    /// Sends until `shutdown`, then lets the attempts in flight finish and hands them to the store.
    pub async fn run(self, mut changes: mpsc::UnboundedReceiver<Vec<Change>>, shutdown: CancellationToken) {
        let (clock, mut scheduler) = (self.store.clock(), Scheduler::new(self.max_attempts));
        let mut attempts = JoinSet::new();
        let (mut timer, mut timer_at) = (Box::pin(sleep(Duration::ZERO)), None::<Tick>);
        let mut stop = Box::pin(shutdown.cancelled());
        loop {
            tokio::select! {
                () = &mut stop => break,
                () = &mut timer, if timer_at.is_some() => timer_at = None,
                Some(finished) = attempts.join_next() => self.finish(finished, &mut scheduler),
                announced = changes.recv() => {
                    let Some(announced) = announced else { break };
                    let now = clock.tick();
                    for change in announced {
                        scheduler.apply(change, now, |lane| self.store.catalog().pace(lane));
                    }
                }
            }
            while let Some(finished) = attempts.try_join_next() {
                self.finish(finished, &mut scheduler);
            }
            for action in scheduler.poll(clock.tick()) {
                match action {
                    Action::Load(load) => self.store.load(load),
                    Action::Send(parcel) => self.start(parcel, &mut attempts, &mut scheduler),
                }
            }
            self.meters.in_flight.set(attempts.len() as i64);
            if let Some(at) = scheduler.next_deadline().filter(|at| Some(*at) != timer_at) {
                timer_at = Some(at);
                timer.as_mut().reset(Instant::now() + clock.until(at));
            }
        }
        while let Some(finished) = attempts.join_next().await {
            self.finish(finished, &mut scheduler);
        }
    }

    fn start(&self, parcel: Parcel, attempts: &mut JoinSet<Finished>, scheduler: &mut Scheduler) {
        let Some(target) = Target::of(&parcel, &self.store.catalog()) else {
            // The change that says so is on its way, and wakes the loop again.
            return scheduler.finish(parcel.lane, parcel.delivery, None, self.store.clock().tick());
        };
        let (outbound, timeout) = (self.outbound.clone(), self.timeout);
        attempts.spawn(async move {
            let outcome = target.send(&parcel.letter, &outbound, timeout).await;
            let url_version = target.webhook().map(|webhook| webhook.url_version);
            let ordered = target.webhook().is_some_and(|webhook| webhook.pace.ordered);
            (Report { lane: parcel.lane, delivery: parcel.delivery, url_version, outcome }, ordered)
        });
    }

    fn finish(&self, finished: Result<Finished, JoinError>, scheduler: &mut Scheduler) {
        // Its place in the lane would be lost for good, so a panic stops the server. A restart retries it.
        let (report, ordered) =
            finished.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
        self.meters.count(&report.outcome.attempt);
        scheduler.finish(
            report.lane,
            report.delivery,
            Some(&report.outcome.attempt),
            self.store.clock().tick(),
        );
        self.store.report(report, ordered);
    }
}
