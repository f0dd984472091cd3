//! Names to addresses, asynchronously and with a cache.

use std::net::{IpAddr, Ipv4Addr};

use anyhow::Context;
use futures_util::future::BoxFuture;
use hickory_resolver::TokioResolver;
use hickory_resolver::config::{LookupIpStrategy, NameServerConfig, ResolverConfig};
use hickory_resolver::net::runtime::TokioRuntimeProvider;

use super::error::failed;
use crate::model::attempt::{AttemptError, Failure};

/// A function from a name to its addresses, or to the reason why it has none.
pub struct Resolver(pub Box<dyn Fn(String) -> Lookup + Send + Sync>);

type Lookup = BoxFuture<'static, Result<Vec<IpAddr>, String>>;

impl Resolver {
    /// Follows `/etc/hosts` and `/etc/resolv.conf`. Without the latter it asks this machine, as libc does.
    pub fn system() -> anyhow::Result<Self> {
        let mut builder = TokioResolver::builder_tokio().unwrap_or_else(|_| {
            let local = NameServerConfig::udp_and_tcp(Ipv4Addr::LOCALHOST.into());
            let config = ResolverConfig::from_name_servers(vec![local]);
            TokioResolver::builder_with_config(config, TokioRuntimeProvider::default())
        });
        builder.options_mut().ip_strategy = LookupIpStrategy::Ipv4AndIpv6;
        let resolver = builder.build().context("cannot set up DNS from /etc/resolv.conf")?;
        Ok(Self(Box::new(move |name| {
            let resolver = resolver.clone();
            Box::pin(async move {
                match resolver.lookup_ip(name).await {
                    Ok(found) => Ok(found.iter().collect()),
                    Err(error) if error.is_nx_domain() => Err("there is no such name".to_owned()),
                    Err(error) if error.is_no_records_found() => Err("it has no address".to_owned()),
                    Err(error) => Err(error.to_string()),
                }
            })
        })))
    }

    pub async fn lookup(&self, name: &str) -> Result<Vec<IpAddr>, AttemptError> {
        let found = self.0(name.to_owned()).await;
        found.map_err(|cause| failed(Failure::Dns, format_args!("cannot resolve {name}: {cause}")))
    }
}
