//! How commands find a running server and call it.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, anyhow, bail, ensure};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use rustls::{ClientConfig, RootCertStore};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;
use url::Url;

use super::data_dir;
use super::terminal::escaped_line;
use crate::outbound;

const DEFAULT_URL: &str = "http://127.0.0.1:7480";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the longest `wait` of a long poll.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(90);

#[derive(clap::Args)]
#[command(
    next_help_heading = "Finding the server (a key comes from SEALPOST_KEY, else from the data folder)"
)]
pub struct Target {
    /// The data folder of a server on this machine
    #[arg(long, env = "SEALPOST_DATA_DIR", default_value = "./sealpost-data", value_name = "DIR")]
    data_dir: PathBuf,
    /// The URL of any server
    #[arg(long, env = "SEALPOST_URL")]
    url: Option<String>,
    /// The tenant to act in
    #[arg(long, env = "SEALPOST_TENANT", value_name = "ID")]
    tenant: Option<String>,
    /// More roots to trust for an https:// server, in PEM
    #[arg(long, env = "SEALPOST_CA_FILE", value_name = "FILE", value_delimiter = ',')]
    ca_file: Vec<PathBuf>,
}

pub struct Client {
    http: legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    base: String,
    headers: HeaderMap,
}

/// The server was not found, or did not answer.
#[derive(Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Unreachable {
    detail: String,
    pub may_have_arrived: bool,
}

/// The server answered, and not with a 2xx.
#[derive(Debug, thiserror::Error)]
#[error("{detail} (HTTP {})", status.as_u16())]
pub struct Refused {
    pub status: StatusCode,
    pub code: String,
    pub detail: String,
    pub field: Option<String>,
    pub retry_after: Option<Duration>,
    pub body: Bytes,
}

impl Target {
    pub fn client(&self) -> anyhow::Result<Client> {
        let key = env::var("SEALPOST_KEY").ok().map(|key| key.trim().to_owned());
        // It may be what a failed command left, and the admin key can do more than was meant.
        ensure!(key.as_deref() != Some(""), "SEALPOST_KEY is empty; unset it to use the local admin key");
        let named = self.url.as_deref().map(str::trim).filter(|url| !url.is_empty());
        let url = named.map_or_else(|| self.local_url(key.is_some()), |url| Ok(url.to_owned()))?;
        let parsed = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let parsed =
            parsed.with_context(|| format!("{url:?} is not a server's URL, such as {DEFAULT_URL}"))?;

        // This machine's admin key must not go to whatever other machine a URL happens to name.
        let key = match key {
            None if named.is_none() || outbound::is_loopback(&parsed) => {
                data_dir::find_admin_key(&self.data_dir)?.map(|(key, _)| key.expose().to_owned())
            }
            key => key,
        };
        let mut client = Client::new(&parsed, key.as_deref(), &self.ca_file)?;
        if let Some(tenant) = &self.tenant {
            let value = tenant.trim().parse().map_err(|_| anyhow!("{tenant:?} is not a tenant's id"))?;
            client.headers.insert("sealpost-tenant", value);
        }
        Ok(client)
    }

    fn local_url(&self, has_key: bool) -> anyhow::Result<String> {
        let path = self.data_dir.join(data_dir::URL_FILE);
        match fs::read_to_string(&path) {
            Ok(text) => Ok(text.trim().to_owned()),
            Err(error) if error.kind() != ErrorKind::NotFound => {
                bail!("cannot read {}: {error}", path.display())
            }
            Err(_) if has_key => Ok(DEFAULT_URL.to_owned()),
            Err(_) => Err(self.no_server().into()),
        }
    }

    fn no_server(&self) -> Unreachable {
        let detail = format!(
            "no server is running on {}; start one with `sealpost serve`, name its folder with --data-dir, or set \
             SEALPOST_URL and SEALPOST_KEY",
            self.data_dir.display()
        );
        Unreachable { detail, may_have_arrived: false }
    }
}

impl Client {
    pub fn new(url: &Url, key: Option<&str>, ca_files: &[PathBuf]) -> anyhow::Result<Self> {
        let mut roots = RootCertStore::empty();
        if url.scheme() == "https" {
            roots = outbound::roots(ca_files)?;
        }
        let tls =
            ClientConfig::builder_with_provider(outbound::crypto()).with_safe_default_protocol_versions()?;
        let tls = tls.with_root_certificates(roots).with_no_client_auth();
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1();
        let http = legacy::Client::builder(TokioExecutor::new()).build(connector.wrap_connector(tcp));

        let mut headers =
            HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        if let Some(key) = key {
            let value = format!("Bearer {key}").parse().ok().context("the key must be one line of text")?;
            headers.insert(AUTHORIZATION, value);
        }
        Ok(Self {
            http,
            base: url.origin().ascii_serialization() + url.path().trim_end_matches('/'),
            headers,
        })
    }

    /// Sends JSON, and reads the JSON of a successful reply.
    pub async fn json<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: impl ToString,
    ) -> anyhow::Result<T> {
        let response = self.call(method, path, HeaderMap::new(), body.to_string().into()).await?;
        self.parse(&self.collect(response.into_body()).await?)
    }

    /// The head of a successful reply. Errors to look for are [`Refused`] and [`Unreachable`].
    pub async fn call(
        &self,
        method: Method,
        path: &str,
        headers: HeaderMap,
        body: Bytes,
    ) -> anyhow::Result<Response<Incoming>> {
        // `Url` escapes what people type bare, such as a space in a query.
        let url = Url::parse(&format!("{}{path}", self.base))?;
        let mut request = Request::builder().method(method).uri(url.as_str()).body(Full::new(body))?;
        request.headers_mut().extend(self.headers.clone());
        request.headers_mut().extend(headers);
        let response = match timeout(SILENCE_TIMEOUT, self.http.request(request)).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) => return Err(self.unreachable(!error.is_connect(), error)),
            Err(elapsed) => return Err(self.unreachable(true, elapsed)),
        };
        if response.status().is_success() {
            return Ok(response);
        }
        Err(self.refusal(response).await?.into())
    }

    /// The next piece of a body, until there is none.
    pub async fn chunk(&self, body: &mut Incoming) -> anyhow::Result<Option<Bytes>> {
        let frame =
            timeout(SILENCE_TIMEOUT, body.frame()).await.map_err(|error| self.unreachable(true, error))?;
        let frame = frame.transpose().map_err(|error| self.unreachable(true, error))?;
        Ok(frame.and_then(|frame| frame.into_data().ok()))
    }

    pub async fn collect(&self, mut body: Incoming) -> anyhow::Result<Bytes> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk(&mut body).await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes.into())
    }

    pub fn parse<'a, T: Deserialize<'a>>(&self, body: &'a [u8]) -> anyhow::Result<T> {
        serde_json::from_slice(body)
            .map_err(|_| anyhow!("{} did not answer as a Sealpost server does", self.base))
    }

    async fn refusal(&self, response: Response<Incoming>) -> anyhow::Result<Refused> {
        #[derive(Deserialize)]
        struct Problem {
            code: String,
            detail: String,
            field: Option<String>,
        }

        let (head, body) = response.into_parts();
        let body = self.collect(body).await?;
        let Problem { code, detail, field } = self.parse(&body).unwrap_or_else(|error| Problem {
            code: String::new(),
            detail: error.to_string(),
            field: None,
        });
        let cure = match code.as_str() {
            "unauthorized" => "; set SEALPOST_KEY, or name the server's folder with --data-dir",
            "tenant_required" => "; here, that is --tenant",
            _ => "",
        };
        let seconds = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let (detail, retry_after) = (escaped_line(&detail) + cure, seconds.map(Duration::from_secs));
        Ok(Refused { status: head.status, code, detail, field, retry_after, body })
    }

    fn unreachable(&self, may_have_arrived: bool, error: impl Into<anyhow::Error>) -> anyhow::Error {
        let (base, cause) = (&self.base, escaped_line(&error.into().root_cause().to_string()));
        let detail = match may_have_arrived {
            true => format!("the server at {base} stopped answering: {cause}"),
            false => format!("cannot reach a server at {base}: {cause}"),
        };
        Unreachable { detail, may_have_arrived }.into()
    }
}
