//! The backlog: handing due deliveries to the dispatcher, and measuring what is left.

use std::sync::Arc;
use std::time::Duration;

use super::Ledger;
use super::chores::Chore;
use super::events::letter_of;
use crate::model::delivery::{Delivery, LaneId, MessageRef};
use crate::model::id::Seq;
use crate::model::parcel::{Letter, Parcel};
use crate::model::tenant::TenantNo;
use crate::model::time::Tick;
use crate::model::webhook::Webhook;
use crate::store::engine::{Direction, Entry};
use crate::store::lists::{List, lane_of};
use crate::store::records::{EventRow, JobRow};
use crate::store::{Change, Error, Load, Next, Result};

/// The state of the whole store, for monitoring.
#[derive(Clone, Copy, Debug)]
pub struct Gauges {
    pub pending: u64,
    /// How long the most overdue delivery that could be sent has been due.
    pub oldest_due: Duration,
    pub messages: u64,
    pub file_bytes: u64,
    pub room_bytes: u64,
}

impl Ledger {
    /// Pending deliveries in one tenant, or in all.
    pub fn backlog(&self, tenant: Option<TenantNo>) -> u64 {
        self.backlog
            .iter()
            .filter(|(lane, _)| tenant.is_none_or(|it| it == lane.tenant))
            .map(|(_, count)| count)
            .sum()
    }

    pub fn gauges(&mut self) -> Result<Gauges> {
        let mut oldest_due = Duration::ZERO;
        for lane in self.backlog.keys().copied().collect::<Vec<_>>() {
            if let Some([.., due, _]) = self.head_of(lane, 1)?.first() {
                oldest_due = oldest_due.max(self.now().tick.since(Tick(*due)));
            }
        }
        let (space, counters) = (self.tables.space()?, &self.tables.counters);
        let (file_bytes, room_bytes) = (space.file_bytes, space.room(counters.used_bytes));
        Ok(Gauges {
            pending: self.backlog(None),
            oldest_due,
            messages: counters.messages,
            file_bytes,
            room_bytes,
        })
    }

    /// Answers with a [`Change::Loaded`], which keeps its place among the other changes.
    pub(crate) fn load(&mut self, load: &Load) -> Result<()> {
        let (lane, mut parcels, mut room, mut next) = (load.lane, Vec::new(), load.max_weight, None);
        let head = self.head_of(lane, load.held.len() + load.max_parcels + 1)?;
        for [.., due, delivery] in head.into_iter().filter(|entry| !load.held.contains(&entry[3])) {
            let due = Tick(due);
            if due > self.now().tick || parcels.len() == load.max_parcels {
                next = Some(Next { due, weight: Parcel::OVERHEAD });
                break;
            }
            let message = self.tables.fetch::<Delivery>(delivery)?.message;
            let parcel = Parcel { lane, delivery, letter: self.letter(message)? };
            let Some(left) = room.checked_sub(parcel.weight()) else {
                next = Some(Next { due, weight: parcel.weight() });
                break;
            };
            room = left;
            parcels.push(parcel);
        }
        self.changes.push(Change::Loaded { lane, parcels, next });
        Ok(())
    }

    /// The deliveries that the lane would send first, with when they are due.
    fn head_of(&mut self, lane: LaneId, limit: usize) -> Result<Vec<Entry>> {
        let Some(pace) = self.catalog().pace(lane) else { return Ok(Vec::new()) };
        let mut head = self.tables.index.scan(List::waiting(lane).all(), Direction::Up, limit)?;
        // In an ordered lane, one that is waiting out a gap holds back the rest.
        if head.is_empty() || !pace.ordered {
            head.extend(self.tables.index.scan(List::queued(lane).all(), Direction::Up, limit)?);
            head.sort_by_key(|[.., due, seq]| (*due, *seq));
            head.truncate(limit);
        }
        Ok(head)
    }

    pub(super) fn letter(&mut self, message: MessageRef) -> Result<Arc<Letter>> {
        if let Some(letter) = self.letters.get(&message.seq()) {
            return Ok(letter.clone());
        }
        let letter = Arc::new(match message {
            MessageRef::Event(seq) => {
                let row: EventRow = self.tables.fetch(seq)?;
                letter_of(&row.event, self.tables.heap.get(row.body)?.into())
            }
            MessageRef::Job(seq) => {
                let row: JobRow = self.tables.fetch(seq)?;
                let body = row.body.ok_or_else(|| Error::damaged("a callback has no body"))?;
                self.letter_of_job(&row, self.tables.heap.get(body)?.into())?
            }
        });
        if letter.body.len() <= Parcel::OVERHEAD {
            self.letters.insert(message.seq(), letter.clone());
        }
        Ok(letter)
    }

    /// Counts each lane's pending deliveries from the index, and tells the dispatcher of the lanes.
    pub(super) fn count_backlog(&mut self) -> Result<()> {
        let (mut from, end) = List::LINES.into_inner();
        loop {
            let entries = self.tables.index.scan(from..=end, Direction::Up, 10_000)?;
            let Some(&[list, subject, due, seq]) = entries.last() else { break };
            from = [list, subject, due, seq + 1];
            for run in entries.chunk_by(|a, b| a[..2] == b[..2]) {
                self.count_pending(lane_of(run[0]), run.len() as i32);
            }
        }
        for lane in self.backlog.keys().copied().collect::<Vec<_>>() {
            self.changes.push(Change::Reconfigured(lane));
            // A backup takes the webhooks before the messages, so a restored delivery can be newer than its own.
            let dead =
                |seq: &Seq| self.catalog().at::<Webhook>(lane.tenant, *seq).is_none_or(|it| it.is_disabled());
            if let Some(webhook) = lane.webhook().filter(dead) {
                self.add_chore(Chore::FailPending, lane.tenant, webhook)?;
            }
        }
        Ok(())
    }
}
