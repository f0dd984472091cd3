//! Events, their bodies and where each went.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::prelude::*;
use super::{attachment, deliveries};
use crate::model::delivery::{DeliveryStatus, DeliveryView};
use crate::service::deliveries::DeliveryFilter;
use crate::service::events::EventView;

pub async fn list(visit: Arc<Visit>) -> Reply {
    let page = visit.permit::<ReadEvents>()?.summaries(visit.query.text("type"), visit.window()?).await?;
    let table = lists::table(&["Type", "Id", "Deliveries", "Created (UTC)"], &page.items, |event| {
        html! {
            td.main { a.row.clip href=(visit.address_of(event.id)) { (event.r#type) } }
            td.minor.muted { code { (event.id) } }
            td { (text::counted(event.deliveries.into(), "webhook", "webhooks")) }
            td.muted { (text::time(event.created_at)) }
        }
    });
    let nothing =
        parts::empty(html! { "No events yet. Publish one with " code { "POST /v1/events" } "." }, html! {});
    let by_type = html! {
        label {
            span { "Type" }
            input name="type" value=(visit.query.get("type")) placeholder="invoice.paid" spellcheck="false";
        }
    };
    visit
        .screen("Events")
        .lead("What was published, each for every webhook that wants it.")
        .actions(html! {
            @if visit.may::<Publishing>() {
                a.button href=(visit.to("/playground/event")) { "Send an event" }
            }
        })
        .show(html! { (visit.filters(html! {}, by_type)) .card { (visit.paged(&page, table, nothing)) } })
}

pub async fn show(visit: Arc<Visit>) -> Reply {
    let permit = visit.permit::<ReadEvents>()?;
    let event = permit.get(visit.id.clone()).await?;
    let page = permit.deliveries(visit.id.clone(), DeliveryFilter::default(), visit.window()?).await?;
    let verdict = match &page.items[..] {
        [only] if event.receipt.deliveries == 1 => deliveries::verdict(&visit, only).await?,
        _ if event.receipt.deliveries == 0 => unwanted(),
        _ => html! {},
    };
    let details = parts::facts(
        "Details",
        &[
            ("Id", parts::copyable(event.receipt.id)),
            ("Channels", parts::tags(&event.channels)),
            ("Source", visit.link_to(event.source_id)),
            ("Content type", parts::maybe(event.content_type.as_ref())),
            ("Held until", parts::maybe(event.deliver_at.map(|at| visit.moment(at)))),
            ("Happened", visit.moment(event.receipt.timestamp)),
            ("Created", visit.moment(event.receipt.created_at)),
        ],
    );
    let title = if event.data.is_some() { "Data" } else { "Body" };
    visit.screen(&event.receipt.r#type).actions(visit.offer::<Publishing>("erase", "Erase", "wary")).show(
        html! {
            #live .stack data-live data-unsettled[any_pending(&page.items)] {
                (verdict)
                @if !page.items.is_empty() {
                    @let table = visit.paged(&page, visit.delivery_table(&page.items, true), html! {});
                    (parts::card("Deliveries", html! {}, table))
                }
            }
            .columns { (code::body(title, &content(&event), Some(visit.below("body")))) (details) }
        },
    )
}

pub async fn download(visit: Arc<Visit>) -> Reply {
    attachment(&visit, content(&visit.permit::<ReadEvents>()?.get(visit.id.clone()).await?))
}

pub async fn erase(visit: Arc<Visit>) -> Reply {
    let (permit, form) = (visit.permit::<Publishing>()?, visit.form([]));
    if form.submit(permit.erase_event(visit.id.clone())).await.is_some() {
        return visit.finish(&visit.to("/events"), parts::done("Event erased"));
    }
    let consequences =
        "Its body, its deliveries and their attempts are removed, and what is pending is never sent.";
    visit.screen("Erase this event?").confirm(&form, consequences, "Erase event")
}

pub fn unwanted() -> Markup {
    let why = "When it was published, no enabled webhook of this tenant matched its type, channels and body.";
    parts::callout(Tone::Plain, "It went to no webhook", why)
}

pub fn any_pending(deliveries: &[DeliveryView]) -> bool {
    deliveries.iter().any(|delivery| delivery.status == DeliveryStatus::Pending)
}

fn content(event: &EventView) -> Vec<u8> {
    match event.data.as_ref().or(event.payload.as_ref()) {
        Some(json) => json.text().into(),
        None => event.payload_base64.as_ref().and_then(|text| STANDARD.decode(text).ok()).unwrap_or_default(),
    }
}
