//! Publishing events, and reading them as a list or a feed.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::access::{Publishing, ReadEvents};
use super::fields::{self, present};
use super::{Idempotency, Permit, Result};
use crate::model::answer::Answer;
use crate::model::event::{EventHead, Form, NewEvent, Receipt};
use crate::model::id::{Kind, PublicId};
use crate::model::limits;
use crate::model::paging::{Page, Window};
use crate::model::problem::{Code, Problem, excerpt};
use crate::model::time::{Seconds, Timestamp};
use crate::model::wire::{self, Json};
use crate::store::{StoredEvent, Submission, Topic};

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EventInput {
    /// 1 to 128 letters, digits and `_-.:/`.
    #[schema(example = "invoice.paid")]
    pub r#type: String,
    /// Sent inside `{"type":…,"timestamp":…,"data":…}`, byte for byte.
    #[serde(default, deserialize_with = "present")]
    pub data: Option<Json>,
    /// Instead of `data`: the whole body, byte for byte.
    #[serde(default, deserialize_with = "present")]
    pub payload: Option<Json>,
    /// When it happened. Now if absent.
    pub timestamp: Option<Timestamp>,
    pub channels: Option<Vec<String>>,
    /// Holds its deliveries until then.
    pub deliver_at: Option<Timestamp>,
    /// The same as the header `Idempotency-Key`, for one event of a batch.
    pub idempotency_key: Option<String>,
}

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    pub events: Vec<EventInput>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Receipts {
    /// In the order of the batch.
    #[schema(value_type = Vec<Receipt>)]
    pub data: Vec<Answer<Receipt>>,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct EventFilter {
    pub r#type: Option<String>,
    /// Makes the list a feed: the events after this one, oldest first, with no gaps.
    pub after: Option<String>,
    /// Holds an empty feed open for up to this many seconds. Without `after`, the feed starts at the oldest event.
    #[param(value_type = Option<f64>)]
    pub wait: Option<Seconds>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Event)]
pub struct EventView {
    #[serde(flatten)]
    pub receipt: Receipt,
    pub channels: Vec<String>,
    pub deliver_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Json>,
    /// The whole body, if that is what was published, or if a source received JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<Json>,
    /// The whole body, if a source received something other than JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload_base64: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_id: Option<PublicId>,
    /// As a source received it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
}

impl Permit<Publishing> {
    pub async fn publish(
        &self,
        mut input: EventInput,
        idempotency: Option<Idempotency>,
    ) -> Result<Answer<Receipt>> {
        self.check_not_system()?;
        input.idempotency_key = idempotency.map(|it| it.key).or(input.idempotency_key);
        let submission = self.submission(input, self.service.now())?;
        self.write(move |ledger, tenant| ledger.accept_event(tenant, submission)).await
    }

    /// All or nothing, in order.
    pub async fn publish_batch(
        &self,
        batch: Batch,
        idempotency: Option<Idempotency>,
    ) -> Result<Answer<Receipts>> {
        self.check_not_system()?;
        limits::check_count("events", batch.events.len(), limits::BATCH_EVENTS)?;
        if batch.events.is_empty() {
            return Err(Problem::invalid("events", "is empty; send 1 to 1000 events"));
        }
        let (now, once) = (self.service.now(), self.once(idempotency)?);
        let checked = |(at, input)| {
            self.submission(input, now).map_err(|it: Problem| it.within(&format!("events[{at}]")))
        };
        let batch = batch.events.into_iter().enumerate().map(checked).collect::<Result<Vec<_>>>()?;
        self.write(move |ledger, tenant| {
            ledger.once(once, |ledger| Ok(Receipts { data: ledger.accept_batch(tenant, batch)? }))
        })
        .await
    }

    /// Erases the event, with its deliveries.
    pub async fn erase_event(&self, id: String) -> Result<()> {
        self.write(move |ledger, tenant| ledger.erase_event(tenant, &id)).await
    }

    fn submission(&self, input: EventInput, now: Timestamp) -> Result<Submission> {
        let event_type = fields::event_type("type", &input.r#type)?;
        let (form, field, content) = match (input.data, input.payload) {
            (Some(data), None) => (Form::Envelope, "data", data),
            (None, Some(payload)) => (Form::Payload, "payload", payload),
            (None, None) => {
                return Err(Problem::invalid(
                    "data",
                    "is required: any JSON value, or else `payload` for the whole body",
                ));
            }
            // Typed clients write `null` for the one that they do not use.
            (Some(data), Some(payload)) if payload.text() == "null" => (Form::Envelope, "data", data),
            (Some(data), Some(payload)) if data.text() == "null" => (Form::Payload, "payload", payload),
            (Some(_), Some(_)) => {
                return Err(Problem::invalid("payload", "is the whole body, so it cannot go with `data`"));
            }
        };
        limits::check_bytes(field, content.text().len(), limits::MESSAGE_BYTES)?;
        if input.deliver_at.is_some_and(|at| at.since(now) > limits::HORIZON) {
            return Err(Problem::new(Code::LimitExceeded, "`deliver_at` may be 30 days ahead at most")
                .at("deliver_at"));
        }
        let channels = fields::channels(input.channels.unwrap_or_default())?;

        // Keyed on the fields, not the request, so that an event is the same one alone and in a batch.
        let once = input.idempotency_key.map(|key| {
            let head = Json::of(&(&event_type, field, input.timestamp, &channels, input.deliver_at));
            self.once_for(
                "idempotency_key",
                &key,
                "/v1/events",
                &[head.text().as_bytes(), content.text().as_bytes()],
            )
        });
        let timestamp = input.timestamp.unwrap_or(now);
        let body = match form {
            Form::Envelope => wire::envelope(&event_type, timestamp, &content, content.text().len()),
            _ => content.text().into(),
        };
        let head = EventHead { event_type, timestamp, channels, deliver_at: input.deliver_at, form };
        Ok(Submission::new(NewEvent { head, body: body.into() }, once.transpose()?))
    }
}

impl Permit<ReadEvents> {
    pub async fn get(&self, id: String) -> Result<EventView> {
        self.read(move |ledger, tenant| ledger.event(tenant, &id)).await.map(EventView::of)
    }

    pub async fn list(&self, filter: EventFilter, mut window: Window) -> Result<Page<EventView>> {
        if filter.r#type.as_ref().is_some_and(|name| name.contains('*')) {
            return Err(Problem::invalid("type", "must be one exact type; leave it out to list them all"));
        }
        let bad_id =
            |text: &str| Problem::invalid("after", format_args!("is {:?}; use an event's id", excerpt(text)));
        let after = filter.after.as_deref().filter(|text| !text.is_empty());
        let after = after.map(|text| Kind::Event.parse(text).ok_or_else(|| bad_id(text))).transpose()?;
        if filter.after.is_some() || filter.wait.is_some() {
            (window.ascending, window.cursor) = (true, window.cursor.max(after.map(|id| id.seq)));
        }
        let page = self.wait_for(filter.wait, move |ledger, tenant| {
            after.map_or(Ok(()), |after| ledger.check_feed(tenant, after))?;
            let page = ledger.events(tenant, filter.r#type.as_deref().map(str::trim), true, window)?;
            let topic = (page.items.is_empty() && page.next.is_none()).then_some(Topic::Events(tenant));
            Ok((page, topic))
        });
        Ok(page.await?.map(EventView::of))
    }

    /// A list without the bodies.
    pub async fn summaries(&self, event_type: Option<String>, window: Window) -> Result<Page<Receipt>> {
        let page =
            self.read(move |ledger, tenant| ledger.events(tenant, event_type.as_deref(), false, window));
        Ok(page.await?.map(|stored| stored.event.into()))
    }
}

impl EventView {
    fn of(StoredEvent { mut event, body }: StoredEvent) -> Self {
        #[derive(Deserialize)]
        struct Envelope {
            data: Json,
        }

        let (data, payload) = match event.head.form {
            Form::Envelope => (serde_json::from_slice(&body).ok().map(|it: Envelope| it.data), None),
            Form::Payload | Form::Inbound { .. } => (None, serde_json::from_slice(&body).ok()),
        };
        let (source_id, content_type) = match &event.head.form {
            Form::Inbound { source, content_type } => {
                (Some(Kind::Source.show(*source)), content_type.clone())
            }
            Form::Envelope | Form::Payload => (None, None),
        };
        Self {
            channels: std::mem::take(&mut event.head.channels),
            deliver_at: event.head.deliver_at,
            payload_base64: (data.is_none() && payload.is_none()).then(|| STANDARD.encode(&body)),
            data,
            payload,
            source_id,
            content_type,
            receipt: event.into(),
        }
    }
}
