//! An ordered set of entries derived from records, written to disk late and in bulk.
//!
//! Most entries of a new record are gone within milliseconds (it leaves the queue, it stops being pending),
//! and the rest fall on as many pages as there are busy tenants. So the entries of new records live only in
//! memory, until there are enough for a sweep to move them to disk in key order. A crash loses nothing:
//! start-up derives them again from the records newer than [`Marks::swept`].

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::codec::stored;
use super::{Batch, Direction, Disk, Table};
use crate::store::Result;

/// The last word is the sequence number of the record that the entry comes from.
pub type Entry = [u64; 4];

/// About 10 MB, and some 30,000 events to read again at start-up.
const SWEEP_AT_ENTRIES: usize = if cfg!(test) { 64 } else { 200_000 };
/// What a commit moves, on top of twice what it added, so that a sweep always gains on intake.
const STEP_ENTRIES: usize = if cfg!(test) { 8 } else { 1024 };

pub struct Index {
    recent: BTreeSet<Entry>,
    table: Table<4, ()>,
    marks: Marks,
    /// Where the sweep under way goes on from.
    cursor: Entry,
    added: usize,
}

/// Entries of records up to `swept` are on disk, those past `sweeping` in memory, and the rest in either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    pub swept: u64,
    pub sweeping: u64,
}

stored! { struct Marks { swept, sweeping } }

impl Index {
    /// The caller must then insert the entries of every record newer than `marks.swept`.
    pub fn new(disk: &Disk, tag: u8, marks: Marks) -> Self {
        Self { recent: BTreeSet::new(), table: Table::new(disk, tag), marks, cursor: [0; 4], added: 0 }
    }

    pub fn insert(&mut self, entry: Entry) -> Result<()> {
        if entry[3] > self.marks.sweeping {
            self.recent.insert(entry);
            self.added += 1;
        } else {
            self.table.set(entry, Some(()))?;
        }
        Ok(())
    }

    pub fn remove(&mut self, entry: Entry) -> Result<()> {
        if !self.recent.remove(&entry) {
            self.table.set(entry, None)?;
        }
        Ok(())
    }

    /// Up to `limit` entries in `range`, from its low or its high end.
    pub fn scan(
        &mut self,
        range: RangeInclusive<Entry>,
        direction: Direction,
        limit: usize,
    ) -> Result<Vec<Entry>> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
        let stored = self.table.scan(range.clone(), direction, limit)?;
        let mut found: Vec<Entry> = stored.into_iter().map(|(entry, ())| entry).collect();
        match direction {
            Direction::Up => found.extend(self.recent.range(range).take(limit)),
            Direction::Down => found.extend(self.recent.range(range).rev().take(limit)),
        }
        direction.keep_first(&mut found, limit);
        Ok(found)
    }

    /// For filling an empty index in any order.
    pub fn set_marks(&mut self, marks: Marks) {
        self.marks = marks;
    }

    pub fn changed_pages(&self) -> usize {
        self.table.changed_pages()
    }

    /// Takes a step of the sweep, or starts one that will cover the records up to `last`.
    pub fn sweep(&mut self, last: u64) -> Result<()> {
        let step = STEP_ENTRIES + 2 * std::mem::take(&mut self.added);
        if self.marks.swept == self.marks.sweeping {
            if self.recent.len() < SWEEP_AT_ENTRIES {
                return Ok(());
            }
            (self.marks.sweeping, self.cursor) = (last, [0; 4]);
        }
        let covered = self.marks.sweeping;
        let moved: Vec<Entry> =
            self.recent.extract_if(self.cursor.., |entry| entry[3] <= covered).take(step).collect();
        match moved.get(step - 1) {
            Some(entry) => self.cursor = *entry,
            None => self.marks.swept = covered,
        }
        moved.into_iter().try_for_each(|entry| self.insert(entry))
    }

    /// Moves every change into `batch`. The marks must be stored in the same commit.
    pub fn flush(&mut self, batch: &mut Batch) -> Marks {
        self.table.flush(batch);
        self.marks
    }
}

impl Direction {
    /// Puts items from several sorted runs in this order, and keeps the first `limit`.
    pub fn keep_first<T: Ord>(self, items: &mut Vec<T>, limit: usize) {
        match self {
            Self::Up => items.sort(),
            Self::Down => items.sort_by(|a, b| b.cmp(a)),
        }
        items.truncate(limit);
    }
}
