//! Deliveries: making, changing and showing them, with their messages and lanes kept in step.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use super::Ledger;
use crate::model::attempt::Attempt;
use crate::model::delivery::{
    Delivery, DeliveryStatus, DeliveryView, FailureReason, LaneId, MessageRef, State,
};
use crate::model::id::{Id, Kind, Seq};
use crate::model::job::{Callback, Route};
use crate::model::paging::{Page, Window};
use crate::model::parcel::{Letter, Parcel};
use crate::model::problem::{Code, Problem};
use crate::model::tenant::TenantNo;
use crate::model::time::Tick;
use crate::model::webhook::Webhook;
use crate::store::engine::Direction;
use crate::store::lists::List;
use crate::store::records::{EventRow, JobRow};
use crate::store::{Change, Result};

impl Ledger {
    pub fn delivery(&mut self, tenant: TenantNo, id: &str) -> Result<DeliveryView> {
        let delivery = self.find_delivery(tenant, id)?;
        self.delivery_view(&delivery)
    }

    /// The message that a delivery carries.
    pub fn delivery_letter(&mut self, tenant: TenantNo, id: &str) -> Result<Arc<Letter>> {
        let message = self.find_delivery(tenant, id)?.message;
        self.letter(message)
    }

    /// A tenant's deliveries, or those of one of its webhooks.
    pub fn deliveries(
        &mut self,
        tenant: TenantNo,
        webhook: Option<Id>,
        status: Option<DeliveryStatus>,
        window: Window,
    ) -> Result<Page<DeliveryView>> {
        let statuses = DeliveryStatus::ALL.into_iter().filter(|it| status.is_none_or(|status| status == *it));
        let lists: Vec<_> =
            statuses.map(|it| List::deliveries(tenant, webhook.map(|id| id.seq), it)).collect();
        self.page(&lists, window, |ledger, seq| {
            let delivery: Delivery = ledger.tables.fetch(seq)?;
            let view =
                window.covers(delivery.created_at).then(|| ledger.delivery_view(&delivery)).transpose()?;
            Ok(view.map(|view| (view.attempts.len() * 1024, view)))
        })
    }

    pub fn event_deliveries(
        &mut self,
        tenant: TenantNo,
        event: &str,
        status: Option<DeliveryStatus>,
        window: Window,
    ) -> Result<Page<DeliveryView>> {
        let event = self.find_event(tenant, event)?.event.id.seq;
        let all = self.deliveries_of(event)?.into_iter();
        let wanted = all.filter(|delivery| status.is_none_or(|status| status == delivery.status()));
        let page = window.select(wanted.map(|delivery| (delivery.id.seq, delivery.created_at, delivery)));
        page.try_map(|delivery| self.delivery_view(&delivery))
    }

    /// A delivery's kept attempts with their numbers, oldest first.
    pub fn attempts(&mut self, delivery: Seq) -> Result<Vec<(u64, Attempt)>> {
        let attempts =
            self.tables.attempts.scan([delivery, 0]..=[delivery, u64::MAX], Direction::Up, usize::MAX)?;
        Ok(attempts.into_iter().map(|([_, number], attempt)| (number, attempt)).collect())
    }

    /// Starts the delivery's schedule again.
    pub fn retry_delivery(&mut self, tenant: TenantNo, id: &str) -> Result<DeliveryView> {
        let mut delivery = self.find_delivery(tenant, id)?;
        if let Some(webhook) = delivery.webhook() {
            self.check_reachable(tenant, webhook)?;
        }
        delivery.restart(self.now().tick);
        self.move_delivery(&delivery)?;
        self.delivery_view(&delivery)
    }

    pub(super) fn check_reachable(&self, tenant: TenantNo, webhook: Id) -> Result<(), Problem> {
        let state = match FailureReason::of(self.catalog().get::<Webhook>(tenant, webhook).map(Arc::as_ref)) {
            None => return Ok(()),
            Some(FailureReason::WebhookDeleted) => "has been deleted",
            Some(_) => "is disabled; set its `status` to \"active\" first",
        };
        Err(Problem::new(Code::Conflict, format!("webhook {} {state}", Kind::Webhook.show(webhook))))
    }

    /// Makes a pending delivery. The caller accounts for it in its message.
    pub(super) fn enqueue(
        &mut self,
        tenant: TenantNo,
        message: MessageRef,
        route: Route,
        due: Tick,
        letter: Option<&Arc<Letter>>,
    ) -> Result<Id> {
        let added = self.add_delivery(tenant, message, route, State::Queued { due })?;
        let (lane, delivery) = (added.lane(), added.id.seq);
        self.count_pending(lane, 1);
        self.changes.push(match letter.filter(|_| due <= self.now().tick) {
            Some(letter) => Change::Fresh(Parcel { lane, delivery, letter: letter.clone() }),
            None => Change::Moved { lane, delivery, due: Some(due) },
        });
        Ok(added.id)
    }

    pub(super) fn add_delivery(
        &mut self,
        tenant: TenantNo,
        message: MessageRef,
        route: Route,
        state: State,
    ) -> Result<Delivery> {
        let (id, created_at) = (self.new_id(), self.now().wall);
        let delivery = Delivery { id, tenant, created_at, message, route, state, attempts: 0, step: 0 };
        self.tables.set(id.seq, Some(delivery.clone()))?;
        Ok(delivery)
    }

    /// Saves a delivery that was changed by something other than an attempt.
    pub(super) fn move_delivery(&mut self, delivery: &Delivery) -> Result<()> {
        self.changes.push(Change::Moved {
            lane: delivery.lane(),
            delivery: delivery.id.seq,
            due: delivery.due(),
        });
        self.save_delivery(delivery)
    }

    pub(super) fn save_delivery(&mut self, delivery: &Delivery) -> Result<()> {
        let old = self.tables.set(delivery.id.seq, Some(delivery.clone()))?;
        let (before, after) = (old.map(|old| old.status()), delivery.status());
        if before == Some(after) {
            return Ok(());
        }
        let pending = after == DeliveryStatus::Pending;
        let opened = i32::from(pending) - i32::from(before == Some(DeliveryStatus::Pending));
        self.count_pending(delivery.lane(), opened);
        match delivery.message {
            MessageRef::Event(seq) => {
                let mut row: EventRow = self.tables.fetch(seq)?;
                row.open = row.open.saturating_add_signed(opened);
                row.ended = self.ended_if(row.open == 0);
                self.tables.set(seq, Some(row)).map(drop)
            }
            MessageRef::Job(seq) => {
                let mut row: JobRow = self.tables.fetch(seq)?;
                if let Callback::Queued { status, .. } = &mut row.job.callback {
                    *status = after;
                }
                row.ended = self.ended_if(!pending);
                self.tables.set(seq, Some(row)).map(drop)
            }
        }
    }

    /// Oldest first. A message has about as many as its tenant has webhooks, at most.
    pub(super) fn deliveries_of(&mut self, message: Seq) -> Result<Vec<Delivery>> {
        let entries =
            self.tables.index.scan(List::BY_MESSAGE.sorted(message..=message), Direction::Up, usize::MAX)?;
        entries.into_iter().map(|entry| self.tables.fetch(entry[3])).collect()
    }

    pub(super) fn remove_deliveries_of(&mut self, message: Seq) -> Result<()> {
        for delivery in self.deliveries_of(message)? {
            let (lane, seq) = (delivery.lane(), delivery.id.seq);
            self.tables.set::<Delivery>(seq, None)?;
            self.tables.attempts.clear([seq, 0]..=[seq, u64::MAX], usize::MAX)?;
            if delivery.due().is_some() {
                self.count_pending(lane, -1);
                self.changes.push(Change::Moved { lane, delivery: seq, due: None });
            }
        }
        Ok(())
    }

    /// Where a delivery is going, or where it went.
    pub(super) fn url_of(
        &mut self,
        tenant: TenantNo,
        route: Route,
        status: DeliveryStatus,
        job: Option<&JobRow>,
    ) -> Result<String> {
        let Route::Webhook { id, url_version } = route else {
            let one_off = job.map(|row| self.one_off(row)).transpose()?.flatten();
            return Ok(one_off.map(|one_off| one_off.url).unwrap_or_default());
        };
        let webhook = self.catalog().get::<Webhook>(tenant, id).cloned();
        match webhook
            .filter(|webhook| status == DeliveryStatus::Pending || webhook.url_version == url_version)
        {
            Some(webhook) => Ok(webhook.url.clone()),
            None => self.past_url(tenant, url_version),
        }
    }

    pub(super) fn delivery_view(&mut self, delivery: &Delivery) -> Result<DeliveryView> {
        let (message_id, r#type, job) = match delivery.message {
            MessageRef::Event(seq) => {
                let EventRow { event, .. } = self.tables.fetch(seq)?;
                (Kind::Event.show(event.id).to_string(), event.head.event_type, None)
            }
            MessageRef::Job(seq) => {
                let row: JobRow = self.tables.fetch(seq)?;
                let event_type = if let Callback::Queued { event_type, .. } = &row.job.callback {
                    event_type.clone()
                } else {
                    String::new()
                };
                (row.job.public_id(), event_type, Some(row))
            }
        };
        Ok(DeliveryView {
            id: Kind::Delivery.show(delivery.id),
            object: Kind::Delivery.name(),
            message_id,
            r#type,
            webhook_id: delivery.webhook().map(|id| Kind::Webhook.show(id)),
            url: self.url_of(delivery.tenant, delivery.route, delivery.status(), job.as_ref())?,
            status: delivery.status(),
            failure_reason: if let State::Failed(reason) = delivery.state { Some(reason) } else { None },
            next_attempt_at: delivery.due().map(|due| self.now().wall_at(due)),
            attempts: self.attempts(delivery.id.seq)?.into_iter().map(|(_, attempt)| attempt).collect(),
            created_at: delivery.created_at,
            is_callback: job.is_some(),
        })
    }

    fn find_delivery(&mut self, tenant: TenantNo, text: &str) -> Result<Delivery> {
        let id = Kind::Delivery.parse(text);
        let delivery = id.map(|id| self.tables.get::<Delivery>(id.seq)).transpose()?.flatten();
        let delivery = delivery.filter(|delivery| Some(delivery.id) == id && delivery.tenant == tenant);
        Ok(delivery.ok_or_else(|| Problem::not_found("delivery", text))?)
    }

    pub(super) fn count_pending(&mut self, lane: LaneId, change: i32) {
        let mut count = match self.backlog.entry(lane) {
            Entry::Occupied(count) => count,
            Entry::Vacant(count) => count.insert_entry(0),
        };
        match count.get().saturating_add_signed(change.into()) {
            0 => count.remove(),
            pending => count.insert(pending),
        };
    }
}
