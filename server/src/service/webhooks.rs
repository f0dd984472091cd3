//! Registering, changing, testing and replaying webhooks.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::access::{ManageWebhooks, ReadWebhooks};
use super::fields::{self, present};
use super::probes::Probe;
use super::rotation::{Rotation, SecretView};
use super::webhook_input::WebhookInput;
use super::{Idempotency, Permit, Result};
use crate::dispatch::{Target, shipment_to};
use crate::model::answer::Answer;
use crate::model::attempt::Attempt;
use crate::model::id::{Kind, PublicId};
use crate::model::limits;
use crate::model::matching::Filter;
use crate::model::paging::{Page, Window};
use crate::model::parcel::Letter;
use crate::model::problem::{Code, Problem};
use crate::model::replay::{Include, Replay};
use crate::model::signing::{Scheme, Secret};
use crate::model::time::{Seconds, Timestamp};
use crate::model::webhook::{DisabledReason, Webhook, WebhookStatus, origin};
use crate::model::wire::{self, Json};
use crate::store::{self, Ledger};

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Webhook)]
pub struct WebhookView {
    pub id: PublicId,
    pub object: &'static str,
    pub url: String,
    pub status: WebhookStatus,
    pub disabled_reason: Option<DisabledReason>,
    /// Null means all.
    pub events: Option<Vec<String>>,
    pub channels: Vec<String>,
    pub filter: Filter,
    pub description: Option<String>,
    pub metadata: Option<Json>,
    /// The names of the custom headers. Their values are write-only, and shown as null.
    pub headers: BTreeMap<String, Option<String>>,
    pub scheme: Scheme,
    pub signature_header: Option<String>,
    /// Null means the server's.
    pub timeout: Option<Seconds>,
    /// Null means the server's.
    pub retries: Option<Vec<Seconds>>,
    pub ordered: bool,
    pub rate_limit: Option<f64>,
    pub max_concurrency: u32,
    pub verify_endpoint: bool,
    pub pending_deliveries: u64,
    /// When its present run of failures began, if its last attempt failed.
    pub failing_since: Option<Timestamp>,
    /// The latest replay.
    pub replay: Option<Replay>,
    pub previous_secret_expires_at: Option<Timestamp>,
    pub created_at: Timestamp,
    /// Shown only by the request that set it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signing_secret: Option<Secret>,
    /// For `ed25519`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub public_key: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sample {
    /// `webhook.test` if absent.
    pub r#type: Option<String>,
    #[serde(deserialize_with = "present")]
    pub data: Option<Json>,
}

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplayInput {
    pub since: Timestamp,
    pub until: Option<Timestamp>,
    pub include: Option<Include>,
}

impl Permit<ReadWebhooks> {
    pub async fn list(&self, window: Window) -> Result<Page<WebhookView>> {
        self.read(move |ledger, tenant| {
            ledger.list(tenant, window).try_map(|it| WebhookView::of(&it, ledger))
        })
        .await
    }

    pub async fn get(&self, id: String) -> Result<WebhookView> {
        self.read(move |ledger, tenant| WebhookView::of(&*ledger.find(tenant, &id)?, ledger)).await
    }
}

impl Permit<ManageWebhooks> {
    pub async fn create(
        &self,
        input: WebhookInput,
        idempotency: Option<Idempotency>,
    ) -> Result<Answer<WebhookView>> {
        let (once, auditor) = (self.once(idempotency)?, self.auditor());
        let mut webhook = input.create(self.tenant, &self.service.policy.style)?;
        // A repeat must not be refused because DNS or the endpoint now answers differently.
        if let Some(answer) = self.read(move |ledger, _| ledger.recall(once)).await? {
            return Ok(Answer::Repeat(answer));
        }
        self.service.outbound.check_destination("url", &webhook.url).await?;
        if webhook.verify_endpoint {
            self.challenge(&webhook).await?;
        }
        self.write(move |ledger, tenant| {
            ledger.once(once, |ledger| {
                ledger.check_count::<Webhook>(tenant, limits::WEBHOOKS_PER_TENANT)?;
                ledger.check_last_room()?;
                (webhook.id, webhook.created_at) = (ledger.new_id(), ledger.now().wall);
                let webhook = ledger.save_webhook(webhook)?;
                auditor.record(ledger, "webhook.created", tenant, details(&webhook))?;
                Ok(WebhookView::of(&webhook, ledger)?.with_secret(&webhook))
            })
        })
        .await
    }

    pub async fn change(&self, id: String, input: WebhookInput) -> Result<WebhookView> {
        let old = self.find(&id)?;
        let draft = input.clone().apply((*old).clone())?;
        if draft.url != old.url {
            self.service.outbound.check_destination("url", &draft.url).await?;
        }
        if draft.verify_endpoint && (draft.url != old.url || !old.verify_endpoint) {
            self.challenge(&draft).await?;
        }
        let auditor = self.auditor();
        self.write(move |ledger, tenant| {
            // Applied again, since the webhook may have changed during the checks above.
            let old = ledger.find::<Webhook>(tenant, &id)?;
            let webhook = input.apply((*old).clone())?;
            // Resuming a webhook may be just what frees the disk.
            if webhook.status == old.status || webhook.url != old.url {
                ledger.check_last_room()?;
            }
            let webhook = ledger.save_webhook(webhook)?;
            let new_secret = webhook.secrets.current != old.secrets.current;
            let mut details = details(&webhook);
            (details["url_changed"], details["secret_changed"]) =
                ((webhook.url != old.url).into(), new_secret.into());
            auditor.record(ledger, "webhook.updated", tenant, details)?;
            let view = WebhookView::of(&webhook, ledger)?;
            Ok(if new_secret { view.with_secret(&webhook) } else { view })
        })
        .await
    }

    pub async fn delete(&self, id: String) -> Result<()> {
        let auditor = self.auditor();
        self.write(move |ledger, tenant| {
            let webhook = ledger.find::<Webhook>(tenant, &id)?;
            ledger.delete_webhook(webhook.clone())?;
            auditor.record(ledger, "webhook.deleted", tenant, details(&webhook))
        })
        .await
    }

    pub async fn rotate_secret(
        &self,
        id: String,
        rotation: Rotation,
        idempotency: Option<Idempotency>,
    ) -> Result<Answer<SecretView>> {
        let (once, auditor) = (self.once(idempotency)?, self.auditor());
        self.write(move |ledger, tenant| {
            ledger.once(once, |ledger| {
                let (old, now) = (ledger.find::<Webhook>(tenant, &id)?, ledger.now().wall);
                let secrets = rotation.apply(&old.secrets, old.style.scheme, now)?;
                let webhook = ledger.save_webhook(Webhook { secrets, ..(*old).clone() })?;
                auditor.record(ledger, "webhook.secret_rotated", tenant, details(&webhook))?;
                Ok(SecretView::of(&webhook.secrets, webhook.style.scheme, now))
            })
        })
        .await
    }

    /// Sends one sample now, whatever the webhook's status. It is not stored or retried, but a success counts
    /// as a recovery, so that retries which are waiting go out.
    pub async fn test(&self, id: String, sample: Sample) -> Result<Attempt> {
        let webhook = self.find(&id)?;
        let event_type = fields::event_type("type", sample.r#type.as_deref().unwrap_or("webhook.test"))?;
        let data =
            sample.data.unwrap_or_else(|| Json::of(&json!({"webhook_id": Kind::Webhook.show(webhook.id)})));
        limits::check_bytes("data", data.text().len(), limits::MESSAGE_BYTES)?;
        let _probe = self.probe()?;
        let message_id = Kind::Event.show(self.write(|ledger, _| Ok(ledger.new_id())).await?).to_string();
        let body = wire::envelope(&event_type, self.service.now(), &data, 0).into();
        let letter = Letter { message_id, body, content_type: None, one_off: None };
        let target = Target::Webhook(webhook);
        let attempt = target.send(&letter, &self.service.outbound, self.service.policy.timeout).await.attempt;
        if attempt.succeeded() {
            self.write(move |ledger, tenant| {
                ledger.find(tenant, &id).map_or(Ok(()), |it| ledger.judge(&it, None))
            })
            .await?;
        }
        Ok(attempt)
    }

    pub async fn replay(
        &self,
        id: String,
        input: ReplayInput,
        idempotency: Option<Idempotency>,
    ) -> Result<Answer<WebhookView>> {
        if input.until.is_some_and(|until| until < input.since) {
            return Err(Problem::invalid("until", "is before `since`"));
        }
        let now = self.service.now();
        if input.since.since(now) > limits::CLOCK_LEEWAY {
            return Err(Problem::invalid(
                "since",
                format_args!("is in the future; the server's time is {now}"),
            ));
        }
        let once = self.once(idempotency)?;
        self.write(move |ledger, tenant| {
            ledger.once(once, |ledger| {
                let webhook = ledger.find(tenant, &id)?;
                ledger.start_replay(&webhook, input.since, input.until, input.include.unwrap_or_default())?;
                WebhookView::of(&*ledger.find(tenant, &id)?, ledger)
            })
        })
        .await
    }

    fn find(&self, id: &str) -> Result<Arc<Webhook>> {
        self.service.store.catalog().find(self.tenant, id).cloned()
    }

    async fn challenge(&self, webhook: &Webhook) -> Result<()> {
        if webhook.style.scheme == Scheme::Ed25519 && webhook.id.seq == 0 {
            let detail = "needs the webhook's id with `ed25519`: create the webhook paused, give the receiver its id \
                          and public key, and then set `verify_endpoint` and `status` in one change";
            return Err(Problem::invalid("verify_endpoint", detail));
        }
        let (_probe, endpoint_id) = (self.probe()?, Kind::Webhook.show(webhook.id).to_string());
        let message_id = super::random_token("challenge_");
        let mut shipment = shipment_to(webhook, &endpoint_id, self.service.policy.timeout);
        shipment.message_id = &message_id;
        self.service.outbound.challenge(shipment).await
    }

    fn probe(&self) -> Result<Probe<'_>> {
        if self.service.policy.hold_deliveries {
            return Err(Problem::new(
                Code::Conflict,
                "this server was started with --hold-deliveries, and sends nothing",
            ));
        }
        self.service.probes.start(self.tenant)
    }
}

fn details(webhook: &Webhook) -> Value {
    json!({"webhook_id": Kind::Webhook.show(webhook.id), "origin": origin(&webhook.url), "status": webhook.status})
}

impl WebhookView {
    pub(super) fn of(webhook: &Webhook, ledger: &mut Ledger) -> store::Result<Self> {
        let (now, style, subscription) = (ledger.now(), &webhook.style, webhook.subscription.clone());
        let secret = SecretView::of(&webhook.secrets, style.scheme, now.wall);
        Ok(Self {
            id: Kind::Webhook.show(webhook.id),
            object: Kind::Webhook.name(),
            url: webhook.url.clone(),
            status: webhook.status,
            disabled_reason: webhook.disabled_reason,
            events: subscription.events,
            channels: subscription.channels,
            filter: subscription.filter,
            description: webhook.description.clone(),
            metadata: webhook.metadata.clone(),
            headers: webhook.headers.iter().map(|(name, _)| (name.clone(), None)).collect(),
            scheme: style.scheme,
            signature_header: (style.scheme == Scheme::Timestamped).then(|| style.signature_header.clone()),
            timeout: webhook.timeout.map(Seconds),
            retries: webhook.retries.as_ref().map(|gaps| gaps.iter().copied().map(Seconds).collect()),
            ordered: webhook.pace.ordered,
            rate_limit: webhook.pace.rate_limit,
            max_concurrency: webhook.pace.max_concurrency,
            verify_endpoint: webhook.verify_endpoint,
            pending_deliveries: ledger.pending_deliveries(webhook),
            failing_since: ledger.streak(webhook)?.map(|streak| now.wall_at(streak.since)),
            replay: webhook.replay.clone(),
            previous_secret_expires_at: secret.previous_secret_expires_at,
            created_at: webhook.created_at,
            signing_secret: None,
            public_key: secret.public_key,
        })
    }

    fn with_secret(self, webhook: &Webhook) -> Self {
        Self { signing_secret: self.public_key.is_none().then(|| webhook.secrets.current.clone()), ..self }
    }
}
