//! A fact, which fans out to every matching webhook of its tenant.

use bytes::Bytes;

use super::id::{Id, Kind, PublicId};
use super::tenant::TenantNo;
use super::time::Timestamp;

#[derive(Clone, Debug)]
pub struct Event {
    pub id: Id,
    pub tenant: TenantNo,
    pub created_at: Timestamp,
    pub head: EventHead,
    /// How many deliveries it has, whatever their status.
    pub deliveries: u32,
}

/// All that the publisher chose, but for the body.
#[derive(Clone, Debug)]
pub struct EventHead {
    pub event_type: String,
    pub timestamp: Timestamp,
    pub channels: Vec<String>,
    pub deliver_at: Option<Timestamp>,
    pub form: Form,
}

/// What an event's body is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Form {
    /// The publisher's `data` inside Sealpost's envelope.
    Envelope,
    /// The publisher's own JSON.
    Payload,
    /// Whatever bytes another sender posted to a source.
    Inbound { source: Id, content_type: Option<String> },
}

/// An event that has passed validation and has not been stored yet.
#[derive(Clone, Debug)]
pub struct NewEvent {
    pub head: EventHead,
    pub body: Bytes,
}

/// What a publisher is told of an event that has been stored.
#[derive(Clone, Debug, serde::Serialize, utoipa::ToSchema)]
pub struct Receipt {
    pub id: PublicId,
    pub object: &'static str,
    pub r#type: String,
    pub timestamp: Timestamp,
    /// How many webhooks it goes to.
    pub deliveries: u32,
    pub created_at: Timestamp,
}

impl From<Event> for Receipt {
    fn from(event: Event) -> Self {
        Self {
            id: Kind::Event.show(event.id),
            object: Kind::Event.name(),
            r#type: event.head.event_type,
            timestamp: event.head.timestamp,
            deliveries: event.deliveries,
            created_at: event.created_at,
        }
    }
}

impl EventHead {
    /// The head of an event with an envelope, for everyone and for now.
    pub fn plain(event_type: &str, timestamp: Timestamp) -> Self {
        let event_type = event_type.to_owned();
        Self { event_type, timestamp, channels: Vec::new(), deliver_at: None, form: Form::Envelope }
    }
}
