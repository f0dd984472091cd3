//! Pipelines.

use super::prelude::*;
use super::{first, pickers};
use crate::model::job::EventNames;
use crate::service::Permit;
use crate::service::pipelines::{PipelineInput, PipelineView};

pub async fn list(visit: Arc<Visit>) -> Reply {
    let page = visit.permit::<ReadPipelines>()?.list(visit.window()?).await?;
    let table = lists::table(&["Name", "Default webhook", "Created (UTC)"], &page.items, |pipeline| {
        html! {
            td.main { a.row.clip href=(visit.address_of(pipeline.id)) { (pipeline.name) } }
            td.minor.muted {
                @if let Some(id) = pipeline.default_webhook_id { code { (id) } } @else { "None" }
            }
            td.muted { (text::time(pipeline.created_at)) }
        }
    });
    visit
        .screen("Pipelines")
        .lead("Groups of keys that share a default webhook, and names for their callbacks.")
        .actions(visit.offer::<ManagePipelines>("new", "Add a pipeline", "primary"))
        .show(html! { .card { (visit.paged(&page, table, parts::empty("No pipelines yet.", html! {}))) } })
}

pub async fn show(visit: Arc<Visit>) -> Reply {
    let pipeline = visit.permit::<ReadPipelines>()?.get(visit.id.clone()).await?;
    let actions = html! {
        (visit.offer::<ManagePipelines>("edit", "Edit", ""))
        (visit.offer::<ManagePipelines>("delete", "Delete", "wary"))
    };
    let details = parts::facts(
        "Details",
        &[
            ("Id", parts::copyable(pipeline.id)),
            ("Default webhook", visit.link_to(pipeline.default_webhook_id)),
            ("Created", visit.moment(pipeline.created_at)),
        ],
    );
    let names = names(&pipeline.event_types).map(|(_, label, name)| {
        (
            label,
            html! { @if name.is_some() { (parts::tags(name)) } @else { span.muted { "The server’s name" } } },
        )
    });
    let content = html! { .halves.wide { (details) (parts::facts("Callback types", &names)) } };
    visit.screen(&pipeline.name).actions(actions).show(content)
}

pub async fn create(visit: Arc<Visit>) -> Reply {
    let (permit, form) = (visit.permit::<ManagePipelines>()?, visit.form([]));
    if let Some(pipeline) = form.submit(permit.create(read(&form), None)).await.map(first) {
        return visit.finish(
            &visit.address_of(pipeline.id),
            parts::done("Pipeline added. Choose it when you create or edit a key"),
        );
    }
    visit.screen("Add a pipeline").ask(&form, controls(&visit, &form).await?, "Add pipeline")
}

pub async fn edit(visit: Arc<Visit>) -> Reply {
    let (permit, pipeline) = open(&visit).await?;
    let names =
        names(&pipeline.event_types).map(|(field, _, name)| (field, name.clone().unwrap_or_default()));
    let values =
        [("name", pipeline.name), ("default_webhook_id", fields::id_text(pipeline.default_webhook_id))];
    let form = visit.form(values.into_iter().chain(names));
    if form.submit(permit.change(visit.id.clone(), read(&form))).await.is_some() {
        return visit.finish_above(parts::done("Pipeline saved"));
    }
    visit.screen("Edit pipeline").ask(&form, controls(&visit, &form).await?, "Save")
}

pub async fn delete(visit: Arc<Visit>) -> Reply {
    let ((permit, pipeline), form) = (open(&visit).await?, visit.form([]));
    if form.submit(permit.delete(visit.id.clone())).await.is_some() {
        return visit.finish(&visit.to("/pipelines"), parts::done("Pipeline deleted"));
    }
    let consequences = html! { p { "The keys in " strong { (pipeline.name) } " stay, with no pipeline." } };
    visit.screen("Delete this pipeline?").confirm(&form, consequences, "Delete pipeline")
}

async fn open(visit: &Visit) -> Result<(Permit<ManagePipelines>, PipelineView)> {
    Ok((visit.permit()?, visit.permit::<ReadPipelines>()?.get(visit.id.clone()).await?))
}

async fn controls(visit: &Visit, form: &Form<'_>) -> Result<Markup> {
    let webhooks = pickers::webhooks(visit).await?;
    Ok(html! {
        (form.field("name", "Name").example("Extraction").required())
        (form.field("default_webhook_id", "Default webhook").pick(webhooks)
            .help("For callbacks of jobs that name no destination"))
        @for (field, label, _) in names(&EventNames::default()) {
            (form.field(field, label).example(&field.replace("event_types", "job")))
        }
    })
}

/// Each name's field, label and value.
fn names(names: &EventNames) -> [(&'static str, &'static str, &Option<String>); 3] {
    [
        ("event_types.succeeded", "Type for a success", &names.succeeded),
        ("event_types.failed", "Type for a failure", &names.failed),
        ("event_types.finished", "Type for either", &names.finished),
    ]
}

fn read(form: &Form) -> PipelineInput {
    let [succeeded, failed, finished] = names(&EventNames::default()).map(|(field, ..)| form.text(field));
    PipelineInput {
        name: Some(form.get("name").to_owned()),
        default_webhook_id: form.patch("default_webhook_id", form.text("default_webhook_id")),
        event_types: Some(Some(EventNames { succeeded, failed, finished })),
    }
}
