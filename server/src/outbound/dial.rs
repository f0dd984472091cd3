//! Opens a connection, to addresses that the guard has passed and to no others.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio::time::sleep;
use tokio_rustls::TlsConnector;
use url::{Host, Url};

use super::connection::Connection;
use super::dns::Resolver;
use super::error::{self, Stage, failed};
use super::guard::{self, Guard};
use super::proxy::Proxy;
use super::{Settings, tls};
use crate::model::attempt::{AttemptError, Failure};

/// How long one address has to itself before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);
/// Bounds the sockets that one attempt holds.
const ADDRESSES_AT_ONCE: usize = 4;

pub struct Dialer {
    pub guard: Guard,
    resolver: Resolver,
    proxy: Option<Proxy>,
    tls: TlsConnector,
}

impl Dialer {
    pub fn new(settings: &Settings, guard: Guard, resolver: Resolver) -> anyhow::Result<Self> {
        let proxy = settings.proxy.as_deref().map(|url| Proxy::new(url, &settings.no_proxy)).transpose()?;
        Ok(Self { guard, resolver, proxy, tls: tls::connector(settings)? })
    }

    /// Connects to a URL that the guard has admitted, keeping `stage` up to date.
    pub async fn dial(&self, url: &Url, stage: &mut Stage) -> Result<Connection, AttemptError> {
        *stage = Stage::Lookup;
        let addresses = self.addresses(url).await?;

        *stage = Stage::Connect;
        let port = url.port_or_known_default().unwrap_or_default();
        let proxy = self.proxy.as_ref().filter(|proxy| proxy.carries(url));
        let stream = first_to_connect(addresses, |address| connect((address, port).into(), proxy)).await?;
        if url.scheme() == "http" {
            return Connection::http1(stream).await.map_err(|error| error::exchange(&error));
        }

        *stage = Stage::Handshake;
        let stream = self.tls.connect(server_name(url)?, stream).await.map_err(|error| error::tls(&error))?;
        let connection = match stream.get_ref().1.alpn_protocol() {
            Some(b"h2") => Connection::http2(stream).await,
            _ => Connection::http1(stream).await,
        };
        connection.map_err(|error| error::exchange(&error))
    }

    /// The addresses of an admitted URL. One that the guard refuses is enough to refuse a name.
    pub async fn addresses(&self, url: &Url) -> Result<Vec<IpAddr>, AttemptError> {
        let literals: Vec<_> = url.host().iter().flat_map(guard::literals).collect();
        if !literals.is_empty() {
            return Ok(literals.into_iter().filter(|address| self.guard.check(*address).is_ok()).collect());
        }
        let addresses = self.resolver.lookup(url.host_str().unwrap_or_default()).await?;
        addresses.iter().try_for_each(|address| self.guard.check(*address))?;
        Ok(addresses)
    }
}

/// Tries addresses in turn. One that neither accepts nor refuses does not hold up those after it.
pub async fn first_to_connect<T, F: Future<Output = Result<T, AttemptError>>>(
    addresses: Vec<IpAddr>,
    connect: impl Fn(IpAddr) -> F,
) -> Result<T, AttemptError> {
    let mut waiting = addresses.into_iter();
    let mut running = FuturesUnordered::new();
    let mut first_error = None;
    loop {
        running.extend(waiting.next().map(&connect));
        tokio::select! {
            finished = running.next() => match finished {
                Some(Ok(stream)) => return Ok(stream),
                Some(Err(error)) => first_error = first_error.or(Some(error)),
                None => return Err(first_error.unwrap_or_else(|| failed(Failure::Dns, "the host has no address"))),
            },
            () = sleep(HEAD_START), if waiting.len() > 0 && running.len() < ADDRESSES_AT_ONCE => {}
        }
    }
}

async fn connect(address: SocketAddr, proxy: Option<&Proxy>) -> Result<TcpStream, AttemptError> {
    let stream = match proxy {
        Some(proxy) => Ok(proxy.tunnel(address).await?),
        None => TcpStream::connect(address).await,
    };
    stream
        .and_then(|stream| stream.set_nodelay(true).map(|()| stream))
        .map_err(|error| failed(Failure::Connect, format_args!("cannot connect to {address}: {error}")))
}

fn server_name(url: &Url) -> Result<ServerName<'static>, AttemptError> {
    match url.host() {
        Some(Host::Ipv6(address)) => Ok(address.into()),
        _ => ServerName::try_from(url.host_str().unwrap_or_default().to_owned())
            .map_err(|_| failed(Failure::Tls, "no certificate can be valid for this host name")),
    }
}
