//! The store's operations. They run one at a time on the writer thread, each seeing those before it.
//!
//! An operation checks everything before it changes anything, so a refusal needs no rollback.

mod alerts;
mod answers;
mod chores;
mod copy;
mod deliveries;
mod events;
mod finding;
mod jobs;
mod listing;
mod outcomes;
mod queue;
mod replay;
mod retention;
mod settings;
mod tallies;
mod urls;
mod watchers;
mod webhooks;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::{RwLock, RwLockReadGuard};

pub use self::copy::{Piece, Stage};
pub use self::events::{StoredEvent, Submission};
pub use self::jobs::JobFilter;
pub use self::watchers::Topic;
use self::watchers::Watchers;
use super::tables::Tables;
use super::vault::{Keyring, Vault};
use super::{Catalog, Change, Result};
use crate::model::alert::Throttle;
use crate::model::delivery::LaneId;
use crate::model::id::{self, Id, Seq};
use crate::model::parcel::Letter;
use crate::model::policy::Policy;
use crate::model::signing::Secret;
use crate::model::stats::Tally;
use crate::model::time::{Now, Tick, earliest};

pub struct Ledger {
    tables: Tables,
    vault: Vault,
    catalog: Arc<RwLock<Catalog>>,
    policy: Arc<Policy>,

    // What the commit under way has to announce.
    changes: Vec<Change>,
    watchers: Watchers,
    /// When [`Ledger::upkeep`] next has something to do.
    upkeep_due: Option<Tick>,

    // Derived from the tables, or cheap to lose.
    /// Pending deliveries, for each lane that has any.
    backlog: HashMap<LaneId, u64>,
    subscribers: events::Subscribers,
    /// Messages read for this round's loads, which the lanes of a fan-out share.
    letters: HashMap<Seq, Arc<Letter>>,
    unsaved_tallies: BTreeMap<[u64; 2], Tally>,
    tallies_due: Option<Tick>,
    last_chore: [u64; 3],
    throttle: Throttle,
    storage: retention::Storage,
}

impl Ledger {
    /// Makes an empty database in `path`.
    pub(crate) fn create(path: &Path) -> Result<()> {
        let mut tables = Tables::open(path)?;
        tables.set_keyring(Keyring::generate());
        tables.commit()
    }

    pub(crate) fn open(path: &Path, policy: Arc<Policy>, encryption_keys: &[Secret]) -> Result<Self> {
        let mut tables = Tables::open(path)?;
        let keyring = tables.keyring()?;
        let vault = Vault::unlock(keyring.clone(), encryption_keys)?;
        if *vault.keyring() != keyring {
            tables.set_keyring(vault.keyring().clone());
        }
        let mut ledger = Self {
            tables,
            vault,
            catalog: Arc::default(),
            policy,
            changes: Vec::new(),
            watchers: Watchers::default(),
            upkeep_due: Some(Tick(0)),
            backlog: HashMap::default(),
            subscribers: events::Subscribers::default(),
            letters: HashMap::default(),
            unsaved_tallies: BTreeMap::new(),
            tallies_due: None,
            last_chore: [0; 3],
            throttle: Throttle::default(),
            storage: retention::Storage::default(),
        };
        ledger.load_catalog()?;
        ledger.count_backlog()?;
        ledger.tables.commit()?;
        Ok(ledger)
    }

    /// The time that every operation of this round sees.
    pub fn now(&self) -> Now {
        self.tables.counters.progress.now
    }

    /// Let go of the guard before calling an operation that changes the catalog.
    pub fn catalog(&self) -> RwLockReadGuard<'_, Catalog> {
        self.catalog.read()
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Random bytes that are this store's own, and outlast restarts and restores.
    pub fn salt(&self) -> [u8; 32] {
        self.vault.salt()
    }

    pub fn new_id(&mut self) -> Id {
        Id { seq: self.new_seq(), noise: rand::random() }
    }

    /// Does a bounded share of the background work: lost jobs, chores, pruning and statistics.
    pub fn upkeep(&mut self) -> Result<()> {
        self.upkeep_due = None;
        self.lose_overdue_jobs()?;
        self.do_next_chore()?;
        self.prune()?;
        self.prune_urls()?;
        self.expire_answers()?;
        self.save_tallies_if_due()
    }

    pub(crate) fn shared_catalog(&self) -> Arc<RwLock<Catalog>> {
        self.catalog.clone()
    }

    pub(crate) fn upkeep_due(&self) -> Option<Tick> {
        self.upkeep_due
    }

    /// Starts a round of operations.
    pub(crate) fn begin(&mut self, now: Now) {
        self.tables.counters.progress.now = now;
        self.storage.forget_room();
        self.letters.clear();
    }

    pub(crate) fn is_full(&self) -> bool {
        self.tables.is_full()
    }

    /// Syncs what the operations so far have changed, and returns what to announce.
    pub(crate) fn commit(&mut self) -> Result<Vec<Change>> {
        self.tables.commit()?;
        self.watchers.wake();
        Ok(self.take_changes())
    }

    /// What to announce after operations that only read.
    pub(crate) fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }

    fn new_seq(&mut self) -> Seq {
        let progress = &mut self.tables.counters.progress;
        progress.last_seq = id::next_seq(progress.last_seq, progress.now.wall);
        let lead = id::time_of(progress.last_seq).since(progress.now.wall);
        progress.lead_ms = progress.lead_ms.max(lead.as_millis() as u64);
        progress.last_seq
    }

    fn last_seq(&self) -> Seq {
        self.tables.counters.progress.last_seq
    }

    fn want_upkeep(&mut self, at: Tick) {
        self.upkeep_due = earliest(self.upkeep_due, Some(at));
    }
}
