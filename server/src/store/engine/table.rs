//! An ordered map whose entries are packed, many to a row.
//!
//! A row holds one page. Its key is the table's tag and the page's *bound*, the greatest key that the page
//! may hold, so a seek forward from any key finds that key's page. The last page is bound by the greatest key.

use std::collections::{BTreeMap, btree_map};
use std::ops::RangeInclusive;

use bincode::{Decode, Encode};

use super::{Batch, Disk, codec};
use crate::store::{Error, Result};

/// A page that outgrows this is split. The last page is written again by every commit that appends.
const PAGE_BYTES: usize = 2048;
const CACHED_PAGES: usize = 192;

pub struct Table<const N: usize, V> {
    tree: sled::Tree,
    tag: u8,
    /// Decoded pages, by bound. Bounds change only in [`Table::flush`], so they agree with those on disk.
    pages: BTreeMap<[u64; N], Page<N, V>>,
    changed: Vec<[u64; N]>,
}

struct Page<const N: usize, V> {
    /// The least key known to belong here.
    from: [u64; N],
    entries: Vec<([u64; N], V)>,
    stored_bytes: usize,
    changed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Up,
    Down,
}

impl<const N: usize, V: Clone + Encode + Decode<()>> Table<N, V> {
    pub fn new(disk: &Disk, tag: u8) -> Self {
        Self { tree: disk.tree(), tag, pages: BTreeMap::new(), changed: Vec::new() }
    }

    pub fn get(&mut self, key: [u64; N]) -> Result<Option<&V>> {
        let (_, page) = self.page(key)?;
        Ok(page.position(key).ok().map(|at| &page.entries[at].1))
    }

    /// Stores or removes the value at `key`, and returns the one that was there.
    pub fn set(&mut self, key: [u64; N], value: Option<V>) -> Result<Option<V>> {
        let (bound, page) = self.page(key)?;
        let old = match (page.position(key), value) {
            (Err(_), None) => return Ok(None),
            (Ok(at), None) => Some(page.entries.remove(at).1),
            (Ok(at), Some(value)) => Some(std::mem::replace(&mut page.entries[at].1, value)),
            (Err(at), Some(value)) => {
                page.entries.insert(at, (key, value));
                None
            }
        };
        if !std::mem::replace(&mut page.changed, true) {
            self.changed.push(bound);
        }
        Ok(old)
    }

    /// Up to `limit` entries in `range`, from its low or its high end.
    pub fn scan(
        &mut self,
        range: RangeInclusive<[u64; N]>,
        direction: Direction,
        limit: usize,
    ) -> Result<Vec<([u64; N], V)>> {
        let (low, high) = range.into_inner();
        let mut found = Vec::new();
        let mut next = Some(if direction == Direction::Up { low } else { high });
        while let Some(key) = next.filter(|key| (low..=high).contains(key) && found.len() < limit) {
            let (bound, page) = self.page(key)?;
            let start = page.entries.partition_point(|(key, _)| *key < low);
            let within = &page.entries[start..page.entries.partition_point(|(key, _)| *key <= high)];
            let wanted = limit - found.len();
            next = if direction == Direction::Up {
                found.extend(within.iter().take(wanted).cloned());
                successor(bound)
            } else {
                found.extend(within.iter().rev().take(wanted).cloned());
                if page.from <= low || found.len() == limit { None } else { self.bound_before(bound)? }
            };
        }
        Ok(found)
    }

    pub fn everything(&mut self) -> Result<Vec<([u64; N], V)>> {
        self.scan([0; N]..=[u64::MAX; N], Direction::Up, usize::MAX)
    }

    /// Removes up to `limit` entries from the low end of `range`, and says how many it removed.
    pub fn clear(&mut self, range: RangeInclusive<[u64; N]>, limit: usize) -> Result<usize> {
        let entries = self.scan(range, Direction::Up, limit)?;
        for (key, _) in &entries {
            self.set(*key, None)?;
        }
        Ok(entries.len())
    }

    pub fn changed_pages(&self) -> usize {
        self.changed.len()
    }

    /// Moves every change into `batch`, which must be committed before the table is used again.
    pub fn flush(&mut self, batch: &mut Batch) {
        self.trim_cache();
        for bound in std::mem::take(&mut self.changed) {
            let page = self.pages.remove(&bound).expect("a changed page stays in memory");
            batch.growth -= page.stored_bytes as i64;
            match page.entries.is_empty() {
                true => batch.delete(&self.row_key(bound)),
                false => self.write(page.from, page.entries, bound, batch),
            }
        }
    }

    /// Writes one page, or several even ones if the entries do not fit.
    fn write(
        &mut self,
        from: [u64; N],
        mut entries: Vec<([u64; N], V)>,
        mut bound: [u64; N],
        batch: &mut Batch,
    ) {
        let bytes = encode(&entries);
        if bytes.len() <= PAGE_BYTES || entries.len() == 1 {
            batch.put(&self.row_key(bound), &bytes);
            batch.growth += bytes.len() as i64;
            self.pages.insert(bound, Page { from, entries, stored_bytes: bytes.len(), changed: false });
            return;
        }
        let share = entries.len().div_ceil(bytes.len().div_ceil(PAGE_BYTES));
        while entries.len() > share {
            let upper = entries.split_off(entries.len() - share);
            self.write(upper[0].0, upper, bound, batch);
            bound = entries[entries.len() - 1].0;
        }
        entries.shrink_to_fit();
        self.write(from, entries, bound, batch);
    }

    /// The page that `key` belongs in, and its bound.
    fn page(&mut self, key: [u64; N]) -> Result<([u64; N], &mut Page<N, V>)> {
        let cached = self.pages.range(key..).next().filter(|(_, page)| page.from <= key);
        let (bound, row) = match cached {
            Some((bound, _)) => (*bound, None),
            None => self.seek(key)?,
        };
        let page = match self.pages.entry(bound) {
            btree_map::Entry::Occupied(entry) => entry.into_mut(),
            btree_map::Entry::Vacant(entry) => entry.insert(Page::decode(&row.unwrap_or_default(), bound)?),
        };
        page.from = page.from.min(key);
        Ok((bound, page))
    }

    fn seek(&mut self, key: [u64; N]) -> Result<([u64; N], Option<sled::IVec>)> {
        self.trim_cache();
        match self.tree.range(self.row_key(key)..vec![self.tag + 1]).next().transpose()? {
            Some((row_key, row)) => Ok((bound_of(&row_key)?, Some(row))),
            None => Ok(([u64::MAX; N], None)),
        }
    }

    fn trim_cache(&mut self) {
        if self.pages.len() > CACHED_PAGES + self.changed.len() {
            self.pages.retain(|_, page| page.changed);
        }
    }

    fn bound_before(&self, bound: [u64; N]) -> Result<Option<[u64; N]>> {
        let row = self.tree.range(vec![self.tag]..self.row_key(bound)).next_back().transpose()?;
        row.map(|(row_key, _)| bound_of(&row_key)).transpose()
    }

    fn row_key(&self, bound: [u64; N]) -> Vec<u8> {
        [&[self.tag], bound.map(u64::to_be_bytes).as_flattened()].concat()
    }
}

impl<const N: usize, V: Decode<()>> Page<N, V> {
    fn position(&self, key: [u64; N]) -> Result<usize, usize> {
        self.entries.binary_search_by(|(other, _)| other.cmp(&key))
    }

    fn decode(mut row: &[u8], bound: [u64; N]) -> Result<Self> {
        let (stored_bytes, mut entries, mut key) = (row.len(), Vec::new(), [0u64; N]);
        while !row.is_empty() {
            let (steps, value): ([u64; N], V) = codec::take(&mut row)?;
            key = std::array::from_fn(|word| key[word].wrapping_add(steps[word]));
            entries.push((key, value));
        }
        let from = entries.first().map_or(bound, |(key, _)| *key);
        Ok(Self { from, entries, stored_bytes, changed: false })
    }
}

/// Each word of a key is written as its step from the entry before, which is mostly one byte.
fn encode<const N: usize, V: Encode>(entries: &[([u64; N], V)]) -> Vec<u8> {
    let (mut bytes, mut before) = (Vec::with_capacity(2 * PAGE_BYTES), [0u64; N]);
    for (key, value) in entries {
        let steps: [u64; N] = std::array::from_fn(|word| key[word].wrapping_sub(before[word]));
        codec::append(&(steps, value), &mut bytes);
        before = *key;
    }
    bytes
}

fn bound_of<const N: usize>(row_key: &[u8]) -> Result<[u64; N]> {
    let words: &[[u8; 8]; N] = row_key[1..].as_chunks().0.try_into().map_err(Error::damaged)?;
    Ok(words.map(u64::from_be_bytes))
}

fn successor<const N: usize>(mut key: [u64; N]) -> Option<[u64; N]> {
    let word = key.iter().rposition(|word| *word < u64::MAX)?;
    key[word] += 1;
    key[word + 1..].fill(0);
    Some(key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_appending_nor_reading_keeps_every_page_in_memory() {
        let folder = tempfile::TempDir::new().unwrap();
        let disk = Disk::open(folder.path()).unwrap();
        let mut table = Table::new(&disk, 1);
        for commit in 0..40 {
            (0..50).for_each(|at| drop(table.set([commit * 50 + at], Some(vec![0u8; PAGE_BYTES]))));
            let mut batch = Batch::default();
            table.flush(&mut batch);
            disk.commit(batch).unwrap();
            assert!(table.pages.len() < 2 * CACHED_PAGES);
        }
        assert_eq!(table.everything().unwrap().len(), 2000);
        assert!(table.pages.len() < 2 * CACHED_PAGES);
    }
}
