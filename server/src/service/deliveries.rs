//! Looking at deliveries, and retrying them.

use std::sync::Arc;

use serde::Deserialize;
use utoipa::IntoParams;

use super::access::{ManageWebhooks, ReadEvents, ReadWebhooks};
use super::webhooks::WebhookView;
use super::{Idempotency, Permit, Result};
use crate::model::answer::Answer;
use crate::model::delivery::{DeliveryStatus, DeliveryView};
use crate::model::id::Kind;
use crate::model::job::Callback;
use crate::model::key::Scope;
use crate::model::paging::{Page, Window};
use crate::model::parcel::Letter;
use crate::model::problem::Problem;
use crate::model::stats::Tally;
use crate::model::time::Timestamp;
use crate::model::webhook::{Webhook, WebhookStatus};

#[derive(Clone, Copy, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct DeliveryFilter {
    #[param(inline)]
    pub status: Option<DeliveryStatus>,
}

/// How a tenant's deliveries have been going.
#[derive(Clone, Debug)]
pub struct Overview {
    /// The five-minute buckets that had attempts, oldest first.
    pub tallies: Vec<(Timestamp, Tally)>,
    pub pending: u64,
    pub webhooks: usize,
    /// Up to 50 of the webhooks that are not active, or whose last attempt failed.
    pub troubled: Vec<WebhookView>,
}

/// A tenant with webhooks whose last attempt failed.
#[derive(Clone, Debug)]
pub struct FailingTenant {
    pub id: String,
    pub webhooks: usize,
    /// When the longest of their runs of failures began.
    pub since: Timestamp,
}

/// How many failing webhooks a look across tenants takes in.
const STREAKS: usize = 5000;

impl Permit<ReadWebhooks> {
    pub async fn delivery(&self, id: String) -> Result<DeliveryView> {
        self.read(move |ledger, tenant| ledger.delivery(tenant, &id)).await
    }

    /// What a delivery sends. A callback to a one-off URL is shown only to those who may read any job.
    pub async fn delivery_letter(&self, id: String) -> Result<Option<Arc<Letter>>> {
        let letter = self.read(move |ledger, tenant| ledger.delivery_letter(tenant, &id)).await?;
        Ok(Some(letter)
            .filter(|it| it.one_off.is_none() || self.holds(Scope::Publish) || self.holds(Scope::Read)))
    }

    /// The tenant's deliveries, or those of one webhook.
    pub async fn deliveries(
        &self,
        webhook: Option<String>,
        filter: DeliveryFilter,
        window: Window,
    ) -> Result<Page<DeliveryView>> {
        self.read(move |ledger, tenant| {
            let webhook = webhook.map(|id| ledger.find::<Webhook>(tenant, &id)).transpose()?;
            ledger.deliveries(tenant, webhook.map(|webhook| webhook.id), filter.status, window)
        })
        .await
    }

    /// The deliveries of an event or a job, whose id is all that a receiver sees of them.
    pub async fn deliveries_of(&self, message: String, window: Window) -> Result<Page<DeliveryView>> {
        self.read(move |ledger, tenant| {
            if Kind::Event.parse(&message).is_some() {
                return ledger.event_deliveries(tenant, &message, None, window);
            }
            let Callback::Queued { delivery, .. } = ledger.job(tenant, None, &message)?.callback else {
                return Err(Problem::not_found("job", message).into());
            };
            let delivery = ledger.delivery(tenant, &Kind::Delivery.show(delivery).to_string())?;
            Ok(Page { items: vec![delivery], next: None })
        })
        .await
    }

    /// The other tenants that are in trouble, the latest first. None unless the caller spans tenants.
    pub async fn failing_tenants(&self) -> Result<Vec<FailingTenant>> {
        if !self.spans_tenants() {
            return Ok(Vec::new());
        }
        self.read(|ledger, own| {
            let (streaks, now, catalog) = (ledger.streaks(STREAKS)?, ledger.now(), ledger.catalog());
            let failing = streaks.chunk_by(|a, b| a.0 == b.0).filter_map(|run| {
                let id = catalog.tenant(run[0].0).filter(|tenant| tenant.number != own)?.id.clone();
                let since = now.wall_at(run.iter().map(|(_, streak)| streak.since).min()?);
                Some(FailingTenant { id, webhooks: run.len(), since })
            });
            let mut failing: Vec<_> = failing.collect();
            failing.sort_by_key(|tenant| std::cmp::Reverse(tenant.since));
            Ok(failing)
        })
        .await
    }

    pub async fn overview(&self, since: Timestamp) -> Result<Overview> {
        self.read(move |ledger, tenant| {
            let webhooks: Vec<Arc<Webhook>> = ledger.catalog().all(tenant).cloned().collect();
            let mut troubled = Vec::new();
            for webhook in &webhooks {
                if troubled.len() < 50
                    && (webhook.status != WebhookStatus::Active || ledger.streak(webhook)?.is_some())
                {
                    troubled.push(WebhookView::of(webhook, ledger)?);
                }
            }
            let (tallies, pending) = (ledger.tallies(tenant, since)?, ledger.backlog(Some(tenant)));
            Ok(Overview { tallies, pending, webhooks: webhooks.len(), troubled })
        })
        .await
    }
}

impl Permit<ReadEvents> {
    pub async fn deliveries(
        &self,
        event: String,
        filter: DeliveryFilter,
        window: Window,
    ) -> Result<Page<DeliveryView>> {
        self.read(move |ledger, tenant| ledger.event_deliveries(tenant, &event, filter.status, window)).await
    }
}

impl Permit<ManageWebhooks> {
    pub async fn retry(
        &self,
        delivery: String,
        idempotency: Option<Idempotency>,
    ) -> Result<Answer<DeliveryView>> {
        let once = self.once(idempotency)?;
        self.write(move |ledger, tenant| ledger.once(once, |ledger| ledger.retry_delivery(tenant, &delivery)))
            .await
    }
}
