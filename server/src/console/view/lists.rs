//! Tables, their filters and their pages.

use maud::{Markup, html};

use super::{diagnosis, parts, text};
use crate::console::form::with_query;
use crate::console::visit::Visit;
use crate::model::delivery::DeliveryView;
use crate::model::paging::Page;
use crate::model::webhook::WebhookStatus;
use crate::service::webhooks::WebhookView;

pub const DELIVERY_STATUSES: [(&str, &str); 4] =
    [("", "All"), ("pending", "Pending"), ("delivered", "Delivered"), ("failed", "Failed")];

/// `row` gives an item's cells. On a phone they wrap, and those of class `minor` are left out.
pub fn table<T>(headings: &[&str], items: &[T], row: impl Fn(&T) -> Markup) -> Markup {
    html! {
        table {
            thead { tr { @for heading in headings { th scope="col" { (heading) } } } }
            tbody { @for item in items { tr { (row(item)) } } }
        }
    }
}

impl Visit {
    /// The `table` of a page with links to other pages, or else `nothing` if the whole list is empty.
    pub fn paged<T>(&self, page: &Page<T>, table: Markup, nothing: Markup) -> Markup {
        let (is_later, next) = (self.query.has("cursor"), page.next_cursor());
        html! {
            @if !page.items.is_empty() {
                (table)
            } @else if self.query.pairs().next().is_some() {
                (parts::empty("Nothing matches.", html! {
                    a.button href=(self.to(&self.path)) { "Clear the filters" }
                }))
            } @else {
                (nothing)
            }
            @if is_later || next.is_some() {
                nav.pager aria-label="Pages" {
                    @if is_later { a.button href=(self.with("cursor", "")) { "Newest" } }
                    @if let Some(next) = next {
                        a.button rel="next" href=(self.with("cursor", &next)) { "Older" }
                    }
                }
            }
        }
    }

    /// Links that each set the query's `name`. The first is what its absence means.
    pub fn tabs(&self, name: &str, label: &str, choices: &[(&str, &str)]) -> Markup {
        html! {
            nav.tabs aria-label=(label) {
                @for (value, label) in choices {
                    a href=(self.with(name, value))
                        aria-current=[(self.query.get(name) == *value).then_some("true")] {
                        (label)
                    }
                }
            }
        }
    }

    /// A bar of `tabs` for the status, then more `fields`, and a stretch of time.
    pub fn filters(&self, tabs: Markup, fields: Markup) -> Markup {
        html! {
            .filters {
                (tabs)
                form action=(self.to(&self.path)) {
                    @if let Some(status) = self.query.text("status") {
                        input type="hidden" name="status" value=(status);
                    }
                    (fields)
                    @for (name, label) in [("since", "From"), ("until", "To")] {
                        label {
                            span { (label) }
                            input type="datetime-local" name=(name) value=(self.query.get(name)) title="UTC";
                        }
                    }
                    button.button { "Filter" }
                }
            }
        }
    }

    /// On a webhook's own page there is no need to say where each delivery went.
    pub fn delivery_table(&self, deliveries: &[DeliveryView], with_url: bool) -> Markup {
        let subject = if with_url { "Type and destination" } else { "Type" };
        table(&["Status", subject, "Last attempt", "Attempts", "Created (UTC)"], deliveries, |delivery| {
            html! {
                td.status { (parts::delivery_badge(delivery)) }
                td.main {
                    a.row.clip href=(self.address_of(delivery.id)) { (delivery.r#type) }
                    small.clip { (if with_url { &delivery.url } else { &delivery.message_id }) }
                }
                td {
                    @if let Some(attempt) = delivery.attempts.last() { (diagnosis::outcome(attempt)) }
                    @else { span.muted { "None" } }
                    @if let Some(next) = delivery.next_attempt_at.filter(|next| *next > self.now) {
                        small { "Next " (text::relative(next, self.now)) }
                    }
                }
                td.minor { (delivery.attempts.len()) }
                td.muted { (text::time(delivery.created_at)) }
            }
        })
    }

    pub fn webhook_table(&self, webhooks: &[WebhookView]) -> Markup {
        table(&["Status", "URL", "Events", "Pending"], webhooks, |webhook| {
            html! {
                td.status {
                    (parts::webhook_badge(webhook))
                    @if let Some(since) = webhook.failing_since.filter(|_| webhook.status == WebhookStatus::Active) {
                        small { "for " (text::roughly(self.now.since(since))) }
                    }
                }
                td.main {
                    a.row.clip href=(self.address_of(webhook.id)) { (webhook.url) }
                    small.clip { (parts::maybe(webhook.description.as_ref())) }
                }
                td.minor {
                    @match webhook.events.as_deref() {
                        None => span.muted { "All events" },
                        Some([only]) => span.clip.short { (only) },
                        Some(events) => (text::counted(events.len() as u64, "type", "types")),
                    }
                }
                td.minor {
                    (text::count(webhook.pending_deliveries))
                }
            }
        })
    }

    /// The first page of this list, with one value of the query changed.
    fn with(&self, name: &str, value: &str) -> String {
        let others = self.query.pairs().filter(|(other, _)| ![name, "cursor"].contains(other));
        with_query(&self.to(&self.path), others.chain([(name, value)]))
    }
}
