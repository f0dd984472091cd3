//! Idempotency: the same request gets the first answer again.

use serde::Serialize;

use super::wire::Json;

/// A request that carries an idempotency key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Once {
    /// A hash of the caller's API key, the tenant, the route and the idempotency key. The answer is encrypted
    /// with it and it is never stored, so an answer that holds a new API key does not put that key on disk.
    pub key: [u8; 32],
    /// A hash of what was asked.
    pub request: [u64; 2],
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Answer<T> {
    First(T),
    Repeat(Json),
}

impl<T> Answer<T> {
    /// The answer to a request that had no idempotency key, and so cannot be a repeat.
    pub fn first(self) -> Option<T> {
        if let Self::First(answer) = self { Some(answer) } else { None }
    }
}
