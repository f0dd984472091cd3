//! Reading request bodies, within bounds on their size, their pace, and how many bytes are held at once.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::model::limits::{MESSAGE_BYTES, describe_bytes};
use crate::model::problem::{Code, Problem};

/// Small and large bodies each have this much, so that neither kind can crowd out the other.
const HELD_BYTES: usize = 24 << 20;
const SMALL_BYTES: usize = 64 << 10;
/// How long a request waits for its share before it is refused with 503.
const ADMISSION: Duration = Duration::from_secs(3);
const UPLOAD: Duration = Duration::from_secs(30);

/// The bodies that are being read, or are waiting for the disk.
#[derive(Clone)]
pub struct Intake {
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

/// A body's share of the [`Intake`]. Keep it until the request has been answered.
pub struct Share {
    _permit: Option<OwnedSemaphorePermit>,
}

impl Default for Intake {
    fn default() -> Self {
        Self { small: Arc::new(Semaphore::new(HELD_BYTES)), large: Arc::new(Semaphore::new(HELD_BYTES)) }
    }
}

impl Intake {
    /// Reads a body of at most `limit` bytes. If that fails, pass what is left of it to `discard`.
    pub async fn read(&self, body: &mut Body, limit: usize) -> Result<(Bytes, Share), Problem> {
        let too_large = || {
            let (request, message) = (describe_bytes(limit), describe_bytes(MESSAGE_BYTES));
            let detail =
                format!("the request's body is over the limit of {request}; one message may be {message}");
            Problem::new(Code::TooLarge, detail)
        };
        let expected = match body.size_hint().exact() {
            Some(0) => return Ok((Bytes::new(), Share { _permit: None })),
            Some(bytes) if bytes > limit as u64 => return Err(too_large()),
            declared => declared.map_or(limit, |bytes| bytes as usize),
        };
        let pool = if expected <= SMALL_BYTES { &self.small } else { &self.large };
        let Ok(Ok(mut permit)) = timeout(ADMISSION, pool.clone().acquire_many_owned(expected as u32)).await
        else {
            return Err(Problem::new(
                Code::Overloaded,
                "too many bytes are waiting for the disk; send this again shortly",
            ));
        };
        let bytes = match timeout(UPLOAD, Limited::new(body, limit).collect()).await {
            Ok(Ok(collected)) => collected.to_bytes(),
            Ok(Err(error)) if error.is::<LengthLimitError>() => return Err(too_large()),
            Ok(Err(_)) => return Err(Problem::new(Code::InvalidJson, "the request's body was cut short")),
            Err(_) => {
                return Err(Problem::new(
                    Code::RequestTimeout,
                    format!("the body took over {UPLOAD:?} to arrive"),
                ));
            }
        };
        let held = permit.split(bytes.len());
        Ok((bytes, Share { _permit: held }))
    }
}

/// Reads and drops the rest of a refused body, for a little while. Many clients send all of a request before
/// they read, and would otherwise see a reset connection instead of the refusal.
pub fn discard(body: Body) {
    if !body.is_end_stream() {
        let mut body = Limited::new(body, 64 << 20);
        tokio::spawn(timeout(Duration::from_secs(5), async move {
            while let Some(Ok(_)) = body.frame().await {}
        }));
    }
}
