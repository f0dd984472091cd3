//! What a receiver's reply means. The status decides; the body is only ever an excerpt.

use std::time::Duration;

use http::StatusCode;
use http::header::{LOCATION, RETRY_AFTER};
use http::response::Parts;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::connection::Connection;
use super::error::{failed, printable};
use crate::model::attempt::{AttemptError, Failure};
use crate::model::signing::Secret;
use crate::model::time::Timestamp;

/// The most that is read of a reply's head, and of its body.
pub const REPLY_BYTES: usize = 64 << 10;
const EXCERPT_BYTES: usize = 1024;
/// The body of a success is read only to save the connection, which is not worth a long wait.
const SUCCESS_WAIT: Duration = Duration::from_millis(100);
const FAILURE_WAIT: Duration = Duration::from_secs(1);
const RETRY_AFTER_LIMIT: Duration = Duration::from_secs(3600);
/// Anything shorter is no secret, and would match ordinary words.
const SHORTEST_SECRET: usize = 8;

pub struct Drained {
    /// The body as far as it was read; empty for a success.
    pub start: Vec<u8>,
    pub reusable: bool,
}

/// Reads a body for a bounded time and up to a bounded size.
pub async fn drain(
    status: StatusCode,
    mut body: Incoming,
    connection: &mut Connection,
    deadline: Instant,
) -> Drained {
    let mut start = Vec::new();
    let reading = async {
        let mut bytes = 0;
        while let Some(frame) = body.frame().await {
            let Ok(frame) = frame else { return false };
            let Some(data) = frame.data_ref() else { continue };
            if !status.is_success() {
                start.extend_from_slice(data);
            }
            bytes += data.len();
            if bytes > REPLY_BYTES {
                return false;
            }
        }
        connection.ready().await
    };
    let wait = if status.is_success() { SUCCESS_WAIT } else { FAILURE_WAIT };
    let reusable = timeout_at(deadline.min(Instant::now() + wait), reading).await.unwrap_or(false);
    Drained { start, reusable }
}

pub fn error(head: &Parts) -> Option<AttemptError> {
    if head.status.is_success() {
        return None;
    }
    let reason = head.status.canonical_reason().map(|reason| format!(" {reason}")).unwrap_or_default();
    let answered = format!("the receiver answered {}{reason}", head.status.as_u16());
    if !head.status.is_redirection() {
        return Some(failed(Failure::Status, answered));
    }
    let location = head.headers.get(LOCATION).and_then(|value| Url::parse(value.to_str().ok()?).ok());
    let origin = location.map(|url| url.origin()).filter(url::Origin::is_tuple);
    let target = origin.map(|origin| format!(" to {}", origin.ascii_serialization())).unwrap_or_default();
    Some(failed(Failure::Redirect, format_args!("{answered}{target}; redirects are not followed")))
}

/// The start of a failed reply, less any custom header's value that the receiver has echoed: those are write-only.
pub fn excerpt(body: &[u8], headers: &[(String, Secret)]) -> Option<String> {
    if body.is_empty() {
        return None;
    }
    let mut text = String::from_utf8_lossy(body).into_owned();
    // The last word of a value such as `Bearer <token>` is often echoed alone.
    let values = headers.iter().map(|(_, value)| value.expose().trim());
    let secrets = values.flat_map(|value| [value, value.rsplit(' ').next().unwrap_or(value)]);
    for secret in secrets.filter(|secret| secret.len() >= SHORTEST_SECRET) {
        text = text.replace(secret, "[hidden]");
    }
    Some(printable(&text, EXCERPT_BYTES))
}

/// How long a failed reply asks us to wait, whether in seconds or by a date.
pub fn retry_after(head: &Parts, now: Timestamp) -> Option<Duration> {
    if head.status.is_success() {
        return None;
    }
    let text = head.headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let wait = match text.parse::<f64>() {
        Ok(seconds) if seconds >= 0.0 => Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX),
        _ => Timestamp::from(httpdate::parse_http_date(text).ok()?).since(now),
    };
    Some(wait.min(RETRY_AFTER_LIMIT))
}
