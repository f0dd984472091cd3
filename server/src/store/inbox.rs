//! The queue of work for the writer thread.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::{Failure, Ledger, Load, Report};

/// Sends an operation's result to whoever waits for it.
pub type Reply = Box<dyn FnOnce() + Send>;
pub type Operation = Box<dyn FnOnce(&mut Ledger) -> Result<Reply, Failure> + Send>;

/// How long an outcome waits for a commit to ride along with. Losing one only repeats a delivery.
const RIDE_ALONG: Duration = Duration::from_millis(2);

/// It needs no bound of its own: the API admits only so many requests, and the dispatcher so many attempts.
#[derive(Default)]
pub struct Inbox {
    state: Mutex<State>,
    arrived: Condvar,
}

#[derive(Default)]
struct State {
    work: Work,
    /// When the reports that are waiting must be committed.
    reports_due: Option<Instant>,
    /// While the writer lingers, fewer writes than this do not wake it.
    awaited_writes: usize,
    closed: bool,
}

impl State {
    fn calls_for_writer(&self) -> bool {
        let Work { loads, reads, writes, .. } = &self.work;
        writes.len() >= self.awaited_writes || !loads.is_empty() || !reads.is_empty()
    }
}

#[derive(Default)]
pub struct Work {
    pub loads: Vec<Load>,
    pub reads: VecDeque<Operation>,
    pub reports: Vec<Report>,
    pub writes: VecDeque<Operation>,
}

impl Work {
    fn is_empty(&self) -> bool {
        self.loads.is_empty() && self.reads.is_empty() && self.reports.is_empty() && self.writes.is_empty()
    }
}

impl Inbox {
    /// Once the inbox is closed the work is dropped, and with it the channel that its caller waits on.
    pub fn add(&self, add: impl FnOnce(&mut Work)) {
        let mut state = self.state.lock();
        if state.closed {
            return;
        }
        add(&mut state.work);
        if state.calls_for_writer() {
            drop(state);
            self.arrived.notify_one();
        }
    }

    pub fn add_report(&self, report: Report, urgent: bool) {
        let mut state = self.state.lock();
        state.work.reports.push(report);
        if urgent || state.reports_due.is_none() {
            state.reports_due = Some(Instant::now() + if urgent { Duration::ZERO } else { RIDE_ALONG });
            drop(state);
            self.arrived.notify_one();
        }
    }

    /// Adds what has arrived to `work`, sleeping until there is something to do.
    /// Returns false once the inbox is closed and everything in it has been taken.
    pub fn take(&self, work: &mut Work) -> bool {
        let mut state = self.state.lock();
        loop {
            work.loads.append(&mut state.work.loads);
            work.reads.append(&mut state.work.reads);
            work.writes.append(&mut state.work.writes);
            if !work.writes.is_empty()
                || state.closed
                || state.reports_due.is_some_and(|due| due <= Instant::now())
            {
                work.reports.append(&mut state.work.reports);
                state.reports_due = None;
            }
            match state.reports_due {
                _ if !work.is_empty() => return true,
                _ if state.closed => return false,
                Some(due) => drop(self.arrived.wait_until(&mut state, due)),
                None => self.arrived.wait(&mut state),
            }
        }
    }

    pub fn waiting_writes(&self) -> usize {
        self.state.lock().work.writes.len()
    }

    /// Sleeps until so many `writes` are waiting, there is something to read, or `patience` runs out.
    pub fn linger(&self, writes: usize, patience: Duration) {
        let mut state = self.state.lock();
        state.awaited_writes = writes;
        self.arrived.wait_while_for(&mut state, |state| !state.calls_for_writer(), patience);
        state.awaited_writes = 0;
    }

    pub fn close(&self) {
        self.state.lock().closed = true;
        self.arrived.notify_one();
    }

    /// Closes the inbox and drops what is in it, so that nobody waits for a writer that has gone.
    pub fn abandon(&self) {
        *self.state.lock() = State { closed: true, ..State::default() };
    }
}
