//! An open HTTP/1.1 or HTTP/2 connection.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::HOST;
use http::{HeaderValue, Response, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper::rt::Executor;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::reply::REPLY_BYTES;
use super::request::Request;

/// How long a dropped connection has to say goodbye before its socket is closed regardless.
const GOODBYE: Duration = Duration::from_secs(1);

pub struct Connection {
    sender: Sender,
    pub opened: Instant,
    /// Its place in the pool, from when it is first kept.
    pub place: Option<Arc<OwnedSemaphorePermit>>,
    /// Ends the connection's tasks once its last user is gone.
    lifeline: Arc<DropGuard>,
}

enum Sender {
    Http1(http1::SendRequest<Full<Bytes>>),
    Http2(http2::SendRequest<Full<Bytes>>),
}

impl Connection {
    pub async fn http1(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> hyper::Result<Self> {
        let tasks = Tasks::default();
        let (sender, driver) = http1::Builder::new()
            .max_buf_size(REPLY_BYTES)
            // Only the status matters, so a sloppy header is no reason to send a message again.
            .allow_spaces_after_header_name_in_responses(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .handshake(TokioIo::new(stream))
            .await?;
        tasks.execute(driver);
        Ok(Self::new(Sender::Http1(sender), tasks.0.drop_guard()))
    }

    pub async fn http2(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> hyper::Result<Self> {
        let tasks = Tasks::default();
        let lifeline = tasks.0.clone().drop_guard();
        let (sender, driver) = http2::Builder::new(tasks.clone())
            .initial_stream_window_size(REPLY_BYTES as u32)
            .max_header_list_size(REPLY_BYTES as u32)
            .handshake(TokioIo::new(stream))
            .await?;
        tasks.execute(driver);
        Ok(Self::new(Sender::Http2(sender), lifeline))
    }

    /// Sends a request that has an absolute URI.
    pub async fn send(&mut self, mut request: Request) -> hyper::Result<Response<Incoming>> {
        match &mut self.sender {
            Sender::Http2(sender) => sender.send_request(request).await,
            Sender::Http1(sender) => {
                let uri = std::mem::take(request.uri_mut()).into_parts();
                if let Some(host) = uri.authority.and_then(|host| HeaderValue::from_str(host.as_str()).ok()) {
                    request.headers_mut().insert(HOST, host);
                }
                *request.uri_mut() = uri.path_and_query.map(Uri::from).unwrap_or_default();
                sender.send_request(request).await
            }
        }
    }

    /// Waits until the connection can take another request. False if it never will.
    pub async fn ready(&mut self) -> bool {
        match &mut self.sender {
            Sender::Http1(sender) => sender.ready().await.is_ok(),
            Sender::Http2(sender) => sender.is_ready(),
        }
    }

    pub fn is_closed(&self) -> bool {
        match &self.sender {
            Sender::Http1(sender) => sender.is_closed(),
            Sender::Http2(sender) => sender.is_closed(),
        }
    }

    /// Whether it carries many requests at once.
    pub fn is_shared(&self) -> bool {
        matches!(self.sender, Sender::Http2(_))
    }

    /// Another handle on a shared connection.
    pub fn share(&self) -> Option<Self> {
        let Sender::Http2(sender) = &self.sender else { return None };
        let (place, lifeline) = (self.place.clone(), self.lifeline.clone());
        Some(Self { sender: Sender::Http2(sender.clone()), opened: self.opened, place, lifeline })
    }

    fn new(sender: Sender, lifeline: DropGuard) -> Self {
        Self { sender, opened: Instant::now(), place: None, lifeline: Arc::new(lifeline) }
    }
}

/// Runs the tasks of one connection. Left alone, they would wait for ever on a peer that has stopped reading.
#[derive(Clone, Default)]
struct Tasks(CancellationToken);

impl<F: Future + Send + 'static> Executor<F> for Tasks {
    fn execute(&self, task: F) {
        let dropped = self.0.clone();
        tokio::spawn(async move {
            tokio::select! {
                biased;
                _ = task => {}
                () = async { dropped.cancelled().await; sleep(GOODBYE).await } => {}
            }
        });
    }
}
