//! Creating and editing an API key.

use super::prelude::*;
use super::{first, keys, pickers};
use crate::console::form::named;
use crate::model::key::Scope;
use crate::model::wire::name_of;
use crate::service::keys::{KeyChange, NewKey};

pub async fn create(visit: Arc<Visit>) -> Reply {
    let permit = visit.permit::<ManageKeys>()?;
    let form = visit.form([("scopes", name_of(&Scope::Jobs))]);
    let new = NewKey {
        name: form.get("name").to_owned(),
        scopes: Some(scopes(&form)),
        all_tenants: Some(form.has("all_tenants")),
        pipeline_id: form.text("pipeline_id"),
        default_webhook_id: form.text("default_webhook_id"),
        signing_secret: form.secret("signing_secret"),
    };
    if let Some(key) = form.submit(permit.create(new, None)).await.map(first) {
        let secrets = html! {
            p { "Copy the key now. It is not stored, so it cannot be shown again." }
            @for (label, secret) in [("API key", &key.key), ("Signing secret", &key.signing_secret)] {
                @if let Some(secret) = secret { (parts::revealed(label, secret.expose())) }
            }
        };
        return visit.finish(&visit.address_of(key.id), parts::callout(Tone::Good, "Key created", secrets));
    }
    let controls = html! {
        (basics(&visit, &form))
        @if visit.caller.spans_tenants() {
            (form.field("all_tenants", "For all tenants").check()
                .help("Such a key names a tenant with each request, and has no signing secret"))
        }
        (defaults(&visit, &form).await?)
        (form.field("signing_secret", "Signing secret")
            .help("To import one. Leave it empty to have one made"))
    };
    visit.screen("Create a key").ask(&form, controls, "Create key")
}

pub async fn edit(visit: Arc<Visit>) -> Reply {
    let (permit, key) = keys::open(&visit).await?;
    let values = [
        ("name", key.name),
        ("pipeline_id", fields::id_text(key.pipeline_id)),
        ("default_webhook_id", fields::id_text(key.default_webhook_id)),
    ];
    let form = visit.form(key.scopes.iter().map(|scope| ("scopes", name_of(scope))).chain(values));
    let change = KeyChange {
        name: Some(form.get("name").to_owned()),
        scopes: Some(scopes(&form)),
        pipeline_id: form.patch("pipeline_id", form.text("pipeline_id")),
        default_webhook_id: form.patch("default_webhook_id", form.text("default_webhook_id")),
    };
    if form.submit(permit.change(visit.id.clone(), change)).await.is_some() {
        return visit.finish_above(parts::done("Key saved"));
    }
    let controls =
        html! { (basics(&visit, &form)) @if !key.all_tenants { (defaults(&visit, &form).await?) } };
    visit.screen("Edit key").ask(&form, controls, "Save")
}

fn basics(visit: &Visit, form: &Form) -> Markup {
    let held = Scope::ALL.into_iter().filter(|scope| visit.caller.holds(*scope));
    html! {
        (form.field("name", "Name").example("Production backend").required())
        (form.field("scopes", "Scopes")
            .checks(held.map(|scope| (name_of(&scope), meaning(scope).to_owned())).collect()))
    }
}

async fn defaults(visit: &Visit, form: &Form<'_>) -> Result<Markup> {
    let (pipelines, webhooks) = (pickers::pipelines(visit).await?, pickers::webhooks(visit).await?);
    Ok(html! {
        (form.field("pipeline_id", "Pipeline").pick(pipelines))
        (form.field("default_webhook_id", "Default webhook").pick(webhooks)
            .help("For callbacks of jobs that name no destination, unless the pipeline has one"))
    })
}

fn scopes(form: &Form) -> Vec<Scope> {
    form.all("scopes").filter_map(named).collect()
}

fn meaning(scope: Scope) -> &'static str {
    match scope {
        Scope::Jobs => "Submit jobs, and read and cancel its own",
        Scope::Publish => "Publish events, and end any job",
        Scope::Webhooks => "Manage webhooks, pipelines and deliveries",
        Scope::Keys => "Manage keys and their secrets",
        Scope::Read => "Read everything but secrets",
    }
}
