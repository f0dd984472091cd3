//! sled, configured and driven so that a commit survives a power cut.

use std::cell::Cell;
use std::fs::File;
use std::path::Path;

use sled::IVec;

use super::folder::sync_contents;
use crate::store::Result;

/// Fixed for the life of a database. A leaf over a quarter of a segment goes to a blob file, which sled
/// never syncs; at this size, sixteen rows of a few KiB are far from that.
const SEGMENT_BYTES: usize = 8 << 20;
/// The operating system caches the file already, and sled overshoots this figure several times.
const CACHE_BYTES: u64 = 16 << 20;
/// With less free disk than this, it is worth some speed to keep the file from growing.
const LOW_BYTES: u64 = 1 << 30;
const STROKES_PER_ROW: usize = 400;

pub struct Disk {
    db: sled::Db,
    /// One row that means nothing. See [`Disk::prompt_cleaning`].
    pump: sled::Tree,
    /// sled's own log file.
    file: File,
    /// Its size at the last commit that deleted rows.
    file_bytes: Cell<u64>,
}

/// The rows of one commit.
#[derive(Default)]
pub struct Batch {
    rows: sled::Batch,
    reserved: Vec<IVec>,
    count: usize,
    deleted: usize,
    /// The change in the number of bytes that are in use.
    pub growth: i64,
}

/// The room that is left.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    pub file_bytes: u64,
    /// On the file system.
    pub free_bytes: u64,
}

impl Disk {
    pub fn open(path: &Path) -> Result<Self> {
        // sled lets go of its own lock from another thread, a moment after a database is dropped.
        if let Ok(file) = File::open(path.join("db")) {
            file.lock()?;
        }
        // The background flusher stays on: it is also what reclaims segments.
        let db =
            sled::Config::new().path(path).segment_size(SEGMENT_BYTES).cache_capacity(CACHE_BYTES).open()?;
        // Opening wrote a snapshot, and the log that it covers will soon be reused.
        sync_contents(path)?;
        Ok(Self {
            pump: db.open_tree("pump")?,
            db,
            file: File::open(path.join("db"))?,
            file_bytes: Cell::new(0),
        })
    }

    /// A handle for reading. All writes go through [`Disk::commit`].
    pub(super) fn tree(&self) -> sled::Tree {
        (*self.db).clone()
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<IVec>> {
        Ok(self.db.get(key)?)
    }

    /// Applies the batch atomically, and returns once it is on the disk.
    pub fn commit(&self, batch: Batch) -> Result<()> {
        // Apart from the batch, which sled applies in no order.
        for key in batch.reserved {
            self.db.insert(key, &[])?;
        }
        self.db.apply_batch(batch.rows)?;
        self.prompt_cleaning(batch.deleted)?;
        // `flush` only gets as far as `sync_file_range`, which leaves out the file's metadata and the
        // drive's cache. `flush_async` can deadlock.
        self.db.flush()?;
        self.file.sync_data()?;
        // sled frees replaced pages a few at a time as calls are made, and a whole batch counts as one call.
        for _ in 0..2 * batch.count {
            self.db.contains_key([])?;
        }
        Ok(())
    }

    /// Deleting rows writes to the log too, and faster than sled frees the segments that it empties: pruning a
    /// million messages can grow the file by twice the free-disk floor. sled takes one step of cleaning whenever
    /// it rewrites a page, which it does at a page's tenth change. So on a low disk, this changes a tiny one.
    fn prompt_cleaning(&self, deleted_rows: usize) -> Result<()> {
        if deleted_rows == 0 {
            return Ok(());
        }
        let space = self.space()?;
        let grew = space.file_bytes > self.file_bytes.replace(space.file_bytes);
        if grew && space.free_bytes < LOW_BYTES {
            for stroke in 0..STROKES_PER_ROW * deleted_rows {
                self.pump.insert([], &[stroke as u8])?;
            }
        }
        Ok(())
    }

    pub fn space(&self) -> Result<Space> {
        let volume = rustix::fs::fstatvfs(&self.file).map_err(std::io::Error::from)?;
        Ok(Space { file_bytes: self.file.metadata()?.len(), free_bytes: volume.f_bavail * volume.f_frsize })
    }
}

impl Batch {
    pub fn put(&mut self, key: &[u8], value: &[u8]) {
        self.rows.insert(key, value);
        self.count += 1;
    }

    /// Makes an empty row before the rest is applied. It may outlast a crash that the rest does not.
    pub fn reserve(&mut self, key: &[u8]) {
        self.reserved.push(key.into());
    }

    pub fn delete(&mut self, key: &[u8]) {
        self.rows.remove(key);
        self.deleted += 1;
        self.count += 1;
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}

impl Space {
    /// Free space, and the part of the file that sled can reuse: the file seldom shrinks, so without that a
    /// full disk would stay full. sled does not say how much it is. It cleans any segment that is under half
    /// full, so the estimate allows three times the bytes in use, and the segments being written.
    ///
    /// Pruning everything at once can still grow the file by a twenty-fifth of those bytes, so that is kept back.
    pub fn room(self, used_bytes: u64) -> u64 {
        let reusable = self.file_bytes.saturating_sub(3 * used_bytes + 2 * SEGMENT_BYTES as u64);
        (self.free_bytes + reusable).saturating_sub(used_bytes / 25)
    }
}
