//! The box that finds anything by its id, and the tenant switcher's.

use super::prelude::*;
use crate::console::entrance::Door;
use crate::console::form::with_query;
use crate::model::id::PublicId;
use crate::model::problem::excerpt;
use crate::service::jobs::Wait;

pub async fn find(visit: Arc<Visit>) -> Reply {
    // Ids are often copied out of JSON or a log, quotes and all.
    let wanted = visit.query.get("q").trim_matches(['"', '\'', '`', ',', ' ']);
    if let Some(address) = locate(&visit, wanted).await? {
        return redirect(&address);
    }
    let problem = Problem::new(Code::NotFound, format!("Nothing was found for “{}”", excerpt(wanted)));
    let kept = text::roughly(visit.caller.service().policy.retention);
    visit.screen("Not found").refused(Some(&problem)).show(parts::callout(Tone::Plain, &problem.detail, html! {
        p {
            "Give a whole id, such as the " code { "webhook-id" } " header that a receiver got. "
            "Messages are kept for " (kept) " after they end."
        }
        @if visit.caller.spans_tenants() { p { "A job with an id of your own is found only in its tenant." } }
    }))
}

pub async fn switch(visit: Arc<Visit>) -> Reply {
    let wanted = visit.query.get("q");
    match tenant_address(&visit, wanted) {
        Some(address) => redirect(&address),
        None if visit.may::<ReadTenants>() => redirect(&with_query(&visit.to("/tenants"), [("q", wanted)])),
        None => Err(Problem::not_found("tenant", wanted)),
    }
}

/// The page of an object, or else of a tenant, or else of a type of event.
async fn locate(visit: &Visit, wanted: &str) -> Result<Option<String>> {
    if let Ok(jobs) = visit.permit::<ReadJobs>()
        && let Some(job) = found(jobs.get(wanted.to_owned(), Wait::default()).await)?
    {
        return Ok(Some(visit.to(format!("/jobs/{}", job.id))));
    }
    if let Some(id) = PublicId::parse(wanted).filter(|id| visit.may_open(id.kind)) {
        let tenant = visit.caller.clone().in_tenant_of(id).await?.tenant_id();
        let base = if tenant == visit.tenant { visit.to("") } else { Door::Console.base(&tenant) };
        return Ok(Some(format!("{base}{}/{id}", parts::collection(id.kind))));
    }
    if let Ok(permit) = visit.permit::<ReadWebhooks>()
        && let Some(page) = found(permit.deliveries_of(wanted.to_owned(), Window::default()).await)?
    {
        return Ok(Some(match &page.items[..] {
            [only] => visit.address_of(only.id),
            _ => with_query(&visit.to("/deliveries"), [("message", wanted)]),
        }));
    }
    if let Ok(events) = visit.permit::<ReadEvents>()
        && !events
            .summaries(Some(wanted.to_owned()), Window { limit: 1, ..Window::default() })
            .await?
            .items
            .is_empty()
    {
        return Ok(Some(with_query(&visit.to("/events"), [("type", wanted)])));
    }
    Ok(tenant_address(visit, wanted))
}

fn tenant_address(visit: &Visit, id: &str) -> Option<String> {
    let caller = visit.caller.clone().in_tenant(id).ok().filter(|caller| caller.spans_tenants())?;
    Some(Door::Console.base(&caller.tenant_id()))
}

pub fn found<T>(result: Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|problem| if problem.code == Code::NotFound { Ok(None) } else { Err(problem) })
}
