//! One attempt: guard, DNS, TLS, pool, signature, reply.

mod address;
mod connection;
mod dial;
mod dns;
mod error;
mod guard;
mod headers;
pub mod pem;
mod pool;
mod proxy;
mod reply;
mod request;
pub mod secret;
#[cfg(test)]
mod tests;
mod tls;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Response};
use hyper::body::Incoming;
use ipnet::IpNet;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use self::connection::Connection;
use self::dial::Dialer;
use self::dns::Resolver;
use self::error::Stage;
use self::guard::Guard;
pub use self::guard::is_loopback;
pub use self::headers::{check_header, check_signature_header};
use self::pool::Pool;
use self::request::Composer;
pub use self::tls::{crypto, roots};
use crate::model::attempt::{Attempt, AttemptError, Failure, Outcome};
use crate::model::problem::{Code, Problem};
use crate::model::signing::{Scheme, Secret, Secrets, Style};
use crate::model::time::Timestamp;

/// How long registering a URL waits for DNS.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Settings {
    pub allow_http: bool,
    pub allow_networks: Vec<IpNet>,
    /// Lets loopback destinations through, over HTTP too.
    pub dev: bool,
    pub ca_files: Vec<PathBuf>,
    pub proxy: Option<String>,
    pub no_proxy: Vec<String>,
    /// The files of a client certificate and its key.
    pub client_identity: Option<(PathBuf, PathBuf)>,
    pub user_agent: Option<String>,
    pub svix_headers: bool,
    /// The most connections kept for reuse; any more close after their attempt. Zero means 1024.
    pub max_connections: usize,
}

/// One message, and where and how to send it.
pub struct Shipment<'a> {
    pub url: &'a str,
    pub message_id: &'a str,
    pub body: Bytes,
    /// `application/json` if absent.
    pub content_type: Option<&'a str>,
    pub style: &'a Style,
    pub secrets: &'a Secrets,
    /// Part of what `ed25519` signs.
    pub endpoint_id: &'a str,
    pub headers: &'a [(String, Secret)],
    pub timeout: Duration,
}

pub struct Outbound {
    composer: Composer,
    dialer: Dialer,
    pool: Arc<Pool>,
}

impl Outbound {
    pub fn new(settings: Settings) -> anyhow::Result<Self> {
        Self::with_resolver(&settings, Resolver::system()?)
    }

    /// Applies every rule of the destination guard that needs no DNS.
    pub fn check_url(&self, field: &str, url: &str) -> Result<Url, Problem> {
        self.dialer.guard.admit(url).map_err(|refusal| refusal.problem(field))
    }

    /// Applies the whole guard. A name that does not resolve passes: each attempt checks it again.
    pub async fn check_destination(&self, field: &str, url: &str) -> Result<Url, Problem> {
        let url = self.check_url(field, url)?;
        match timeout(LOOKUP_TIMEOUT, self.dialer.addresses(&url)).await {
            Ok(Err(error)) if error.code == Failure::DestinationRefused => {
                Err(Problem::new(Code::DestinationRefused, error.detail).at(field))
            }
            _ => Ok(url),
        }
    }

    /// Makes one attempt, which ends within the shipment's timeout.
    pub async fn send(&self, shipment: Shipment<'_>) -> Outcome {
        self.attempt(&shipment, None).await.0
    }

    /// Has the receiver prove that it holds the secret, by the Standard Webhooks challenge.
    pub async fn challenge(&self, shipment: Shipment<'_>) -> Result<(), Problem> {
        if shipment.style.scheme == Scheme::Timestamped {
            return Err(Problem::invalid("verify_endpoint", "needs the scheme `standard` or `ed25519`"));
        }
        let challenge = secret::challenge();
        let (outcome, headers) = self.attempt(&shipment, Some(&challenge)).await;
        let answer = headers.get(headers::CHALLENGE_RESPONSE).map(HeaderValue::as_bytes);
        let cause = match (&outcome.attempt.error, answer) {
            (Some(error), _) => error.detail.as_str(),
            (None, None) => "its reply has no `webhook-challenge-response` header",
            (None, Some(answer)) if secret::answers(&shipment, &challenge, answer, outcome.attempt.at) => {
                return Ok(());
            }
            (None, Some(_)) => "its `webhook-challenge-response` was not made with this webhook's secret",
        };
        let detail = format!("the endpoint did not pass the challenge: {cause}");
        Err(Problem::new(Code::VerificationFailed, detail).at("url"))
    }

    fn with_resolver(settings: &Settings, resolver: Resolver) -> anyhow::Result<Self> {
        Ok(Self {
            composer: Composer::new(settings)?,
            dialer: Dialer::new(settings, Guard::new(settings), resolver)?,
            pool: Pool::new(settings.max_connections),
        })
    }

    /// The outcome, and the headers of the reply if there was one.
    async fn attempt(&self, shipment: &Shipment<'_>, challenge: Option<&str>) -> (Outcome, HeaderMap) {
        let (at, start) = (Timestamp::from(SystemTime::now()), Instant::now());
        let deadline = start + shipment.timeout;
        let unanswered = |error| {
            let (duration_ms, error) = (millis_since(start), Some(error));
            let attempt = Attempt { at, status_code: None, duration_ms, error, response: None };
            (Outcome { attempt, retry_after: None }, HeaderMap::new())
        };
        let url = match self.dialer.guard.admit(shipment.url) {
            Ok(url) => url,
            Err(refusal) => return unanswered(refusal.into()),
        };

        let mut stage = Stage::Lookup;
        let compose = || self.composer.compose(&url, shipment, challenge, at);
        let (response, mut connection) =
            match timeout_at(deadline, self.exchange(&url, compose, &mut stage)).await {
                Ok(Ok(answered)) => answered,
                Ok(Err(error)) => return unanswered(error),
                Err(_) => {
                    // A shared connection that has died silently looks just like this.
                    self.pool.stop_sharing(&url);
                    return unanswered(stage.timed_out(shipment.timeout));
                }
            };
        let duration_ms = millis_since(start);

        let (head, body) = response.into_parts();
        let drained = reply::drain(head.status, body, &mut connection, deadline).await;
        if drained.reusable {
            self.pool.keep(&url, connection);
        }
        let attempt = Attempt {
            at,
            status_code: Some(head.status.as_u16()),
            duration_ms,
            error: reply::error(&head),
            response: reply::excerpt(&drained.start, shipment.headers),
        };
        (Outcome { attempt, retry_after: reply::retry_after(&head, at) }, head.headers)
    }

    /// Sends a request and waits for the head of its reply.
    async fn exchange(
        &self,
        url: &Url,
        compose: impl Fn() -> Result<request::Request, AttemptError>,
        stage: &mut Stage,
    ) -> Result<(Response<Incoming>, Connection), AttemptError> {
        let mut request = compose()?;
        if let Some(mut connection) = self.pool.take(url) {
            *stage = Stage::Reply;
            match connection.send(request).await {
                Ok(response) => return Ok((response, connection)),
                // The receiver may close a connection just as we reuse it, through no fault of its own.
                Err(error) if error::is_hang_up(&error) => self.pool.stop_sharing(url),
                Err(error) => return Err(error::exchange(&error)),
            }
            request = compose()?;
        }
        // Boxed, since the state of a handshake is large and few attempts need one.
        let mut connection = Box::pin(self.dialer.dial(url, stage)).await?;
        *stage = Stage::Reply;
        let response = connection.send(request).await.map_err(|error| error::exchange(&error))?;
        Ok((response, connection))
    }
}

fn millis_since(start: Instant) -> u32 {
    start.elapsed().as_millis().try_into().unwrap_or(u32::MAX)
}
