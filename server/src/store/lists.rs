//! The lists in the index, and which of them each record is in.
//!
//! An entry is `[list, subject, sort, seq]`, where `list` packs the list's kind, a variant and the tenant.
//! Entries are a pure function of a record, so the index can be kept by difference and rebuilt from nothing.

use std::ops::RangeInclusive;

use sha2::{Digest, Sha256};

use super::engine::Entry;
use super::records::{AnswerRow, EventRow, JobRow};
use crate::model::delivery::{Delivery, DeliveryStatus, LaneId, State};
use crate::model::id::Seq;
use crate::model::job::JobStatus;
use crate::model::tenant::TenantNo;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct List {
    head: u64,
    subject: u64,
}

impl List {
    /// Running jobs, by deadline.
    pub const DEADLINES: Self = Self::new(1, 0, TenantNo::NONE, 0);
    /// Events and jobs with nothing pending, by when they ended.
    pub const ENDED: Self = Self::new(2, 0, TenantNo::NONE, 0);
    /// Deliveries, by their message.
    pub const BY_MESSAGE: Self = Self::new(3, 0, TenantNo::NONE, 0);
    /// Idempotent answers, by the first half of their name.
    pub const ANSWERS: Self = Self::new(4, 0, TenantNo::NONE, 0);
    const LINE: u8 = 5;
    /// The `queued` and `waiting` lists of every lane.
    pub const LINES: RangeInclusive<Entry> = [(Self::LINE as u64) << 56, 0, 0, 0]
        ..=[((Self::LINE as u64 + 1) << 56) - 1, u64::MAX, u64::MAX, u64::MAX];

    /// A lane's deliveries that are in line, by when they became due.
    pub fn queued(lane: LaneId) -> Self {
        Self::new(Self::LINE, 0, lane.tenant, lane.subject)
    }

    /// A lane's deliveries that are waiting out a gap, by its end.
    pub fn waiting(lane: LaneId) -> Self {
        Self::new(Self::LINE, 1, lane.tenant, lane.subject)
    }

    /// A tenant's deliveries, or one webhook's.
    pub fn deliveries(tenant: TenantNo, webhook: Option<Seq>, status: DeliveryStatus) -> Self {
        Self::new(6, delivery_variant(Some(status)), tenant, webhook.unwrap_or(0))
    }

    /// A tenant's events, or those of one type.
    pub fn events(tenant: TenantNo, event_type: Option<&str>) -> Self {
        Self::new(7, event_type.is_some().into(), tenant, event_type.map_or(0, |name| hash(name)[0]))
    }

    /// A tenant's jobs, or one key's.
    pub fn jobs(
        tenant: TenantNo,
        key: Option<Seq>,
        status: JobStatus,
        callback: Option<DeliveryStatus>,
    ) -> Self {
        let status = match status {
            JobStatus::Running => 0,
            JobStatus::Succeeded => 1,
            JobStatus::Failed => 2,
            JobStatus::Cancelled => 3,
        };
        Self::new(8, status << 4 | delivery_variant(callback), tenant, key.unwrap_or(0))
    }

    /// The job with this id of the backend's own, and any whose id has the same hash.
    pub fn job_named(tenant: TenantNo, name: &str) -> Self {
        Self::new(9, 0, tenant, hash(name)[0])
    }

    /// Inbound events, by the second half of the hash of their sender's id.
    pub fn sender_ids(tenant: TenantNo, first_half: u64) -> Self {
        Self::new(10, 0, tenant, first_half)
    }

    const fn new(kind: u8, variant: u8, tenant: TenantNo, subject: u64) -> Self {
        Self { head: (kind as u64) << 56 | (variant as u64) << 48 | tenant.0 as u64, subject }
    }

    pub fn entry(self, sort: u64, seq: Seq) -> Entry {
        [self.head, self.subject, sort, seq]
    }

    /// The entries whose sort key is in `sorts`.
    pub fn sorted(self, sorts: RangeInclusive<u64>) -> RangeInclusive<Entry> {
        self.entry(*sorts.start(), 0)..=self.entry(*sorts.end(), Seq::MAX)
    }

    /// The entries of a list that has no sort key.
    pub fn between(self, seqs: RangeInclusive<Seq>) -> RangeInclusive<Entry> {
        self.entry(0, *seqs.start())..=self.entry(0, *seqs.end())
    }

    pub fn all(self) -> RangeInclusive<Entry> {
        self.sorted(0..=u64::MAX)
    }
}

/// The lane that an entry of [`List::LINES`] is in.
pub fn lane_of(entry: Entry) -> LaneId {
    LaneId { tenant: TenantNo(entry[0] as u32), subject: entry[1] }
}

fn delivery_variant(status: Option<DeliveryStatus>) -> u8 {
    match status {
        None => 0,
        Some(DeliveryStatus::Pending) => 1,
        Some(DeliveryStatus::Delivered) => 2,
        Some(DeliveryStatus::Failed) => 3,
    }
}

/// 128 bits of SHA-256.
pub fn hash(bytes: impl AsRef<[u8]>) -> [u64; 2] {
    let digest = Sha256::digest(bytes);
    let words = digest.as_chunks().0;
    [words[0], words[1]].map(u64::from_be_bytes)
}

/// A record that is in some lists. Each place in the array always stands for the same kind of list.
pub trait Listed {
    fn entries(&self, seq: Seq) -> [Option<Entry>; 5];
}

impl Listed for EventRow {
    fn entries(&self, seq: Seq) -> [Option<Entry>; 5] {
        let tenant = self.event.tenant;
        [
            Some(List::events(tenant, None).entry(0, seq)),
            Some(List::events(tenant, Some(&self.event.head.event_type)).entry(0, seq)),
            self.ended.map(|ended| List::ENDED.entry(ended.0, seq)),
            self.sender_id.map(|[first, second]| List::sender_ids(tenant, first).entry(second, seq)),
            None,
        ]
    }
}

impl Listed for JobRow {
    fn entries(&self, seq: Seq) -> [Option<Entry>; 5] {
        let job = &self.job;
        let by_status = |key| List::jobs(job.tenant, key, job.status, job.callback_status()).entry(0, seq);
        [
            Some(by_status(None)),
            job.key.map(|key| by_status(Some(key.seq))),
            job.name.as_ref().map(|name| List::job_named(job.tenant, name).entry(0, seq)),
            job.proxy.map(|key| by_status(Some(key.seq))),
            match job.status {
                JobStatus::Running => Some(List::DEADLINES.entry(job.deadline.0, seq)),
                _ => self.ended.map(|ended| List::ENDED.entry(ended.0, seq)),
            },
        ]
    }
}

impl Listed for Delivery {
    fn entries(&self, seq: Seq) -> [Option<Entry>; 5] {
        let by_status = |webhook| List::deliveries(self.tenant, webhook, self.status()).entry(0, seq);
        let in_line = match self.state {
            State::Queued { due } => Some(List::queued(self.lane()).entry(due.0, seq)),
            State::Waiting { due, .. } => Some(List::waiting(self.lane()).entry(due.0, seq)),
            State::Delivered | State::Failed(_) => None,
        };
        [
            Some(by_status(None)),
            self.webhook().map(|webhook| by_status(Some(webhook.seq))),
            Some(List::BY_MESSAGE.entry(self.message.seq(), seq)),
            in_line,
            None,
        ]
    }
}

impl Listed for AnswerRow {
    fn entries(&self, seq: Seq) -> [Option<Entry>; 5] {
        [Some(List::ANSWERS.entry(self.name[0], seq)), None, None, None, None]
    }
}
