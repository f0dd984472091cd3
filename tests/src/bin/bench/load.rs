//! The load generator: kept-alive HTTP/1.1 connections, each with one request at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use bytes::Bytes;
use http::Request;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use sealpost_tests::runtime;
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::shape::Shape;

#[derive(Clone, Copy)]
pub enum Load {
    /// As fast as they are accepted, for so long.
    For(Duration),
    /// As fast as they are accepted, until there are at least so many.
    Messages(u64),
    /// On a fixed schedule. A request that is held up counts as sent when it was due.
    Paced { a_second: u32, duration: Duration },
}

/// Returns how many messages were accepted. Any answer but a 2xx ends the run.
pub fn generate(shape: &Shape, connections: u32, load: Load) -> anyhow::Result<u64> {
    runtime().block_on(async {
        let mut senders = Vec::new();
        for _ in 0..connections {
            senders.push(
                connect(&shape.address).await.with_context(|| format!("connecting to {}", shape.address))?,
            );
        }
        let run =
            Arc::new(Run { shape: shape.clone(), load, start: Instant::now(), turns: AtomicU64::new(0) });
        let mut publishers: JoinSet<_> =
            senders.into_iter().map(|sender| publish(run.clone(), sender)).collect();
        let mut accepted = 0;
        while let Some(publisher) = publishers.join_next().await {
            accepted += publisher??;
        }
        Ok(accepted)
    })
}

struct Run {
    shape: Shape,
    load: Load,
    start: Instant,
    turns: AtomicU64,
}

/// Request numbers never repeat, since idempotency keys are made from them.
static NUMBERS: AtomicU64 = AtomicU64::new(0);

type Sender = SendRequest<Full<Bytes>>;

async fn connect(address: &str) -> anyhow::Result<Sender> {
    let tcp = TcpStream::connect(address).await?;
    tcp.set_nodelay(true)?;
    let (sender, connection) = handshake(TokioIo::new(tcp)).await?;
    tokio::spawn(connection);
    Ok(sender)
}

async fn publish(run: Arc<Run>, mut sender: Sender) -> anyhow::Result<u64> {
    let mut accepted = 0;
    while let Some(sent) = run.next_turn().await {
        let number = NUMBERS.fetch_add(1, Ordering::Relaxed);
        let answer = exchange(&mut sender, run.shape.request(number, sent)).await?;
        if let Some(sequel) = run.shape.sequel(number, &answer)? {
            exchange(&mut sender, sequel).await?;
        }
        accepted += run.shape.messages;
    }
    Ok(accepted)
}

impl Run {
    /// When the next request counts as sent, or `None` at the end.
    async fn next_turn(&self) -> Option<Instant> {
        let (turn, now) = (self.turns.fetch_add(1, Ordering::Relaxed), Instant::now());
        match self.load {
            Load::For(duration) => (now < self.start + duration).then_some(now),
            Load::Messages(count) => (turn * self.shape.messages < count).then_some(now),
            Load::Paced { a_second, duration } => {
                let due = self.start + Duration::from_secs(turn + 1) / a_second;
                if due > self.start + duration {
                    return None;
                }
                tokio::time::sleep_until(due.into()).await;
                Some(if due < now { due } else { Instant::now() })
            }
        }
    }
}

async fn exchange(sender: &mut Sender, request: Request<Full<Bytes>>) -> anyhow::Result<Bytes> {
    sender.ready().await?;
    let (head, body) = sender.send_request(request).await?.into_parts();
    let body = body.collect().await?.to_bytes();
    ensure!(
        head.status.is_success(),
        "the sender answered {}: {:.300}",
        head.status,
        String::from_utf8_lossy(&body)
    );
    Ok(body)
}
