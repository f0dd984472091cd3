//! A tenant's pages, by section. Each asks for its permit first, so both doors can lead to all of them.

mod deliveries;
mod events;
mod finding;
mod jobs;
mod key_form;
mod keys;
mod overview;
mod pickers;
mod pipelines;
mod playground;
mod portal_links;
mod secrets;
mod sources;
mod tenants;
mod webhook_actions;
mod webhook_form;
mod webhooks;

/// What nearly every page uses.
mod prelude {
    pub use std::sync::Arc;

    pub use maud::{Markup, html};

    pub use crate::console::form::Form;
    pub use crate::console::view::parts::{self, Tone};
    pub use crate::console::view::{code, fields, lists, text};
    pub use crate::console::visit::{Reply, Visit, redirect};
    pub use crate::model::id::Kind;
    pub use crate::model::paging::Window;
    pub use crate::model::problem::{Code, Problem};
    pub use crate::service::Result;
    pub use crate::service::access::*;
}

use axum::Router;
use axum::extract::{Request, State};
use axum::routing::{MethodFilter, on};

use self::prelude::*;
use super::Console;
use super::entrance::Door;
use crate::model::answer::Answer;

const PAGE: MethodFilter = MethodFilter::GET;
const FORM: MethodFilter = PAGE.or(MethodFilter::POST);

pub fn router() -> Router<Arc<Console>> {
    Routes(Router::new())
        .add(PAGE, "", overview::show)
        .add(PAGE, "/", overview::show)
        .add(PAGE, "/find", finding::find)
        .add(PAGE, "/switch", finding::switch)
        .add(PAGE, "/webhooks", webhooks::list)
        .add(FORM, "/webhooks/new", webhook_form::create)
        .add(PAGE, "/webhooks/{id}", webhooks::show)
        .add(FORM, "/webhooks/{id}/edit", webhook_form::edit)
        .action("/webhooks/{id}/pause", webhook_actions::pause)
        .action("/webhooks/{id}/resume", webhook_actions::resume)
        .add(FORM, "/webhooks/{id}/test", webhook_actions::test)
        .add(FORM, "/webhooks/{id}/replay", webhook_actions::replay)
        .add(FORM, "/webhooks/{id}/rotate", webhook_actions::rotate)
        .add(FORM, "/webhooks/{id}/delete", webhook_actions::delete)
        .add(PAGE, "/deliveries", deliveries::list)
        .add(PAGE, "/deliveries/{id}", deliveries::show)
        .add(PAGE, "/deliveries/{id}/body", deliveries::download)
        .action("/deliveries/{id}/retry", deliveries::retry)
        .add(PAGE, "/events", events::list)
        .add(PAGE, "/events/{id}", events::show)
        .add(PAGE, "/events/{id}/body", events::download)
        .add(FORM, "/events/{id}/erase", events::erase)
        .add(PAGE, "/jobs", jobs::list)
        .add(PAGE, "/jobs/{id}", jobs::show)
        .add(PAGE, "/jobs/{id}/json", jobs::download)
        .add(FORM, "/jobs/{id}/cancel", jobs::cancel)
        .add(FORM, "/jobs/{id}/erase", jobs::erase)
        .add(PAGE, "/sources", sources::list)
        .add(FORM, "/sources/new", sources::create)
        .add(PAGE, "/sources/{id}", sources::show)
        .add(FORM, "/sources/{id}/edit", sources::edit)
        .add(FORM, "/sources/{id}/delete", sources::delete)
        .add(PAGE, "/pipelines", pipelines::list)
        .add(FORM, "/pipelines/new", pipelines::create)
        .add(PAGE, "/pipelines/{id}", pipelines::show)
        .add(FORM, "/pipelines/{id}/edit", pipelines::edit)
        .add(FORM, "/pipelines/{id}/delete", pipelines::delete)
        .add(PAGE, "/keys", keys::list)
        .add(FORM, "/keys/new", key_form::create)
        .add(PAGE, "/keys/{id}", keys::show)
        .add(FORM, "/keys/{id}/edit", key_form::edit)
        .action("/keys/{id}/reveal", keys::reveal)
        .add(FORM, "/keys/{id}/rotate", keys::rotate)
        .add(FORM, "/keys/{id}/delete", keys::delete)
        .add(PAGE, "/tenants", tenants::list)
        .add(FORM, "/tenants/new", tenants::create)
        .add(PAGE, "/tenant", tenants::show)
        .add(FORM, "/tenant/edit", tenants::edit)
        .action("/tenant/reveal", tenants::reveal)
        .add(FORM, "/tenant/rotate", tenants::rotate)
        .add(FORM, "/tenant/erase", tenants::erase)
        .add(FORM, "/tenant/portal-link", portal_links::create)
        .add(FORM, "/tenant/revoke-links", portal_links::revoke)
        .add(FORM, "/playground", playground::job)
        .add(FORM, "/playground/event", playground::event)
        .add(FORM, "/{*rest}", no_page)
        .0
}

struct Routes(Router<Arc<Console>>);

impl Routes {
    fn add<F>(self, methods: MethodFilter, path: &str, handler: fn(Arc<Visit>) -> F) -> Self
    where
        F: Future<Output = Reply> + Send + 'static,
    {
        Self([Door::Console, Door::Portal].into_iter().fold(self.0, |router, door| {
            let serve = move |State(console), request: Request| Visit::serve(console, door, request, handler);
            router.route(&(door.base("{tenant}") + path), on(methods, serve))
        }))
    }

    /// A button with no page of its own. Signing in again can lead to its address, which then leads back.
    fn action<F>(self, path: &str, handler: fn(Arc<Visit>) -> F) -> Self
    where
        F: Future<Output = Reply> + Send + 'static,
    {
        let back = |visit: Arc<Visit>| std::future::ready(redirect(&visit.to(visit.parent())));
        self.add(MethodFilter::POST, path, handler).add(PAGE, path, back)
    }
}

async fn no_page(_: Arc<Visit>) -> Reply {
    Err(Problem::new(Code::NotFound, "there is no page at this address"))
}

/// The answer to a form, which sends no idempotency key.
fn first<T>(answer: Answer<T>) -> T {
    answer.first().expect("only a request with an idempotency key can be a repeat")
}

/// Bytes to be saved, and never shown as a page.
fn attachment(visit: &Visit, bytes: impl Into<axum::body::Body>) -> Reply {
    use axum::response::IntoResponse;
    use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};

    let disposition = format!("attachment; filename=\"{}.txt\"", visit.id.trim());
    Ok(([(CONTENT_TYPE, "application/octet-stream"), (CONTENT_DISPOSITION, &disposition)], bytes.into())
        .into_response())
}
