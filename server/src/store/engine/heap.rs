//! Byte strings, laid end to end in one endless run that is cut into rows of 4 KiB.
//!
//! sled's cache limit does not hold for larger rows, nor for rows read by a scan, so chunks are small and are
//! read with `get`. Freeing a string zeroes it, and a chunk of zeroes loses its row: erased bytes leave with
//! their message, and nothing has to count references.

use std::collections::{BTreeMap, btree_map};
use std::ops::Range;

use bytes::Bytes;

use super::codec::stored;
use super::{Batch, Disk};
use crate::store::{Error, Result};

const CHUNK_BYTES: usize = 4096;
const CHUNK: u64 = CHUNK_BYTES as u64;
/// Below this, compressing saves too little to pay for itself.
const COMPRESS_FROM_BYTES: usize = 256;
/// How many empty rows [`Heap::reserve`] keeps past the end, at least.
pub(super) const SPARE_CHUNKS: u64 = 64;

pub struct Heap {
    tree: sled::Tree,
    tag: u8,
    /// Where the next string goes. Space is never handed out twice.
    end: u64,
    flushed_end: u64,
    /// The first chunk that has never had a row.
    unreserved: u64,
    /// Chunks by number, without the zeroes at their ends.
    changed: BTreeMap<u64, Vec<u8>>,
    growth: i64,
}

/// Where a string is. It is compressed with LZ4 exactly when `stored` is less than `len`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blob {
    pub offset: u64,
    pub stored: u32,
    pub len: u32,
}

stored! { struct Blob { offset, stored, len } }

/// A string as it will be stored. Any thread can make one, which spares the writer.
pub struct Packed {
    stored: Bytes,
    len: u32,
}

impl Packed {
    pub fn of(bytes: Bytes) -> Self {
        let len = bytes.len();
        let compressed = (len >= COMPRESS_FROM_BYTES).then(|| lz4_flex::block::compress(&bytes));
        let stored = compressed.filter(|small| small.len() < len).map_or(bytes, Bytes::from);
        Self { stored, len: len as u32 }
    }
}

impl Heap {
    pub fn new(disk: &Disk, tag: u8, end: u64) -> Self {
        let (tree, unreserved) = (disk.tree(), end.div_ceil(CHUNK));
        Self { tree, tag, end, flushed_end: end, unreserved, changed: BTreeMap::new(), growth: 0 }
    }

    pub fn put(&mut self, bytes: impl Into<Bytes>) -> Result<Blob> {
        self.put_packed(&Packed::of(bytes.into()))
    }

    pub fn put_packed(&mut self, packed: &Packed) -> Result<Blob> {
        Ok(Blob { len: packed.len, ..self.put_as_is(&packed.stored)? })
    }

    /// For bytes that will not compress, such as ciphertext.
    pub fn put_as_is(&mut self, mut rest: &[u8]) -> Result<Blob> {
        let blob = Blob { offset: self.end, stored: rest.len() as u32, len: rest.len() as u32 };
        for (number, span) in blob.spans() {
            let chunk = self.chunk_mut(number, span.start > 0)?;
            chunk.resize(span.start, 0);
            chunk.extend_from_slice(rest.split_off(..span.len()).expect("the spans add up to the string"));
        }
        self.end += u64::from(blob.stored);
        self.growth += i64::from(blob.stored);
        Ok(blob)
    }

    pub fn get(&self, blob: Blob) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(blob.stored as usize);
        for (number, span) in blob.spans() {
            let filled = bytes.len() + span.len();
            match self.changed.get(&number) {
                Some(chunk) => bytes.extend_from_slice(&chunk[within(&span, chunk)]),
                None => {
                    let chunk = self.tree.get(row_key(self.tag, number))?.unwrap_or_default();
                    bytes.extend_from_slice(&chunk[within(&span, &chunk)]);
                }
            }
            bytes.resize(filled, 0);
        }
        match blob.stored < blob.len {
            true => lz4_flex::block::decompress(&bytes, blob.len as usize).map_err(Error::damaged),
            false => Ok(bytes),
        }
    }

    pub fn free(&mut self, blob: Blob) -> Result<()> {
        for (number, span) in blob.spans() {
            let chunk = self.chunk_mut(number, span.len() < CHUNK_BYTES)?;
            let span = within(&span, chunk);
            chunk[span].fill(0);
        }
        self.growth -= i64::from(blob.stored);
        Ok(())
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn changed_chunks(&self) -> usize {
        self.changed.len()
    }

    /// Moves every change into `batch`, which must be committed before the heap is used again.
    pub fn flush(&mut self, batch: &mut Batch) {
        batch.growth += std::mem::take(&mut self.growth);
        if self.end > self.flushed_end {
            self.reserve(batch);
        }
        for (number, chunk) in std::mem::take(&mut self.changed) {
            match chunk.iter().rposition(|byte| *byte != 0) {
                Some(last) => batch.put(&row_key(self.tag, number), &chunk[..=last]),
                None => batch.delete(&row_key(self.tag, number)),
            }
        }
    }

    /// Arranges for each new chunk to be written once, and not three or four times.
    ///
    /// sled writes a whole leaf again when it splits, and at its tenth change. So rows are made ahead of time,
    /// and split into leaves of nine while they are empty. And a busy commit leaves the rest of its last chunk
    /// unused, so that filling a leaf takes just nine changes.
    fn reserve(&mut self, batch: &mut Batch) {
        if self.end - self.flushed_end > 2 * CHUNK {
            self.end = self.end.next_multiple_of(CHUNK);
        }
        self.flushed_end = self.end;
        let wanted = self.end / CHUNK + SPARE_CHUNKS;
        if self.unreserved < wanted {
            let numbers = self.unreserved..wanted + 3 * SPARE_CHUNKS;
            self.unreserved = numbers.end;
            numbers.for_each(|number| batch.reserve(&row_key(self.tag, number)));
        }
    }

    /// A chunk to change. It is read first only if it is `shared` with other strings.
    fn chunk_mut(&mut self, number: u64, shared: bool) -> Result<&mut Vec<u8>> {
        Ok(match self.changed.entry(number) {
            btree_map::Entry::Occupied(entry) => entry.into_mut(),
            btree_map::Entry::Vacant(entry) => {
                let row = if shared { self.tree.get(row_key(self.tag, number))? } else { None };
                entry.insert(row.unwrap_or_default().to_vec())
            }
        })
    }
}

impl Blob {
    /// Each chunk that the string touches, and where in it.
    fn spans(self) -> impl Iterator<Item = (u64, Range<usize>)> {
        let (start, end) = (self.offset, self.offset + u64::from(self.stored));
        (start / CHUNK..end.div_ceil(CHUNK)).filter(move |_| start < end).map(move |number| {
            let base = number * CHUNK;
            (number, (start.max(base) - base) as usize..(end.min(base + CHUNK) - base) as usize)
        })
    }
}

/// The part of `span` that a chunk holds; the rest is zeroes.
fn within(span: &Range<usize>, chunk: &[u8]) -> Range<usize> {
    span.start.min(chunk.len())..span.end.min(chunk.len())
}

fn row_key(tag: u8, number: u64) -> [u8; 9] {
    let mut key = [tag; 9];
    key[1..].copy_from_slice(&number.to_be_bytes());
    key
}
