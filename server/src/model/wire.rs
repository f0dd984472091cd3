//! The body that receivers get, and JSON that keeps the caller's bytes.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::time::Timestamp;

/// A JSON value, exactly as it was written.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(transparent)]
#[schema(value_type = Value)]
pub struct Json(Box<RawValue>);

impl Json {
    pub fn parse(text: String) -> serde_json::Result<Self> {
        RawValue::from_string(text).map(Self)
    }

    pub fn of(value: &impl Serialize) -> Self {
        Self(serde_json::value::to_raw_value(value).expect("the server's own types serialize"))
    }

    pub fn text(&self) -> &str {
        self.0.get()
    }
}

/// `{"type":…,"timestamp":…,"data":…}`.
pub fn envelope(event_type: &str, timestamp: Timestamp, data: &impl Serialize, size_hint: usize) -> Vec<u8> {
    #[derive(Serialize)]
    struct Envelope<'a, T> {
        r#type: &'a str,
        timestamp: Timestamp,
        data: T,
    }

    let mut body = Vec::with_capacity(size_hint + event_type.len() + 64);
    serde_json::to_writer(&mut body, &Envelope { r#type: event_type, timestamp, data })
        .expect("the server's own types serialize");
    body
}

/// The name that a plain enum value has in the API, such as `destination_refused`.
pub fn name_of(value: &impl Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(serde_json::Value::String(name)) => name,
        _ => unreachable!("only enums without fields have names"),
    }
}
