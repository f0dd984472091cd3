//! Adding and editing a webhook.

use std::collections::BTreeMap;

use super::prelude::*;
use super::{first, secrets};
use crate::console::form::duration;
use crate::model::signing::{Scheme, Secret};
use crate::model::time::Seconds;
use crate::model::wire::{Json, name_of};
use crate::service::webhook_input::WebhookInput;
use crate::service::webhooks::WebhookView;

const SCHEMES: [(&str, &str); 3] = [
    ("standard", "Standard Webhooks, with a shared secret"),
    ("ed25519", "Standard Webhooks, with an Ed25519 key"),
    ("timestamped", "Timestamped: t=…,v1=…"),
];

pub async fn create(visit: Arc<Visit>) -> Reply {
    let permit = visit.permit::<ManageWebhooks>()?;
    let form = visit.form([("scheme", name_of(&visit.caller.service().policy.style.scheme))]);
    if let Some(webhook) = form.submit(async { permit.create(read(&form)?, None).await.map(first) }).await {
        let secret = secrets::shown(webhook.signing_secret.as_ref(), webhook.public_key.as_deref());
        return visit
            .finish(&visit.address_of(webhook.id), parts::callout(Tone::Good, "Webhook added", secret));
    }
    visit.screen("Add a webhook").ask(&form, controls(&form, true), "Add webhook")
}

pub async fn edit(visit: Arc<Visit>) -> Reply {
    let permit = visit.permit::<ManageWebhooks>()?;
    let form = visit.form(values(visit.permit::<ReadWebhooks>()?.get(visit.id.clone()).await?));
    if let Some(webhook) = form.submit(async { permit.change(visit.id.clone(), read(&form)?).await }).await {
        let secret = secrets::shown(webhook.signing_secret.as_ref(), None);
        return visit
            .finish(&visit.address_of(webhook.id), parts::callout(Tone::Good, "Webhook saved", secret));
    }
    visit.screen("Edit webhook").ask(&form, controls(&form, false), "Save")
}

fn controls(form: &Form, is_new: bool) -> Markup {
    let headers =
        "One `Name: value` a line. Values are never shown again; a name alone keeps its stored value";
    html! {
        (form.field("url", "URL").example("https://example.com/webhooks").required())
        (form.field("description", "Description").lines(2))
        (form.field("events", "Events").example("invoice.*, customer.created")
            .help("Leave it empty for all events"))
        (form.folded("Filtering", || html! {
            (form.field("channels", "Channels").lines(2).help("One a line. An event must share one of them"))
            (form.field("filter", "Filter").lines(3).example(r#"{"data.currency": ["EUR", "GBP"]}"#)
                .help("Dotted paths into the body, each with the value or values that it must have"))
        }))
        (form.folded("Signing and headers", || html! {
            (form.field("scheme", "Scheme").select(fields::choices(&SCHEMES)))
            (form.field("signature_header", "Signature header").help("For the timestamped scheme only"))
            @if is_new {
                (form.field("secret", "Secret").help("To import one. Leave it empty to have one made"))
            }
            (form.field("headers", "Headers").lines(3).example("Authorization: Bearer …").help(headers))
            (form.field("verify_endpoint", "Have the URL pass the Standard Webhooks challenge first").check())
        }))
        (form.folded("Pace and retries", || html! {
            (form.field("ordered", "Send in order, one at a time").check()
                .help("A failing delivery holds back the rest"))
            .halves {
                (form.field("rate_limit", "Rate limit").help("Attempts a second"))
                (form.field("max_concurrency", "Concurrency").help("Attempts at a time"))
            }
            (form.field("timeout", "Timeout").example("10s"))
            (form.field("retries", "Retries").example("10s, 5m, 2h")
                .help("The gaps between attempts, or `none`. Leave it empty for the server’s schedule"))
        }))
        (form.folded("Metadata", || html! {
            (form.field("metadata", "Metadata").lines(3).help("Any JSON, for your own use"))
        }))
    }
}

fn values(webhook: WebhookView) -> [(&'static str, String); 15] {
    let checked = |is_on: bool| if is_on { "on".to_owned() } else { String::new() };
    let filter = Some(&webhook.filter).filter(|filter| !filter.0.is_empty()).map(Json::of);
    [
        ("url", webhook.url),
        ("description", webhook.description.unwrap_or_default()),
        ("events", webhook.events.unwrap_or_default().join(", ")),
        ("channels", webhook.channels.join("\n")),
        ("filter", fields::json_text(filter)),
        ("scheme", name_of(&webhook.scheme)),
        ("signature_header", webhook.signature_header.unwrap_or_default()),
        ("headers", webhook.headers.keys().map(|name| format!("{name}:\n")).collect()),
        ("verify_endpoint", checked(webhook.verify_endpoint)),
        ("ordered", checked(webhook.ordered)),
        ("rate_limit", webhook.rate_limit.map(|rate| rate.to_string()).unwrap_or_default()),
        ("max_concurrency", webhook.max_concurrency.to_string()),
        ("timeout", webhook.timeout.map(text::duration).unwrap_or_default()),
        ("retries", webhook.retries.as_deref().map(text::gaps).unwrap_or_default()),
        ("metadata", fields::json_text(webhook.metadata)),
    ]
}

fn read(form: &Form) -> Result<WebhookInput> {
    let scheme = form.choice("scheme")?;
    let filter =
        |text: &str| serde_json::from_str(text).map_err(|cause| format!("is not a JSON object: {cause}"));
    Ok(WebhookInput {
        url: Some(form.get("url").to_owned()),
        description: form.patch("description", form.text("description")),
        events: form.patch("events", form.list("events", &[',', ' ', '\n'])),
        channels: form.patch("channels", form.list("channels", &['\n'])),
        filter: form.patch("filter", form.read("filter", filter)?),
        scheme,
        signature_header: form.text("signature_header").filter(|_| scheme == Some(Scheme::Timestamped)),
        secret: form.secret("secret"),
        // Always sent, so that a change of origin asks for their values and does not silently drop them.
        headers: Some(form.read("headers", headers)?),
        verify_endpoint: Some(form.has("verify_endpoint")),
        ordered: Some(form.has("ordered")),
        rate_limit: form.patch("rate_limit", form.number("rate_limit")?),
        max_concurrency: form.patch("max_concurrency", form.number("max_concurrency")?),
        timeout: form.patch("timeout", form.duration("timeout")?),
        retries: form.patch("retries", form.read("retries", gaps)?),
        metadata: form.patch("metadata", form.json("metadata")?),
        status: None,
    })
}

fn headers(text: &str) -> Result<BTreeMap<String, Option<Secret>>, String> {
    let mut headers = BTreeMap::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let (name, value) = line.split_once(':').unwrap_or((line, ""));
        let value = Some(value.trim()).filter(|value| !value.is_empty()).map(Secret::new);
        if headers.insert(name.trim().to_owned(), value).is_some() {
            return Err(format!("repeats a name on line {number}"));
        }
    }
    Ok(headers)
}

fn gaps(text: &str) -> Result<Vec<Seconds>, String> {
    let gaps =
        text.split(',').map(str::trim).filter(|gap| !gap.is_empty() && !gap.eq_ignore_ascii_case("none"));
    gaps.map(duration).collect()
}
