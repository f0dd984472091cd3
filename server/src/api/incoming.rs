//! Taking a request apart.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRequestParts, Path, Request};
use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::request::Parts;
use serde::de::DeserializeOwned;

use super::body::{self, Intake, Share};
use super::input;
use super::outflow::Outflow;
use super::route::Route;
use crate::model::paging::Window;
use crate::model::problem::{Code, Problem};
use crate::service::access::Need;
use crate::service::{Idempotency, Permit, Result, Service};

/// A request on a known route.
pub struct Incoming {
    endpoint: Arc<Endpoint>,
    parts: Parts,
    body: Body,
}

/// What all the requests on one route share.
pub struct Endpoint {
    pub service: Service,
    pub intake: Intake,
    pub outflow: Outflow,
    pub route: Route,
}

impl Incoming {
    pub fn new(endpoint: Arc<Endpoint>, request: Request) -> Self {
        let (parts, body) = request.into_parts();
        Self { endpoint, parts, body }
    }

    pub fn service(&self) -> &Service {
        &self.endpoint.service
    }

    pub fn query<Q: DeserializeOwned>(&self) -> Result<(Window, Q)> {
        let text = self.parts.uri.query().unwrap_or_default();
        if self.endpoint.route.is_list {
            input::list_query(text)
        } else {
            Ok((Window::default(), input::query(text)?))
        }
    }

    pub fn permit<N: Need>(&self) -> Result<Permit<N>> {
        let credentials = self.header(AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
        let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Err(Problem::new(
                Code::Unauthorized,
                "send an API key in the header `Authorization: Bearer <key>`",
            ));
        };
        let caller = self.service().authenticate(token)?;
        match self.only_header("Sealpost-Tenant")? {
            Some(tenant) => caller.in_tenant(tenant)?.into_permit(),
            None => caller.into_permit(),
        }
    }

    pub async fn body(&mut self) -> Result<(Bytes, Share)> {
        self.endpoint.intake.read(&mut self.body, self.endpoint.route.body_limit).await
    }

    pub async fn id(&mut self) -> Result<String> {
        if !self.endpoint.route.path.contains("{id}") {
            return Ok(String::new());
        }
        let id = Path::<String>::from_request_parts(&mut self.parts, &()).await;
        id.map(|Path(id)| id).map_err(|_| Problem::new(Code::NotFound, "the id in the path is not UTF-8"))
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.parts.headers.get(name)?.to_str().ok()
    }

    pub fn take_headers(&mut self) -> http::HeaderMap {
        std::mem::take(&mut self.parts.headers)
    }

    pub fn idempotency(&self, body: Bytes) -> Result<Option<Idempotency>> {
        let key = self.only_header("Idempotency-Key")?.filter(|_| self.endpoint.route.is_idempotent);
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
