//! Receivers on loopback: well-behaved ones, and ones that follow a script.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::{Settings, crypto, dev, pem};

pub const NO_CONTENT: &[u8] = b"HTTP/1.1 204 No Content\r\n\r\n";

pub struct Receiver {
    pub port: u16,
    counts: Arc<[AtomicUsize; 2]>,
    pub requests: Requests,
}

pub type Requests = Arc<Mutex<Vec<Request<Bytes>>>>;

impl Receiver {
    /// Runs `script` on each connection, with its number from 0.
    pub async fn scripted<F: Future<Output = ()> + Send + 'static>(
        script: impl Fn(TcpStream, usize, Requests) -> F + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let receiver = Self { port, counts: Arc::default(), requests: Arc::default() };
        let (counts, requests) = (receiver.counts.clone(), receiver.requests.clone());
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let running = script(stream, counts[0].fetch_add(1, SeqCst), requests.clone());
                let counts = counts.clone();
                tokio::spawn(async move {
                    running.await;
                    counts[1].fetch_add(1, SeqCst);
                });
            }
        });
        receiver
    }

    /// Answers every request with these bytes.
    pub async fn replying(reply: impl Into<Bytes>) -> Self {
        let reply = reply.into();
        Self::scripted(move |mut stream, _, _| {
            let reply = reply.clone();
            async move { while read_request(&mut stream).await && stream.write_all(&reply).await.is_ok() {} }
        })
        .await
    }

    pub async fn plain() -> Self {
        Self::scripted(|stream, _, requests| serve(stream, requests, |_| Response::default())).await
    }

    pub async fn secure(tls: TlsAcceptor) -> Self {
        Self::scripted(move |stream, _, requests| serve_tls(tls.clone(), stream, requests)).await
    }

    pub fn url(&self, scheme: &str) -> String {
        format!("{scheme}://127.0.0.1:{}/hook", self.port)
    }

    pub fn accepted(&self) -> usize {
        self.counts[0].load(SeqCst)
    }

    pub fn open(&self) -> usize {
        let ended = self.counts[1].load(SeqCst);
        self.accepted() - ended
    }

    pub fn last(&self) -> Request<Bytes> {
        self.requests.lock().last().unwrap().clone()
    }
}

pub async fn serve(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    requests: Requests,
    answer: impl Fn(&Request<Bytes>) -> Response<Full<Bytes>> + Clone + Send + 'static,
) {
    let service = service_fn(move |request: Request<Incoming>| {
        let (requests, answer) = (requests.clone(), answer.clone());
        async move {
            let (head, body) = request.into_parts();
            let request = Request::from_parts(head, body.collect().await.unwrap().to_bytes());
            let response = answer(&request);
            requests.lock().push(request);
            Ok::<_, Infallible>(response)
        }
    });
    let _ = auto::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service).await;
}

pub async fn serve_tls(tls: TlsAcceptor, stream: TcpStream, requests: Requests) {
    match tls.accept(stream).into_fallible().await {
        Ok(stream) => serve(stream, requests, |_| Response::default()).await,
        // Closing with bytes unread would reset the connection, and the alert could be lost.
        Err((_, mut stream)) => read_to_end(&mut stream).await,
    }
}

/// Reads up to and including `end`. Nothing if the peer closes first.
pub async fn read_until(stream: &mut TcpStream, end: &str) -> Option<String> {
    let mut text = String::new();
    while !text.ends_with(end) {
        text.push(stream.read_u8().await.ok()?.into());
    }
    Some(text)
}

/// Reads one request whose body is `{}`.
pub async fn read_request(stream: &mut TcpStream) -> bool {
    read_until(stream, "\r\n\r\n{}").await.is_some()
}

pub async fn read_to_end(stream: &mut (impl AsyncRead + Unpin)) {
    let _ = tokio::io::copy(stream, &mut tokio::io::sink()).await;
}

/// A private certificate authority, and a certificate that it has issued, in files.
pub struct Authority(TempDir);

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, "Test authority");
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new(["127.0.0.1", "localhost", "hooks.test"].map(String::from));
        let certificate = params.unwrap().signed_by(&key, &issuer).unwrap();

        let authority = Self(TempDir::new().unwrap());
        for (name, text) in [("ca", issuer.pem()), ("cert", certificate.pem()), ("key", key.serialize_pem())]
        {
            std::fs::write(authority.file(name), text).unwrap();
        }
        authority
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn trusted(&self) -> Settings {
        Settings { ca_files: vec![self.file("ca")], ..dev() }
    }

    pub fn acceptor(&self, protocol: &str, wants_client_certificate: bool) -> TlsAcceptor {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(pem::certificates(self.file("ca")).unwrap());
        let verifier = match wants_client_certificate {
            true => WebPkiClientVerifier::builder_with_provider(roots.into(), crypto()).build().unwrap(),
            false => WebPkiClientVerifier::no_client_auth(),
        };
        let (chain, key) = (pem::certificates(self.file("cert")), pem::private_key(self.file("key")));
        let builder = ServerConfig::builder_with_provider(crypto())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(verifier);
        let mut config = builder.with_single_cert(chain.unwrap(), key.unwrap()).unwrap();
        config.alpn_protocols = vec![protocol.into()];
        Arc::new(config).into()
    }
}
