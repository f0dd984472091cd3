//! The list of tenants, and the settings of the current one.

use super::prelude::*;
use super::secrets;
use crate::console::entrance::Door;
use crate::service::tenants::TenantInput;

pub async fn list(visit: Arc<Visit>) -> Reply {
    let page = visit.permit::<ReadTenants>()?.search(visit.query.get("q"), visit.window()?);
    let table = lists::table(&["Tenant", "Created (UTC)"], &page.items, |tenant| {
        html! {
            td.main {
                a.row.clip href=(Door::Console.base(&tenant.id)) { (tenant.id) }
                small.clip { (parts::maybe(tenant.name.as_ref())) }
            }
            td.muted { (text::time(tenant.created_at)) }
        }
    });
    visit
        .screen("Tenants")
        .lead("Your customers. None can see or reach another’s data.")
        .actions(visit.offer::<ManageTenants>("new", "Add a tenant", "primary"))
        .show(html! {
            .filters {
                form {
                    label { span { "Id or name" } input name="q" value=(visit.query.get("q")); } button.button {
                        "Search"
                    }
                }
            }
            .card { (visit.paged(&page, table, html! {})) }
        })
}

pub async fn show(visit: Arc<Visit>) -> Reply {
    let details = match visit.permit::<ReadTenants>() {
        Ok(permit) => {
            let tenant = permit.get(visit.tenant.clone()).await?;
            parts::facts(
                "Details",
                &[
                    ("Id", parts::copyable(&tenant.id)),
                    ("Name", parts::maybe(tenant.name)),
                    ("Metadata", html! { @if let Some(json) = tenant.metadata { code { (json.text()) } } }),
                    ("Created", visit.moment(tenant.created_at)),
                ],
            )
        }
        Err(_) => visit.permit::<ManagePortals>().map(|_| html! {})?,
    };
    let actions = html! {
        (visit.offer::<ManageTenants>("edit", "Edit", ""))
        (visit.offer::<ManageTenants>("erase", "Erase", "wary"))
    };
    let portal = html! {
        (visit.offer::<ManagePortals>("portal-link", "Create a link", ""))
        (visit.offer::<ManagePortals>("revoke-links", "Revoke all", "wary"))
    };
    let purpose =
        "It signs the callbacks of jobs with a `callback_url` and no tenant key, such as the Playground’s";
    visit.screen(&visit.tenant).actions(actions).show(html! {
        .halves.wide {
            (details)
            .stack {
                @if visit.may::<ManagePortals>() {
                    (parts::card("Portal", portal, html! {
                        p.padded.muted {
                            "A link lets this customer manage their own webhooks and deliveries, and nothing else."
                        }
                    }))
                }
                @if visit.may::<ManageTenants>() {
                    (secrets::card::<ManageTenants>(&visit, "Tenant secret", purpose))
                }
            }
        }
    })
}

pub async fn create(visit: Arc<Visit>) -> Reply {
    let (permit, form) = (visit.permit::<ManageTenants>()?, visit.form([]));
    let created = form.submit(async {
        match visit.caller.clone().in_tenant(form.get("id")) {
            Ok(_) => Err(Problem::invalid("id", "belongs to a tenant already")),
            Err(_) => permit.put(form.get("id").to_owned(), read(&form)?).await,
        }
    });
    if let Some((tenant, _)) = created.await {
        return visit.finish(&Door::Console.base(&tenant.id), parts::done("Tenant added"));
    }
    let id = form
        .field("id", "Id")
        .example("acme")
        .required()
        .help("Your own id for this customer. It cannot be changed");
    visit.screen("Add a tenant").ask(&form, html! { (id) (controls(&form)) }, "Add tenant")
}

pub async fn edit(visit: Arc<Visit>) -> Reply {
    let permit = visit.permit::<ManageTenants>()?;
    let tenant = visit.permit::<ReadTenants>()?.get(visit.tenant.clone()).await?;
    let form = visit
        .form([("name", tenant.name.unwrap_or_default()), ("metadata", fields::json_text(tenant.metadata))]);
    if form.submit(async { permit.put(tenant.id, read(&form)?).await }).await.is_some() {
        return visit.finish_above(parts::done("Tenant saved"));
    }
    visit.screen("Edit tenant").lead(&visit.tenant).ask(&form, controls(&form), "Save")
}

pub async fn reveal(visit: Arc<Visit>) -> Reply {
    let secret = visit.permit::<ManageTenants>()?.secret(visit.tenant.clone()).await?;
    secrets::reveal(&visit, "The tenant secret", &secret)
}

pub async fn rotate(visit: Arc<Visit>) -> Reply {
    let permit = visit.permit::<ManageTenants>()?;
    secrets::rotate(&visit, &visit.tenant, |rotation| {
        permit.rotate_secret(visit.tenant.clone(), rotation, None)
    })
    .await
}

pub async fn erase(visit: Arc<Visit>) -> Reply {
    let (permit, form) = (visit.permit::<ManageTenants>()?, visit.form([]));
    let erased = form.submit(async {
        match form.get("id") == visit.tenant {
            true => permit.delete(visit.tenant.clone()).await,
            false => Err(Problem::new(Code::InvalidField, "that is not this tenant’s id").at("id")),
        }
    });
    if erased.await.is_some() {
        return visit.finish(&(Door::Console.base("default") + "/tenants"), parts::done("Tenant erased"));
    }
    let consequences = html! {
        p {
            "Every webhook, key, event, job and delivery of " strong { (visit.tenant) }
            " is removed. This cannot be undone."
        }
        (form.field("id", "Type its id to confirm").required())
    };
    visit.screen("Erase this tenant?").confirm(&form, consequences, "Erase tenant")
}

fn controls(form: &Form) -> Markup {
    html! {
        (form.field("name", "Name")) (form.field("metadata", "Metadata").lines(3)
            .help("Any JSON, for your own use"))
    }
}

fn read(form: &Form) -> Result<TenantInput> {
    Ok(TenantInput {
        name: form.patch("name", form.text("name")),
        metadata: form.patch("metadata", form.json("metadata")?),
    })
}
