//! A loopback receiver that records what it is sent and answers as it is told.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Instant;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use crate::pki::Authority;
use crate::reply::{Body, Cut, Reply};
use crate::request::Request;
use crate::runtime;
use crate::wait::{settle, wait_for};

/// Answers 200 until told otherwise. Dropping it closes its port and connections.
pub struct Receiver {
    address: SocketAddr,
    scheme: &'static str,
    state: Arc<Mutex<State>>,
    task: JoinHandle<()>,
}

pub enum Transport {
    Plain,
    /// HTTP/1.1 over TLS, with a certificate from [`Authority::trusted`].
    Tls,
    /// The same, and only HTTP/2.
    Http2,
    Custom(Box<ServerConfig>),
}

/// A loopback port that refuses connections, and that nobody else can take meanwhile.
pub struct ClosedPort(TcpSocket);

struct State {
    script: VecDeque<Reply>,
    rule: Box<dyn FnMut(&Request) -> Reply + Send>,
    recording: bool,
    requests: Vec<Request>,
    count: usize,
    connections: usize,
    open: usize,
    most_open: usize,
}

impl Receiver {
    pub fn plain() -> Self {
        ClosedPort::reserve().open(Transport::Plain)
    }

    pub fn tls() -> Self {
        ClosedPort::reserve().open(Transport::Tls)
    }

    pub fn http2() -> Self {
        ClosedPort::reserve().open(Transport::Http2)
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}://{}{path}", self.scheme, self.address)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// These replies come next, one a request; then the standing rule applies again.
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().script.extend(replies);
    }

    pub fn always(&self, reply: Reply) {
        self.respond(move |_| reply.clone());
    }

    pub fn respond(&self, rule: impl FnMut(&Request) -> Reply + Send + 'static) {
        self.state.lock().rule = Box::new(rule);
    }

    /// Keeps no more requests, for long runs that look at them in [`respond`](Self::respond).
    pub fn stop_recording(&self) {
        self.state.lock().recording = false;
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().requests.clone()
    }

    pub fn count(&self) -> usize {
        self.state.lock().count
    }

    pub fn connections(&self) -> usize {
        self.state.lock().connections
    }

    /// The most requests that have waited for an answer at one time.
    pub fn most_at_once(&self) -> usize {
        self.state.lock().most_open
    }

    /// All requests so far, once there are at least `count`.
    #[track_caller]
    pub fn wait(&self, count: usize) -> Vec<Request> {
        wait_for(&format!("{count} requests at the receiver"), || {
            (self.count() >= count).then(|| self.requests())
        })
    }

    /// The same, and no more may follow.
    #[track_caller]
    pub fn wait_for_exactly(&self, count: usize) -> Vec<Request> {
        self.wait(count);
        settle();
        let requests = self.requests();
        assert_eq!(requests.len(), count, "too many requests; the last is {:?}", requests.last());
        requests
    }

    /// The first request that carries this message.
    #[track_caller]
    pub fn wait_for_message(&self, id: &str) -> Request {
        wait_for(&format!("message {id} at the receiver"), || {
            self.state.lock().requests.iter().find(|request| request.id() == id).cloned()
        })
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl ClosedPort {
    pub fn reserve() -> Self {
        Self::at((Ipv4Addr::LOCALHOST, 0).into()).expect("a free port")
    }

    pub fn at(address: SocketAddr) -> std::io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.bind(address).map(|()| Self(socket))
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().expect("a bound socket")
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address())
    }

    pub fn open(self, transport: Transport) -> Receiver {
        let _inside = runtime().enter();
        let (address, tls) = (self.address(), transport.acceptor());
        let state = Arc::new(Mutex::new(State {
            script: VecDeque::new(),
            rule: Box::new(|_| Reply::ok()),
            recording: true,
            requests: Vec::new(),
            count: 0,
            connections: 0,
            open: 0,
            most_open: 0,
        }));
        let scheme = if tls.is_some() { "https" } else { "http" };
        let task = tokio::spawn(accept(self.0.listen(4096).expect("a listener"), tls, state.clone()));
        Receiver { address, scheme, state, task }
    }
}

impl Transport {
    fn acceptor(self) -> Option<TlsAcceptor> {
        let offering = |protocol: &str| {
            let mut config = Authority::trusted().issue_for_loopback().server_config(None);
            config.alpn_protocols = vec![protocol.into()];
            config
        };
        let config = match self {
            Self::Plain => return None,
            Self::Tls => offering("http/1.1"),
            Self::Http2 => offering("h2"),
            Self::Custom(config) => *config,
        };
        Some(Arc::new(config).into())
    }
}

async fn accept(listener: TcpListener, tls: Option<TlsAcceptor>, state: Arc<Mutex<State>>) {
    let mut connections = JoinSet::new();
    for number in 0.. {
        let (tcp, _) = listener.accept().await.expect("the receiver can accept");
        state.lock().connections += 1;
        while connections.try_join_next().is_some() {}
        connections.spawn(connection(tcp, tls.clone(), state.clone(), number));
    }
}

async fn connection(mut tcp: TcpStream, tls: Option<TlsAcceptor>, state: Arc<Mutex<State>>, number: usize) {
    _ = tcp.set_nodelay(true);
    let cut = match tls {
        None => serve(&mut tcp, false, state, number).await,
        Some(tls) => {
            let Ok(stream) = tls.accept(&mut tcp).await else { return };
            let http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
            serve(stream, http2, state, number).await
        }
    };
    if let Some(Cut::Reset) = cut {
        _ = tcp.set_zero_linger();
    }
}

/// Serves until the peer leaves, or a reply cuts the connection.
async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    http2: bool,
    state: Arc<Mutex<State>>,
    number: usize,
) -> Option<Cut> {
    let (cut, mut cuts) = mpsc::unbounded_channel();
    let service = service_fn(move |request| answer(request, state.clone(), number, cut.clone()));
    let serving = async {
        match http2 {
            true => {
                http2::Builder::new(TokioExecutor::new())
                    .serve_connection(TokioIo::new(stream), service)
                    .await
            }
            false => http1::Builder::new().serve_connection(TokioIo::new(stream), service).await,
        }
    };
    tokio::select! {
        _ = serving => None,
        Some(cut) = cuts.recv() => Some(cut),
    }
}

async fn answer(
    request: http::Request<Incoming>,
    state: Arc<Mutex<State>>,
    connection: usize,
    cuts: mpsc::UnboundedSender<Cut>,
) -> hyper::Result<http::Response<Body>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let reply = state.lock().take(Request {
        method: head.method,
        path: head.uri.path_and_query().map(ToString::to_string).unwrap_or_default(),
        version: head.version,
        headers: head.headers,
        body,
        at: Instant::now(),
        connection,
    });
    let open = Open(state);
    match reply.play().await {
        Ok(response) => Ok(response),
        Err(cut) => {
            drop(open);
            _ = cuts.send(cut);
            std::future::pending().await
        }
    }
}

impl State {
    fn take(&mut self, request: Request) -> Reply {
        let reply = self.script.pop_front().unwrap_or_else(|| (self.rule)(&request));
        self.requests.extend(self.recording.then_some(request));
        self.count += 1;
        self.open += 1;
        self.most_open = self.most_open.max(self.open);
        reply
    }
}

/// A request that has no answer yet.
struct Open(Arc<Mutex<State>>);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.lock().open -= 1;
    }
}
