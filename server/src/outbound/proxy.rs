//! Tunnels through an HTTP proxy. It is asked for an address, never a name, so it reaches what was checked.

use std::net::SocketAddr;

use anyhow::Context;
use http::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use tokio::net::TcpStream;
use tower_service::Service;
use url::{Position, Url};

use super::error::{failed, root_cause};
use crate::model::attempt::{AttemptError, Failure};

pub struct Proxy {
    matcher: Matcher,
    tunnel: Tunnel<HttpConnector>,
}

impl Proxy {
    pub fn new(url: &str, exceptions: &[String]) -> anyhow::Result<Self> {
        let every_host = || Matcher::builder().all(url.trim());
        let proxy = every_host()
            .build_lossy()
            .intercept(&Uri::from_static("https://localhost"))
            .filter(|proxy| proxy.uri().scheme_str() == Some("http"))
            // The value is not repeated: it may hold a password.
            .context("--proxy must look like http://proxy.internal:3128 or http://user:password@host:port")?;
        let mut tunnel = Tunnel::new(proxy.uri().clone(), HttpConnector::new());
        if let Some(credentials) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(credentials.clone());
        }
        Ok(Self { matcher: every_host().no(exceptions.join(",")).build_lossy(), tunnel })
    }

    pub fn carries(&self, url: &Url) -> bool {
        url[..Position::BeforePath].parse().map_or(true, |origin| self.matcher.intercept(&origin).is_some())
    }

    pub async fn tunnel(&self, address: SocketAddr) -> Result<TcpStream, AttemptError> {
        let error = |error: &(dyn std::error::Error + 'static)| {
            let cause = root_cause(error);
            failed(Failure::Connect, format_args!("cannot reach {address} through the proxy: {cause}"))
        };
        let target = format!("https://{address}").parse::<Uri>().map_err(|cause| error(&cause))?;
        let stream = self.tunnel.clone().call(target).await.map_err(|cause| error(&cause))?;
        Ok(stream.into_inner())
    }
}
