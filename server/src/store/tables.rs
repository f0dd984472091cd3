//! Every table of the database, committed together.

use std::path::Path;

use bincode::{Decode, Encode};

use super::engine::{Batch, Blob, Direction, Disk, Heap, Index, Space, Table, codec};
use super::lists::Listed;
use super::records::{AnswerRow, Counters, EventRow, JobRow, tag};
use super::vault::Keyring;
use super::{Error, Result};
use crate::model::attempt::Attempt;
use crate::model::delivery::Delivery;
use crate::model::health::Streak;
use crate::model::id::Seq;
use crate::model::stats::Tally;

/// `apply_batch` takes about as long as its rows are many, and every request waits behind it.
const COMMIT_ROWS: usize = 1000;
const COMMIT_RECORDS: usize = 3000;

pub struct Tables {
    pub counters: Counters,
    pub index: Index,
    /// Bodies, job contents and settings.
    pub heap: Heap,
    /// Kept apart from bodies, which live for a different time.
    pub answer_heap: Heap,
    events: Table<1, EventRow>,
    jobs: Table<1, JobRow>,
    deliveries: Table<1, Delivery>,
    answers: Table<1, AnswerRow>,
    /// By delivery and attempt number.
    pub attempts: Table<2, Attempt>,
    /// Sealed catalog objects.
    pub settings: Table<1, Blob>,
    /// The URLs that webhooks have or had, by tenant and version.
    pub urls: Table<2, String>,
    /// Keys of `urls`, by the place in the commit order at which each went out of use.
    pub retired_urls: Table<1, [u64; 2]>,
    /// By tenant and webhook.
    pub streaks: Table<2, Streak>,
    /// By kind, tenant and webhook: the stretch of the commit order that is left to do.
    pub chores: Table<3, [Seq; 2]>,
    /// By tenant: the newest event that has been pruned.
    pub pruned: Table<1, Seq>,
    /// By tenant and the bucket's start.
    pub tallies: Table<2, Tally>,
    new_keyring: Option<Keyring>,
    /// Records changed since the last commit.
    touched: usize,
    disk: Disk,
}

/// A record that has a table to itself, by sequence number, and entries in the index.
pub trait Record: Listed + Clone + Encode + Decode<()> {
    fn table(tables: &mut Tables) -> &mut Table<1, Self>;
}

macro_rules! records {
    ($($name:ident in $table:ident),*) => {$(
        impl Record for $name {
            fn table(tables: &mut Tables) -> &mut Table<1, Self> { &mut tables.$table }
        }
    )*};
}

records!(EventRow in events, JobRow in jobs, Delivery in deliveries, AnswerRow in answers);

impl Tables {
    pub fn open(path: &Path) -> Result<Self> {
        let disk = Disk::open(path)?;
        let counters: Counters = match disk.get(&[tag::COUNTERS])? {
            Some(row) => codec::decode(&row)?,
            None => Counters::default(),
        };
        let mut tables = Self {
            index: Index::new(&disk, tag::INDEX, counters.marks),
            heap: Heap::new(&disk, tag::HEAP, counters.heap_end),
            answer_heap: Heap::new(&disk, tag::ANSWER_HEAP, counters.answer_heap_end),
            events: Table::new(&disk, tag::EVENTS),
            jobs: Table::new(&disk, tag::JOBS),
            deliveries: Table::new(&disk, tag::DELIVERIES),
            answers: Table::new(&disk, tag::ANSWERS),
            attempts: Table::new(&disk, tag::ATTEMPTS),
            settings: Table::new(&disk, tag::SETTINGS),
            urls: Table::new(&disk, tag::URLS),
            retired_urls: Table::new(&disk, tag::RETIRED_URLS),
            streaks: Table::new(&disk, tag::STREAKS),
            chores: Table::new(&disk, tag::CHORES),
            pruned: Table::new(&disk, tag::PRUNED),
            tallies: Table::new(&disk, tag::TALLIES),
            new_keyring: None,
            touched: 0,
            counters,
            disk,
        };
        tables.reindex::<EventRow>()?;
        tables.reindex::<JobRow>()?;
        tables.reindex::<Delivery>()?;
        tables.reindex::<AnswerRow>()?;
        Ok(tables)
    }

    /// Derives the index entries that were only in memory when the last process ended.
    fn reindex<R: Record>(&mut self) -> Result<()> {
        let mut after = self.counters.marks.swept;
        loop {
            let records = self.after::<R>(after, 1000)?;
            let Some((last, _)) = records.last() else { return Ok(()) };
            after = *last;
            for entry in records.iter().flat_map(|(seq, record)| record.entries(*seq)).flatten() {
                self.index.insert(entry)?;
            }
            if self.is_full() {
                self.write()?;
            }
        }
    }

    pub fn get<R: Record>(&mut self, seq: Seq) -> Result<Option<R>> {
        Ok(R::table(self).get([seq])?.cloned())
    }

    /// A record that another one, or the index, refers to.
    pub fn fetch<R: Record>(&mut self, seq: Seq) -> Result<R> {
        self.get(seq)?.ok_or_else(|| Error::damaged(format_args!("record {seq} is missing")))
    }

    /// The next `limit` records in commit order.
    pub fn after<R: Record>(&mut self, seq: Seq, limit: usize) -> Result<Vec<(Seq, R)>> {
        let records = R::table(self).scan([seq + 1]..=[Seq::MAX], Direction::Up, limit)?;
        Ok(records.into_iter().map(|([seq], record)| (seq, record)).collect())
    }

    /// Stores or removes a record, keeps the index in step, and returns the record that was there.
    pub fn set<R: Record>(&mut self, seq: Seq, record: Option<R>) -> Result<Option<R>> {
        let entries =
            |record: &Option<R>| record.as_ref().map(|record| record.entries(seq)).unwrap_or_default();
        let after = entries(&record);
        let old = R::table(self).set([seq], record)?;
        for (before, after) in entries(&old).into_iter().zip(after).filter(|(before, after)| before != after)
        {
            before.map_or(Ok(()), |entry| self.index.remove(entry))?;
            after.map_or(Ok(()), |entry| self.index.insert(entry))?;
        }
        self.touched += 1;
        Ok(old)
    }

    pub fn keyring(&self) -> Result<Keyring> {
        codec::decode(&self.disk.get(&[tag::KEYRING])?.ok_or_else(|| Error::damaged("no keyring"))?)
    }

    pub fn set_keyring(&mut self, keyring: Keyring) {
        self.new_keyring = Some(keyring);
    }

    pub fn space(&self) -> Result<Space> {
        self.disk.space()
    }

    /// Whether the commit under way has gathered enough.
    pub fn is_full(&self) -> bool {
        self.touched >= COMMIT_RECORDS || self.changed_rows() >= COMMIT_ROWS
    }

    /// The bulk of the rows that a commit would write now.
    pub fn changed_rows(&self) -> usize {
        let pages = [self.events.changed_pages(), self.jobs.changed_pages(), self.deliveries.changed_pages()];
        let chunks = self.heap.changed_chunks() + self.answer_heap.changed_chunks();
        pages.iter().sum::<usize>() + self.attempts.changed_pages() + self.index.changed_pages() + chunks
    }

    /// Makes every change so far durable, all or nothing.
    pub fn commit(&mut self) -> Result<()> {
        self.index.sweep(self.counters.progress.last_seq)?;
        self.write()
    }

    fn write(&mut self) -> Result<()> {
        let mut batch = Batch::default();
        self.heap.flush(&mut batch);
        self.answer_heap.flush(&mut batch);
        self.events.flush(&mut batch);
        self.jobs.flush(&mut batch);
        self.deliveries.flush(&mut batch);
        self.answers.flush(&mut batch);
        self.attempts.flush(&mut batch);
        self.settings.flush(&mut batch);
        self.urls.flush(&mut batch);
        self.retired_urls.flush(&mut batch);
        self.streaks.flush(&mut batch);
        self.chores.flush(&mut batch);
        self.pruned.flush(&mut batch);
        self.tallies.flush(&mut batch);
        let marks = self.index.flush(&mut batch);
        if let Some(keyring) = self.new_keyring.take() {
            batch.put(&[tag::KEYRING], &codec::encode(&keyring));
        }
        self.touched = 0;
        if batch.is_empty() && marks == self.counters.marks {
            return Ok(());
        }
        let counters = &mut self.counters;
        counters.used_bytes = counters.used_bytes.saturating_add_signed(batch.growth);
        (counters.marks, counters.heap_end, counters.answer_heap_end) =
            (marks, self.heap.end(), self.answer_heap.end());
        batch.put(&[tag::COUNTERS], &codec::encode(counters));
        self.disk.commit(batch)
    }
}
