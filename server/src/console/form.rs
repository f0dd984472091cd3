//! Reading what was typed into a form or a query, as people really type it.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use http::Uri;
use serde::de::{DeserializeOwned, IntoDeserializer};
use url::form_urlencoded;

use crate::model::problem::{Problem, excerpt};
use crate::model::signing::Secret;
use crate::model::time::{Seconds, Timestamp};
use crate::model::wire::Json;
use crate::service::Result;

/// Named values, with plain line ends and no spaces around them. An empty one counts as absent.
#[derive(Default)]
pub struct Values(Vec<(String, String)>);

/// A form's values, and the problem with them once they have been refused.
pub struct Form<'a> {
    initial: Values,
    posted: Option<&'a Values>,
    problem: OnceLock<Problem>,
    /// Whether a field has shown the problem as its own.
    claimed: AtomicBool,
}

impl Values {
    pub fn parse(encoded: &[u8]) -> Self {
        form_urlencoded::parse(encoded).collect()
    }

    pub fn of_query(uri: &Uri) -> Self {
        Self::parse(uri.query().unwrap_or_default().as_bytes())
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.pairs().filter(move |(other, _)| *other == name).map(|(_, value)| value)
    }

    pub fn get(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.all(name).next().map(str::to_owned)
    }

    pub fn secret(&self, name: &str) -> Option<Secret> {
        self.text(name).map(Secret::new)
    }

    /// The items between any of `separators`, without blank ones.
    pub fn list(&self, name: &str, separators: &[char]) -> Option<Vec<String>> {
        let items = self.get(name).split(separators).map(str::trim).filter(|item| !item.is_empty());
        Some(items.map(str::to_owned).collect::<Vec<_>>()).filter(|items| !items.is_empty())
    }

    pub fn json(&self, name: &str) -> Result<Option<Json>> {
        self.read(name, |text| Json::parse(text.to_owned()).map_err(|cause| format!("is not JSON: {cause}")))
    }

    /// One of the API's names for an enum's values.
    pub fn choice<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.read(name, |text| named(text).ok_or("is not one of the choices"))
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        self.read(name, |text| text.parse().map_err(|_| format!("cannot be {:?}", excerpt(text))))
    }

    pub fn duration(&self, name: &str) -> Result<Option<Seconds>> {
        self.read(name, duration)
    }

    /// A time with an offset, or one from a browser's picker, which has none and is taken as UTC.
    pub fn time(&self, name: &str) -> Result<Option<Timestamp>> {
        self.read(name, |text| {
            text.parse().or_else(|cause: String| format!("{text}Z").parse().or(Err(cause)))
        })
    }

    /// `parse`'s error follows the field's name in a sentence.
    pub fn read<T, E: Display>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        self.all(name).next().map(parse).transpose().map_err(|cause| Problem::invalid(name, cause))
    }
}

impl<N: AsRef<str>, V: AsRef<str>> FromIterator<(N, V)> for Values {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let clean = |value: &str| {
            value.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}').replace("\r\n", "\n")
        };
        let pairs = pairs.into_iter().map(|(name, value)| (name.as_ref().to_owned(), clean(value.as_ref())));
        Self(pairs.filter(|(_, value)| !value.is_empty()).collect())
    }
}

impl<'a> Form<'a> {
    pub fn new(initial: Values, posted: Option<&'a Values>) -> Self {
        Self { initial, posted, problem: OnceLock::new(), claimed: AtomicBool::new(false) }
    }

    /// Runs `action` if the form was posted. If it is refused, the form keeps the problem, to be shown again.
    pub async fn submit<T>(&self, action: impl Future<Output = Result<T>>) -> Option<T> {
        self.posted?;
        action.await.map_err(|problem| self.problem.set(problem)).ok()
    }

    /// A field of a change. One that was left alone keeps its stored value, however that looks in a text box.
    pub fn patch<T>(&self, name: &str, value: Option<T>) -> Option<Option<T>> {
        (self.get(name) != self.initial.get(name)).then_some(value)
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.problem.get()
    }

    /// The problem, if it is with this field.
    pub fn claim_problem(&self, name: &str) -> Option<&Problem> {
        let own = self.problem().filter(|problem| problem.field.as_deref() == Some(name));
        own.inspect(|_| self.claimed.store(true, Ordering::Relaxed))
    }

    /// The problem, if none of the fields rendered so far has shown it.
    pub fn unclaimed_problem(&self) -> Option<&Problem> {
        self.problem().filter(|_| !self.claimed.load(Ordering::Relaxed))
    }
}

impl std::ops::Deref for Form<'_> {
    type Target = Values;

    fn deref(&self) -> &Values {
        self.posted.unwrap_or(&self.initial)
    }
}

pub fn named<T: DeserializeOwned>(name: &str) -> Option<T> {
    T::deserialize(name.into_deserializer()).map_err(|_: serde::de::value::Error| ()).ok()
}

/// A time with a unit, or a number of seconds.
pub fn duration(text: &str) -> Result<Seconds, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = seconds.or_else(|| humantime::parse_duration(text).ok()).map(Seconds);
    duration.ok_or_else(|| format!("has {:?}; use a time such as 30s, 5m, 2h or 1d", excerpt(text)))
}

/// `address`, with those of `pairs` that have a value.
pub fn with_query<'a>(address: &str, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let pairs = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish() {
        query if query.is_empty() => address.to_owned(),
        query => format!("{address}?{query}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_people_type_them() {
        let values =
            Values::parse(b"a=+x%0D%0A%0D%0A+y+,%0D%0A&b=%EF%BB%BF1.50+&c=+&t=2027-01-02T09:30&d=1m+30s");
        assert_eq!(values.list("a", &['\n', ',']).unwrap(), ["x", "y"]);
        assert_eq!(values.json("b").unwrap().unwrap().text(), "1.50");
        assert_eq!(values.duration("b").unwrap(), Some(Seconds(Duration::from_millis(1500))));
        assert_eq!(values.duration("d").unwrap(), Some(Seconds(Duration::from_secs(90))));
        assert_eq!(values.time("t").unwrap().unwrap().to_string(), "2027-01-02T09:30:00.000Z");
        assert_eq!(values.text("c"), None);
        assert_eq!(values.json("a").unwrap_err().field.as_deref(), Some("a"));
    }
}
