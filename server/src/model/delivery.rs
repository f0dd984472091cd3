//! One message on its way to one destination, and the rules for trying again.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, Failure, Outcome};
use super::id::{Id, PublicId, Seq};
use super::job::Route;
use super::tenant::TenantNo;
use super::time::{Tick, Timestamp};
use super::webhook::Webhook;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delivery {
    pub id: Id,
    pub tenant: TenantNo,
    pub created_at: Timestamp,
    pub message: MessageRef,
    pub route: Route,
    pub state: State,
    /// Attempts since it was created.
    pub attempts: u32,
    /// Gaps used since the schedule last started.
    pub step: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageRef {
    Event(Seq),
    Job(Seq),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// In line since, or from, `due`.
    Queued {
        due: Tick,
    },
    /// Failed, and waiting out a gap. It keeps its old place in the line, should it be woken.
    Waiting {
        due: Tick,
        place: Tick,
    },
    Delivered,
    Failed(FailureReason),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryStatus {
    Pending,
    Delivered,
    Failed,
}

impl DeliveryStatus {
    pub const ALL: [Self; 3] = [Self::Pending, Self::Delivered, Self::Failed];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureReason {
    Exhausted,
    DestinationRefused,
    WebhookDisabled,
    WebhookDeleted,
}

/// The deliveries that share a destination: a webhook, or one origin of a tenant's one-off URLs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LaneId {
    pub tenant: TenantNo,
    /// The webhook's sequence number, or the origin's hash with `LaneId::ONE_OFF` set.
    pub subject: u64,
}

impl LaneId {
    const ONE_OFF: u64 = 1 << 63;

    pub fn webhook(self) -> Option<Seq> {
        (self.subject & Self::ONE_OFF == 0).then_some(self.subject)
    }
}

/// A delivery as the API shows it.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[schema(as = Delivery)]
pub struct DeliveryView {
    pub id: PublicId,
    pub object: &'static str,
    /// The event's or the job's id.
    pub message_id: String,
    pub r#type: String,
    pub webhook_id: Option<PublicId>,
    pub url: String,
    pub status: DeliveryStatus,
    pub failure_reason: Option<FailureReason>,
    pub next_attempt_at: Option<Timestamp>,
    /// The latest 100, oldest first.
    pub attempts: Vec<Attempt>,
    pub created_at: Timestamp,
    #[serde(skip)]
    pub is_callback: bool,
}

impl FailureReason {
    /// Why nothing can be delivered to a webhook, given what is left of it.
    pub fn of(webhook: Option<&Webhook>) -> Option<Self> {
        webhook.map_or(Some(Self::WebhookDeleted), |webhook| {
            webhook.is_disabled().then_some(Self::WebhookDisabled)
        })
    }
}

impl MessageRef {
    pub fn seq(self) -> Seq {
        let (Self::Event(seq) | Self::Job(seq)) = self;
        seq
    }
}

/// The longest that a receiver's `Retry-After` can make a gap.
const RETRY_AFTER_CAP: Duration = Duration::from_secs(3600);

impl Delivery {
    pub fn status(&self) -> DeliveryStatus {
        match self.state {
            State::Queued { .. } | State::Waiting { .. } => DeliveryStatus::Pending,
            State::Delivered => DeliveryStatus::Delivered,
            State::Failed(_) => DeliveryStatus::Failed,
        }
    }

    /// When the next attempt is due, if there is to be one.
    pub fn due(&self) -> Option<Tick> {
        match self.state {
            State::Queued { due } | State::Waiting { due, .. } => Some(due),
            State::Delivered | State::Failed(_) => None,
        }
    }

    pub fn webhook(&self) -> Option<Id> {
        if let Route::Webhook { id, .. } = self.route { Some(id) } else { None }
    }

    pub fn lane(&self) -> LaneId {
        let subject = match self.route {
            Route::Webhook { id, .. } => id.seq,
            Route::OneOff { origin } => origin | LaneId::ONE_OFF,
            Route::None => LaneId::ONE_OFF,
        };
        LaneId { tenant: self.tenant, subject }
    }

    /// Moves on after an attempt. `chance`, from 0 to 1, places the next one within its ±10% of jitter.
    pub fn settle(&mut self, outcome: &Outcome, gaps: &[Duration], chance: f64, now: Tick) {
        self.attempts += 1;
        self.state = match (outcome.attempt.failure(), self.state, gaps.get(usize::from(self.step))) {
            (None, ..) => State::Delivered,
            // It was ended while the attempt was in flight.
            (_, ended @ (State::Delivered | State::Failed(_)), _) => ended,
            (Some(Failure::DestinationRefused), ..) => State::Failed(FailureReason::DestinationRefused),
            (_, _, None) => State::Failed(FailureReason::Exhausted),
            (_, State::Queued { due: place } | State::Waiting { place, .. }, Some(gap)) => {
                self.step += 1;
                let asked = outcome.retry_after.unwrap_or_default().min(RETRY_AFTER_CAP);
                let asked = asked.mul_f64(1.0 + 0.1 * chance).min(RETRY_AFTER_CAP);
                State::Waiting { due: now + gap.mul_f64(0.9 + 0.2 * chance).max(asked), place }
            }
        };
    }

    /// Cuts a wait short. The delivery takes up its old place in the line.
    pub fn wake(&mut self) {
        if let State::Waiting { place, .. } = self.state {
            self.state = State::Queued { due: place };
        }
    }

    /// Starts the schedule again. One that had ended joins the tail of the line.
    pub fn restart(&mut self, now: Tick) {
        self.wake();
        self.step = 0;
        self.state = State::Queued { due: self.due().map_or(now, |due| due.min(now)) };
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::attempt::AttemptError;
    use super::*;

    fn after_failure(gap: Duration, retry_after: Option<Duration>, code: Failure, chance: f64) -> Delivery {
        let mut delivery = Delivery {
            id: Id { seq: 2, noise: 0 },
            tenant: TenantNo::DEFAULT,
            created_at: Timestamp::default(),
            message: MessageRef::Event(1),
            route: Route::OneOff { origin: 1 },
            state: State::Queued { due: Tick(0) },
            attempts: 0,
            step: 0,
        };
        let error = Some(AttemptError { code, detail: String::new() });
        let attempt =
            Attempt { at: Timestamp::default(), status_code: None, duration_ms: 1, error, response: None };
        delivery.settle(&Outcome { attempt, retry_after }, &[gap], chance, Tick(0));
        delivery
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_gap_keeps_within_its_jitter_and_retry_after_only_lengthens_it(
            gap in 0u64..10_000, asked in prop_oneof![0u64..5000, Just(u64::MAX)], chance in 0.0..1.0,
        ) {
            let retry_after = Some(Duration::from_secs(asked));
            let delivery = after_failure(Duration::from_secs(gap), retry_after, Failure::Status, chance);
            let wait = delivery.due().unwrap().since(Tick(0)).as_secs_f64();
            let (gap, asked) = (gap as f64, asked as f64);
            prop_assert!(wait + 1e-5 >= (gap * 0.9).max(asked.min(3600.0)));
            prop_assert!(wait <= (gap * 1.1).max((asked * 1.1).min(3600.0)));
        }
    }

    #[test]
    fn a_refused_destination_is_not_retried() {
        let delivery = after_failure(Duration::from_secs(1), None, Failure::DestinationRefused, 0.5);
        assert_eq!(delivery.state, State::Failed(FailureReason::DestinationRefused));
    }
}
