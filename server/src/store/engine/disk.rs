//! sled, configured and driven so that a commit survives a power cut.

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

pub struct Disk {
    db: sled::Db,
    /// sled's own log file.
    file: File,
}

/// The rows of one commit.
#[derive(Default)]
pub struct Batch {
    rows: sled::Batch,
    reserved: Vec<IVec>,
    count: usize,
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
        Ok(Self { db, file: File::open(path.join("db"))? })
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
    pub fn room(self, used_bytes: u64) -> u64 {
        let reusable = self.file_bytes.saturating_sub(3 * used_bytes + 2 * SEGMENT_BYTES as u64);
        // An estimate is not trusted with the last of the disk.
        if self.free_bytes < 2 * SEGMENT_BYTES as u64 { self.free_bytes } else { self.free_bytes + reusable }
    }
}
