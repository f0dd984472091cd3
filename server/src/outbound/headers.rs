//! Which headers a webhook may choose for itself.

use http::{HeaderName, HeaderValue};

use crate::model::problem::excerpt;
use crate::model::signing::{Scheme, Style};

pub const CHALLENGE: HeaderName = HeaderName::from_static(sealpost_core::CHALLENGE_HEADER);
pub const CHALLENGE_RESPONSE: HeaderName = HeaderName::from_static(sealpost_core::CHALLENGE_RESPONSE_HEADER);

/// The id, the timestamp and the signature.
pub const STANDARD: [HeaderName; 3] = [
    HeaderName::from_static("webhook-id"),
    HeaderName::from_static("webhook-timestamp"),
    HeaderName::from_static("webhook-signature"),
];
pub const SVIX: [HeaderName; 3] = [
    HeaderName::from_static("svix-id"),
    HeaderName::from_static("svix-timestamp"),
    HeaderName::from_static("svix-signature"),
];
/// The id and the timestamp. The name of the signature's header is the webhook's choice.
pub const TIMESTAMPED: [HeaderName; 2] =
    [HeaderName::from_static("x-webhook-id"), HeaderName::from_static("x-timestamp")];

/// These describe the body or the connection.
const FRAMING: [&str; 14] = [
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "expect",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Checks a custom header. The reason for a refusal never repeats the value.
pub fn check_header(name: &str, value: &str, style: &Style) -> Result<(), String> {
    let parsed = free_name(name)?;
    let timestamped = TIMESTAMPED.contains(&parsed) || name.eq_ignore_ascii_case(&style.signature_header);
    if STANDARD.contains(&parsed)
        || SVIX.contains(&parsed)
        || (style.scheme == Scheme::Timestamped && timestamped)
    {
        return Err(format!("cannot set {name:?}: it is part of the signature"));
    }
    if !value.is_ascii() || HeaderValue::from_str(value.trim()).is_err() {
        return Err(format!("cannot set {name:?}: a header's value must be printable ASCII on one line"));
    }
    Ok(())
}

/// Checks the name of the header that carries a `timestamped` signature.
pub fn check_signature_header(name: &str) -> Result<(), String> {
    let parsed = free_name(name)?;
    if TIMESTAMPED.contains(&parsed) || parsed == http::header::USER_AGENT {
        return Err(taken(name));
    }
    Ok(())
}

fn free_name(name: &str) -> Result<HeaderName, String> {
    let parsed = HeaderName::try_from(name).map_err(|_| {
        format!(
            "cannot use {:?}: a header's name is letters, digits and hyphens, like X-Api-Key",
            excerpt(name)
        )
    })?;
    if FRAMING.contains(&parsed.as_str()) || parsed == CHALLENGE {
        return Err(taken(name));
    }
    Ok(parsed)
}

fn taken(name: &str) -> String {
    format!("cannot use {name:?}: Sealpost controls that header")
}
