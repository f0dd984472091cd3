//! Jobs, each with the timeline of its callback.

use super::prelude::*;
use super::{attachment, deliveries};
use crate::model::delivery::DeliveryStatus;
use crate::model::job::{JobStatus, JobView};
use crate::model::wire::Json;
use crate::service::jobs::{JobFilter, Wait};

const STATUSES: [(&str, &str); 5] = [
    ("", "All"),
    ("running", "Running"),
    ("succeeded", "Succeeded"),
    ("failed", "Failed"),
    ("cancelled", "Cancelled"),
];

pub async fn list(visit: Arc<Visit>) -> Reply {
    let permit = visit.permit::<ReadJobs>()?;
    let filter =
        JobFilter { status: visit.query.choice("status")?, callback_status: visit.query.choice("callback")? };
    let page = permit.list(filter, visit.window()?).await?;
    let table = lists::table(&["Status", "Job", "Callback", "Created (UTC)"], &page.items, |job| {
        html! {
            td.status { (parts::job_badge(job.status)) }
            td.main {
                a.row.clip href=(visit.to(format!("/jobs/{}", job.id))) { (title(job)) }
                small.clip { (job.id) }
            }
            td {
                @match &job.callback {
                    Some(_) if job.status == JobStatus::Running => span.muted { "When it ends" },
                    Some(callback) => (parts::status_badge(callback.status, callback.attempts > 0)),
                    None => span.muted { "None" },
                }
            }
            td.muted { (text::time(job.created_at)) }
        }
    });
    let by_callback = html! {
        label {
            span { "Callback" }
            select name="callback" {
                @for (value, label) in lists::DELIVERY_STATUSES {
                    option value=(value) selected[visit.query.get("callback") == value] { (label) }
                }
            }
        }
    };
    let nothing =
        parts::empty(html! { "No jobs yet. Submit one with " code { "POST /v1/jobs" } "." }, html! {});
    visit
        .screen("Jobs")
        .lead("Async work, and the callback that follows its end.")
        .actions(html! {
            @if visit.may::<SubmitJobs>() { a.button href=(visit.to("/playground")) { "Submit a job" } }
        })
        .show(html! {
            (visit.filters(visit.tabs("status", "Status", &STATUSES), by_callback))
            .card { (visit.paged(&page, table, nothing)) }
        })
}

pub async fn show(visit: Arc<Visit>) -> Reply {
    let (job, delivery) = visit.permit::<ReadJobs>()?.timeline(visit.id.clone()).await?;
    let verdict = match &delivery {
        Some(delivery) => deliveries::verdict(&visit, delivery).await?,
        None => html! {},
    };
    let actions = html! {
        @if let Some(delivery) = delivery.as_ref().filter(|_| visit.may_open(Kind::Delivery)) {
            a.button href=(visit.address_of(delivery.id)) { "Open the callback" }
        }
        @if job.status == JobStatus::Running { (visit.offer::<SubmitJobs>("cancel", "Cancel job", "")) }
        (visit.offer::<Publishing>("erase", "Erase", "wary"))
    };
    let details = parts::facts(
        "Details",
        &[
            ("Id", parts::copyable(&job.id)),
            ("Webhook", visit.link_to(delivery.as_ref().and_then(|delivery| delivery.webhook_id))),
            ("Created", visit.moment(job.created_at)),
            ("Ran for", parts::maybe(job.finished_at.map(|end| text::roughly(end.since(job.created_at))))),
        ],
    );
    let values =
        [("Result", &job.result), ("Error", &job.error), ("Input", &job.input), ("Metadata", &job.metadata)];
    visit.screen(title(&job)).badge(parts::job_badge(job.status)).actions(actions).show(html! {
        #live .stack data-live data-unsettled[is_unsettled(&job)] {
            (verdict)
            .columns {
                .stack {
                    (parts::card("Timeline", html! {}, visit.job_timeline(&job, delivery.as_ref())))
                    @for (name, value) in values {
                        (code::json(name, value.as_ref(), Some(visit.below("json"))))
                    }
                }
                (details)
            }
        }
    })
}

pub async fn download(visit: Arc<Visit>) -> Reply {
    let job = visit.permit::<ReadJobs>()?.get(visit.id.clone(), Wait::default()).await?;
    attachment(&visit, Json::of(&job).text().to_owned())
}

pub async fn cancel(visit: Arc<Visit>) -> Reply {
    let (permit, form) = (visit.permit::<SubmitJobs>()?, visit.form([]));
    if form.submit(permit.cancel(visit.id.clone())).await.is_some() {
        return visit.finish_above(parts::done("Job cancelled"));
    }
    visit.screen("Cancel this job?").confirm(
        &form,
        "It can then neither succeed nor fail, and sends no callback.",
        "Cancel job",
    )
}

pub async fn erase(visit: Arc<Visit>) -> Reply {
    let (permit, form) = (visit.permit::<Publishing>()?, visit.form([]));
    if form.submit(permit.erase_job(visit.id.clone())).await.is_some() {
        return visit.finish(&visit.to("/jobs"), parts::done("Job erased"));
    }
    let consequences =
        "Its input, its result and its callback are removed. A callback that is pending is never sent.";
    visit.screen("Erase this job?").confirm(&form, consequences, "Erase job")
}

pub fn is_unsettled(job: &JobView) -> bool {
    job.status == JobStatus::Running
        || job.callback.as_ref().is_some_and(|it| it.status == DeliveryStatus::Pending)
}

fn title(job: &JobView) -> &str {
    job.kind.as_deref().filter(|kind| !kind.is_empty()).unwrap_or("Job")
}
