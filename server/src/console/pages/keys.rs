//! Looking at API keys, their signing secrets, and deleting them.

use super::prelude::*;
use super::secrets;
use crate::model::paging::Page;
use crate::model::wire::name_of;
use crate::service::Permit;
use crate::service::keys::{KeyFilter, KeyView};

pub async fn list(visit: Arc<Visit>) -> Reply {
    let filter = KeyFilter { all_tenants: Some(visit.query.has("all_tenants")) };
    let page = visit.permit::<ReadKeys>()?.list(filter, visit.window()?).await?;
    let nothing =
        parts::empty("No keys yet. Give each client its own, with only the scopes that it needs.", html! {});
    visit
        .screen("API keys")
        .lead("What clients call the API with. Each of a tenant’s keys has its own signing secret.")
        .actions(visit.offer::<ManageKeys>("new", "Create a key", "primary"))
        .show(html! {
            @if visit.caller.spans_tenants() {
                .filters {
                    (visit.tabs("all_tenants", "Owner", &[("", "This tenant"), ("true", "All-tenant keys")]))
                }
            }
            .card {
                @if page.items.is_empty() && !visit.query.has("cursor") { (nothing) }
                @else { (visit.paged(&page, table(&visit, &page), html! {})) }
            }
        })
}

pub async fn show(visit: Arc<Visit>) -> Reply {
    let key = visit.permit::<ReadKeys>()?.get(visit.id.clone()).await?;
    let actions = html! {
        (visit.offer::<ManageKeys>("edit", "Edit", ""))
        (visit.offer::<ManageKeys>("delete", "Delete", "wary"))
    };
    let details = parts::facts(
        "Details",
        &[
            ("Id", parts::copyable(key.id)),
            ("Key", hint(&key)),
            ("Scopes", parts::tags(key.scopes.iter().map(name_of))),
            ("Tenant", html! { (if key.all_tenants { "All tenants" } else { &visit.tenant }) }),
            ("Pipeline", visit.link_to(key.pipeline_id)),
            ("Default webhook", visit.link_to(key.default_webhook_id)),
            ("Created", visit.moment(key.created_at)),
        ],
    );
    let purpose = "It signs the callbacks of jobs that this key submits with a `callback_url`";
    visit.screen(&key.name).actions(actions).show(html! {
        .halves.wide {
            (details) @if !key.all_tenants {
                (secrets::card::<ManageKeys>(&visit, "Signing secret", purpose))
            }
        }
    })
}

pub async fn reveal(visit: Arc<Visit>) -> Reply {
    let secret = visit.permit::<ManageKeys>()?.secret(visit.id.clone()).await?;
    secrets::reveal(&visit, "This key’s signing secret", &secret)
}

pub async fn rotate(visit: Arc<Visit>) -> Reply {
    let (permit, key) = open(&visit).await?;
    secrets::rotate(&visit, &key.name, |rotation| permit.rotate_secret(visit.id.clone(), rotation, None))
        .await
}

pub async fn delete(visit: Arc<Visit>) -> Reply {
    let ((permit, key), form) = (open(&visit).await?, visit.form([]));
    if form.submit(permit.delete(visit.id.clone())).await.is_some() {
        return visit.finish(&visit.to("/keys"), parts::done("Key deleted"));
    }
    let consequences = html! {
        p {
            strong { (key.name) }
            " stops working at once, as do its sessions and portal links. This cannot be undone."
        }
    };
    visit.screen("Delete this key?").confirm(&form, consequences, "Delete key")
}

pub async fn open(visit: &Visit) -> Result<(Permit<ManageKeys>, KeyView)> {
    Ok((visit.permit()?, visit.permit::<ReadKeys>()?.get(visit.id.clone()).await?))
}

fn table(visit: &Visit, page: &Page<KeyView>) -> Markup {
    lists::table(&["Name", "Key", "Scopes", "Created (UTC)"], &page.items, |key| {
        html! {
            td.main { a.row.clip href=(visit.address_of(key.id)) { (key.name) } }
            td.muted { (hint(key)) }
            td { (parts::tags(key.scopes.iter().map(name_of))) }
            td.minor.muted { (text::time(key.created_at)) }
        }
    })
}

fn hint(key: &KeyView) -> Markup {
    html! { code { "sk_…" (key.hint) } }
}
