//! Counts of attempts for charts. They are saved every so often, and a crash loses the latest.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Ledger;
use crate::model::attempt::Attempt;
use crate::model::stats::{self, Tally};
use crate::model::tenant::TenantNo;
use crate::model::time::Timestamp;
use crate::store::Result;
use crate::store::engine::Direction;

const SAVE_EVERY: Duration = Duration::from_secs(30);

impl Ledger {
    /// The buckets from `since` on in which the tenant had attempts, oldest first.
    pub fn tallies(&mut self, tenant: TenantNo, since: Timestamp) -> Result<Vec<(Timestamp, Tally)>> {
        let range = key(tenant, since)..=[tenant.0.into(), u64::MAX];
        let mut all: BTreeMap<_, _> =
            self.tables.tallies.scan(range.clone(), Direction::Up, usize::MAX)?.into_iter().collect();
        for (key, tally) in self.unsaved_tallies.range(range) {
            all.entry(*key).or_default().add(*tally);
        }
        Ok(all.into_iter().map(|([_, start], tally)| (Timestamp::from_millis(start as i64), tally)).collect())
    }

    pub(super) fn tally(&mut self, tenant: TenantNo, attempt: &Attempt) {
        self.unsaved_tallies.entry(key(tenant, attempt.at)).or_default().add(Tally::of(attempt));
        if self.tallies_due.is_none() {
            let due = self.now().tick + SAVE_EVERY;
            self.tallies_due = Some(due);
            self.want_upkeep(due);
        }
    }

    pub(super) fn save_tallies_if_due(&mut self) -> Result<()> {
        match self.tallies_due {
            Some(due) if due <= self.now().tick => self.save_tallies()?,
            Some(due) => self.want_upkeep(due),
            None => {}
        }
        Ok(())
    }

    pub(crate) fn save_tallies(&mut self) -> Result<()> {
        self.tallies_due = None;
        for (at, mut tally) in std::mem::take(&mut self.unsaved_tallies) {
            let tenant = TenantNo(at[0] as u32);
            if self.catalog().tenant(tenant).is_none() {
                continue;
            }
            let old = [at[0], 0]..=key(tenant, self.now().wall - stats::KEPT - stats::BUCKET);
            self.tables.tallies.clear(old, usize::MAX)?;
            tally.add(self.tables.tallies.get(at)?.copied().unwrap_or_default());
            self.tables.tallies.set(at, Some(tally))?;
        }
        Ok(())
    }
}

fn key(tenant: TenantNo, time: Timestamp) -> [u64; 2] {
    [tenant.0.into(), stats::bucket_of(time).millis().max(0) as u64]
}
