//! One HTTP request and its answer, over a shared pool.

use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use http::HeaderMap;
use http_body_util::{BodyExt, Full};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use serde_json::Value;

use crate::pki::{Authority, client_config};
use crate::runtime;
use crate::wait::PATIENCE;

#[must_use]
pub struct Call {
    head: http::request::Builder,
    body: Bytes,
}

pub struct Response {
    /// The method and URL that this answers.
    pub request: String,
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Call {
    pub fn new(method: &str, url: &str) -> Self {
        Self { head: http::Request::builder().method(method).uri(url), body: Bytes::new() }
    }

    pub fn header(self, name: &str, value: impl AsRef<[u8]>) -> Self {
        Self { head: self.head.header(name, value.as_ref()), ..self }
    }

    pub fn body(self, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// A `Value`, or text that is sent as it is.
    pub fn json(self, body: impl ToString) -> Self {
        self.header("content-type", "application/json").body(body.to_string())
    }

    #[track_caller]
    pub fn send(self) -> Response {
        match self.try_send() {
            Ok(response) => response,
            Err(error) => panic!("{error:#}"),
        }
    }

    pub fn try_send(self) -> anyhow::Result<Response> {
        runtime().block_on(self.future())
    }

    /// For load: spawn it on [`runtime`].
    pub async fn future(self) -> anyhow::Result<Response> {
        let request = self.head.body(Full::new(self.body))?;
        let line = format!("{} {}", request.method(), request.uri());
        let exchange = async {
            let (head, body) = POOL.request(request).await?.into_parts();
            anyhow::Ok((head, body.collect().await?.to_bytes()))
        };
        let answer = tokio::time::timeout(2 * PATIENCE, exchange).await;
        let (head, body) = answer.unwrap_or_else(|late| Err(late.into())).context(line.clone())?;
        Ok(Response { request: line, status: head.status.as_u16(), headers: head.headers, body })
    }
}

impl Response {
    /// The body, once the status is known to be `status`; null if it is empty.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert!(self.status == status, "expected {status}, but {self:?}");
        self.json()
    }

    /// The same for a refusal, which must be a well-formed problem document.
    #[track_caller]
    pub fn problem(&self, status: u16) -> Value {
        let problem = self.expect(status);
        assert_eq!(self.header("content-type"), Some("application/problem+json"), "{self:?}");
        let says = |name| problem[name].as_str().is_some_and(|text| !text.is_empty());
        assert!(problem["status"] == status && says("code") && says("detail"), "{self:?}");
        problem
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_slice(&self.body) {
            Ok(value) => value,
            Err(_) if self.body.is_empty() => Value::Null,
            Err(error) => panic!("not JSON ({error}): {self:?}"),
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} gave {}: {:.1500}", self.request, self.status, self.text())
    }
}

static POOL: LazyLock<Client<HttpsConnector<HttpConnector>, Full<Bytes>>> = LazyLock::new(|| {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let tls = HttpsConnectorBuilder::new().with_tls_config(client_config(Authority::trusted().root()));
    // Shorter than any server's idle timeout, so that no request meets a connection as it is closed.
    Client::builder(TokioExecutor::new())
        .pool_idle_timeout(Duration::from_secs(2))
        .pool_timer(hyper_util::rt::TokioTimer::new())
        .build(tls.https_or_http().enable_http1().wrap_connector(tcp))
});
