//! Putting the layers together into a running server, and taking them down in order.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use prometheus_client::registry::Registry;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::data_dir;
use super::flags::Flags;
use crate::api::{self, Intake, Listener};
use crate::console;
use crate::dispatch::{Dispatcher, Meters};
use crate::model::signing::Secret;
use crate::outbound::{self, Outbound, pem};
use crate::service::{Parts, Service};
use crate::store::{self, Store};

const MAX_ATTEMPTS: usize = 4096;
const MAX_POOLED: usize = 2048;
/// Kept back for the database, DNS and refused connections.
const OTHER_FILES: usize = 128;
const ENCRYPTION_KEY_VARIABLE: &str = "SEALPOST_ENCRYPTION_KEY";

pub struct Server {
    /// Where it listens, such as `http://127.0.0.1:7480`.
    pub url: String,
    pub service: Service,
    pub admin_key: Secret,
    /// `None` if the key came from the environment.
    pub admin_key_file: Option<PathBuf>,
    data_dir: PathBuf,
    store: Store,
    stopped: oneshot::Receiver<store::Result<()>>,
    tasks: JoinSet<()>,
}

impl Server {
    /// Returns once requests are being answered.
    pub async fn start(flags: &Flags) -> anyhow::Result<Self> {
        // Whatever can be refused without touching the data folder comes first.
        let [max_connections, max_attempts, max_pooled] =
            share_descriptors([api::MAX_CONNECTIONS, MAX_ATTEMPTS, MAX_POOLED]);
        let outbound = Arc::new(Outbound::new(flags.outbound(max_pooled))?);
        let tls = flags.tls_cert.as_deref().zip(flags.tls_key.as_deref()).map(acceptor).transpose()?;
        let (policy, encryption_keys) = (Arc::new(flags.policy()), encryption_keys()?);
        let socket = bind(&flags.listen)
            .await
            .with_context(|| format!("cannot listen on {} (--listen)", flags.listen))?;
        let address = socket.local_addr()?;
        let scheme = if tls.is_some() { "https" } else { "http" };

        let opened =
            tokio::task::block_in_place(|| Store::open(&flags.data_dir, policy.clone(), &encryption_keys))?;
        let (store, data_dir) = (opened.store, flags.data_dir.clone());
        let (admin_key, admin_key_file) = match data_dir::find_admin_key(&data_dir)? {
            Some(found) => found,
            None => data_dir::generate_admin_key(&data_dir)?,
        };
        let local_url = format!("{scheme}://{}", reachable(address));
        data_dir::write_line(&data_dir, data_dir::URL_FILE, &local_url)?;

        let (mut registry, shutdown) = (Registry::with_prefix("sealpost"), CancellationToken::new());
        let meters = Meters::register(&mut registry);
        let dispatcher = Dispatcher {
            store: store.clone(),
            outbound: outbound.clone(),
            meters,
            timeout: policy.timeout,
            max_attempts,
        };
        let service = Service::start(Parts {
            store: store.clone(),
            outbound,
            policy,
            admin_key: admin_key.clone(),
            public_url: flags.public_url.clone().unwrap_or(local_url),
            registry,
            shutdown: shutdown.clone(),
        });
        let Ok(service) = service.await else {
            opened.stopped.await??;
            bail!("the store stopped as it started");
        };

        let mut tasks = JoinSet::new();
        if !service.policy.hold_deliveries {
            tasks.spawn(dispatcher.run(opened.changes, shutdown.clone()));
        }
        tasks.spawn(service.clone().run_upkeep(opened.upkeep_due));
        let intake = Intake::default();
        let router = api::router(&service, &intake).merge(console::router(&service, &intake));
        tasks.spawn(Listener { socket, tls, max_connections }.run(router, shutdown));
        let url = format!("{scheme}://{address}");
        Ok(Self { url, service, admin_key, admin_key_file, data_dir, store, stopped: opened.stopped, tasks })
    }

    /// Serves until `stop` resolves. Then intake ends, the attempts in flight finish, and their outcomes are
    /// recorded. If storage fails, it returns at once with the cause.
    pub async fn run_until(mut self, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let tasks = async {
            let early = tokio::select! {
                () = stop => None,
                ended = self.tasks.join_next() => ended,
            };
            self.service.shutdown.cancel();
            early.transpose()?;
            while let Some(ended) = self.tasks.join_next().await {
                ended?;
            }
            // A file that is left behind only makes a later command's error less exact.
            let _ = std::fs::remove_file(self.data_dir.join(data_dir::URL_FILE));
            self.store.close();
            std::future::pending::<anyhow::Result<()>>().await
        };
        tokio::select! {
            stopped = &mut self.stopped => Ok(stopped.context("the store's writer crashed")??),
            failed = tasks => failed,
        }
    }
}

async fn bind(listen: &str) -> anyhow::Result<TcpListener> {
    let found = tokio::net::lookup_host(listen.trim()).await.ok().and_then(|mut addresses| addresses.next());
    let address = found.context("give a host and a port, such as 127.0.0.1:7480")?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    Ok(socket.listen(api::MAX_CONNECTIONS as u32)?)
}

/// An address at which this machine reaches a socket bound to `address`.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => {}
        SocketAddr::V4(_) => address.set_ip(std::net::Ipv4Addr::LOCALHOST.into()),
        SocketAddr::V6(_) => address.set_ip(std::net::Ipv6Addr::LOCALHOST.into()),
    }
    address
}

fn acceptor((chain, key): (&Path, &Path)) -> anyhow::Result<TlsAcceptor> {
    let builder = rustls::ServerConfig::builder_with_provider(outbound::crypto())
        .with_safe_default_protocol_versions()?;
    let config =
        builder.with_no_client_auth().with_single_cert(pem::certificates(chain)?, pem::private_key(key)?);
    Ok(Arc::new(config.context("--tls-cert and --tls-key do not go together")?).into())
}

fn encryption_keys() -> anyhow::Result<Vec<Secret>> {
    let Some(text) = std::env::var_os(ENCRYPTION_KEY_VARIABLE) else { return Ok(Vec::new()) };
    let keys: Vec<_> = text
        .to_string_lossy()
        .split(',')
        .map(str::trim)
        .filter(|key| !key.is_empty())
        .map(Secret::new)
        .collect();
    ensure!(
        keys.first().is_some_and(|key| key.expose().len() >= 16),
        "{ENCRYPTION_KEY_VARIABLE} must be at least 16 characters long; `openssl rand -base64 32` makes a good one"
    );
    Ok(keys)
}

/// Raises the limit on open files as far as is allowed, and scales the `wanted` numbers of sockets to fit it.
fn share_descriptors<const N: usize>(wanted: [usize; N]) -> [usize; N] {
    let needed = wanted.iter().sum::<usize>() + OTHER_FILES;
    let limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < needed as u64) {
        let current = Some(limit.maximum.map_or(needed as u64, |maximum| maximum.min(needed as u64)));
        // If this fails, the limit that is read below is simply the old one.
        let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    }
    let allowed = getrlimit(Resource::Nofile).current.map_or(needed, |current| needed.min(current as usize));
    if allowed < needed {
        tracing::warn!(allowed, needed, "the limit on open files is low, so fewer connections will be used");
    }
    wanted.map(|count| (count * allowed.saturating_sub(OTHER_FILES) / (needed - OTHER_FILES)).max(8))
}
