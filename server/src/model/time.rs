//! Two kinds of time. A [`Timestamp`] is shown to people; a [`Tick`] decides when things happen.

use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::{Duration, SystemTime};
use std::{fmt, time};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::problem::excerpt;

/// Wall-clock time, in milliseconds since the Unix epoch. Written as RFC 3339 in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, utoipa::ToSchema)]
#[schema(value_type = String, format = DateTime, example = "2027-01-02T09:30:00.000Z")]
pub struct Timestamp(i64);

impl Timestamp {
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn millis(self) -> i64 {
        self.0
    }

    pub const fn seconds(self) -> i64 {
        self.0.div_euclid(1000)
    }

    /// How long after `earlier` this is; zero if it is not later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis((self.0 - earlier.0).max(0) as u64)
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self(time.duration_since(time::UNIX_EPOCH).unwrap_or_default().as_millis() as i64)
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, gap: Duration) -> Self {
        Self(self.0 + gap.as_millis() as i64)
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, gap: Duration) -> Self {
        Self(self.0 - gap.as_millis() as i64)
    }
}

impl FromStr for Timestamp {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        /// RFC 3339 has no negative years.
        const YEAR_ZERO_MS: i64 = -62_167_219_200_000;
        let millis = text.trim().parse().ok().map(|time: jiff::Timestamp| time.as_millisecond());
        millis.filter(|millis| *millis >= YEAR_ZERO_MS).map(Self).ok_or_else(|| {
            format!(
                "{:?} is not an RFC 3339 time with an offset, such as 2027-01-02T09:30:00Z",
                excerpt(text)
            )
        })
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX))
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Text;

        impl de::Visitor<'_> for Text {
            type Value = Timestamp;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a time in RFC 3339, such as \"2027-01-02T09:30:00Z\"")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Timestamp, E> {
                text.parse().map_err(E::custom)
            }
        }

        deserializer.deserialize_str(Text)
    }
}

/// Steady time in microseconds. It goes on across restarts, and does not move when the wall clock is set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tick(pub u64);

impl Tick {
    /// How long after `earlier` this is; zero if it is not later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Tick {
    type Output = Self;

    fn add(self, gap: Duration) -> Self {
        Self(self.0.saturating_add(gap.as_micros().try_into().unwrap_or(u64::MAX)))
    }
}

/// The sooner of two deadlines, either of which may be absent.
pub fn earliest(a: Option<Tick>, b: Option<Tick>) -> Option<Tick> {
    a.into_iter().chain(b).min()
}

/// One moment, on both clocks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Now {
    pub wall: Timestamp,
    pub tick: Tick,
    /// How far ticks run ahead of the wall clock. It changes only when that clock is set.
    pub skew_ms: i64,
}

impl Now {
    pub fn wall_at(self, tick: Tick) -> Timestamp {
        Timestamp((tick.0 / 1000) as i64 - self.skew_ms)
    }

    /// The inverse of [`Now::wall_at`], for a time that has passed.
    pub fn tick_of(self, time: Timestamp) -> Tick {
        Tick((time.0 + self.skew_ms).max(0) as u64 * 1000).min(self.tick)
    }

    /// When something wanted at `time` is due: now, if that time has passed.
    pub fn tick_at(self, time: Timestamp) -> Tick {
        self.tick + time.since(self.wall)
    }
}

/// A duration as the API writes it: seconds, with a fraction if need be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, utoipa::ToSchema)]
#[schema(value_type = f64, example = 10)]
pub struct Seconds(pub Duration);

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.subsec_nanos() {
            0 => serializer.serialize_u64(self.0.as_secs()),
            _ => serializer.serialize_f64(self.0.as_micros() as f64 / 1e6),
        }
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const EXPECTED: &str = "expected a number of seconds, zero or more, such as 30 or 0.5";
        let seconds = f64::deserialize(deserializer).map_err(|_| de::Error::custom(EXPECTED))?;
        Duration::try_from_secs_f64(seconds).map(Self).map_err(|_| de::Error::custom(EXPECTED))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_offset_is_read_and_utc_with_milliseconds_is_written() {
        for text in ["2027-01-02T09:30:00Z", " 2027-01-02T11:30:00+02:00 ", "2027-01-02 09:30:00.0004z"] {
            assert_eq!(text.parse::<Timestamp>().unwrap().to_string(), "2027-01-02T09:30:00.000Z");
        }
        for text in ["2027-01-02", "2027-01-02T09:30:00", "1798882200", "-000001-01-01T00:00:00Z"] {
            assert!(text.parse::<Timestamp>().unwrap_err().contains("RFC 3339"), "{text}");
        }
    }

    #[test]
    fn seconds_keep_their_spelling() {
        for text in ["0", "10", "0.1", "1.25"] {
            let seconds: Seconds = serde_json::from_str(text).unwrap();
            assert_eq!(serde_json::to_string(&seconds).unwrap(), text);
        }
        for text in ["-1", "1e300", "\"10s\""] {
            assert!(serde_json::from_str::<Seconds>(text).is_err(), "{text}");
        }
    }
}
