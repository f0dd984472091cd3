//! The pages for people: the console, the portal and the signature test page. No rules live here.
//!
//! The console is under `/t/{tenant}` and the portal under `/p/{tenant}`. They are the same pages, with a
//! cookie each, and what either may see is up to the service.

mod assets;
mod entrance;
mod form;
mod guard;
mod notices;
mod pages;
mod view;
mod visit;

use std::sync::Arc;

use axum::Router;

use self::notices::Notices;
use crate::api::Intake;
use crate::service::Service;

/// What every request shares.
struct Console {
    service: Service,
    intake: Intake,
    notices: Notices,
}

pub fn router(service: &Service, intake: &Intake) -> Router {
    let console = Console { service: service.clone(), intake: intake.clone(), notices: Notices::default() };
    entrance::router()
        .merge(pages::router())
        .route_layer(axum::middleware::map_response(guard::protect))
        .with_state(Arc::new(console))
        .merge(assets::router())
}
