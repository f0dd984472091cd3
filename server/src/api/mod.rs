//! The HTTP API: parse, authenticate, call the service, render. No rules live here.

mod body;
mod endpoint;
mod incoming;
mod input;
mod listener;
mod openapi;
mod outflow;
mod plain;
mod reply;
mod route;
mod routes;

use axum::Router;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};

pub use self::body::{Intake, Share, discard};
pub use self::listener::{Listener, MAX_CONNECTIONS};
use crate::model::problem::{Code, Problem, excerpt};
use crate::service::Service;

/// Every route of the API.
pub fn router(service: &Service, intake: &Intake) -> Router {
    let mut table = endpoint::Table::new(service, intake);
    routes::add_all(&mut table);
    plain::add_all(&mut table);
    table.finish().fallback(not_found).method_not_allowed_fallback(method_not_allowed)
}

async fn not_found(request: Request) -> Response {
    let detail = format!("there is no route {:?}; /openapi.json lists them", excerpt(request.uri().path()));
    body::discard(request.into_body());
    Problem::new(Code::NotFound, detail).into_response()
}

async fn method_not_allowed(request: Request) -> Response {
    let detail =
        format!("this route does not take {}; see the `Allow` header", excerpt(request.method().as_str()));
    body::discard(request.into_body());
    Problem::new(Code::MethodNotAllowed, detail).into_response()
}
