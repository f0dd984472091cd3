//! The body that receivers get, and JSON that keeps the caller's bytes.

use serde::Serialize;
use serde_json::value::RawValue;

use super::time::Timestamp;

/// A JSON value, exactly as it was written.
pub type Json = Box<RawValue>;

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
