//! What an attempt needs of a delivery, held in memory only while it is about to be sent.

use std::sync::Arc;

use bytes::Bytes;

use super::delivery::LaneId;
use super::id::Seq;
use super::job::OneOff;

#[derive(Clone, Debug)]
pub struct Parcel {
    pub lane: LaneId,
    pub delivery: Seq,
    pub letter: Arc<Letter>,
}

/// The message itself, shared by all of its deliveries.
#[derive(Debug)]
pub struct Letter {
    pub message_id: String,
    pub body: Bytes,
    /// `None` for JSON.
    pub content_type: Option<String>,
    pub one_off: Option<OneOff>,
}

impl Parcel {
    /// What holding any parcel is taken to cost beyond its body: a connection's buffers and TLS state.
    pub const OVERHEAD: usize = 24 << 10;

    /// The memory that it counts for.
    pub fn weight(&self) -> usize {
        Self::OVERHEAD + self.letter.body.len()
    }
}
