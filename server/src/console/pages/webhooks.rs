//! Looking at webhooks and their health.

use super::prelude::*;
use crate::model::replay::{Replay, ReplayStatus};
use crate::model::time::Seconds;
use crate::model::webhook::WebhookStatus;
use crate::model::wire::{Json, name_of};
use crate::service::deliveries::DeliveryFilter;
use crate::service::webhooks::WebhookView;

const DELIVERIES: usize = 20;

pub async fn list(visit: Arc<Visit>) -> Reply {
    let page = visit.permit::<ReadWebhooks>()?.list(visit.window()?).await?;
    let nothing = parts::empty("No webhooks yet. Add a URL, and signed events will be sent to it.", html! {});
    visit
        .screen("Webhooks")
        .lead("The URLs that events are sent to.")
        .actions(visit.offer::<ManageWebhooks>("new", "Add a webhook", "primary"))
        .show(html! { .card { (visit.paged(&page, visit.webhook_table(&page.items), nothing)) } })
}

pub async fn show(visit: Arc<Visit>) -> Reply {
    let permit = visit.permit::<ReadWebhooks>()?;
    let webhook = permit.get(visit.id.clone()).await?;
    let (filter, window) = (DeliveryFilter { status: visit.query.choice("status")? }, visit.window()?);
    let page =
        permit.deliveries(Some(visit.id.clone()), filter, Window { limit: DELIVERIES, ..window }).await?;
    let attempts = page.items.iter().filter_map(|delivery| delivery.attempts.last());
    let failed = attempts.filter(|attempt| !attempt.succeeded()).max_by_key(|attempt| attempt.at);

    let actions = html! {
        (visit.offer::<ManageWebhooks>("test", "Send a test", ""))
        (visit.offer::<ManageWebhooks>("replay", "Replay", ""))
        @match webhook.status {
            WebhookStatus::Active => (visit.action::<ManageWebhooks>("pause", "Pause")),
            WebhookStatus::Paused => (visit.action::<ManageWebhooks>("resume", "Resume")),
            WebhookStatus::Disabled => (visit.action::<ManageWebhooks>("resume", "Enable")),
        }
        (visit.offer::<ManageWebhooks>("edit", "Edit", ""))
        (visit.offer::<ManageWebhooks>("delete", "Delete", "wary"))
    };
    let nothing = parts::empty("Nothing has been sent to this webhook yet.", html! {});
    let deliveries = visit.paged(&page, visit.delivery_table(&page.items, false), nothing);
    let is_replaying = webhook.replay.as_ref().is_some_and(Replay::is_running);
    visit
        .screen(&webhook.url)
        .badge(parts::webhook_badge(&webhook))
        .lead(parts::maybe(webhook.description.as_ref()))
        .actions(actions)
        .show(html! {
            #live .stack data-live data-unsettled[is_replaying] {
                (visit.health(&webhook, failed))
                .columns {
                    (parts::card("Deliveries", visit.tabs("status", "Status", &lists::DELIVERY_STATUSES), deliveries))
                    .stack { (details(&visit, &webhook)) (signing(&visit, &webhook)) }
                }
            }
        })
}

fn details(visit: &Visit, webhook: &WebhookView) -> Markup {
    let filter = Some(&webhook.filter).filter(|filter| !filter.0.is_empty()).map(Json::of);
    let as_code = |json: Option<&Json>| html! { @if let Some(json) = json { code { (json.text()) } } };
    let timeout = webhook.timeout.unwrap_or(Seconds(visit.caller.service().policy.timeout));
    let pace = html! {
        @if webhook.ordered { "In order, one at a time" } @else {
            "Up to " (webhook.max_concurrency) " at a time"
        }
        @if let Some(rate) = webhook.rate_limit { ", " (rate) " a second" }
    };
    parts::facts(
        "Details",
        &[
            ("Id", parts::copyable(webhook.id)),
            ("Pending deliveries", html! { (text::count(webhook.pending_deliveries)) }),
            ("Latest replay", parts::maybe(webhook.replay.as_ref().map(replay))),
            ("Events", webhook.events.as_ref().map_or_else(|| html! { "All events" }, parts::tags)),
            ("Channels", parts::tags(&webhook.channels)),
            ("Filter", as_code(filter.as_ref())),
            ("Headers", parts::tags(webhook.headers.keys())),
            ("Pace", pace),
            ("Timeout", html! { (text::duration(timeout)) }),
            ("Retries", parts::maybe(webhook.retries.as_deref().map(text::gaps))),
            ("Metadata", as_code(webhook.metadata.as_ref())),
            ("Created", visit.moment(webhook.created_at)),
        ],
    )
}

fn signing(visit: &Visit, webhook: &WebhookView) -> Markup {
    parts::card(
        "Signing",
        visit.offer::<ManageWebhooks>("rotate", "Rotate", ""),
        parts::definitions(&[
            ("Scheme", parts::tags([name_of(&webhook.scheme)])),
            ("Signature header", parts::tags(&webhook.signature_header)),
            ("Public key", parts::maybe(webhook.public_key.as_ref().map(parts::copyable))),
            (
                "The previous secret signs until",
                parts::maybe(webhook.previous_secret_expires_at.map(|at| visit.moment(at))),
            ),
        ]),
    )
}

fn replay(replay: &Replay) -> Markup {
    html! {
        @match replay.status {
            ReplayStatus::Running => (parts::badge(Tone::Busy, "Running")),
            ReplayStatus::Done => (parts::badge(Tone::Good, "Done")),
            ReplayStatus::Cancelled => (parts::badge(Tone::Plain, "Cancelled")),
        }
        " " (text::count(replay.queued)) " queued, from " (text::time(replay.since))
    }
}
