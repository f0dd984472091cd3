//! Keeping the store within its bounds: retention, the cap on messages, and the free-disk floor.

use std::time::Duration;

use serde_json::json;

use super::Ledger;
use crate::model::id::Seq;
use crate::model::problem::{Code, Problem};
use crate::model::tenant::TenantNo;
use crate::model::time::Tick;
use crate::store::Result;
use crate::store::engine::Direction;
use crate::store::lists::List;
use crate::store::records::EventRow;

/// Records that one step of background work handles: a few milliseconds' worth.
pub(super) const STEP: usize = if cfg!(test) { 4 } else { 500 };
/// Expiry waits this long past a deadline, so that a steady stream is handled in batches.
pub(super) const SLACK: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Storage {
    /// Measured once a round, when first needed.
    room: Option<u64>,
    /// Messages accepted since the last step of pruning, which must keep up with them.
    accepted: usize,
    disk_alerted: bool,
    count_alerted: bool,
}

impl Storage {
    pub(super) fn forget_room(&mut self) {
        self.room = None;
    }
}

impl Ledger {
    /// Refuses a new message when the disk is at its floor. sled cannot even be opened on a full disk.
    pub fn check_room(&mut self) -> Result<()> {
        self.require_room(self.policy.min_free_disk)
    }

    /// Lets settings, and work that was already accepted, such as a running job, use half of the floor.
    pub fn check_last_room(&mut self) -> Result<()> {
        self.require_room(self.policy.min_free_disk / 2)
    }

    fn require_room(&mut self, floor: u64) -> Result<()> {
        let room = match self.storage.room {
            Some(room) => room,
            None => self.measure_room()?,
        };
        if room >= floor {
            return Ok(());
        }
        let detail = format!(
            "the server's disk has {} MiB of room, which is under --min-free-disk; nothing was stored. Deliveries \
             go on, and intake resumes by itself when there is room",
            room >> 20
        );
        Err(Problem::new(Code::StorageLow, detail).into())
    }

    fn measure_room(&mut self) -> Result<u64> {
        let room = self.tables.space()?.room(self.tables.counters.used_bytes);
        self.storage.room = Some(room);
        let floor = self.policy.min_free_disk;
        if crosses(
            &mut self.storage.disk_alerted,
            room < floor.saturating_mul(2),
            room > floor.saturating_mul(3),
        ) {
            let data = json!({"reason": "disk", "room_bytes": room, "min_free_disk": floor});
            self.alert("storage.low", TenantNo::NONE, |_| Ok(data))?;
        }
        Ok(room)
    }

    /// The time to note as a message's end, if it `has_ended`.
    pub(super) fn ended_if(&mut self, has_ended: bool) -> Option<Tick> {
        let now = self.now().tick;
        has_ended.then(|| {
            let kept = if self.excess_messages() > 0 { Duration::ZERO } else { self.policy.retention };
            self.want_upkeep(now + kept + SLACK);
            now
        })
    }

    pub(super) fn count_message(&mut self) {
        self.tables.counters.messages += 1;
        self.storage.accepted += 1;
        if self.excess_messages() > 0 || self.nears_max_messages() && !self.storage.count_alerted {
            self.want_upkeep(self.now().tick + SLACK);
        }
    }

    /// Removes messages that ended longest ago: those past retention, and as many more as are over the cap.
    pub(super) fn prune(&mut self) -> Result<()> {
        let (now, messages, max) = (self.now().tick, self.tables.counters.messages, self.policy.max_messages);
        let near = self.nears_max_messages();
        if crosses(&mut self.storage.count_alerted, near, messages < max / 10 * 7) {
            let data = json!({"reason": "messages", "messages": messages, "max_messages": max});
            self.alert("storage.low", TenantNo::NONE, |_| Ok(data))?;
        }
        let step = STEP + std::mem::take(&mut self.storage.accepted).min(8 * STEP);
        let oldest = self.tables.index.scan(List::ENDED.all(), Direction::Up, step + 1)?;
        for (done, [.., ended, seq]) in oldest.into_iter().enumerate() {
            let expires = Tick(ended) + self.policy.retention;
            if expires > now && self.excess_messages() == 0 {
                self.want_upkeep(expires + SLACK);
                break;
            }
            if done == step || done > 0 && self.is_full() {
                self.want_upkeep(now);
                break;
            }
            if let Some(tenant) = self.remove_message(seq)? {
                let key = [tenant.0.into()];
                let newest = self.tables.pruned.get(key)?.map_or(seq, |before| seq.max(*before));
                self.tables.pruned.set(key, Some(newest))?;
            }
        }
        Ok(())
    }

    /// Removes an event or a job. For an event, returns its tenant.
    pub(super) fn remove_message(&mut self, seq: Seq) -> Result<Option<TenantNo>> {
        if let Some(row) = self.tables.get::<EventRow>(seq)? {
            let tenant = row.event.tenant;
            return self.remove_event(row).map(|()| Some(tenant));
        }
        let row = self.tables.fetch(seq)?;
        self.remove_job(row).map(|()| None)
    }

    fn excess_messages(&self) -> u64 {
        self.tables.counters.messages.saturating_sub(self.policy.max_messages)
    }

    fn nears_max_messages(&self) -> bool {
        self.tables.counters.messages >= self.policy.max_messages - self.policy.max_messages / 5
    }
}

/// True once when `bad` starts, and not again until things have been `good`.
fn crosses(alerted: &mut bool, bad: bool, good: bool) -> bool {
    let starts = bad && !*alerted;
    *alerted = bad || *alerted && !good;
    starts
}
