//! What is declared of a route, apart from its handler.

use http::Method;

use super::input::Paging;
use super::openapi::{Operation, header_parameter, query_parameters};
use crate::model::limits;

/// A route's method, path and summary, and what sets it apart from the plainest kind.
pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub summary: &'static str,
    pub statuses: &'static [u16],
    pub is_list: bool,
    pub is_idempotent: bool,
    pub body_limit: usize,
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
