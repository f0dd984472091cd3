//! Accepting connections, with bounds on how many there are and how slow they may be.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::model::problem::{Code, Problem};

pub const MAX_CONNECTIONS: usize = 4096;
/// Past the limit, this many more connections at a time are told so. Any beyond those are closed.
const REFUSALS: usize = 64;
const REFUSAL_TIME: Duration = Duration::from_secs(2);
/// For a TLS handshake, for a request's headers (so also for an idle connection), and for a client that has
/// stopped reading.
const PATIENCE: Duration = Duration::from_secs(30);
/// The most that a request's line and headers may take, and that a connection buffers.
const BUFFER_BYTES: usize = 64 << 10;
/// How long requests under way may take once the server is stopping.
const DRAIN: Duration = Duration::from_secs(5);

pub struct Listener {
    pub socket: TcpListener,
    pub tls: Option<TlsAcceptor>,
    pub max_connections: usize,
}

impl Listener {
    /// Serves until `shutdown`, then closes the socket and lets the requests under way finish.
    pub async fn run(self, router: Router, shutdown: CancellationToken) {
        let (places, refusals) =
            (Arc::new(Semaphore::new(self.max_connections)), Arc::new(Semaphore::new(REFUSALS)));
        let detail = format!(
            "the server has its limit of {} connections open; try again shortly",
            self.max_connections
        );
        let busy = Router::new()
            .fallback(async || ([("connection", "close")], Problem::new(Code::Overloaded, detail)));
        // Turns each handler into a service now, which would otherwise be done for every request.
        let (router, tasks) = (router.with_state(()), TaskTracker::new());
        while let Some(accepted) = shutdown.run_until_cancelled(self.socket.accept()).await {
            let stream = match accepted {
                Ok((stream, _)) => stream,
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(50)).await;
                    continue;
                }
            };
            let serve =
                |router: &Router| connect(stream, self.tls.clone(), router.clone(), shutdown.child_token());
            if let Ok(place) = places.clone().try_acquire_owned() {
                let serving = serve(&router);
                tasks.spawn(async move { (serving.await, place) });
            } else if let Ok(place) = refusals.clone().try_acquire_owned() {
                let serving = timeout(REFUSAL_TIME, serve(&busy));
                tasks.spawn(async move { (serving.await, place) });
            }
        }
        drop(self.socket);
        tasks.close();
        let _ = timeout(DRAIN, tasks.wait()).await;
    }
}

async fn connect(stream: TcpStream, tls: Option<TlsAcceptor>, router: Router, shutdown: CancellationToken) {
    // Either can fail only if the client has already gone.
    let _ = stream.set_nodelay(true);
    #[cfg(target_os = "linux")]
    let _ = rustix::net::sockopt::set_tcp_user_timeout(&stream, PATIENCE.as_millis() as u32);
    let Some(tls) = tls else { return converse(stream, router, shutdown).await };
    if let Some(Ok(Ok(stream))) = shutdown.run_until_cancelled(timeout(PATIENCE, tls.accept(stream))).await {
        Box::pin(converse(stream, router, shutdown)).await;
    }
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin, router: Router, shutdown: CancellationToken) {
    let mut connection = std::pin::pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(PATIENCE)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router))
    );
    // A connection that fails is the client's to notice.
    if shutdown.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
