//! What every route has in common. Adding one to the [`Table`] both serves it and documents it.

use std::any::TypeId;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Method, StatusCode};
use serde::de::DeserializeOwned;
use utoipa::{IntoParams, ToSchema};

use super::body::Intake;
use super::incoming::{Endpoint, Incoming};
use super::input::{self, Nothing};
use super::openapi::{Document, Operation, query_parameters};
use super::outflow::Outflow;
use super::reply::Reply;
use super::route::Route;
use crate::model::paging::Window;
use crate::service::access::Need;
use crate::service::{Idempotency, Permit, Result, Service};

pub struct Table {
    router: Router,
    pub document: Document,
    service: Service,
    intake: Intake,
    outflow: Outflow,
}

/// A request that has been authenticated, permitted and parsed, in that order.
pub struct Call<N, B = Nothing, Q = Nothing> {
    pub permit: Permit<N>,
    /// The path's `{id}`.
    pub id: String,
    pub body: B,
    pub query: Q,
    pub window: Window,
    pub idempotency: Option<Idempotency>,
}

impl Table {
    pub fn new(service: &Service, intake: &Intake) -> Self {
        Self {
            router: Router::new(),
            document: Document::new(),
            outflow: Outflow::default(),
            service: service.clone(),
            intake: intake.clone(),
        }
    }

    /// Adds a route that needs a key, and takes and returns JSON.
    pub fn add<N, B, Q, R, F>(&mut self, route: Route, handler: fn(Call<N, B, Q>) -> F)
    where
        N: Need,
        B: DeserializeOwned + ToSchema + Send + 'static,
        Q: DeserializeOwned + IntoParams + Send + 'static,
        R: Reply,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let mut operation = route.operation(Some(N::RULE.describe()));
        operation.parameters.extend(query_parameters::<Q>());
        operation.reply = R::schema(&mut self.document).map(|schema| ("application/json", schema));
        if TypeId::of::<B>() != TypeId::of::<Nothing>() {
            operation.body = Some((self.document.reference::<B>(), input::json::<B>(b"").is_err()));
        }
        self.document.add(operation);

        let status = StatusCode::from_u16(route.statuses[0]).expect("the table has real statuses");
        self.serve(route, move |mut request| async move {
            let permit = request.permit()?;
            let (bytes, _share) = request.body().await?;
            let (window, query) = request.query()?;
            let body = input::json(&bytes)?;
            let (idempotency, id) = (request.idempotency(bytes)?, request.id().await?);
            Ok(handler(Call { permit, id, body, query, window, idempotency }).await?.render(status))
        });
    }

    /// Adds a route that the caller has documented itself.
    pub fn serve<F>(&mut self, route: Route, handler: impl Fn(Incoming) -> F + Copy + Send + Sync + 'static)
    where
        F: Future<Output = Result<Response>> + Send + 'static,
    {
        let filter = MethodFilter::try_from(route.method.clone()).expect("the table has ordinary methods");
        let (path, outflow) = (route.path, self.outflow.clone());
        let endpoint =
            Arc::new(Endpoint { service: self.service.clone(), intake: self.intake.clone(), outflow, route });
        let serve = move |request: Request| async move {
            let started = Instant::now();
            let response = handler(Incoming::new(endpoint.clone(), request)).await.into_response();
            let (response, write_took) = match endpoint.route.method {
                Method::GET => (endpoint.outflow.admit(response).await, None),
                _ => (response, Some(started.elapsed())),
            };
            endpoint.service.metrics.count_response(response.status().as_u16(), write_took);
            response
        };
        self.router = std::mem::take(&mut self.router).route(path, on(filter, serve));
    }

    /// Adds `/openapi.json`, now that every other route is in it.
    pub fn finish(mut self) -> Router {
        let route = Route::get("/openapi.json", "Get this document");
        self.document.add(Operation {
            reply: Some(("application/json", serde_json::json!({"type": "object"}))),
            ..route.operation(None)
        });
        let document = Bytes::from(self.document.to_json());
        self.router.route(route.path, get(async || ([(CONTENT_TYPE, "application/json")], document)))
    }
}
