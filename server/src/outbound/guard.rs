//! The destination guard: pure rules on URLs and addresses.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use http::uri::Authority;
use ipnet::IpNet;
use url::{Host, Position, Url};

use super::{Settings, address};
use crate::model::attempt::{AttemptError, Failure};
use crate::model::problem::{Code, Problem};

const URL_CHARACTERS: usize = 2083;
const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

pub struct Guard {
    allow_http: bool,
    allow_networks: Vec<IpNet>,
    dev: bool,
}

/// The rule that a destination breaks. It never repeats the URL, which may hold a secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("is not a URL ({0}); write it like https://example.com/webhooks")]
    Malformed(url::ParseError),
    #[error("the URL is longer than {URL_CHARACTERS} characters")]
    TooLong,
    #[error("the URL must start with https://")]
    Scheme,
    #[error("the URL must start with https://; to permit http://, start the server with --allow-http{}", or_dev(*.loopback))]
    Http { loopback: bool },
    #[error("the URL must not hold a user name or password; send credentials in a custom header")]
    Credentials,
    #[error(
        "the URL's host is at {address}, {kind} address, and only public ones are allowed; to permit it, start \
         the server with --allow-network {address}{}",
        or_dev(address.is_loopback())
    )]
    Address { address: IpAddr, kind: &'static str },
}

impl Guard {
    pub fn new(settings: &Settings) -> Self {
        let Settings { allow_http, dev, .. } = *settings;
        Self { allow_http, allow_networks: settings.allow_networks.clone(), dev }
    }

    /// Parses a URL, and judges all that can be judged without DNS.
    pub fn admit(&self, text: &str) -> Result<Url, Refusal> {
        let text = text.trim();
        if text.chars().nth(URL_CHARACTERS).is_some() {
            return Err(Refusal::TooLong);
        }
        let url = Url::parse(text).map_err(Refusal::Malformed)?;
        if url.as_str().len() > URL_CHARACTERS {
            return Err(Refusal::TooLong);
        }
        let ("https" | "http", Some(host)) = (url.scheme(), url.host()) else {
            return Err(Refusal::Scheme);
        };
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Refusal::Credentials);
        }
        // URLs permit a few characters in a host that HTTP does not.
        if Authority::try_from(&url[Position::BeforeHost..Position::AfterPort]).is_err() {
            return Err(Refusal::Malformed(url::ParseError::InvalidDomainCharacter));
        }
        if url.scheme() == "http" && !self.allow_http {
            let loopback = is_loopback(&url);
            if !(self.dev && loopback) {
                return Err(Refusal::Http { loopback });
            }
        }
        // `localhost` passes if either of its addresses does, and only those that pass are dialled.
        let mut verdicts = literals(&host).map(|address| self.check(address));
        match verdicts.next() {
            Some(Err(refusal)) if !verdicts.any(|verdict| verdict.is_ok()) => Err(refusal),
            _ => Ok(url),
        }
    }

    pub fn check(&self, literal: IpAddr) -> Result<(), Refusal> {
        let address = address::effective(literal);
        let allowed = |network: &IpNet| network.contains(&address) || network.contains(&literal);
        if (self.dev && literal.to_canonical().is_loopback()) || self.allow_networks.iter().any(allowed) {
            return Ok(());
        }
        address::special_purpose(address).map_or(Ok(()), |kind| Err(Refusal::Address { address, kind }))
    }
}

/// Whether a URL names this machine, with no need for DNS.
pub fn is_loopback(url: &Url) -> bool {
    url.host().iter().flat_map(literals).any(|address| address.to_canonical().is_loopback())
}

/// The addresses that a host stands for by itself: none, if only DNS can tell.
pub fn literals(host: &Host<&str>) -> impl Iterator<Item = IpAddr> + use<> {
    let (literal, localhost) = match *host {
        Host::Ipv4(address) => (Some(address.into()), false),
        Host::Ipv6(address) => (Some(address.into()), false),
        Host::Domain(name) => (None, name.trim_end_matches('.').rsplit('.').next() == Some("localhost")),
    };
    literal.into_iter().chain(LOOPBACK.into_iter().filter(move |_| localhost))
}

impl Refusal {
    pub fn problem(self, field: &str) -> Problem {
        match self {
            Self::Malformed(_) => Problem::invalid(field, self),
            _ => Problem::new(Code::DestinationRefused, self.to_string()).at(field),
        }
    }
}

impl From<Refusal> for AttemptError {
    fn from(refusal: Refusal) -> Self {
        Self { code: Failure::DestinationRefused, detail: refusal.problem("url").detail }
    }
}

fn or_dev(loopback: bool) -> &'static str {
    if loopback { " (or with --dev, on your own machine)" } else { "" }
}
