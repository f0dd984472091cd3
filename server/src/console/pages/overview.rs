//! How a tenant's deliveries have been going, and what needs attention.

use std::time::Duration;

use super::prelude::*;
use crate::console::entrance::Door;
use crate::console::view::chart::{self, Series};
use crate::model::delivery::DeliveryStatus;
use crate::model::stats::Tally;
use crate::service::deliveries::{DeliveryFilter, FailingTenant, Overview};

const RANGES: [(&str, &str); 3] = [("3h", "3 hours"), ("", "24 hours"), ("7d", "7 days")];
const RECENT_FAILURES: usize = 5;
const FAILING_TENANTS: usize = 10;

pub async fn show(visit: Arc<Visit>) -> Reply {
    let Ok(permit) = visit.permit::<ReadWebhooks>() else {
        return redirect(&visit.to(visit.first_section()));
    };
    let (minutes, columns) = match visit.query.get("range") {
        "3h" => (5, 36),
        "7d" => (180, 56),
        _ => (30, 48),
    };
    let mut series = Series::until(visit.now, Duration::from_secs(minutes * 60), columns);
    let overview = permit.overview(series.start()).await?;
    let total = series.fill(&overview.tallies);
    let window = Window { limit: RECENT_FAILURES, since: Some(series.start()), ..Window::default() };
    let failed =
        permit.deliveries(None, DeliveryFilter { status: Some(DeliveryStatus::Failed) }, window).await?;
    let elsewhere = permit.failing_tenants().await?;

    visit.screen("Overview").actions(visit.tabs("range", "Time range", &RANGES)).show(html! {
        @if visit.caller.service().policy.hold_deliveries {
            (parts::callout(Tone::Warn, "Deliveries are held", "This server sends nothing."))
        }
        (figures(&visit, &overview, &total))
        @if chart::attempts(&total) > 0 {
            (series.deliveries())
        } @else {
            .card { (quiet(&visit, &overview)) }
        }
        @if !overview.troubled.is_empty() {
            (parts::card("Webhooks that need attention", html! {}, visit.webhook_table(&overview.troubled)))
        }
        @if !elsewhere.is_empty() { (other_tenants(&visit, &elsewhere)) }
        @if chart::attempts(&total) > 0 { .halves { (series.failures()) (series.latency()) } }
        @if !failed.items.is_empty() {
            @let all = html! { a.quiet href=(visit.to("/deliveries?status=failed")) { "View all" } };
            (parts::card("Deliveries that failed for good", all, visit.delivery_table(&failed.items, true)))
        }
    })
}

fn figures(visit: &Visit, overview: &Overview, total: &Tally) -> Markup {
    let figure = |name: &str, value: String, note: String| {
        html! {
            span { (name) } strong { (value) } small { (note) }
        }
    };
    let attempts = chart::attempts(total);
    // Rounded up, so that a failure never reads as none.
    let failure_rate = (total.failed * 1000).div_ceil(attempts.max(1)) as f64 / 10.0;
    let webhooks = text::counted(overview.webhooks as u64, "webhook", "webhooks");
    let mean = chart::mean_ms(total).map_or_else(|| "–".to_owned(), text::milliseconds);
    let slowest = match attempts {
        0 => "No attempts".to_owned(),
        _ => format!("Slowest {}", text::milliseconds(total.slowest_ms.into())),
    };
    html! {
        .figures {
            a.card href=(visit.to("/deliveries?status=delivered")) {
                (figure("Delivered", text::count(total.succeeded), webhooks))
            }
            .card {
                (figure("Failed attempts", text::count(total.failed), format!("{failure_rate}% of attempts")))
            }
            a.card href=(visit.to("/deliveries?status=pending")) {
                (figure("Backlog", text::count(overview.pending), "Pending now".to_owned()))
            }
            .card { (figure("Response time", mean, slowest)) }
        }
    }
}

fn other_tenants(visit: &Visit, tenants: &[FailingTenant]) -> Markup {
    let latest = &tenants[..tenants.len().min(FAILING_TENANTS)];
    let table = lists::table(&["Tenant", "Failing", "For"], latest, |tenant| {
        html! {
            td.main { a.row.clip href=(Door::Console.base(&tenant.id)) { (tenant.id) } }
            td { (parts::badge(Tone::Warn, text::counted(tenant.webhooks as u64, "webhook", "webhooks"))) }
            td.muted { (text::roughly(visit.now.since(tenant.since))) }
        }
    });
    let count = html! {
        @if latest.len() < tenants.len() {
            span.muted { "The latest of " (text::count(tenants.len() as u64)) }
        }
    };
    parts::card("Failing in other tenants", count, table)
}

fn quiet(visit: &Visit, overview: &Overview) -> Markup {
    let words = match overview.webhooks {
        0 => "Nothing has been sent yet. Add a webhook, and events will be delivered to it.",
        _ => "Nothing was sent in this time.",
    };
    parts::empty(
        words,
        html! {
            .actions {
                @if overview.webhooks == 0 && visit.may::<ManageWebhooks>() {
                    a.button.primary href=(visit.to("/webhooks/new")) { "Add a webhook" }
                }
                @if visit.may::<Publishing>() {
                    a.button href=(visit.to("/playground")) { "Open the Playground" }
                }
            }
        },
    )
}
