//! A shipment as a signed HTTP request.

use std::fmt::Write;

use anyhow::Context;
use bytes::{Bytes, BytesMut};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use http_body_util::Full;
use url::{Position, Url};

use super::error::failed;
use super::{Settings, Shipment, headers, secret};
use crate::model::attempt::{AttemptError, Failure};
use crate::model::signing::Scheme;
use crate::model::time::Timestamp;

pub type Request = http::Request<Full<Bytes>>;

const DEFAULT_USER_AGENT: &str = concat!("Sealpost/", env!("CARGO_PKG_VERSION"));
const JSON: HeaderValue = HeaderValue::from_static("application/json");

pub struct Composer {
    user_agent: HeaderValue,
    svix_headers: bool,
}

impl Composer {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let user_agent = match &settings.user_agent {
            None => HeaderValue::from_static(DEFAULT_USER_AGENT),
            Some(text) => HeaderValue::from_str(text.trim())
                .ok()
                .with_context(|| format!("--user-agent must be printable text on one line, not {text:?}"))?,
        };
        Ok(Self { user_agent, svix_headers: settings.svix_headers })
    }

    pub fn compose(
        &self,
        url: &Url,
        shipment: &Shipment<'_>,
        challenge: Option<&str>,
        now: Timestamp,
    ) -> Result<Request, AttemptError> {
        // `connect` is retried, so the message goes out once the webhook has been mended.
        let unsent = |cause| failed(Failure::Connect, format_args!("nothing was sent: {cause}"));
        let mut request = self.unsigned(url, shipment, challenge).map_err(unsent)?;
        self.sign(request.headers_mut(), shipment, now).map_err(unsent)?;
        Ok(request)
    }

    fn unsigned(
        &self,
        url: &Url,
        shipment: &Shipment<'_>,
        challenge: Option<&str>,
    ) -> anyhow::Result<Request> {
        let mut headers = HeaderMap::with_capacity(12 + shipment.headers.len());
        headers.insert(USER_AGENT, self.user_agent.clone());
        for (name, value) in shipment.headers {
            let mut value = HeaderValue::from_str(value.expose().trim())?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name)?, value);
        }
        headers.insert(CONTENT_TYPE, shipment.content_type.map_or(Ok(JSON), HeaderValue::from_str)?);
        headers.insert(CONTENT_LENGTH, shipment.body.len().into());
        if let Some(challenge) = challenge {
            headers.insert(headers::CHALLENGE, HeaderValue::from_str(challenge)?);
        }

        let mut request = Request::new(Full::new(shipment.body.clone()));
        *request.method_mut() = Method::POST;
        *request.uri_mut() = url[..Position::AfterQuery].parse()?;
        *request.headers_mut() = headers;
        Ok(request)
    }

    fn sign(&self, map: &mut HeaderMap, shipment: &Shipment<'_>, now: Timestamp) -> anyhow::Result<()> {
        secret::with_keys(shipment, now, |webhook| {
            let signed = webhook.sign(shipment.message_id, now.seconds().unsigned_abs(), &shipment.body)?;
            // The three values share one allocation.
            let mut text = BytesMut::with_capacity(256);
            for ((name, value), alias) in signed.headers().zip(headers::SVIX) {
                write!(text, "{value}")?;
                let value = HeaderValue::from_maybe_shared(text.split().freeze())?;
                if self.svix_headers && shipment.style.scheme != Scheme::Timestamped {
                    map.insert(alias, value.clone());
                }
                map.insert(HeaderName::try_from(name)?, value);
            }
            Ok(())
        })
    }
}
