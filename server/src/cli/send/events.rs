//! Turns the input's values into events, on a thread that stays a little ahead of the requests.

use std::io::Read;
use std::thread;

use tokio::sync::mpsc;

use super::values::{Flaw, Next, Values};

/// Each piece is one read's worth of events, so this bounds memory.
const PIECES_AHEAD: usize = 16;

pub struct Event {
    pub json: Vec<u8>,
    pub line: u64,
    pub offset: u64,
}

/// What makes an event of a value, when values are not events themselves.
pub struct Wrapper {
    /// Every field but the value's own.
    pub fields: serde_json::Map<String, serde_json::Value>,
    /// `data` or `payload`.
    pub value_field: &'static str,
    pub idempotency_key: Option<String>,
}

/// The events after the first `skip`, in order. A flaw is the last thing to come.
pub fn read(
    reader: impl Read + Send + 'static,
    wrapper: Option<Wrapper>,
    skip: u64,
) -> mpsc::Receiver<Result<Vec<Event>, Flaw>> {
    let (sender, receiver) = mpsc::channel(PIECES_AHEAD);
    // Not a blocking task: the runtime would wait for it, and a read of stdin may never return.
    thread::spawn(move || {
        let mut source = Source { values: Values::new(reader, wrapper.is_none()), wrapper, skip, count: 0 };
        loop {
            let mut events = Vec::new();
            let more = source.gather(&mut events);
            if !events.is_empty() && sender.blocking_send(Ok(events)).is_err() {
                return;
            }
            match more.and_then(|more| more.then(|| source.values.fill()).transpose()) {
                Ok(Some(())) => {}
                Ok(None) => return,
                Err(flaw) => return drop(sender.blocking_send(Err(flaw))),
            }
        }
    });
    receiver
}

struct Source<R> {
    values: Values<R>,
    wrapper: Option<Wrapper>,
    skip: u64,
    count: u64,
}

impl<R: Read> Source<R> {
    /// Takes the events that have been read so far, and says whether more may follow.
    fn gather(&mut self, events: &mut Vec<Event>) -> Result<bool, Flaw> {
        loop {
            let value = match self.values.next()? {
                Next::Value(value) => value,
                Next::Hungry => return Ok(true),
                Next::End => return Ok(false),
            };
            self.count += 1;
            let json = match &mut self.wrapper {
                _ if self.count <= self.skip => continue,
                Some(wrapper) => wrapper.wrap(value.json, self.count),
                None if value.json.starts_with(b"{") => value.json.to_vec(),
                None => {
                    let detail =
                        r#"not an event, which looks like {"type": "invoice.paid", "data": {}}"#.into();
                    return Err(Flaw { line: value.line, detail });
                }
            };
            events.push(Event { json, line: value.line, offset: value.offset });
        }
    }
}

impl Wrapper {
    fn wrap(&mut self, value: &[u8], number: u64) -> Vec<u8> {
        if let Some(key) = &self.idempotency_key {
            self.fields.insert("idempotency_key".to_owned(), format!("{key}:{number}").into());
        }
        let fields = serde_json::to_vec(&self.fields).expect("a JSON object serializes");
        [b"{\"", self.value_field.as_bytes(), b"\":", value, b",", &fields[1..]].concat()
    }
}
