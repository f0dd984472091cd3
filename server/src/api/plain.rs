//! The routes that need no key, or whose bodies are not the API's JSON: health, metrics, backup and sources.

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use sealpost_core::CHALLENGE_RESPONSE_HEADER;
use serde_json::json;

use super::endpoint::Table;
use super::incoming::Incoming;
use super::openapi::Operation;
use super::reply::json_response;
use super::route::Route;
use crate::model::limits;
use crate::model::problem::Problem;
use crate::service::access::{Administer, Monitor, Need};
use crate::service::{Received, Result};

const METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const BINARY: &str = "application/octet-stream";

pub fn add_all(table: &mut Table) {
    let object = Some(("application/json", json!({"type": "object"})));

    let route = Route::get("/healthz", "Check health");
    table.document.add(Operation { reply: object.clone(), ..route.operation(None) });
    table.serve(route, health);

    let route = Route::get("/metrics", "Get metrics");
    let reply = Some(("application/openmetrics-text", json!({"type": "string"})));
    table.document.add(Operation { reply, ..route.operation(Some(Monitor::RULE.describe())) });
    table.serve(route, metrics);

    let route = Route::get("/v1/backup", "Take a backup");
    table.document.add(Operation {
        reply: Some((BINARY, json!({}))),
        ..route.operation(Some(Administer::RULE.describe()))
    });
    table.serve(route, backup);

    let route = Route::post("/in/{id}", "Receive a webhook at a source");
    let route = Route { statuses: &[202, 200, 204], body_limit: limits::MESSAGE_BYTES, ..route };
    table.document.add(Operation { body: Some((json!({}), false)), reply: object, ..route.operation(None) });
    table.serve(route, receive);
}

async fn health(request: Incoming) -> Result<Response> {
    request.service().check_health().await?;
    Ok(json_response(StatusCode::OK, &json!({"status": "ok"})))
}

async fn metrics(request: Incoming) -> Result<Response> {
    let permit = request.permit::<Monitor>()?;
    Ok(([(CONTENT_TYPE, METRICS)], permit.metrics().await?).into_response())
}

async fn backup(request: Incoming) -> Result<Response> {
    let permit = request.permit::<Administer>()?;
    let parts = futures_util::stream::try_unfold(permit.backup().await?, async |mut backup| {
        Ok::<_, Problem>(backup.next().await?.map(|bytes| (bytes, backup)))
    });
    Ok(([(CONTENT_TYPE, BINARY), (CACHE_CONTROL, "no-store")], Body::from_stream(parts)).into_response())
}

async fn receive(mut request: Incoming) -> Result<Response> {
    let id = request.id().await?;
    let source = request.service().source(&id)?;
    let ((body, _share), headers) = (request.body().await?, request.take_headers());
    Ok(match request.service().receive(&source, |name| headers.get(name)?.to_str().ok(), body).await? {
        // The sender is not told how many webhooks the tenant has.
        Received::Stored(event) => {
            json_response(StatusCode::ACCEPTED, &json!({"id": event.id, "duplicate": false}))
        }
        Received::Repeat(event) => json_response(StatusCode::OK, &json!({"id": event.id, "duplicate": true})),
        Received::Challenge(answer) => {
            ([(CHALLENGE_RESPONSE_HEADER, answer)], json_response(StatusCode::OK, &json!({}))).into_response()
        }
        Received::Handshake(Some(reply)) => json_response(StatusCode::OK, &reply),
        Received::Handshake(None) => StatusCode::NO_CONTENT.into_response(),
    })
}
