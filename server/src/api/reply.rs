//! Rendering results and problems, and describing them for the OpenAPI document.

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::openapi::Document;
use crate::model::answer::Answer;
use crate::model::paging::Page;
use crate::model::problem::{Code, Problem};

/// What a use case returns.
pub trait Reply: Send + 'static {
    fn render(self, status: StatusCode) -> Response;
    /// The schema of the body, if there is one.
    fn schema(document: &mut Document) -> Option<Value>;
}

/// One object.
pub struct One<T>(pub T);

/// An object that was created (201) if the flag is set, and otherwise changed (200).
pub struct Put<T>(pub (T, bool));

#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct ProblemBody<'a> {
    status: u16,
    title: &'a str,
    code: Code,
    /// What was wrong, and what is accepted.
    detail: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<&'a str>,
}

pub fn json_response(status: StatusCode, value: &impl Serialize) -> Response {
    let mut response =
        Response::new(Body::from(serde_json::to_vec(value).expect("the server's own types serialize")));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.code.status()).expect("every code has a real status");
        let title = status.canonical_reason().unwrap_or_default();
        let body = ProblemBody {
            status: status.as_u16(),
            title,
            code: self.code,
            detail: &self.detail,
            field: self.field.as_deref(),
        };
        let mut response = json_response(status, &body);
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/problem+json"));
        match self.code {
            Code::Unauthorized => headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
            Code::Overloaded | Code::Unavailable => headers.insert(RETRY_AFTER, 1.into()),
            _ => None,
        };
        response
    }
}

impl Reply for () {
    fn render(self, status: StatusCode) -> Response {
        status.into_response()
    }

    fn schema(_: &mut Document) -> Option<Value> {
        None
    }
}

impl<T: Serialize + ToSchema + Send + 'static> Reply for One<T> {
    fn render(self, status: StatusCode) -> Response {
        json_response(status, &self.0)
    }

    fn schema(document: &mut Document) -> Option<Value> {
        Some(document.reference::<T>())
    }
}

impl<T: Serialize + ToSchema + Send + 'static> Reply for Put<T> {
    fn render(self, status: StatusCode) -> Response {
        let Self((object, created)) = self;
        json_response(if created { StatusCode::CREATED } else { status }, &object)
    }

    fn schema(document: &mut Document) -> Option<Value> {
        One::<T>::schema(document)
    }
}

impl<T: Serialize + ToSchema + Send + 'static> Reply for Answer<T> {
    fn render(self, status: StatusCode) -> Response {
        let mut response = json_response(status, &self);
        if let Self::Repeat(_) = self {
            response.headers_mut().insert("idempotent-replayed", HeaderValue::from_static("true"));
        }
        response
    }

    fn schema(document: &mut Document) -> Option<Value> {
        One::<T>::schema(document)
    }
}

impl<T: Serialize + ToSchema + Send + 'static> Reply for Page<T> {
    fn render(self, status: StatusCode) -> Response {
        #[derive(Serialize)]
        struct List<T> {
            data: Vec<T>,
            next_cursor: Option<String>,
        }

        json_response(status, &List { next_cursor: self.next_cursor(), data: self.items })
    }

    fn schema(document: &mut Document) -> Option<Value> {
        let data = json!({"type": "array", "items": document.reference::<T>()});
        let properties = json!({"data": data, "next_cursor": {"type": ["string", "null"]}});
        Some(json!({"type": "object", "required": ["data", "next_cursor"], "properties": properties}))
    }
}
