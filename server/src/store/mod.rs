//! Everything that is kept on disk. The only layer that knows sled or bincode.
//!
//! Callers hand the [`Store`] a closure over the [`Ledger`], whose methods are the domain's operations. It runs
//! on the writer thread, and its result comes back once what it changed will survive a power cut.

pub mod backup;
mod catalog;
mod change;
mod clock;
mod engine;
mod error;
mod inbox;
mod ledger;
mod lists;
mod records;
mod tables;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod vault;
mod writer;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::{RwLock, RwLockReadGuard};
use tokio::sync::{mpsc, oneshot, watch};

pub use self::catalog::{Catalog, Item};
pub use self::change::{Change, Load, Next, Report};
pub use self::clock::Clock;
use self::engine::Folder;
pub use self::error::{Error, Failure, Result};
use self::inbox::{Inbox, Operation, Reply};
pub use self::ledger::{JobFilter, Ledger, StoredEvent, Submission, Topic};
pub use self::records::FORMAT_VERSION;
use self::writer::Writer;
use crate::model::policy::Policy;
use crate::model::problem::{Code, Problem};
use crate::model::signing::Secret;
use crate::model::time::Tick;

/// A handle on the writer thread. Cheap to clone.
#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
}

struct Shared {
    inbox: Inbox,
    clock: Clock,
    catalog: Arc<RwLock<Catalog>>,
    /// The tick at which the writer's round began, or zero between rounds.
    busy_since: AtomicU64,
}

/// A store that has just been opened, and the channels on which it speaks.
pub struct Opened {
    pub store: Store,
    pub changes: mpsc::UnboundedReceiver<Vec<Change>>,
    /// When [`Ledger::upkeep`] should next be called.
    pub upkeep_due: watch::Receiver<Option<Tick>>,
    /// Resolves when the writer has stopped: after [`Store::close`], or with the cause when storage fails.
    pub stopped: oneshot::Receiver<Result<()>>,
}

impl Store {
    /// Locks the data folder and opens the database in it, creating both if need be. Blocks.
    pub fn open(data_dir: &Path, policy: Arc<Policy>, encryption_keys: &[Secret]) -> Result<Opened> {
        let folder = Folder::lock(data_dir)?;
        if !folder.database().exists() {
            folder.create_database(Ledger::create)?;
        }
        folder.prepare_database()?;
        let ledger = Ledger::open(&folder.database(), policy, encryption_keys)?;
        let shared = Arc::new(Shared {
            inbox: Inbox::default(),
            clock: Clock::resume(ledger.now()),
            catalog: ledger.shared_catalog(),
            busy_since: AtomicU64::new(0),
        });

        let (announce, changes) = mpsc::unbounded_channel();
        let (remind, upkeep_due) = watch::channel(ledger.upkeep_due());
        let (stop, stopped) = oneshot::channel();
        let writer = Writer { ledger, shared: shared.clone(), changes: announce, upkeep_due: remind };
        std::thread::Builder::new().name("store".into()).spawn(move || {
            let result = writer.run();
            drop(folder);
            let _ = stop.send(result);
        })?;
        Ok(Opened { store: Self { shared }, changes, upkeep_due, stopped })
    }

    /// Runs an operation that changes nothing. It sees exactly what has been synced.
    pub async fn read<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&mut Ledger) -> Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let (operation, result) = package(operation);
        self.shared.inbox.add(|work| work.reads.push_back(operation));
        result.await
    }

    /// Runs an operation in the next commit, and returns once that is synced.
    pub async fn write<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&mut Ledger) -> Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let (operation, result) = package(operation);
        self.shared.inbox.add(|work| work.writes.push_back(operation));
        result.await
    }

    /// Asks for deliveries. They come as a [`Change::Loaded`].
    pub fn load(&self, load: Load) {
        self.shared.inbox.add(|work| work.loads.push(load));
    }

    /// Records an attempt with the next commit. If it is `urgent`, that commit starts now.
    pub fn report(&self, report: Report, urgent: bool) {
        self.shared.inbox.add_report(report, urgent);
    }

    /// Must not be held across an `await`.
    pub fn catalog(&self) -> RwLockReadGuard<'_, Catalog> {
        self.shared.catalog.read()
    }

    pub fn clock(&self) -> &Clock {
        &self.shared.clock
    }

    /// How long the writer has been at its present round.
    pub fn busy_for(&self) -> Duration {
        match self.shared.busy_since.load(Ordering::Relaxed) {
            0 => Duration::ZERO,
            since => self.clock().tick().since(Tick(since)),
        }
    }

    /// Has the writer finish what it has been given, and stop.
    pub fn close(&self) {
        self.shared.inbox.close();
    }
}

/// Boxes an operation for the writer. A refusal goes to the caller, and a failure stops the writer.
fn package<T: Send + 'static>(
    operation: impl FnOnce(&mut Ledger) -> Result<T> + Send + 'static,
) -> (Operation, impl Future<Output = Result<T, Problem>>) {
    let (sender, receiver) = oneshot::channel();
    let operation = Box::new(move |ledger: &mut Ledger| {
        let result = match operation(ledger) {
            Ok(value) => Ok(value),
            Err(Error::Refused(problem)) => Err(problem),
            Err(Error::Failed(failure)) => return Err(failure),
        };
        Ok(Box::new(move || drop(sender.send(result))) as Reply)
    });
    let stopped =
        || Problem::new(Code::Unavailable, "the server is stopping; send the request again shortly");
    (operation, async move { receiver.await.unwrap_or_else(|_| Err(stopped())) })
}
