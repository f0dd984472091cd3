//! The ceiling: accept, sign, and POST over TLS. It stores, parses, authenticates and retries nothing, and
//! each inbound connection has an outbound one to itself, so that there is no pool to share.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use anyhow::Context;
use bytes::Bytes;
use http::{HeaderValue, Request, Response, StatusCode, Uri, header};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use sealpost_core::{Key, Scheme, Webhook};
use sealpost_tests::{client_config, runtime};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio_rustls::TlsConnector;

use crate::sink::SECRET;

/// Messages that one inbound connection may be ahead of its outbound one.
const QUEUE: usize = 16;

struct Relay {
    address: SocketAddr,
    host: HeaderValue,
    path: Uri,
    tls: TlsConnector,
    keys: [Key; 1],
    sent: AtomicU64,
}

/// Reads the receiver's root certificate from stdin, and serves until killed.
pub fn run(target: &Uri) -> anyhow::Result<()> {
    let host = target.authority().context("the target has no host")?.as_str();
    let relay = Arc::new(Relay {
        address: host.parse()?,
        host: host.parse()?,
        path: target.path().parse()?,
        tls: Arc::new(client_config(CertificateDer::from_pem_reader(std::io::stdin())?)).into(),
        keys: [Key::parse(Scheme::Standard, SECRET)?],
        sent: AtomicU64::new(0),
    });
    runtime().block_on(async {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        println!("listening on http://{}", listener.local_addr()?);
        loop {
            let (queue, queued) = mpsc::channel(QUEUE);
            tokio::spawn(take(listener.accept().await?.0, queue));
            tokio::spawn(forward(relay.clone(), queued));
        }
    })
}

async fn take(tcp: TcpStream, queue: mpsc::Sender<Bytes>) -> anyhow::Result<()> {
    tcp.set_nodelay(true)?;
    let queue = &queue;
    let service = service_fn(|request: Request<Incoming>| async move {
        queue.send(request.into_body().collect().await?.to_bytes()).await?;
        anyhow::Ok(Response::builder().status(StatusCode::ACCEPTED).body(Full::new(&b"{}"[..]))?)
    });
    Ok(hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(tcp), service).await?)
}

async fn forward(relay: Arc<Relay>, mut queued: mpsc::Receiver<Bytes>) -> anyhow::Result<()> {
    let tcp = TcpStream::connect(relay.address).await?;
    tcp.set_nodelay(true)?;
    let stream = relay.tls.connect(relay.address.ip().into(), tcp).await?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    while let Some(body) = queued.recv().await {
        sender.ready().await?;
        sender.send_request(relay.signed(body)?).await?.into_body().collect().await?;
    }
    Ok(())
}

impl Relay {
    fn signed(&self, body: Bytes) -> anyhow::Result<Request<Full<Bytes>>> {
        let id = format!("evt_{:026}", self.sent.fetch_add(1, Ordering::Relaxed));
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        let mut request = Request::post(self.path.clone())
            .header(header::HOST, self.host.clone())
            .header(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        for (name, value) in Webhook::new(Scheme::Standard, &self.keys).sign(&id, now, &body[..])?.headers() {
            request = request.header(name, value.to_string());
        }
        Ok(request.body(Full::new(body))?)
    }
}
