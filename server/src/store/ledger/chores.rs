//! Work too large for one commit. It is stored, done in steps that take turns, and goes on after a restart.

use std::sync::Arc;

use super::Ledger;
use super::retention::STEP;
use crate::model::delivery::{Delivery, DeliveryStatus, FailureReason, State};
use crate::model::id::Seq;
use crate::model::job::JobStatus;
use crate::model::tenant::TenantNo;
use crate::model::webhook::Webhook;
use crate::store::engine::Direction;
use crate::store::lists::List;
use crate::store::{Error, Result};

/// The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Chore {
    /// Fails the pending deliveries of a webhook that was disabled or deleted.
    FailPending = 1,
    /// Puts a webhook's waiting retries back in line.
    WakeWaiting = 2,
    Replay = 3,
    EraseTenant = 4,
}

type Key = [u64; 3];

impl Chore {
    const ALL: [Self; 4] = [Self::FailPending, Self::WakeWaiting, Self::Replay, Self::EraseTenant];

    pub(super) fn key(self, tenant: TenantNo, webhook: Seq) -> Key {
        [self as u64, tenant.0.into(), webhook]
    }
}

impl Ledger {
    /// Takes the first step now, so that a small chore is done by the time its request is answered.
    pub(super) fn add_chore(&mut self, chore: Chore, tenant: TenantNo, webhook: Seq) -> Result<()> {
        self.step(chore.key(tenant, webhook), [0, self.last_seq()])
    }

    pub(super) fn do_next_chore(&mut self) -> Result<()> {
        let [kind, tenant, webhook] = self.last_chore;
        for from in [[kind, tenant, webhook + 1], [0; 3]] {
            if let Some((key, left)) = self.tables.chores.scan(from..=[u64::MAX; 3], Direction::Up, 1)?.pop()
            {
                self.last_chore = key;
                self.want_upkeep(self.now().tick);
                return self.step(key, left);
            }
        }
        Ok(())
    }

    fn step(&mut self, key: Key, [from, to]: [Seq; 2]) -> Result<()> {
        let (tenant, webhook) = (TenantNo(key[1] as u32), key[2]);
        let chore = Chore::ALL.into_iter().find(|chore| *chore as u64 == key[0]);
        let next = match chore.ok_or_else(|| Error::damaged("unknown chore"))? {
            Chore::FailPending => {
                let found = FailureReason::of(self.catalog().at::<Webhook>(tenant, webhook).map(Arc::as_ref));
                let failed = State::Failed(found.unwrap_or(FailureReason::WebhookDisabled));
                self.change_pending(tenant, webhook, [from, to], |delivery| delivery.state = failed)?
            }
            Chore::WakeWaiting => self.change_pending(tenant, webhook, [from, to], Delivery::wake)?,
            Chore::Replay => self.replay_some(tenant, webhook)?.then_some(from),
            Chore::EraseTenant => self.erase_some(tenant)?.then_some(from),
        };
        if next.is_some() {
            self.want_upkeep(self.now().tick);
        }
        self.tables.chores.set(key, next.map(|next| [next, to])).map(drop)
    }

    /// Changes some of a webhook's pending deliveries, and says where to go on from if there may be more.
    fn change_pending(
        &mut self,
        tenant: TenantNo,
        webhook: Seq,
        [from, to]: [Seq; 2],
        change: impl Fn(&mut Delivery),
    ) -> Result<Option<Seq>> {
        let pending = List::deliveries(tenant, Some(webhook), DeliveryStatus::Pending);
        let seqs = self.merge(&[pending], from..=to, Direction::Up, STEP)?;
        for seq in &seqs {
            let mut delivery: Delivery = self.tables.fetch(*seq)?;
            let before = delivery.state;
            change(&mut delivery);
            if delivery.state != before {
                self.move_delivery(&delivery)?;
            }
        }
        Ok(seqs.get(STEP - 1).map(|last| last + 1))
    }

    /// Erases some of what a deleted tenant left, and says whether there may be more.
    fn erase_some(&mut self, tenant: TenantNo) -> Result<bool> {
        let mut lists = vec![List::events(tenant, None)];
        for status in JobStatus::ALL {
            let callbacks = DeliveryStatus::ALL.map(Some).into_iter().chain([None]);
            lists.extend(callbacks.map(|callback| List::jobs(tenant, None, status, callback)));
        }
        let messages = self.merge(&lists, 0..=Seq::MAX, Direction::Up, STEP)?;
        for seq in &messages {
            self.remove_message(*seq)?;
            if self.is_full() {
                return Ok(true);
            }
        }
        let number = u64::from(tenant.0);
        let rows = [number, 0]..=[number, u64::MAX];
        self.unsaved_tallies.retain(|key, _| key[0] != number);
        self.tables.pruned.set([number], None)?;
        self.tables.streaks.clear(rows.clone(), usize::MAX)?;
        self.tables.tallies.clear(rows.clone(), usize::MAX)?;
        Ok(self.tables.urls.clear(rows, STEP)? == STEP || messages.len() == STEP)
    }
}
