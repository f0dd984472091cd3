//! Changing a webhook, with all that follows for its deliveries.

use std::sync::Arc;

use super::Ledger;
use super::chores::Chore;
use crate::model::delivery::LaneId;
use crate::model::health::Streak;
use crate::model::key::Key;
use crate::model::replay::ReplayStatus;
use crate::model::tenant::{Pipeline, TenantNo};
use crate::model::webhook::{Webhook, WebhookStatus};
use crate::store::engine::Direction;
use crate::store::records::Setting;
use crate::store::{Change, Result};

impl Ledger {
    pub fn save_webhook(&mut self, mut webhook: Webhook) -> Result<Arc<Webhook>> {
        let (now, tenant, seq) = (self.now(), webhook.tenant, webhook.id.seq);
        let old = self.catalog().at::<Webhook>(tenant, seq).cloned();
        if old.as_ref().is_none_or(|old| old.url != webhook.url) {
            old.iter().try_for_each(|old| self.retire_url(old))?;
            webhook.url_version = self.add_url(&webhook)?;
        }
        webhook.note_outage(self.new_seq());
        if !webhook.is_disabled() {
            webhook.disabled_reason = None;
        } else if let Some(replay) = webhook.replay.as_mut().filter(|replay| replay.is_running()) {
            replay.end(ReplayStatus::Cancelled, now.wall);
        }
        let webhook = self.save(webhook)?;
        let Some(old) = old.filter(|old| (old.status, old.pace) != (webhook.status, webhook.pace)) else {
            return Ok(webhook);
        };

        self.changes.push(Change::Reconfigured(webhook.lane()));
        if webhook.is_disabled() {
            self.add_chore(Chore::FailPending, tenant, seq)?;
        } else if webhook.pace.ordered && !old.pace.ordered {
            // Several deliveries may be waiting out gaps. In line, they go in the order that they first had.
            self.add_chore(Chore::WakeWaiting, tenant, seq)?;
        }
        if let Some(streak) = self.streak(&webhook)?.filter(|_| old.status != WebhookStatus::Active) {
            self.set_streak(&webhook, Some(Streak { counted_from: now.tick, ..streak }))?;
        }
        Ok(webhook)
    }

    /// Its pending deliveries fail, and keys and pipelines that had it as their default no longer do.
    pub fn delete_webhook(&mut self, webhook: Arc<Webhook>) -> Result<()> {
        let (tenant, id) = (webhook.tenant, Some(webhook.id));
        self.revise(tenant, |key: &Key| {
            (key.default_webhook == id).then(|| Key { default_webhook: None, ..key.clone() })
        })?;
        self.revise(tenant, |pipeline: &Pipeline| {
            (pipeline.default_webhook == id).then(|| Pipeline { default_webhook: None, ..pipeline.clone() })
        })?;
        self.set_streak(&webhook, None)?;
        self.retire_url(&webhook)?;
        self.remove_setting(&Setting::Webhook(webhook.clone()))?;
        self.changes.push(Change::Reconfigured(webhook.lane()));
        self.add_chore(Chore::FailPending, tenant, webhook.id.seq)
    }

    /// The run of failures that the webhook is in, if its last attempt failed.
    pub fn streak(&mut self, webhook: &Webhook) -> Result<Option<Streak>> {
        Ok(self.tables.streaks.get(streak_key(webhook.lane()))?.copied())
    }

    /// Up to `limit` runs of failures of active webhooks, in the order of their tenants.
    pub fn streaks(&mut self, limit: usize) -> Result<Vec<(TenantNo, Streak)>> {
        let streaks = self.tables.streaks.scan([0; 2]..=[u64::MAX; 2], Direction::Up, limit)?;
        let catalog = self.catalog();
        let if_active = |([tenant, seq], streak): ([u64; 2], Streak)| {
            let webhook = catalog.at::<Webhook>(TenantNo(tenant as u32), seq)?;
            (webhook.status == WebhookStatus::Active).then_some((webhook.tenant, streak))
        };
        Ok(streaks.into_iter().filter_map(if_active).collect())
    }

    pub fn pending_deliveries(&self, webhook: &Webhook) -> u64 {
        self.backlog.get(&webhook.lane()).copied().unwrap_or(0)
    }

    pub(super) fn set_streak(&mut self, webhook: &Webhook, streak: Option<Streak>) -> Result<()> {
        self.tables.streaks.set(streak_key(webhook.lane()), streak).map(drop)
    }
}

fn streak_key(lane: LaneId) -> [u64; 2] {
    [lane.tenant.0.into(), lane.subject]
}
