//! The TLS receiver. It reads every body, counts it, and does as little else as it can.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::ensure;
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use sealpost_tests::{Authority, PATIENCE, runtime, standard_signature};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

/// What every destination is signed with.
pub const SECRET: &str = "whsec_YmVuY2htYXJrLXNlY3JldC1vZi0zMi1ieXRlcy4uLi4=";
/// The member of a body that says when it was sent.
pub const STAMP: &str = r#""a_sent":"#;
pub const STAMP_DIGITS: usize = 13;
/// So many deliveries go by between two whose signature is checked.
const CHECK_EVERY: u64 = 512;

pub struct Sink {
    address: SocketAddr,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    count: AtomicU64,
    forged: AtomicU64,
    /// Collected only while it is `Some`.
    delays: Mutex<Option<Vec<Duration>>>,
    checks_signatures: bool,
}

/// Microseconds, in a fixed number of digits.
pub fn stamp(time: Instant) -> u64 {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    10u64.pow(STAMP_DIGITS as u32 - 1) + time.duration_since(*EPOCH).as_micros() as u64
}

impl Sink {
    pub fn start(checks_signatures: bool) -> anyhow::Result<Self> {
        stamp(Instant::now());
        let listener = runtime().block_on(TcpListener::bind("127.0.0.1:0"))?;
        let state = Arc::new(State { checks_signatures, ..State::default() });
        let sink = Self { address: listener.local_addr()?, state: state.clone() };
        let tls = TlsAcceptor::from(Arc::new(Authority::trusted().issue_for_loopback().server_config(None)));
        runtime().spawn(async move {
            while let Ok((tcp, _)) = listener.accept().await {
                let (tls, state) = (tls.clone(), state.clone());
                tokio::spawn(async move {
                    tcp.set_nodelay(true)?;
                    let stream = TokioIo::new(tls.accept(tcp).await?);
                    let service = service_fn(|request| receive(&state, request));
                    anyhow::Ok(http1::Builder::new().serve_connection(stream, service).await?)
                });
            }
        });
        Ok(sink)
    }

    pub fn url(&self) -> String {
        format!("https://{}/hook", self.address)
    }

    pub fn count(&self) -> u64 {
        self.state.count.load(Ordering::Relaxed)
    }

    pub fn wait(&self, count: u64) -> anyhow::Result<()> {
        wait_for_count(count, || self.count())?;
        ensure!(self.state.forged.load(Ordering::Relaxed) == 0, "a delivery had a wrong signature");
        Ok(())
    }

    /// From publish to arrival, for each of the messages that `publish` says it sent, shortest first.
    pub fn time(&self, publish: impl FnOnce() -> anyhow::Result<u64>) -> anyhow::Result<Vec<Duration>> {
        let before = self.count();
        *self.state.delays.lock() = Some(Vec::new());
        self.wait(before + publish()?)?;
        let mut delays = self.state.delays.lock().take().unwrap_or_default();
        ensure!(!delays.is_empty(), "no delivery held the {STAMP} member that was sent");
        delays.sort();
        Ok(delays)
    }
}

/// Waits for as long as the count keeps rising.
pub fn wait_for_count(wanted: u64, count: impl Fn() -> u64) -> anyhow::Result<()> {
    let (mut last, mut changed) = (count(), Instant::now());
    while last < wanted {
        ensure!(changed.elapsed() < PATIENCE, "deliveries stopped {} short", wanted - last);
        std::thread::sleep(Duration::from_millis(2));
        if count() > last {
            (last, changed) = (count(), Instant::now());
        }
    }
    Ok(())
}

async fn receive(state: &State, request: Request<Incoming>) -> hyper::Result<Response<Empty<Bytes>>> {
    let (head, mut body) = request.into_parts();
    let checks = state.checks_signatures && state.count.load(Ordering::Relaxed).is_multiple_of(CHECK_EVERY);
    if checks || state.delays.lock().is_some() {
        let (body, now) = (body.collect().await?.to_bytes(), stamp(Instant::now()));
        if let Some(delays) = state.delays.lock().as_mut() {
            delays.extend(sent(&body).map(|sent| Duration::from_micros(now - sent)));
        }
        let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let expected =
            || standard_signature(SECRET, header("webhook-id"), header("webhook-timestamp"), &body);
        state
            .forged
            .fetch_add((checks && header("webhook-signature") != expected()).into(), Ordering::Relaxed);
    } else {
        while body.frame().await.transpose()?.is_some() {}
    }
    state.count.fetch_add(1, Ordering::Relaxed);
    Ok(Response::new(Empty::new()))
}

fn sent(body: &[u8]) -> Option<u64> {
    let (_, rest) = str::from_utf8(body).ok()?.split_once(STAMP)?;
    rest.trim_start().get(..STAMP_DIGITS)?.parse().ok()
}
