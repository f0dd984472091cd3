//! Replay: walking a webhook's history in commit order, and queueing what it should get again.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::Ledger;
use super::chores::Chore;
use super::retention::STEP;
use crate::model::delivery::{Delivery, DeliveryStatus, FailureReason, MessageRef, State};
use crate::model::id::{self, Seq};
use crate::model::matching::Body;
use crate::model::problem::{Code, Problem};
use crate::model::replay::{Include, Replay, ReplayStatus};
use crate::model::tenant::TenantNo;
use crate::model::time::{Tick, Timestamp};
use crate::model::webhook::Webhook;
use crate::store::Result;
use crate::store::engine::Direction;
use crate::store::lists::List;
use crate::store::records::{EventRow, JobRow};

impl Ledger {
    pub fn start_replay(
        &mut self,
        webhook: &Webhook,
        since: Timestamp,
        until: Option<Timestamp>,
        include: Include,
    ) -> Result<()> {
        self.check_reachable(webhook.tenant, webhook.id)?;
        if webhook.replay.as_ref().is_some_and(Replay::is_running) {
            let detail =
                "this webhook already has a replay running; wait until its `replay.status` is \"done\"";
            return Err(Problem::new(Code::Conflict, detail).into());
        }
        let replay = Replay {
            status: ReplayStatus::Running,
            since,
            until,
            include,
            queued: 0,
            started_at: self.now().wall,
            finished_at: None,
            next: 0,
            end: self.last_seq() + 1,
        };
        self.save(Webhook { replay: Some(replay), ..webhook.clone() })?;
        self.add_chore(Chore::Replay, webhook.tenant, webhook.id.seq)
    }

    /// Takes one step, and says whether there may be more.
    pub(super) fn replay_some(&mut self, tenant: TenantNo, seq: Seq) -> Result<bool> {
        let webhook = self.catalog().at::<Webhook>(tenant, seq).cloned();
        let Some((mut replay, webhook)) =
            webhook.and_then(|it| Some((it.replay.clone().filter(Replay::is_running)?, it)))
        else {
            return Ok(false);
        };
        if self.tables.chores.get(Chore::FailPending.key(tenant, seq))?.is_some() {
            // It would fail again what this queues.
            return Ok(true);
        }
        let candidates = self.replay_candidates(&webhook, &replay)?;
        let (mut more, mut cost) = (candidates.len() == STEP, 0);
        for seq in candidates {
            if cost >= 16 * STEP {
                more = true;
                break;
            }
            replay.next = seq + 1;
            let queued = match self.tables.get::<Delivery>(seq)? {
                Some(delivery) => self.replay_delivery(delivery, &webhook, &replay)?,
                None => {
                    let row: EventRow = self.tables.fetch(seq)?;
                    cost += (row.event.deliveries + row.body.len / 1024) as usize;
                    self.replay_event(row, &webhook, &replay)?
                }
            };
            replay.queued += u64::from(queued);
        }
        if !more {
            replay.end(ReplayStatus::Done, self.now().wall);
        }
        self.save(Webhook { replay: Some(replay), ..Arc::unwrap_or_clone(webhook) })?;
        Ok(more)
    }

    /// The next of the webhook's deliveries, and of the events that it may have no delivery for.
    fn replay_candidates(&mut self, webhook: &Webhook, replay: &Replay) -> Result<Vec<Seq>> {
        let list = |status| List::deliveries(webhook.tenant, Some(webhook.id.seq), status);
        // One that has not arrived may be of a message from before the range.
        let undelivered = [DeliveryStatus::Pending, DeliveryStatus::Failed].map(list);
        let mut found = self.merge(&undelivered, replay.next..=replay.end - 1, Direction::Up, STEP)?;

        let (first, last) = self.seqs_between(Some(replay.since), replay.until).into_inner();
        let (first, last) = (first.max(replay.next), last.min(replay.end - 1));
        let missed: Vec<RangeInclusive<Seq>> = match replay.include {
            Include::All => {
                let delivered = [list(DeliveryStatus::Delivered)];
                found.extend(self.merge(&delivered, first..=replay.end - 1, Direction::Up, STEP)?);
                vec![first..=last]
            }
            Include::Failed => {
                webhook.outages.iter().map(|(from, to)| first.max(from + 1)..=last.min(*to)).collect()
            }
        };
        for seqs in missed {
            found.extend(self.merge(&[List::events(webhook.tenant, None)], seqs, Direction::Up, STEP)?);
        }
        Direction::Up.keep_first(&mut found, STEP);
        Ok(found)
    }

    fn replay_delivery(
        &mut self,
        mut delivery: Delivery,
        webhook: &Webhook,
        replay: &Replay,
    ) -> Result<bool> {
        let sent_at = match delivery.message {
            MessageRef::Event(seq) => self.tables.fetch::<EventRow>(seq)?.event.created_at,
            MessageRef::Job(seq) => self.tables.fetch::<JobRow>(seq)?.job.finished_at.unwrap_or_default(),
        };
        // With no end it stands for "all since the trouble began", which can catch older messages too.
        let wanted = replay.covers(sent_at)
            || replay.until.is_none() && self.failed_at(&delivery, webhook)? >= Some(replay.since);
        if !wanted || matches!(delivery.state, State::Queued { .. }) {
            return Ok(false);
        }
        delivery.restart(self.due_again(delivery.message)?);
        self.move_delivery(&delivery).map(|()| true)
    }

    /// When the delivery last failed, by an attempt or by its webhook being disabled, unless it has arrived.
    fn failed_at(&mut self, delivery: &Delivery, webhook: &Webhook) -> Result<Option<Timestamp>> {
        let last = self.tables.attempts.get([delivery.id.seq, delivery.attempts.into()])?;
        let attempted = last.map(|attempt| attempt.at);
        Ok(match delivery.state {
            State::Delivered => None,
            State::Failed(FailureReason::WebhookDisabled) => {
                let mut disabled = webhook.outages.iter().map(|(from, _)| id::time_of(*from));
                disabled.find(|at| *at >= attempted.unwrap_or(delivery.created_at))
            }
            _ => attempted,
        })
    }

    fn replay_event(&mut self, mut row: EventRow, webhook: &Webhook, replay: &Replay) -> Result<bool> {
        let (seq, head, wanted) = (row.event.id.seq, &row.event.head, &webhook.subscription);
        if !replay.covers(row.event.created_at)
            || !wanted.wants_type(&head.event_type)
            || self.deliveries_of(seq)?.iter().any(|delivery| delivery.webhook() == Some(webhook.id))
        {
            return Ok(false);
        }
        let body = if wanted.filter.0.is_empty() { Vec::new() } else { self.tables.heap.get(row.body)? };
        if !wanted.wants_content(&head.channels, &mut Body::new(&body)) {
            return Ok(false);
        }
        let message = MessageRef::Event(seq);
        let due = self.due_again(message)?;
        self.enqueue(webhook.tenant, message, webhook.route(), due, None)?;
        (row.event.deliveries, row.open, row.ended) = (row.event.deliveries + 1, row.open + 1, None);
        self.tables.set(seq, Some(row)).map(|_| true)
    }

    /// Now, unless the message has a `deliver_at` that is still to come.
    fn due_again(&mut self, message: MessageRef) -> Result<Tick> {
        let deliver_at = match message {
            MessageRef::Event(seq) => self.tables.fetch::<EventRow>(seq)?.event.head.deliver_at,
            MessageRef::Job(_) => None,
        };
        Ok(self.now().tick_at(deliver_at.unwrap_or_default()))
    }
}
