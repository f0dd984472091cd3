//! Paging through lists of the index.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::Ledger;
use crate::model::id::{Seq, first_seq_at};
use crate::model::limits;
use crate::model::paging::{Page, Window};
use crate::model::time::Timestamp;
use crate::store::Result;
use crate::store::engine::Direction;
use crate::store::lists::List;

impl Ledger {
    /// One page of the records in any of `lists`. `read` gives an item with its size, or passes over it.
    pub(super) fn page<T>(
        &mut self,
        lists: &[List],
        window: Window,
        mut read: impl FnMut(&mut Self, Seq) -> Result<Option<(usize, T)>>,
    ) -> Result<Page<T>> {
        let direction = if window.ascending { Direction::Up } else { Direction::Down };
        let (mut low, mut high) = self.seqs_between(window.since, window.until).into_inner();
        let (mut page, mut bytes, mut passed_over) = (Page { items: Vec::new(), next: window.cursor }, 0, 0);
        loop {
            match (page.next, direction) {
                (Some(cursor), Direction::Up) => low = low.max(cursor.saturating_add(1)),
                (Some(cursor), Direction::Down) => high = high.min(cursor.saturating_sub(1)),
                (None, _) => {}
            }
            let seqs = self.merge(lists, low..=high, direction, window.limit + 1)?;
            for seq in &seqs {
                if page.items.len() == window.limit || bytes >= limits::PAGE_BYTES || passed_over >= PASS_OVER
                {
                    return Ok(page);
                }
                page.next = Some(*seq);
                match read(self, *seq)? {
                    Some((size, item)) => {
                        page.items.push(item);
                        bytes += size;
                    }
                    None => passed_over += 1,
                }
            }
            if seqs.len() <= window.limit {
                return Ok(Page { next: None, ..page });
            }
        }
    }

    /// The first `limit` records of several lists together.
    pub(super) fn merge(
        &mut self,
        lists: &[List],
        seqs: RangeInclusive<Seq>,
        direction: Direction,
        limit: usize,
    ) -> Result<Vec<Seq>> {
        let mut found = Vec::new();
        for list in lists {
            found.extend(
                self.tables
                    .index
                    .scan(list.between(seqs.clone()), direction, limit)?
                    .iter()
                    .map(|entry| entry[3]),
            );
        }
        direction.keep_first(&mut found, limit);
        Ok(found)
    }

    /// A stretch of the commit order that holds everything created from `since` until `until`.
    pub(super) fn seqs_between(
        &self,
        since: Option<Timestamp>,
        until: Option<Timestamp>,
    ) -> RangeInclusive<Seq> {
        let lead = Duration::from_millis(self.tables.counters.progress.lead_ms);
        since.map_or(0, first_seq_at)
            ..=until.map_or(Seq::MAX, |until| first_seq_at(until + lead).saturating_sub(1))
    }
}

/// Records are passed over only when the wall clock has been set back. A page gives up after this many.
const PASS_OVER: usize = 5000;
