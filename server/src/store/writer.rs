//! The one thread that touches the database.
//!
//! Each round it serves the reads that are waiting, then runs the waiting writes as one commit, and only
//! then answers them. So a read never sees what is not yet synced, ids follow commit order, no transactions
//! are needed, and sled is never called on a tokio worker.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, watch};

use super::inbox::Work;
use super::{Change, Ledger, Result, Shared};
use crate::model::time::Tick;

/// After this long on reads, a round moves on to its writes.
const READ_TURN: Duration = Duration::from_millis(5);
/// With fewer writers at once than this, each commit starts as soon as it can.
const CROWD: usize = 16;
const LONGEST_LINGER: Duration = Duration::from_millis(2);

pub struct Writer {
    pub ledger: Ledger,
    pub shared: Arc<Shared>,
    pub changes: mpsc::UnboundedSender<Vec<Change>>,
    pub upkeep_due: watch::Sender<Option<Tick>>,
}

impl Writer {
    /// Runs until the inbox is closed, or storage fails.
    pub fn run(mut self) -> Result<()> {
        let mut work = Work::default();
        let opening = self.ledger.take_changes();
        self.announce(opening);
        while self.shared.inbox.take(&mut work) {
            let now = self.shared.clock.now();
            self.shared.busy_since.store(now.tick.0, Ordering::Relaxed);
            self.ledger.begin(now);
            self.read(&mut work)?;
            if !work.writes.is_empty() || !work.reports.is_empty() {
                self.write(&mut work)?;
            }
            self.shared.busy_since.store(0, Ordering::Relaxed);
        }
        self.ledger.save_tallies()?;
        self.ledger.commit().map(drop)
    }

    fn read(&mut self, work: &mut Work) -> Result<()> {
        for load in work.loads.drain(..) {
            self.ledger.load(&load)?;
        }
        let loaded = self.ledger.take_changes();
        self.announce(loaded);
        let started = Instant::now();
        while let Some(read) = work.reads.pop_front() {
            read(&mut self.ledger)?();
            if started.elapsed() > READ_TURN {
                break;
            }
        }
        Ok(())
    }

    fn write(&mut self, work: &mut Work) -> Result<()> {
        let started = Instant::now();
        for report in work.reports.drain(..) {
            self.ledger.record(report)?;
        }
        let mut replies = Vec::with_capacity(work.writes.len());
        while let Some(write) = work.writes.pop_front() {
            replies.push(write(&mut self.ledger)?);
            if self.ledger.is_full() {
                break;
            }
        }
        let changes = self.ledger.commit()?;
        let due = self.ledger.upkeep_due();
        self.upkeep_due.send_if_modified(|known| std::mem::replace(known, due) != due);
        let writers = replies.len() + self.shared.inbox.waiting_writes();
        replies.into_iter().for_each(|reply| reply());
        // A commit has a large fixed cost, and those just answered will soon be back, so a crowd is given as
        // long as this commit took to gather again. Announcing after that puts the sending in the time that
        // the next commit spends on the disk.
        if writers >= CROWD && work.writes.is_empty() && work.reads.is_empty() {
            self.shared.inbox.linger(writers * 9 / 10, started.elapsed().min(LONGEST_LINGER));
        }
        self.announce(changes);
        Ok(())
    }

    fn announce(&self, changes: Vec<Change>) {
        if !changes.is_empty() {
            // Nobody listens while deliveries are held, or once the dispatcher has stopped.
            let _ = self.changes.send(changes);
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.shared.inbox.abandon();
    }
}
