//! Sources.

use sealpost_core::Scheme;

use super::first;
use super::prelude::*;
use crate::model::signing::Secret;
use crate::service::Permit;
use crate::service::sources::{SecretFormat, SourceInput, SourceSecrets, SourceView};

pub async fn list(visit: Arc<Visit>) -> Reply {
    let page = visit.permit::<ReadSources>()?.list(visit.window()?).await?;
    let table = lists::table(&["Name and URL", "Scheme", "Created (UTC)"], &page.items, |source| {
        html! {
            td.main {
                a.row.clip href=(visit.address_of(source.id)) { (source.name) } small.clip { (source.url) }
            }
            td { (parts::tags([&source.scheme])) }
            td.muted { (text::time(source.created_at)) }
        }
    });
    let nothing =
        parts::empty("No sources yet. Add one for Stripe, GitHub, Shopify or any other sender.", html! {});
    visit
        .screen("Sources")
        .lead("URLs that verify other senders’ webhooks, and turn them into events.")
        .actions(visit.offer::<ManageSources>("new", "Add a source", "primary"))
        .show(html! { .card { (visit.paged(&page, table, nothing)) } })
}

pub async fn show(visit: Arc<Visit>) -> Reply {
    let source = visit.permit::<ReadSources>()?.get(visit.id.clone()).await?;
    let actions = html! {
        (visit.offer::<ManageSources>("edit", "Edit", ""))
        (visit.offer::<ManageSources>("delete", "Delete", "wary"))
    };
    let details = parts::facts(
        "Details",
        &[
            ("URL to give the sender", parts::copyable(&source.url)),
            ("Id", parts::copyable(source.id)),
            ("Created", visit.moment(source.created_at)),
        ],
    );
    let verification = parts::facts(
        "Verification",
        &[
            ("Scheme", parts::tags([&source.scheme])),
            ("Signature header", parts::tags(&source.header)),
            ("Endpoint id", parts::tags(&source.endpoint_id)),
            ("Tolerance", parts::maybe(source.tolerance.map(|seconds| format!("{seconds}s")))),
            ("Secret", parts::maybe(source.format.map(|_| "Its text is the key"))),
        ],
    );
    visit.screen(&source.name).actions(actions).show(html! { .halves.wide { (details) (verification) } })
}

pub async fn create(visit: Arc<Visit>) -> Reply {
    let (permit, form) = (visit.permit::<ManageSources>()?, visit.form([]));
    if let Some(source) = form.submit(async { permit.create(read(&form)?, None).await.map(first) }).await {
        return visit
            .finish(&visit.address_of(source.id), parts::done("Source added. Give its URL to the sender"));
    }
    let secret = "The one that the sender signs with, or its public key. While it rotates, give one a line";
    visit.screen("Add a source").ask(&form, controls(&form, secret), "Add source")
}

pub async fn edit(visit: Arc<Visit>) -> Reply {
    let (permit, source) = open(&visit).await?;
    let form = visit.form([
        ("name", source.name),
        ("scheme", source.scheme),
        ("header", source.header.unwrap_or_default()),
        ("endpoint_id", source.endpoint_id.unwrap_or_default()),
        ("tolerance", source.tolerance.map(|seconds| format!("{seconds}s")).unwrap_or_default()),
        ("format", source.format.map(|_| "on".to_owned()).unwrap_or_default()),
    ]);
    if form.submit(async { permit.change(visit.id.clone(), read(&form)?).await }).await.is_some() {
        return visit.finish_above(parts::done("Source saved"));
    }
    let secret = "Leave it empty to keep what is stored. While the sender rotates, give one a line";
    visit.screen("Edit source").ask(&form, controls(&form, secret), "Save")
}

pub async fn delete(visit: Arc<Visit>) -> Reply {
    let ((permit, source), form) = (open(&visit).await?, visit.form([]));
    if form.submit(permit.delete(visit.id.clone())).await.is_some() {
        return visit.finish(&visit.to("/sources"), parts::done("Source deleted"));
    }
    let consequences =
        html! { p { "The URL of " strong { (source.name) } " stops working for good. Its events stay." } };
    visit.screen("Delete this source?").confirm(&form, consequences, "Delete source")
}

async fn open(visit: &Visit) -> Result<(Permit<ManageSources>, SourceView)> {
    Ok((visit.permit()?, visit.permit::<ReadSources>()?.get(visit.id.clone()).await?))
}

fn controls(form: &Form, secret_help: &str) -> Markup {
    let schemes = Scheme::ALL.map(|scheme| (scheme.name().to_owned(), scheme.name().to_owned()));
    html! {
        (form.field("name", "Name").example("stripe").required()
            .help("Also the type of events that have none of their own"))
        (form.field("scheme", "Scheme").select(schemes.into()))
        (form.field("secret", "Secret").lines(2).help(secret_help))
        (form.folded("Options", || html! {
            (form.field("header", "Signature header").help("For the timestamped scheme only"))
            (form.field("endpoint_id", "Endpoint id")
                .help("For Ed25519: the id that the sender knows this URL by"))
            (form.field("tolerance", "Tolerance").example("5m").help("How far a timestamp may be from now"))
            (form.field("format", "Use the secret’s text as the key, without decoding it").check())
        }))
    }
}

fn read(form: &Form) -> Result<SourceInput> {
    let secrets = form.list("secret", &['\n']).map(|secrets| secrets.into_iter().map(Secret::new).collect());
    Ok(SourceInput {
        name: Some(form.get("name").to_owned()),
        scheme: form.text("scheme"),
        secret: secrets.map(SourceSecrets::Several),
        header: Some(form.text("header")),
        endpoint_id: Some(form.text("endpoint_id")),
        tolerance: Some(form.duration("tolerance")?),
        format: Some(form.has("format").then_some(SecretFormat::Raw)),
    })
}
