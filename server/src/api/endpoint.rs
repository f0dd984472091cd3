//! What every route has in common. Adding one to the [`Table`] both serves it and documents it.

use std::any::TypeId;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequestParts, Path, Request};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::request::Parts;
use http::{Method, StatusCode};
use serde::de::DeserializeOwned;
use utoipa::{IntoParams, ToSchema};

use super::body::{self, Intake, Share};
use super::input::{self, Nothing, Paging};
use super::openapi::{Document, Operation, header_parameter, query_parameters};
use super::reply::Reply;
use crate::model::limits;
use crate::model::paging::Window;
use crate::model::problem::{Code, Problem};
use crate::service::access::Need;
use crate::service::{Idempotency, Permit, Result, Service};

pub struct Table {
    router: Router,
    pub document: Document,
    pub service: Service,
    pub intake: Intake,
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

/// A route's method, path and summary, and what sets it apart from the plainest kind.
#[derive(Clone)]
pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub summary: &'static str,
    pub statuses: &'static [u16],
    pub is_list: bool,
    pub is_idempotent: bool,
    pub body_limit: usize,
}

impl Table {
    pub fn new(service: &Service, intake: &Intake) -> Self {
        Self {
            router: Router::new(),
            document: Document::new(),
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
            let text = request.parts.uri.query().unwrap_or_default();
            let (window, query) = match request.route.is_list {
                true => input::list_query(text)?,
                false => (Window::default(), input::query(text)?),
            };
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
        let (path, shared) =
            (route.path, std::sync::Arc::new((self.service.clone(), self.intake.clone(), route)));
        let serve = move |request: Request| async move {
            let (service, intake, route) = &*shared;
            let (started, (parts, body)) = (Instant::now(), request.into_parts());
            let incoming = Incoming {
                service: service.clone(),
                intake: intake.clone(),
                route: route.clone(),
                parts,
                body,
            };
            let response = handler(incoming).await.into_response();
            service.metrics.count_response(
                response.status().as_u16(),
                (route.method != Method::GET).then(|| started.elapsed()),
            );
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

impl Route {
    pub fn get(path: &'static str, summary: &'static str) -> Self {
        let body_limit = limits::REQUEST_BYTES;
        Self {
            method: Method::GET,
            path,
            summary,
            statuses: &[200],
            is_list: false,
            is_idempotent: false,
            body_limit,
        }
    }

    pub fn list(path: &'static str, summary: &'static str) -> Self {
        Self { is_list: true, ..Self::get(path, summary) }
    }

    /// A POST that needs no idempotency key.
    pub fn post(path: &'static str, summary: &'static str) -> Self {
        Self { method: Method::POST, ..Self::get(path, summary) }
    }

    /// A POST that takes an idempotency key.
    pub fn once(statuses: &'static [u16], path: &'static str, summary: &'static str) -> Self {
        Self { statuses, is_idempotent: true, ..Self::post(path, summary) }
    }

    pub fn patch(path: &'static str, summary: &'static str) -> Self {
        Self { method: Method::PATCH, ..Self::get(path, summary) }
    }

    pub fn delete(path: &'static str, summary: &'static str) -> Self {
        Self { method: Method::DELETE, statuses: &[204], ..Self::get(path, summary) }
    }

    pub fn operation(&self, access: Option<String>) -> Operation<'_> {
        let mut parameters: Vec<_> = query_parameters::<Paging>().filter(|_| self.is_list).collect();
        if access.is_some() {
            parameters.push(header_parameter(
                "Sealpost-Tenant",
                "The tenant, for the admin key and all-tenant keys.",
            ));
        }
        if self.is_idempotent {
            parameters.push(header_parameter(
                "Idempotency-Key",
                "For 24 hours, the same request gets the first answer again.",
            ));
        }
        let Self { path, summary, statuses, .. } = *self;
        Operation {
            method: self.method.as_str(),
            path,
            summary,
            access,
            parameters,
            body: None,
            statuses,
            reply: None,
        }
    }
}

/// A request on a known route.
pub struct Incoming {
    pub service: Service,
    intake: Intake,
    route: Route,
    parts: Parts,
    body: Body,
}

impl Incoming {
    pub fn permit<N: Need>(&self) -> Result<Permit<N>> {
        let credentials = self.header(AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
        let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Err(Problem::new(
                Code::Unauthorized,
                "send an API key in the header `Authorization: Bearer <key>`",
            ));
        };
        let caller = self.service.authenticate(token)?;
        match self.only_header("Sealpost-Tenant")? {
            Some(tenant) => caller.in_tenant(tenant)?.into_permit(),
            None => caller.into_permit(),
        }
    }

    pub async fn body(&mut self) -> Result<(Bytes, Share)> {
        self.intake.read(&mut self.body, self.route.body_limit).await
    }

    pub async fn id(&mut self) -> Result<String> {
        if !self.route.path.contains("{id}") {
            return Ok(String::new());
        }
        let id = Path::<String>::from_request_parts(&mut self.parts, &()).await;
        id.map(|Path(id)| id).map_err(|_| Problem::new(Code::NotFound, "the id in the path is not UTF-8"))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.parts.headers.get(name)?.to_str().ok()
    }

    pub fn take_headers(&mut self) -> http::HeaderMap {
        std::mem::take(&mut self.parts.headers)
    }

    fn idempotency(&self, body: Bytes) -> Result<Option<Idempotency>> {
        let key = self.only_header("Idempotency-Key")?.filter(|_| self.route.is_idempotent);
        Ok(key.map(|key| Idempotency { key: key.to_owned(), path: self.parts.uri.path().to_owned(), body }))
    }

    /// A header that it would be dangerous to ignore or to guess at.
    fn only_header(&self, name: &str) -> Result<Option<&str>> {
        let mut values =
            self.parts.headers.get_all(name).iter().map(|value| str::from_utf8(value.as_bytes()));
        match (values.next().transpose(), values.next()) {
            (Ok(value), None) => Ok(value),
            _ => Err(Problem::invalid(name, "must be sent once, as UTF-8 text")),
        }
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        body::discard(std::mem::take(&mut self.body));
    }
}
