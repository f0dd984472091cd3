//! Deliveries: whether each arrived, and why not.

use super::attachment;
use super::finding::found;
use super::prelude::*;
use crate::model::delivery::{DeliveryStatus, DeliveryView};
use crate::service::deliveries::DeliveryFilter;
use crate::service::webhooks::WebhookView;

pub async fn list(visit: Arc<Visit>) -> Reply {
    let (permit, window) = (visit.permit::<ReadWebhooks>()?, visit.window()?);
    let (page, lead, filters) = match visit.query.text("message") {
        Some(id) => (
            permit.deliveries_of(id.clone(), window).await?,
            html! { "Those of " code { (id) } "." },
            html! {},
        ),
        None => (
            permit.deliveries(None, DeliveryFilter { status: visit.query.choice("status")? }, window).await?,
            html! { "Each message on its way to one destination." },
            visit.filters(visit.tabs("status", "Status", &lists::DELIVERY_STATUSES), html! {}),
        ),
    };
    let nothing = parts::empty("Nothing has been sent yet.", html! {});
    let table = visit.paged(&page, visit.delivery_table(&page.items, true), nothing);
    visit.screen("Deliveries").lead(lead).show(html! { (filters) .card { (table) } })
}

pub async fn show(visit: Arc<Visit>) -> Reply {
    let permit = visit.permit::<ReadWebhooks>()?;
    let delivery = permit.delivery(visit.id.clone()).await?;
    let (letter, verdict) =
        (permit.delivery_letter(visit.id.clone()).await?, verdict(&visit, &delivery).await?);
    let verb = match delivery.status {
        DeliveryStatus::Pending => "Try now",
        DeliveryStatus::Delivered => "Send again",
        DeliveryStatus::Failed => "Retry",
    };
    let (kind, name) = if delivery.is_callback { (Kind::Job, "Job") } else { (Kind::Event, "Event") };
    let details = parts::facts(
        "Details",
        &[
            ("Id", parts::copyable(delivery.id)),
            (name, visit.link(kind, &delivery.message_id)),
            ("Webhook", visit.link_to(delivery.webhook_id)),
            ("Created", visit.moment(delivery.created_at)),
        ],
    );
    visit
        .screen(&delivery.r#type)
        .badge(parts::delivery_badge(&delivery))
        .lead(html! { "To " (delivery.url) })
        .actions(visit.action::<ManageWebhooks>("retry", verb))
        .show(html! {
            #verdict data-live data-unsettled[delivery.status == DeliveryStatus::Pending] { (verdict) }
            .columns {
                .stack {
                    #live data-live {
                        (parts::card("Attempts", html! {}, visit.delivery_timeline(&delivery)))
                    }
                    @if let Some(letter) = letter {
                        (code::body("Body", &letter.body, Some(visit.below("body"))))
                    }
                }
                (details)
            }
        })
}

pub async fn download(visit: Arc<Visit>) -> Reply {
    let letter = visit.permit::<ReadWebhooks>()?.delivery_letter(visit.id.clone()).await?;
    let hidden =
        || Problem::new(Code::Forbidden, "this callback’s body is shown only to those who may read its job");
    attachment(&visit, letter.ok_or_else(hidden)?.body.clone())
}

pub async fn retry(visit: Arc<Visit>) -> Reply {
    match visit.permit::<ManageWebhooks>()?.retry(visit.id.clone(), None).await {
        Err(problem) if problem.code == Code::Conflict => visit.finish_above(parts::callout(
            Tone::Warn,
            "It cannot be sent",
            text::sentence(&problem.detail),
        )),
        queued => {
            queued.and_then(|_| visit.finish_above(parts::done("Queued, with its schedule started again")))
        }
    }
}

/// Whether it arrived, with what its webhook has to do with that if the caller may know.
pub async fn verdict(visit: &Visit, delivery: &DeliveryView) -> Result<Markup> {
    let webhook: Option<WebhookView> = match (visit.permit::<ReadWebhooks>(), delivery.webhook_id) {
        (Ok(permit), Some(id)) => found(permit.get(id.to_string()).await)?,
        _ => None,
    };
    Ok(visit.verdict(delivery, webhook.as_ref()))
}
