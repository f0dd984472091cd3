//! A bound on the large replies that clients have yet to read.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::model::problem::{Code, Problem};

const HELD_BYTES: usize = 96 << 20;
/// A reply up to this size goes straight into the socket's buffer.
const SMALL_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub struct Outflow(Arc<Semaphore>);

struct Held {
    bytes: Bytes,
    _permit: OwnedSemaphorePermit,
}

impl Default for Outflow {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(HELD_BYTES)))
    }
}

impl Outflow {
    /// Charges the reply to a read until it has been written out, or replaces it with a 503.
    pub async fn admit(&self, response: Response) -> Response {
        let Some(size) = response.body().size_hint().exact().filter(|size| *size > SMALL_BYTES) else {
            return response;
        };
        let (parts, body) = response.into_parts();
        let permit = self.0.clone().try_acquire_many_owned(size as u32);
        let (Ok(_permit), Ok(bytes)) = (permit, axum::body::to_bytes(body, usize::MAX).await) else {
            let detail = "too many large replies are waiting to be read; try again shortly";
            return Problem::new(Code::Overloaded, detail).into_response();
        };
        Response::from_parts(parts, Body::from(Bytes::from_owner(Held { bytes, _permit })))
    }
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
