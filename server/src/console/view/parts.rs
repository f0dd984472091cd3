//! Small pieces that many pages share.

use maud::{Markup, Render, html};
use serde::Serialize;

use super::text;
use crate::console::visit::Visit;
use crate::model::delivery::{DeliveryStatus, DeliveryView};
use crate::model::id::{Kind, PublicId};
use crate::model::job::JobStatus;
use crate::model::time::Timestamp;
use crate::model::webhook::WebhookStatus;
use crate::model::wire::name_of;
use crate::service::access::*;
use crate::service::webhooks::WebhookView;

/// How something is going. Each is also a class in the style sheet.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Good,
    Warn,
    Bad,
    Busy,
    Plain,
}

impl Render for Tone {
    fn render_to(&self, buffer: &mut String) {
        name_of(self).render_to(buffer);
    }
}

pub fn badge(tone: Tone, label: impl Render) -> Markup {
    html! { span.badge.(tone) { (label) } }
}

pub fn delivery_badge(delivery: &DeliveryView) -> Markup {
    status_badge(delivery.status, delivery.attempts.last().is_some_and(|attempt| !attempt.succeeded()))
}

pub fn status_badge(status: DeliveryStatus, has_failed: bool) -> Markup {
    match status {
        DeliveryStatus::Delivered => badge(Tone::Good, "Delivered"),
        DeliveryStatus::Failed => badge(Tone::Bad, "Failed"),
        DeliveryStatus::Pending if has_failed => badge(Tone::Warn, "Retrying"),
        DeliveryStatus::Pending => badge(Tone::Busy, "Pending"),
    }
}

pub fn webhook_badge(webhook: &WebhookView) -> Markup {
    match webhook.status {
        WebhookStatus::Active if webhook.failing_since.is_some() => badge(Tone::Warn, "Failing"),
        WebhookStatus::Active => badge(Tone::Good, "Active"),
        WebhookStatus::Paused => badge(Tone::Plain, "Paused"),
        WebhookStatus::Disabled => badge(Tone::Bad, "Disabled"),
    }
}

pub fn job_badge(status: JobStatus) -> Markup {
    match status {
        JobStatus::Running => badge(Tone::Busy, "Running"),
        JobStatus::Succeeded => badge(Tone::Good, "Succeeded"),
        JobStatus::Failed => badge(Tone::Bad, "Failed"),
        JobStatus::Cancelled => badge(Tone::Plain, "Cancelled"),
    }
}

/// A banner: what happened, and what follows from it.
pub fn callout(tone: Tone, headline: impl Render, details: impl Render) -> Markup {
    html! {
        .callout.(tone) { span.mark aria-hidden="true" {} .words { strong { (headline) } div { (details) } } }
    }
}

pub fn done(headline: &str) -> Markup {
    callout(Tone::Good, headline, "")
}

/// A value that is on this page alone, in a callout.
pub fn revealed(label: &str, value: &str) -> Markup {
    html! { .revealed { span.label { (label) } (copyable(value)) } }
}

pub fn copyable(value: impl Render) -> Markup {
    html! {
        span.copyable {
            code { (value) } button.quiet type="button" data-copy data-scripted hidden { "Copy" }
        }
    }
}

pub fn card(title: &str, actions: Markup, content: Markup) -> Markup {
    html! { section.card { header { h2 { (title) } .actions { (actions) } } (content) } }
}

pub fn facts(title: &str, facts: &[(&str, Markup)]) -> Markup {
    card(title, html! {}, definitions(facts))
}

/// Names and values. A value that is empty is left out.
pub fn definitions(facts: &[(&str, Markup)]) -> Markup {
    let facts = facts.iter().filter(|(_, value)| !value.0.is_empty());
    html! { dl.facts { @for (name, value) in facts { div { dt { (name) } dd { (value) } } } } }
}

pub fn maybe(value: Option<impl Render>) -> Markup {
    value.map(|value| value.render()).unwrap_or_default()
}

pub fn tags(tags: impl IntoIterator<Item = impl Render>) -> Markup {
    html! { @for tag in tags { code.tag { (tag) } " " } }
}

pub fn empty(words: impl Render, action: Markup) -> Markup {
    html! { .empty { p { (words) } (action) } }
}

pub fn collection(kind: Kind) -> &'static str {
    match kind {
        Kind::Event => "/events",
        Kind::Job => "/jobs",
        Kind::Webhook => "/webhooks",
        Kind::Delivery => "/deliveries",
        Kind::Key => "/keys",
        Kind::Pipeline => "/pipelines",
        Kind::Source => "/sources",
    }
}

impl Render for PublicId {
    fn render_to(&self, buffer: &mut String) {
        self.to_string().render_to(buffer);
    }
}

impl Render for Timestamp {
    fn render_to(&self, buffer: &mut String) {
        self.to_string().render_to(buffer);
    }
}

impl Visit {
    pub fn address_of(&self, id: PublicId) -> String {
        self.to(format!("{}/{id}", collection(id.kind)))
    }

    pub fn may_open(&self, kind: Kind) -> bool {
        match kind {
            Kind::Event => self.may::<ReadEvents>(),
            Kind::Job => self.may::<ReadJobs>(),
            Kind::Webhook | Kind::Delivery => self.may::<ReadWebhooks>(),
            Kind::Key => self.may::<ReadKeys>(),
            Kind::Pipeline => self.may::<ReadPipelines>(),
            Kind::Source => self.may::<ReadSources>(),
        }
    }

    /// An id, which is a link if the caller may follow it.
    pub fn link(&self, kind: Kind, id: &str) -> Markup {
        match self.may_open(kind) {
            true => html! { a.id href=(self.to(format!("{}/{id}", collection(kind)))) { (id) } },
            false => html! { code { (id) } },
        }
    }

    pub fn link_to(&self, id: Option<PublicId>) -> Markup {
        maybe(id.map(|id| self.link(id.kind, &id.to_string())))
    }

    /// A button that leads to a page under this one, for those who meet the need `N`.
    pub fn offer<N: Need>(&self, step: &str, label: &str, class: &str) -> Markup {
        html! { @if self.may::<N>() { a.button.(class) href=(self.below(step)) { (label) } } }
    }

    /// A button that does something at once, for those who meet the need `N`.
    pub fn action<N: Need>(&self, step: &str, label: &str) -> Markup {
        html! {
            @if self.may::<N>() {
                form method="post" action=(self.below(step)) { button.button { (label) } }
            }
        }
    }

    pub fn moment(&self, time: Timestamp) -> Markup {
        text::moment(time, self.now)
    }
}
