//! Pausing, testing, replaying, rotating and deleting a webhook.

use super::prelude::*;
use super::secrets;
use crate::console::view::{diagnosis, timeline};
use crate::model::webhook::WebhookStatus;
use crate::service::Permit;
use crate::service::webhook_input::WebhookInput;
use crate::service::webhooks::{ReplayInput, Sample, WebhookView};

const INCLUDES: [(&str, &str); 2] = [
    ("failed", "What failed, is waiting, or was missed while disabled"),
    ("all", "Everything, even what was delivered"),
];

pub async fn pause(visit: Arc<Visit>) -> Reply {
    set_status(&visit, WebhookStatus::Paused).await?;
    redirect(&visit.to(visit.parent()))
}

pub async fn resume(visit: Arc<Visit>) -> Reply {
    set_status(&visit, WebhookStatus::Active).await?;
    visit.finish_above(parts::done("The webhook is active"))
}

pub async fn test(visit: Arc<Visit>) -> Reply {
    let (permit, webhook) = open(&visit).await?;
    let form = visit.form([("type", "webhook.test".to_owned())]);
    let sent = form.submit(async {
        permit.test(visit.id.clone(), Sample { r#type: form.text("type"), data: form.json("data")? }).await
    });
    if let Some(attempt) = sent.await {
        let (tone, verdict) =
            if attempt.succeeded() { (Tone::Good, "arrived") } else { (Tone::Bad, "did not arrive") };
        let (outcome, took) = (diagnosis::outcome(&attempt), text::milliseconds(attempt.duration_ms.into()));
        let details = html! { (diagnosis::cause(&attempt)) (timeline::reply(&attempt)) };
        return visit.finish_above(parts::callout(
            tone,
            format!("The test {verdict}: {outcome}, {took}"),
            details,
        ));
    }
    let controls = html! {
        (form.field("type", "Event type"))
        (form.field("data", "Data").lines(5)
            .help("Any JSON. A test is signed like any event, but is not stored or retried"))
    };
    visit.screen("Send a test").lead(webhook.url).ask(&form, controls, "Send test")
}

pub async fn replay(visit: Arc<Visit>) -> Reply {
    let (permit, webhook) = open(&visit).await?;
    let form = visit.form([("since", text::for_picker(webhook.failing_since.unwrap_or(webhook.created_at)))]);
    let started = form.submit(async {
        let since = form.time("since")?.ok_or_else(|| Problem::invalid("since", "is required"))?;
        let input = ReplayInput { since, until: form.time("until")?, include: form.choice("include")? };
        permit.replay(visit.id.clone(), input, None).await
    });
    if started.await.is_some() {
        return visit.finish_above(parts::done("The replay has started"));
    }
    let controls = html! {
        .halves {
            (form.field("since", "From (UTC)").time().required())
            (form.field("until", "To (UTC)").time().help("Leave it empty for now"))
        }
        (form.field("include", "Send again").select(fields::choices(&INCLUDES))
            .help("Messages keep their ids, so the receiver can drop those that it has"))
    };
    visit.screen("Replay").lead(webhook.url).ask(&form, controls, "Start replay")
}

pub async fn rotate(visit: Arc<Visit>) -> Reply {
    let (permit, webhook) = open(&visit).await?;
    secrets::rotate(&visit, &webhook.url, |rotation| permit.rotate_secret(visit.id.clone(), rotation, None))
        .await
}

pub async fn delete(visit: Arc<Visit>) -> Reply {
    let ((permit, webhook), form) = (open(&visit).await?, visit.form([]));
    if form.submit(permit.delete(visit.id.clone())).await.is_some() {
        return visit.finish(&visit.to("/webhooks"), parts::done("Webhook deleted"));
    }
    let consequences = html! {
        p { "Nothing more will be sent to " strong { (webhook.url) } ". This cannot be undone." }
        @if webhook.pending_deliveries > 0 {
            p {
                (text::counted(webhook.pending_deliveries, "pending delivery", "pending deliveries")) " will fail."
            }
        }
    };
    visit.screen("Delete this webhook?").confirm(&form, consequences, "Delete webhook")
}

async fn open(visit: &Visit) -> Result<(Permit<ManageWebhooks>, WebhookView)> {
    Ok((visit.permit()?, visit.permit::<ReadWebhooks>()?.get(visit.id.clone()).await?))
}

async fn set_status(visit: &Visit, status: WebhookStatus) -> Result<WebhookView> {
    let change = WebhookInput { status: Some(status), ..WebhookInput::default() };
    visit.permit::<ManageWebhooks>()?.change(visit.id.clone(), change).await
}
