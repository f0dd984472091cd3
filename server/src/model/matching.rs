//! Which events a webhook wants: by type, by channel, and by the values in the body.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subscription {
    /// Exact types, `prefix.*` or `*`. `None` means all.
    pub events: Option<Vec<String>>,
    /// If not empty, the event must share one.
    pub channels: Vec<String>,
    pub filter: Filter,
}

/// Dotted paths into the body, each with the value, or list of values, that it must have.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
#[schema(value_type = Object, example = json!({"data.currency": ["EUR", "GBP"]}))]
pub struct Filter(pub BTreeMap<String, Value>);

impl Subscription {
    pub fn wants_type(&self, event_type: &str) -> bool {
        let matches = |pattern: &String| match pattern.strip_suffix('*') {
            Some(prefix) => event_type.starts_with(prefix),
            None => pattern == event_type,
        };
        self.events.as_ref().is_none_or(|patterns| patterns.iter().any(matches))
    }

    /// Whether an event of a wanted type also passes the channels and the filter.
    pub fn wants_content(&self, channels: &[String], body: &mut Body<'_>) -> bool {
        (self.channels.is_empty() || channels.iter().any(|channel| self.channels.contains(channel)))
            && self.filter.0.iter().all(|(path, wanted)| body.has(path, wanted))
    }
}

pub fn is_event_type(text: &str) -> bool {
    (1..=TYPE_CHARS).contains(&text.len()) && text.chars().all(is_type_char)
}

/// A name that is not empty, with `_` for each character that a type cannot have.
pub fn to_event_type(name: &str) -> String {
    name.chars().take(TYPE_CHARS).map(|c| if is_type_char(c) { c } else { '_' }).collect()
}

const TYPE_CHARS: usize = 128;

fn is_type_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.' | ':' | '/')
}

/// An event type, `*`, or the start of a type up to a separator and then `*`.
pub fn is_pattern(text: &str) -> bool {
    match text.strip_suffix('*') {
        Some(prefix) => prefix.is_empty() || is_event_type(prefix) && prefix.ends_with(['.', ':', '/']),
        None => is_event_type(text),
    }
}

/// A message body that is parsed only as far as filters look into it, and once for all of them.
pub struct Body<'a> {
    bytes: &'a [u8],
    /// The members of each object or array opened so far, by its path.
    opened: HashMap<String, HashMap<String, &'a RawValue>>,
    /// What is at each path asked for so far, unless that is nothing, an object or an array.
    scalars: HashMap<String, Option<Value>>,
}

impl<'a> Body<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, opened: HashMap::new(), scalars: HashMap::new() }
    }

    fn has(&mut self, path: &str, wanted: &Value) -> bool {
        if !self.scalars.contains_key(path) {
            let scalar = self.find(path).map(RawValue::get).filter(|text| !text.starts_with(['{', '[']));
            self.scalars.insert(path.to_owned(), scalar.and_then(|text| serde_json::from_str(text).ok()));
        }
        let Some(found) = &self.scalars[path] else { return false };
        choices(wanted).iter().any(|choice| equal(choice, found))
    }

    fn find(&mut self, path: &str) -> Option<&'a RawValue> {
        let (parent, name) = path.rsplit_once('.').unwrap_or(("", path));
        if !self.opened.contains_key(parent) {
            let json = if parent.is_empty() { self.bytes } else { self.find(parent)?.get().as_bytes() };
            self.opened.insert(parent.to_owned(), members(json));
        }
        self.opened[parent].get(name).copied()
    }
}

/// The values that a filter accepts at one path.
pub fn choices(wanted: &Value) -> &[Value] {
    wanted.as_array().map_or(std::slice::from_ref(wanted), Vec::as_slice)
}

fn members(json: &[u8]) -> HashMap<String, &RawValue> {
    serde_json::from_slice(json).unwrap_or_else(|_| {
        let items: Vec<&RawValue> = serde_json::from_slice(json).unwrap_or_default();
        items.into_iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
    })
}

/// JSON equality in which `1` is `1.0`, while large integers are still told apart.
fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        _ => a == b,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_wildcard_stops_at_its_separator() {
        let invoices = Subscription { events: Some(vec!["invoice.*".into()]), ..Subscription::default() };
        assert!(invoices.wants_type("invoice.paid") && invoices.wants_type("invoice.line.added"));
        assert!(!invoices.wants_type("invoice") && !invoices.wants_type("invoices.paid"));
        assert!(["*", "a.*", "a/b:*", "a"].into_iter().all(is_pattern));
        assert!(!["", "a*", "*.a", "a.**", "a b"].into_iter().any(is_pattern));
    }

    #[test]
    fn a_filter_compares_values_not_spelling() {
        let body =
            br#"{"data": {"n": 1.0, "big": 9007199254740993, "s": "\u0061", "no": null, "l": [{"x": 2}]}}"#;
        let passes = |filter: Value| {
            let filter = serde_json::from_value(filter).unwrap();
            Subscription { filter, ..Subscription::default() }.wants_content(&[], &mut Body::new(body))
        };
        assert!(passes(json!({"data.n": 1, "data.s": ["b", "a"], "data.no": null, "data.l.0.x": 2})));
        assert!(passes(json!({"data.big": 9007199254740993u64})));
        assert!(!passes(json!({"data.big": 9007199254740992u64})));
        assert!(!passes(json!({"data.n": "1"})));
        assert!(!passes(json!({"data.absent": null})));
        assert!(!passes(json!({"data.s.deeper": "a"})));
        assert!(!passes(json!({"data.n": 1, "data.s": "b"})));
    }
}
