//! What the generator sends. Bodies are made beforehand, so that a request costs one copy.

use std::io::Write;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Context;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Uri, header};
use http_body_util::Full;
use sealpost_tests::Bodies;

use crate::sink::{STAMP, STAMP_DIGITS, stamp};

pub const EVENT: &str = r#"{"type":"invoice.paid","data":{{data}}}"#;

#[derive(Clone)]
pub struct Shape {
    /// Host and port.
    pub address: String,
    /// Messages in one request.
    pub messages: u64,
    path: Uri,
    headers: HeaderMap,
    varying: Option<(HeaderName, ByNumber)>,
    /// The template on either side of the data.
    around: [String; 2],
    data: Arc<[String]>,
    /// The body that ends each job, once it has been submitted.
    ending: Option<Bytes>,
}

type ByNumber = Arc<dyn Fn(u64) -> String + Send + Sync>;

impl Shape {
    /// `template` has `{{data}}` where an object of `bytes` bytes goes.
    pub fn new(url: &str, template: &str, bytes: usize, seed: u64) -> anyhow::Result<Self> {
        let url: Uri = url.parse()?;
        let host = url.authority().with_context(|| format!("{url} has no host"))?;
        let (before, after) = template.split_once("{{data}}").context("the body has no {{data}}")?;
        // Far more than a compressor's window or a commit holds, so that no body meets its own copy.
        let (mut bodies, count) = (Bodies::new(seed), ((16 << 20) / bytes).min(8192));
        let members = |_| bodies.object(bytes - STAMP.len() - STAMP_DIGITS - 1).replacen('{', ",", 1);
        let shape = Self {
            address: format!("{}:{}", host.host(), host.port_u16().unwrap_or(80)),
            messages: 1,
            path: url.path_and_query().map_or("/", |path| path.as_str()).parse()?,
            headers: HeaderMap::new(),
            varying: None,
            around: [before.to_owned(), after.to_owned()],
            data: (0..count).map(members).collect(),
            ending: None,
        };
        shape.header("host", host.as_str())?.header(header::CONTENT_TYPE.as_str(), "application/json")
    }

    pub fn header(mut self, name: &str, value: &str) -> anyhow::Result<Self> {
        self.headers.insert(HeaderName::try_from(name.trim())?, value.trim().parse()?);
        Ok(self)
    }

    /// A header whose value follows from the request's number.
    pub fn varying(self, name: &'static str, value: impl Fn(u64) -> String + Send + Sync + 'static) -> Self {
        Self { varying: Some((HeaderName::from_static(name), Arc::new(value))), ..self }
    }

    /// Sealpost's batch route, with so many events a request.
    pub fn batched(self, messages: u64) -> Self {
        Self { messages, path: Uri::from_static("/v1/events/batch"), ..self }
    }

    /// Each request submits a job, and a second one ends it with this body.
    pub fn ending_with(self, body: String) -> Self {
        Self { ending: Some(body.into()), ..self }
    }

    pub fn request(&self, number: u64, sent: Instant) -> Request<Full<Bytes>> {
        let ([before, after], stamp) = (&self.around, stamp(sent));
        let (open, close) = if self.messages > 1 { (r#"{"events":["#, "]}") } else { ("", "") };
        let mut body = Vec::with_capacity((self.data[0].len() + 256) * self.messages as usize);
        for index in 0..self.messages {
            let lead = if index == 0 { open } else { "," };
            let data = &self.data[(number * self.messages + index) as usize % self.data.len()];
            _ = write!(body, "{lead}{before}{{{STAMP}{stamp}{data}{after}");
        }
        body.extend(close.as_bytes());
        self.post(self.path.clone(), number, body.into())
    }

    /// The request that follows this answer, if there is one.
    pub fn sequel(&self, number: u64, answer: &[u8]) -> anyhow::Result<Option<Request<Full<Bytes>>>> {
        let Some(ending) = &self.ending else { return Ok(None) };
        let job = str::from_utf8(answer)?.split_once("\"job_").and_then(|(_, rest)| rest.split('"').next());
        let path = format!("/v1/jobs/job_{}/succeed", job.context("the answer names no job")?);
        Ok(Some(self.post(path.parse()?, number, ending.clone())))
    }

    fn post(&self, path: Uri, number: u64, body: Bytes) -> Request<Full<Bytes>> {
        let mut request = Request::new(Full::new(body));
        (*request.method_mut(), *request.uri_mut()) = (http::Method::POST, path);
        *request.headers_mut() = self.headers.clone();
        if let Some((name, value)) = &self.varying {
            request.headers_mut().insert(name, HeaderValue::try_from(value(number)).expect("plain text"));
        }
        request
    }
}
