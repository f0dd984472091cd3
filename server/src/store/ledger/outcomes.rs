//! Recording attempts, and what they mean for the delivery and for its webhook.

use std::sync::Arc;

use serde_json::json;

use super::Ledger;
use super::chores::Chore;
use crate::model::attempt::Attempt;
use crate::model::delivery::{Delivery, FailureReason, MessageRef, State};
use crate::model::health::{self, Verdict};
use crate::model::id::Kind;
use crate::model::job::Route;
use crate::model::limits::ATTEMPTS_KEPT;
use crate::model::time::Timestamp;
use crate::model::webhook::{DisabledReason, Webhook, WebhookStatus, origin};
use crate::store::{Change, Report, Result};

impl Ledger {
    pub(crate) fn record(
        &mut self,
        Report { lane, delivery: seq, url_version, outcome }: Report,
    ) -> Result<()> {
        self.tally(lane.tenant, &outcome.attempt);
        let Some(mut delivery) = self.tables.get::<Delivery>(seq)? else {
            self.changes.push(Change::Settled { lane, delivery: seq, due: None });
            return Ok(());
        };
        let webhook =
            delivery.webhook().and_then(|id| self.catalog().get::<Webhook>(lane.tenant, id).cloned());
        let is_event = matches!(delivery.message, MessageRef::Event(_));
        let default_gaps = if is_event { &self.policy.event_retries } else { &self.policy.job_retries };
        let gaps = webhook.as_ref().and_then(|webhook| webhook.retries.as_ref()).unwrap_or(default_gaps);
        let was_pending = delivery.due().is_some();
        delivery.settle(&outcome, gaps, rand::random(), self.now().tick);
        if let (Route::Webhook { url_version: shown, .. }, Some(used)) = (&mut delivery.route, url_version) {
            *shown = used;
        }

        // What a webhook's former URL says is no judgement of the webhook.
        let judged =
            webhook.filter(|webhook| Some(webhook.url_version) == url_version && !webhook.is_disabled());
        let gone = judged.is_some() && is_event && was_pending && outcome.attempt.status_code == Some(410);
        if gone {
            delivery.state = State::Failed(FailureReason::WebhookDisabled);
        }
        self.save_delivery(&delivery)?;
        self.changes.push(Change::Settled { lane, delivery: seq, due: delivery.due() });
        let failed_at = outcome.attempt.failure().map(|_| outcome.attempt.at);
        self.keep_attempt(&delivery, outcome.attempt)?;
        if was_pending
            && matches!(
                delivery.state,
                State::Failed(FailureReason::Exhausted | FailureReason::DestinationRefused)
            )
        {
            self.alert_exhausted(&delivery)?;
        }
        match judged {
            Some(webhook) if gone => self.disable(&webhook, DisabledReason::Gone),
            Some(webhook) => self.judge(&webhook, failed_at),
            None => Ok(()),
        }
    }

    /// Takes in one more attempt at the webhook's present URL: a success, or a failure with when it began.
    pub fn judge(&mut self, webhook: &Arc<Webhook>, failed_at: Option<Timestamp>) -> Result<()> {
        let (before, now) = (self.streak(webhook)?, self.now());
        let failure = failed_at.map(|at| now.tick_of(at));
        let (after, verdict) = health::judge(before, failure, self.policy.disable_after, now.tick);
        if after != before {
            self.set_streak(webhook, after)?;
        }
        match verdict {
            None => Ok(()),
            Some(Verdict::Disable) => self.disable(webhook, DisabledReason::Failing),
            Some(Verdict::Failing) => self.alert_webhook("webhook.failing", webhook),
            Some(Verdict::Recovered) => {
                self.add_chore(Chore::WakeWaiting, webhook.tenant, webhook.id.seq)?;
                self.alert_webhook("webhook.recovered", webhook)
            }
        }
    }

    fn keep_attempt(&mut self, delivery: &Delivery, attempt: Attempt) -> Result<()> {
        self.tables.attempts.set([delivery.id.seq, delivery.attempts.into()], Some(attempt))?;
        match delivery.attempts.checked_sub(ATTEMPTS_KEPT) {
            Some(old) => self.tables.attempts.set([delivery.id.seq, old.into()], None).map(drop),
            None => Ok(()),
        }
    }

    fn disable(&mut self, webhook: &Webhook, reason: DisabledReason) -> Result<()> {
        let disabled =
            Webhook { status: WebhookStatus::Disabled, disabled_reason: Some(reason), ..webhook.clone() };
        let disabled = self.save_webhook(disabled)?;
        self.alert_webhook("webhook.disabled", &disabled)
    }

    fn alert_webhook(&mut self, event_type: &str, webhook: &Webhook) -> Result<()> {
        self.alert(event_type, webhook.tenant, |ledger| {
            Ok(json!({
                "webhook_id": Kind::Webhook.show(webhook.id),
                "origin": origin(&webhook.url),
                "pending_deliveries": ledger.pending_deliveries(webhook),
                "disabled_reason": webhook.disabled_reason,
            }))
        })
    }

    fn alert_exhausted(&mut self, delivery: &Delivery) -> Result<()> {
        self.alert("delivery.exhausted", delivery.tenant, |ledger| {
            let view = ledger.delivery_view(delivery)?;
            let last = view.attempts.last();
            Ok(json!({
                "delivery_id": view.id,
                "message_id": view.message_id,
                "type": view.r#type,
                "webhook_id": view.webhook_id,
                "origin": origin(&view.url),
                "attempts": delivery.attempts,
                "status_code": last.and_then(|attempt| attempt.status_code),
                "error": last.and_then(Attempt::failure),
            }))
        })
    }
}
