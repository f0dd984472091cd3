//! The flags of `sealpost serve`, and the settings that they stand for.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{Parser, ValueEnum};
use ipnet::IpNet;

use crate::model::job::EventNames;
use crate::model::limits;
use crate::model::matching::is_event_type;
use crate::model::policy::Policy;
use crate::model::signing::{DEFAULT_SIGNATURE_HEADER, Scheme, Style};
use crate::outbound;

pub const AFTER_HELP: &str = "\
Secrets come only from the environment:
  SEALPOST_ADMIN_KEY       The admin key. If unset, it is read from, or generated into, <data-dir>/admin.key
  SEALPOST_ENCRYPTION_KEY  Encrypts secrets at rest. To rotate it, list the new key first, then the old

Examples:
  sealpost serve --dev
  sealpost serve --listen 0.0.0.0:7480 --data-dir /var/lib/sealpost --public-url https://hooks.example.com";

#[derive(Parser)]
pub struct Flags {
    /// Where the API and the console listen; port 0 picks a free one
    #[arg(long, env = "SEALPOST_LISTEN", default_value = "127.0.0.1:7480", value_name = "ADDRESS")]
    pub listen: String,
    /// Where everything is stored
    #[arg(long, env = "SEALPOST_DATA_DIR", default_value = "./sealpost-data", value_name = "DIR")]
    pub data_dir: PathBuf,
    /// The base of console links and source URLs [default: the listening address]
    #[arg(long, env = "SEALPOST_PUBLIC_URL", value_name = "URL", value_parser = public_url)]
    pub public_url: Option<String>,
    /// Serve HTTPS with this certificate chain (PEM)
    #[arg(long, env = "SEALPOST_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The private key of --tls-cert (PEM)
    #[arg(long, env = "SEALPOST_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// How log lines, on stderr, are written
    #[arg(long, env = "SEALPOST_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    pub log_format: LogFormat,
    #[command(flatten)]
    destinations: Destinations,
    #[command(flatten)]
    delivery: Delivery,
    #[command(flatten)]
    storage: Storage,
    #[command(flatten)]
    wire: Wire,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Destinations")]
struct Destinations {
    /// Allow loopback destinations, over http:// too
    #[arg(long, env = "SEALPOST_DEV", value_parser = BoolishValueParser::new())]
    dev: bool,
    /// Allow http:// destinations
    #[arg(long, env = "SEALPOST_ALLOW_HTTP", value_parser = BoolishValueParser::new())]
    allow_http: bool,
    /// Private ranges or addresses that every tenant may send to
    #[arg(long, env = "SEALPOST_ALLOW_NETWORK", value_name = "CIDR,…", value_parser = |text: &str| list(text, network))]
    allow_network: Vec<List<IpNet>>,
    /// More trusted roots (PEM), on top of the system's and the bundled ones
    #[arg(long, env = "SEALPOST_CA_FILE", value_name = "FILE,…", value_delimiter = ',')]
    ca_file: Vec<PathBuf>,
    /// Send through this HTTP proxy
    #[arg(long, env = "SEALPOST_PROXY", value_name = "URL", hide_env_values = true)]
    proxy: Option<String>,
    /// Hosts, domains or ranges that are reached without the proxy
    #[arg(long, env = "SEALPOST_NO_PROXY", value_name = "HOST,…", value_delimiter = ',')]
    no_proxy: Vec<String>,
    /// Present this certificate (PEM) to receivers that ask for one
    #[arg(long, env = "SEALPOST_CLIENT_CERT", value_name = "FILE", requires = "client_key")]
    client_cert: Option<PathBuf>,
    /// The private key of --client-cert (PEM)
    #[arg(long, env = "SEALPOST_CLIENT_KEY", value_name = "FILE", requires = "client_cert")]
    client_key: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Delivery")]
struct Delivery {
    /// For one attempt, from DNS to the response
    #[arg(long, env = "SEALPOST_TIMEOUT", default_value = "10s", value_name = "TIME", value_parser = timeout)]
    timeout: Duration,
    /// Gaps between the attempts of a job's callback, or `none`
    #[arg(long, env = "SEALPOST_JOB_RETRIES", value_name = "TIME,…", value_parser = gaps)]
    #[arg(default_value = "10s,20s,40s,80s,160s,320s,640s")]
    job_retries: List<Duration>,
    /// Gaps between the attempts of an event, or `none`
    #[arg(long, env = "SEALPOST_EVENT_RETRIES", value_name = "TIME,…", value_parser = gaps)]
    #[arg(default_value = "10s,20s,40s,80s,160s,320s,640s,30m,2h,5h,10h,14h,20h,24h")]
    event_retries: List<Duration>,
    /// Disable a webhook that has only failed for this long
    #[arg(long, env = "SEALPOST_DISABLE_AFTER", default_value = "5d", value_name = "TIME", value_parser = duration)]
    disable_after: Duration,
    /// Accept and show everything, and send nothing: for looking at a restored copy
    #[arg(long, env = "SEALPOST_HOLD_DELIVERIES", value_parser = BoolishValueParser::new())]
    hold_deliveries: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Storage")]
struct Storage {
    /// Keep a message this long after its job and its last delivery ended
    #[arg(long, env = "SEALPOST_RETENTION", default_value = "30d", value_name = "TIME", value_parser = duration)]
    retention: Duration,
    /// Past this many, the oldest finished messages are pruned early
    #[arg(long, env = "SEALPOST_MAX_MESSAGES", default_value = "10000000", value_name = "COUNT")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    max_messages: u64,
    /// With less room than this, new messages get 507
    #[arg(long, env = "SEALPOST_MIN_FREE_DISK", default_value = "256MiB", value_name = "SIZE", value_parser = size)]
    min_free_disk: u64,
}

#[derive(clap::Args)]
#[command(next_help_heading = "On the wire")]
struct Wire {
    /// The default signature scheme: standard, ed25519 or timestamped
    #[arg(long, env = "SEALPOST_SCHEME", default_value = "standard", value_parser = scheme)]
    scheme: Scheme,
    /// The default signature header of `timestamped`
    #[arg(long, env = "SEALPOST_SIGNATURE_HEADER", default_value = DEFAULT_SIGNATURE_HEADER, value_name = "NAME")]
    #[arg(value_parser = |name: &str| outbound::check_signature_header(name.trim()).map(|()| name.trim().to_owned()))]
    signature_header: String,
    /// The types of job callbacks [default: job.succeeded,job.failed,job.finished]
    #[arg(long, env = "SEALPOST_JOB_EVENT_TYPES", value_name = "SUCCEEDED,FAILED,FINISHED", value_parser = event_names)]
    job_event_types: Option<EventNames>,
    /// The User-Agent header [default: Sealpost/<version>]
    #[arg(long, env = "SEALPOST_USER_AGENT", value_name = "TEXT")]
    user_agent: Option<String>,
    /// Also send the three standard headers under their svix- names
    #[arg(long, env = "SEALPOST_SVIX_HEADERS", value_parser = BoolishValueParser::new())]
    svix_headers: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// One value that is a list. clap takes a plain `Vec` for a flag that repeats.
type List<T> = Box<[T]>;

impl Flags {
    pub fn policy(&self) -> Policy {
        let Self { delivery, storage, wire, .. } = self;
        Policy {
            timeout: delivery.timeout,
            job_retries: delivery.job_retries.to_vec(),
            event_retries: delivery.event_retries.to_vec(),
            disable_after: delivery.disable_after,
            hold_deliveries: delivery.hold_deliveries,
            retention: storage.retention,
            max_messages: storage.max_messages,
            min_free_disk: storage.min_free_disk,
            style: Style { scheme: wire.scheme, signature_header: wire.signature_header.clone() },
            job_event_names: wire.job_event_types.clone().unwrap_or_default(),
        }
    }

    pub fn outbound(&self, max_connections: usize) -> outbound::Settings {
        let Self { destinations: to, wire, .. } = self;
        outbound::Settings {
            allow_http: to.allow_http,
            allow_networks: to.allow_network.concat(),
            dev: to.dev,
            ca_files: to.ca_file.clone(),
            proxy: to.proxy.clone(),
            no_proxy: to.no_proxy.clone(),
            client_identity: to.client_cert.clone().zip(to.client_key.clone()),
            user_agent: wire.user_agent.clone(),
            svix_headers: wire.svix_headers,
            max_connections,
        }
    }
}

fn list<T>(text: &str, item: fn(&str) -> Result<T, String>) -> Result<List<T>, String> {
    text.split(',').map(str::trim).filter(|text| !text.is_empty()).map(item).collect()
}

fn duration(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text.trim())
        .map_err(|_| format!("{text:?} is not a time with a unit, such as 500ms, 10s, 30m, 2h or 5d"))
}

fn timeout(text: &str) -> Result<Duration, String> {
    let within = |timeout: &Duration| !timeout.is_zero() && *timeout <= limits::ATTEMPT_TIMEOUT;
    Some(duration(text)?)
        .filter(within)
        .ok_or_else(|| format!("it must be over zero and at most {:?}", limits::ATTEMPT_TIMEOUT))
}

fn gaps(text: &str) -> Result<List<Duration>, String> {
    let gaps = list(if text.trim() == "none" { "" } else { text }, duration)?;
    match gaps.len() <= limits::RETRY_GAPS && gaps.iter().all(|gap| *gap <= limits::HORIZON) {
        true => Ok(gaps),
        false => Err(format!("there may be {} gaps, of up to 30d each", limits::RETRY_GAPS)),
    }
}

fn size(text: &str) -> Result<u64, String> {
    let size = text.trim().parse::<bytesize::ByteSize>();
    size.map(|size| size.0).map_err(|_| format!("{text:?} is not a size, such as 256MiB or 2GB"))
}

fn network(text: &str) -> Result<IpNet, String> {
    let network = text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from));
    network.ok_or_else(|| format!("{text:?} is not a range such as 10.20.0.0/16, or an address"))
}

fn scheme(text: &str) -> Result<Scheme, String> {
    serde_json::from_value(text.trim().into()).map_err(|_| "use standard, ed25519 or timestamped".to_owned())
}

fn event_names(text: &str) -> Result<EventNames, String> {
    let names: Vec<_> =
        text.split(',').map(str::trim).map(|name| is_event_type(name).then(|| name.to_owned())).collect();
    match <[_; 3]>::try_from(names) {
        Ok([succeeded @ Some(_), failed @ Some(_), finished @ Some(_)]) => {
            Ok(EventNames { succeeded, failed, finished })
        }
        _ => Err("give three event types: succeeded, failed, finished".to_owned()),
    }
}

fn public_url(text: &str) -> Result<String, String> {
    let url = url::Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.filter(|url| url.path() == "/" && url.query().is_none() && url.username().is_empty());
    url.map(|url| url.origin().ascii_serialization())
        .ok_or_else(|| "give an origin with no path, such as https://hooks.example.com".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_defaults_in_the_help_are_those_that_the_rules_are_tested_with() {
        let shown = Flags::parse_from(["serve"]).policy();
        assert_eq!(format!("{shown:?}"), format!("{:?}", Policy::default()));
    }

    #[test]
    fn lists_take_stray_spaces_and_commas() {
        assert_eq!(gaps(" 1s, 500ms ,").unwrap(), gaps("1s,500ms").unwrap());
        assert!(gaps("none").unwrap().is_empty());
        assert!(gaps("10").unwrap_err().contains("with a unit"));
        assert_eq!(list("10.0.0.0/8, ::1", network).unwrap().len(), 2);
    }
}
