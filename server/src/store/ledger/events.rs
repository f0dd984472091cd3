//! Accepting events, fanning them out, and reading them back.

use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;

use super::{Ledger, Topic, answers};
use crate::model::answer::{Answer, Once};
use crate::model::delivery::MessageRef;
use crate::model::event::{Event, Form, NewEvent, Receipt};
use crate::model::id::{Id, Kind};
use crate::model::limits;
use crate::model::matching::Body;
use crate::model::paging::{Page, Window};
use crate::model::parcel::Letter;
use crate::model::problem::{Code, Problem};
use crate::model::tenant::TenantNo;
use crate::model::webhook::Webhook;
use crate::store::engine::{Direction, Packed};
use crate::store::lists::{List, hash};
use crate::store::records::EventRow;
use crate::store::{Catalog, Result};

/// An event that is ready to be stored.
pub struct Submission {
    event: NewEvent,
    packed: Packed,
    once: Option<Once>,
}

impl Submission {
    pub fn new(event: NewEvent, once: Option<Once>) -> Self {
        Self { packed: Packed::of(event.body.clone()), event, once }
    }
}

#[derive(Clone, Debug)]
pub struct StoredEvent {
    pub event: Event,
    /// Empty if it was not asked for.
    pub body: Vec<u8>,
}

/// The webhooks that want each type of event seen lately, so that a tenant's other webhooks cost nothing.
#[derive(Default)]
pub(super) struct Subscribers {
    by_tenant: HashMap<TenantNo, HashMap<String, Vec<Arc<Webhook>>>>,
    /// Types and webhooks added since it was last emptied.
    size: usize,
}

enum Plan {
    Store(Vec<Arc<Webhook>>),
    Repeat(Answer<Receipt>),
    SameAs(usize),
}

impl Ledger {
    pub fn accept_event(&mut self, tenant: TenantNo, submission: Submission) -> Result<Answer<Receipt>> {
        self.once(submission.once, |ledger| {
            ledger.check_room()?;
            ledger.publish(tenant, submission, None)
        })
    }

    /// Accepts all of the events, in order, or none.
    pub fn accept_batch(&mut self, tenant: TenantNo, batch: Vec<Submission>) -> Result<Vec<Answer<Receipt>>> {
        let plans = self.plan_batch(tenant, &batch)?;
        let mut answers: Vec<Answer<Receipt>> = Vec::with_capacity(batch.len());
        for (submission, plan) in batch.into_iter().zip(plans) {
            let once = submission.once;
            answers.push(match plan {
                Plan::Repeat(answer) => answer,
                Plan::SameAs(earlier) => answers[earlier].clone(),
                Plan::Store(webhooks) => {
                    let receipt = self.store_event(tenant, submission, &webhooks, None)?;
                    self.remember(once, &receipt)?;
                    Answer::First(receipt)
                }
            });
        }
        Ok(answers)
    }

    /// Accepts what a source received, unless an event with the same `sender_id` is still stored.
    /// Returns the event, and whether it is new.
    pub fn accept_inbound(
        &mut self,
        tenant: TenantNo,
        submission: Submission,
        sender_id: Option<&str>,
    ) -> Result<(Receipt, bool)> {
        let source =
            if let Form::Inbound { source, .. } = submission.event.head.form { source.seq } else { 0 };
        let sender_id = sender_id.map(|id| hash(format!("{source} {id}")));
        if let Some([first, second]) = sender_id {
            let same = List::sender_ids(tenant, first).sorted(second..=second);
            if let Some(entry) = self.tables.index.scan(same, Direction::Up, 1)?.first() {
                return Ok((self.tables.fetch::<EventRow>(entry[3])?.event.into(), false));
            }
        }
        self.check_room()?;
        Ok((self.publish(tenant, submission, sender_id)?, true))
    }

    pub fn event(&mut self, tenant: TenantNo, id: &str) -> Result<StoredEvent> {
        let row = self.find_event(tenant, id)?;
        Ok(StoredEvent { body: self.tables.heap.get(row.body)?, event: row.event })
    }

    pub fn events(
        &mut self,
        tenant: TenantNo,
        event_type: Option<&str>,
        bodies: bool,
        window: Window,
    ) -> Result<Page<StoredEvent>> {
        self.page(&[List::events(tenant, event_type)], window, |ledger, seq| {
            let EventRow { event, body, .. } = ledger.tables.fetch(seq)?;
            if !window.covers(event.created_at)
                || event_type.is_some_and(|name| name != event.head.event_type)
            {
                return Ok(None);
            }
            let body = if bodies { ledger.tables.heap.get(body)? } else { Vec::new() };
            Ok(Some((body.len(), StoredEvent { event, body })))
        })
    }

    /// Checks that a feed can go on from `after` and miss nothing.
    pub fn check_feed(&mut self, tenant: TenantNo, after: Id) -> Result<()> {
        // Events are pruned in the order that they ended, so one may outlive others that came after it.
        let pruned = self.tables.pruned.get([tenant.0.into()])?.copied().unwrap_or(0);
        let shown = Kind::Event.show(after);
        if after.seq > pruned {
            return match self.tables.get::<EventRow>(after.seq)? {
                Some(row) if row.event.id == after && row.event.tenant == tenant => Ok(()),
                // Erased by request. Nothing after it is missing.
                None if after.seq <= self.last_seq() => Ok(()),
                _ => Err(Problem::not_found("event", shown).at("after").into()),
            };
        }
        let detail = format!(
            "{shown} is older than what retention has kept, so the feed cannot go on from it without a gap; list \
             with order=asc to start from the oldest event that is left"
        );
        Err(Problem::new(Code::Gone, detail).at("after").into())
    }

    pub fn erase_event(&mut self, tenant: TenantNo, id: &str) -> Result<()> {
        let row = self.find_event(tenant, id)?;
        self.remove_event(row)
    }

    pub(super) fn find_event(&mut self, tenant: TenantNo, text: &str) -> Result<EventRow> {
        let id = Kind::Event.parse(text);
        let row = id.map(|id| self.tables.get::<EventRow>(id.seq)).transpose()?.flatten();
        let row = row.filter(|row| Some(row.event.id) == id && row.event.tenant == tenant);
        Ok(row.ok_or_else(|| Problem::not_found("event", text))?)
    }

    pub(super) fn remove_event(&mut self, row: EventRow) -> Result<()> {
        self.remove_deliveries_of(row.event.id.seq)?;
        self.tables.heap.free(row.body)?;
        self.tables.set::<EventRow>(row.event.id.seq, None)?;
        self.tables.counters.messages -= 1;
        Ok(())
    }

    pub(super) fn publish(
        &mut self,
        tenant: TenantNo,
        submission: Submission,
        sender_id: Option<[u64; 2]>,
    ) -> Result<Receipt> {
        let webhooks = self.subscribers.of(&self.catalog.read(), tenant, &submission.event);
        self.store_event(tenant, submission, &webhooks, sender_id)
    }

    fn plan_batch(&mut self, tenant: TenantNo, batch: &[Submission]) -> Result<Vec<Plan>> {
        let (mut plans, mut deliveries) = (Vec::with_capacity(batch.len()), 0);
        let mut first_with_key: HashMap<[u8; 32], usize> = HashMap::default();
        for (at, Submission { event, once, .. }) in batch.iter().enumerate() {
            let within = |problem: Problem| problem.at("idempotency_key").within(&format!("events[{at}]"));
            let first = once.map_or(at, |once| *first_with_key.entry(once.key).or_insert(at));
            plans.push(if first < at {
                if batch[first].once != *once {
                    return Err(within(answers::conflict()).into());
                }
                Plan::SameAs(first)
            } else if let Some(answer) = self.recall(*once).map_err(|error| error.map_refusal(within))? {
                Plan::Repeat(Answer::Repeat(answer))
            } else {
                self.check_room()?;
                let webhooks = self.subscribers.of(&self.catalog.read(), tenant, event);
                deliveries += webhooks.len();
                Plan::Store(webhooks)
            });
            if deliveries > limits::BATCH_DELIVERIES {
                let limit = limits::BATCH_DELIVERIES;
                let detail = format!(
                    "a batch may make {limit} deliveries, and this one passes that at `events[{at}]`; send smaller batches"
                );
                return Err(Problem::new(Code::LimitExceeded, detail).at("events").into());
            }
        }
        Ok(plans)
    }

    fn store_event(
        &mut self,
        tenant: TenantNo,
        Submission { event: NewEvent { head, body }, packed, .. }: Submission,
        webhooks: &[Arc<Webhook>],
        sender_id: Option<[u64; 2]>,
    ) -> Result<Receipt> {
        let (now, id, open) = (self.now(), self.new_id(), webhooks.len() as u32);
        let due = head.deliver_at.map_or(now.tick, |at| now.tick_at(at));
        let event = Event { id, tenant, created_at: now.wall, head, deliveries: open };
        let (blob, ended) = (self.tables.heap.put_packed(&packed)?, self.ended_if(open == 0));
        let letter = Arc::new(letter_of(&event, body));
        for webhook in webhooks {
            self.enqueue(tenant, MessageRef::Event(id.seq), webhook.route(), due, Some(&letter))?;
        }
        self.tables
            .set(id.seq, Some(EventRow { event: event.clone(), body: blob, open, ended, sender_id }))?;
        self.count_message();
        self.watchers.touch(Topic::Events(tenant));
        Ok(event.into())
    }
}

pub(super) fn letter_of(event: &Event, body: Bytes) -> Letter {
    let content_type = match &event.head.form {
        Form::Inbound { content_type, .. } => content_type.clone(),
        Form::Envelope | Form::Payload => None,
    };
    Letter { message_id: Kind::Event.show(event.id).to_string(), body, content_type, one_off: None }
}

impl Subscribers {
    const CAPACITY: usize = 200_000;

    fn of(&mut self, catalog: &Catalog, tenant: TenantNo, event: &NewEvent) -> Vec<Arc<Webhook>> {
        if self.size > Self::CAPACITY {
            *self = Self::default();
        }
        let (event_type, by_type) = (&event.head.event_type, self.by_tenant.entry(tenant).or_default());
        if !by_type.contains_key(event_type) {
            let wants = |webhook: &&Arc<Webhook>| {
                !webhook.is_disabled() && webhook.subscription.wants_type(event_type)
            };
            let webhooks: Vec<_> = catalog.all(tenant).filter(wants).cloned().collect();
            self.size += 16 + webhooks.len();
            by_type.insert(event_type.clone(), webhooks);
        }
        let mut body = Body::new(&event.body);
        let wants =
            |webhook: &&Arc<Webhook>| webhook.subscription.wants_content(&event.head.channels, &mut body);
        by_type[event_type].iter().filter(wants).cloned().collect()
    }

    pub(super) fn forget(&mut self, tenant: TenantNo) {
        self.by_tenant.remove(&tenant);
    }
}
