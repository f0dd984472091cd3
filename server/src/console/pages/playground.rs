//! Submitting and ending a job, or sending an event, and watching the attempts.

use super::finding::found;
use super::prelude::*;
use super::{deliveries, events, first, jobs, pickers};
use crate::console::form::with_query;
use crate::model::job::{JobStatus, JobView};
use crate::service::Permit;
use crate::service::deliveries::DeliveryFilter;
use crate::service::events::EventInput;
use crate::service::jobs::{Failure, JobInput, Success};

/// How many of an event's deliveries are followed.
const FOLLOWED: usize = 10;

pub async fn job(visit: Arc<Visit>) -> Reply {
    let permit = visit.permit::<SubmitJobs>()?;
    let followed = match visit.query.text("job") {
        Some(id) => found(visit.permit::<ReadJobs>()?.timeline(id).await)?,
        None => None,
    };
    let job = followed.as_ref().map(|(job, _)| job);
    let form = visit.form(job_values(&visit, job));
    if let Some(id) = form.submit(act_on_job(&visit, &permit, &form)).await {
        let query = [("job", &*id), ("webhook_id", form.get("webhook_id"))];
        return redirect(&with_query(&visit.to(&visit.path), query));
    }
    let controls = match job {
        Some(job) if job.status == JobStatus::Running => ending_controls(&visit, &form),
        _ => job_controls(&visit, &form).await?,
    };
    let progress = match &followed {
        Some((job, delivery)) => html! {
            @if let Some(delivery) = delivery { (deliveries::verdict(&visit, delivery).await?) }
            (parts::card("Timeline", visit.link(Kind::Job, &job.id), visit.job_timeline(job, delivery.as_ref())))
        },
        None => waiting("Submit a job and end it. Its callback’s attempts appear here as they happen."),
    };
    show(&visit, &form, controls, progress, job.is_some_and(jobs::is_unsettled))
}

pub async fn event(visit: Arc<Visit>) -> Reply {
    let (permit, reader) = (visit.permit::<Publishing>()?, visit.permit::<ReadEvents>());
    let (event, sent) = match (&reader, visit.query.text("event")) {
        (Ok(reader), Some(id)) => {
            let window = Window { limit: FOLLOWED, ascending: true, ..Window::default() };
            let sent = found(reader.deliveries(id.clone(), DeliveryFilter::default(), window).await)?;
            (found(reader.get(id).await)?, sent.map(|page| page.items).unwrap_or_default())
        }
        _ => (None, Vec::new()),
    };
    let form = visit.form(match &event {
        Some(it) => vec![
            ("type", it.receipt.r#type.clone()),
            ("data", fields::json_text(it.data.clone())),
            ("channels", it.channels.join("\n")),
        ],
        None => vec![
            ("type", "invoice.paid".into()),
            ("data", r#"{"invoice": "in_1042", "amount": 4900}"#.into()),
        ],
    });
    let published = form.submit(async {
        let (r#type, channels) = (form.get("type").to_owned(), form.list("channels", &['\n']));
        let input = EventInput { r#type, data: form.json("data")?, channels, ..EventInput::default() };
        permit.publish(input, None).await.map(first)
    });
    if let Some(receipt) = published.await {
        let webhooks = text::counted(receipt.deliveries.into(), "webhook", "webhooks");
        let notice = html! {
            @if reader.is_err() { (parts::done(&format!("Published as {}, for {webhooks}", receipt.id))) }
        };
        return visit.finish(&format!("{}?event={}", visit.to(&visit.path), receipt.id), notice);
    }
    let controls = html! {
        (form.field("type", "Type").required())
        (form.field("data", "Data").lines(8).required()
            .help("Any JSON. It is a real event, for every webhook that wants it"))
        (form.field("channels", "Channels").lines(2).help("One a line, if any"))
    };
    let progress = match &event {
        None if reader.is_err() => waiting("This key may publish events, but not see their deliveries."),
        None => waiting("Send an event. Its attempts appear here as they happen."),
        Some(event) => html! {
            @if sent.is_empty() { (events::unwanted()) }
            @if let [only] = &sent[..] { (deliveries::verdict(&visit, only).await?) }
            @for delivery in &sent {
                (parts::card("Delivery", visit.link_to(Some(delivery.id)), visit.delivery_timeline(delivery)))
            }
            p.muted { "See all of it at " (visit.link_to(Some(event.receipt.id))) }
        },
    };
    let controls = form.around(controls, html! { button.button.primary { "Send event" } });
    show(&visit, &form, controls, progress, events::any_pending(&sent))
}

/// Does what the button that was pressed says, and returns the job's id.
async fn act_on_job(visit: &Visit, permit: &Permit<SubmitJobs>, form: &Form<'_>) -> Result<String> {
    let (id, publishing) = (visit.query.get("job").to_owned(), visit.permit::<Publishing>());
    let job = match form.get("step") {
        "succeed" => {
            publishing?.succeed(id, Success { result: form.json("outcome")?, payload: None }).await?
        }
        "fail" => publishing?.fail(id, Failure { error: form.json("outcome")?, payload: None }).await?,
        "cancel" => permit.cancel(id).await?,
        _ => {
            let input = JobInput {
                kind: form.text("kind"),
                input: form.json("input")?,
                webhook_id: form.text("webhook_id"),
                callback_url: form.text("callback_url"),
                ..JobInput::default()
            };
            first(permit.submit(input, None).await?).job
        }
    };
    Ok(job.id)
}

/// The last job's values, so that another like it is one press away.
fn job_values(visit: &Visit, last: Option<&JobView>) -> [(&'static str, String); 5] {
    let (kind, input) = match last {
        Some(job) => (job.kind.clone().unwrap_or_default(), fields::json_text(job.input.clone())),
        None => ("pdf.split".to_owned(), r#"{"file": "report.pdf"}"#.to_owned()),
    };
    let callback_url = last.and_then(|job| job.callback.as_ref()).filter(|_| !visit.query.has("webhook_id"));
    [
        ("kind", kind),
        ("input", input),
        ("webhook_id", visit.query.get("webhook_id").to_owned()),
        ("callback_url", callback_url.map(|callback| callback.url.clone()).unwrap_or_default()),
        ("outcome", r#"{"pages": 12}"#.to_owned()),
    ]
}

async fn job_controls(visit: &Visit, form: &Form<'_>) -> Result<Markup> {
    let signed = match visit.caller.spans_tenants() {
        true => "Used if no webhook is chosen, and signed with the tenant secret",
        false => "Used if no webhook is chosen, and signed with this key’s secret",
    };
    let controls = html! {
        (form.field("kind", "Kind"))
        (form.field("input", "Input").lines(4).help("Any JSON"))
        (form.field("webhook_id", "Webhook").pick(pickers::webhooks(visit).await?))
        (form.field("callback_url", "Callback URL").example("https://example.com/callback").help(signed))
    };
    Ok(form.around(controls, html! { button.button.primary { "Submit job" } }))
}

fn ending_controls(visit: &Visit, form: &Form) -> Markup {
    let may_end = visit.may::<Publishing>();
    let controls = html! {
        input type="hidden" name="webhook_id" value=(form.get("webhook_id"));
        @if may_end {
            p { "The job is running. End it as your backend would." }
            (form.field("outcome", "Result or error").lines(6).help("Any JSON"))
        } @else {
            p { "The job is running. Only a key with the scope " code { "publish" } " can end it." }
        }
    };
    form.around(
        controls,
        html! {
            @if may_end {
                button.button.primary name="step" value="succeed" { "Succeed" }
                button.button name="step" value="fail" { "Fail" }
            }
            button.button name="step" value="cancel" { "Cancel job" }
        },
    )
}

fn waiting(words: &str) -> Markup {
    html! { .card.dashed { (parts::empty(words, html! {})) } }
}

fn show(visit: &Visit, form: &Form, controls: Markup, progress: Markup, is_unsettled: bool) -> Reply {
    let tabs = html! {
        @if visit.may::<Publishing>() {
            nav.tabs aria-label="What to send" {
                @for (path, label) in [("/playground", "Job"), ("/playground/event", "Event")] {
                    a href=(visit.to(path)) aria-current=[(visit.path == path).then_some("true")] { (label) }
                }
            }
        }
    };
    let lead = "Send something real from this tenant, with no API key to paste.";
    visit.screen("Playground").lead(lead).actions(tabs).refused(form.problem()).show(html! {
        .halves.wide {
            .card.padded { (controls) }
            #live .stack data-live data-unsettled[is_unsettled] aria-live="polite" {
                (progress)
                @if is_unsettled { noscript { a.button href="" { "Refresh" } } }
            }
        }
    })
}
