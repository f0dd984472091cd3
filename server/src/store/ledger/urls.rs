//! The URLs that webhooks have had, kept for as long as a delivery or a job may show one.

use super::Ledger;
use super::retention::STEP;
use crate::model::id::Seq;
use crate::model::tenant::TenantNo;
use crate::model::webhook::Webhook;
use crate::store::Result;
use crate::store::engine::Direction;
use crate::store::records::{EventRow, JobRow};

impl Ledger {
    /// Returns the URL's version.
    pub(super) fn add_url(&mut self, webhook: &Webhook) -> Result<Seq> {
        let version = self.new_seq();
        self.tables.urls.set([webhook.tenant.0.into(), version], Some(webhook.url.clone()))?;
        Ok(version)
    }

    pub(super) fn past_url(&mut self, tenant: TenantNo, version: Seq) -> Result<String> {
        Ok(self.tables.urls.get([tenant.0.into(), version])?.cloned().unwrap_or_default())
    }

    /// Notes that no message from now on goes to the webhook's present URL.
    pub(super) fn retire_url(&mut self, webhook: &Webhook) -> Result<()> {
        let retired = self.new_seq();
        self.want_upkeep(self.now().tick);
        self.tables
            .retired_urls
            .set([retired], Some([webhook.tenant.0.into(), webhook.url_version]))
            .map(drop)
    }

    /// Removes the URLs that were retired before the oldest message that is left.
    pub(super) fn prune_urls(&mut self) -> Result<()> {
        let event = self.tables.after::<EventRow>(0, 1)?.pop().map_or(Seq::MAX, |(seq, _)| seq);
        let job = self.tables.after::<JobRow>(0, 1)?.pop().map_or(Seq::MAX, |(seq, _)| seq);
        let unused = self.tables.retired_urls.scan([0]..=[event.min(job)], Direction::Up, STEP)?;
        if unused.len() == STEP {
            self.want_upkeep(self.now().tick);
        }
        for (retired, url) in unused {
            self.tables.urls.set(url, None)?;
            self.tables.retired_urls.set(retired, None)?;
        }
        Ok(())
    }
}
