//! The local receiver behind `listen` and `demo`: it hands over each request, and waits to be told the reply.

use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use anyhow::anyhow;
use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use sealpost_core::Webhook;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::model::limits::{BATCH_BYTES, describe_bytes};
use crate::model::time::Timestamp;

const BODY_BYTES: usize = BATCH_BYTES;
const CLOSING_TIMEOUT: Duration = Duration::from_secs(2);
const ACCEPT_RETRY_GAP: Duration = Duration::from_millis(100);

pub struct Inbox {
    pub address: SocketAddr,
    letters: mpsc::Receiver<Letter>,
    closing: CancellationToken,
    connections: TaskTracker,
}

/// A request that is waiting for its reply.
pub struct Letter {
    pub request: Request<Bytes>,
    pub at: Timestamp,
    reply: oneshot::Sender<Response<Full<Bytes>>>,
}

impl Inbox {
    pub async fn open(address: SocketAddr) -> anyhow::Result<Self> {
        let listener = TcpListener::bind(address).await;
        let listener = listener.map_err(|error| anyhow!("cannot listen on {address}: {error}"))?;
        let (sender, letters) = mpsc::channel(1);
        let (closing, connections) = (CancellationToken::new(), TaskTracker::new());
        let address = listener.local_addr()?;
        let accepting = accept(listener, sender, closing.clone(), connections.clone());
        tokio::spawn(closing.clone().run_until_cancelled_owned(accepting));
        Ok(Self { address, letters, closing, connections })
    }

    pub async fn next(&mut self) -> Letter {
        self.letters.recv().await.expect("the listener runs until the inbox is closed")
    }

    /// Lets the replies that have been given reach their senders.
    pub async fn close(self) {
        drop(self.letters);
        self.closing.cancel();
        self.connections.close();
        _ = timeout(CLOSING_TIMEOUT, self.connections.wait()).await;
    }
}

impl Letter {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.request.headers().get(name)?.to_str().ok()
    }

    /// On failure, the reason and the likely mistake.
    pub fn verify(&self, webhook: &Webhook<'_>) -> Result<(), String> {
        let verdict =
            webhook.explain(|name| self.header(name), self.request.body(), self.at.seconds().unsigned_abs());
        verdict.error.map_or(Ok(()), |error| Err(format!("{error}. {}", verdict.hint)))
    }

    pub fn answer(self, response: Response<Full<Bytes>>) {
        _ = self.reply.send(response);
    }
}

pub fn reply(status: StatusCode, text: impl Into<Bytes>) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::new(text.into()));
    *response.status_mut() = status;
    response
}

async fn accept(
    listener: TcpListener,
    letters: mpsc::Sender<Letter>,
    closing: CancellationToken,
    connections: TaskTracker,
) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(ACCEPT_RETRY_GAP).await;
            continue;
        };
        let (letters, closing) = (letters.clone(), closing.clone());
        connections.spawn(async move {
            let service = service_fn(|request| hand_over(request, &letters));
            let connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .serve_connection(TokioIo::new(stream), service);
            tokio::pin!(connection);
            if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                _ = connection.await;
            }
        });
    }
}

async fn hand_over(
    request: Request<Incoming>,
    letters: &mpsc::Sender<Letter>,
) -> Result<Response<Full<Bytes>>, oneshot::error::RecvError> {
    let (head, body) = request.into_parts();
    let Ok(body) = Limited::new(body, BODY_BYTES).collect().await else {
        let detail = format!("the body is cut short, or over {}", describe_bytes(BODY_BYTES));
        super::terminal::note(format_args!("refused a request: {detail}"));
        return Ok(reply(StatusCode::PAYLOAD_TOO_LARGE, detail));
    };
    let (reply, answered) = oneshot::channel();
    let request = Request::from_parts(head, body.to_bytes());
    _ = letters.send(Letter { request, at: SystemTime::now().into(), reply }).await;
    answered.await
}
