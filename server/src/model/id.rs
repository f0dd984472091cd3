//! Identifiers: a prefix and a ULID whose upper half is its place in the store's commit order.

use std::fmt;

use serde::{Serialize, Serializer};
use ulid::Ulid;

use super::time::Timestamp;

/// A ULID made of a [`Seq`] and 64 random bits, which keep ids apart between servers and restored copies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    pub seq: Seq,
    pub noise: u64,
}

/// 48 bits of Unix milliseconds, then a 16-bit counter. Unique in one store, and always rising.
pub type Seq = u64;

const COUNTER_BITS: u32 = 16;

/// The sequence number that follows `last`, whatever the wall clock has done since.
pub fn next_seq(last: Seq, now: Timestamp) -> Seq {
    first_seq_at(now).max(last + 1)
}

/// The lowest sequence number that can be given out at `time`.
pub fn first_seq_at(time: Timestamp) -> Seq {
    (time.millis().clamp(0, (1 << 48) - 1) as u64) << COUNTER_BITS
}

/// The time inside a sequence number: when it was given out, or later if the clock had been set back.
pub fn time_of(seq: Seq) -> Timestamp {
    Timestamp::from_millis((seq >> COUNTER_BITS) as i64)
}

/// The kinds of object that have an [`Id`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Event,
    Job,
    Webhook,
    Delivery,
    Key,
    Pipeline,
    Source,
}

impl Kind {
    pub fn show(self, id: Id) -> PublicId {
        PublicId { kind: self, id }
    }

    pub fn parse(self, text: &str) -> Option<Id> {
        let ulid = text.trim().strip_prefix(self.prefix())?;
        // 26 characters hold 130 bits, and the decoder drops the top two.
        let bits = Ulid::from_string(ulid).ok().filter(|_| ulid < "8")?.0;
        Some(Id { seq: (bits >> 64) as u64, noise: bits as u64 })
    }

    /// The word used in `object` fields and in errors.
    pub fn name(self) -> &'static str {
        match self {
            Self::Event => "event",
            Self::Job => "job",
            Self::Webhook => "webhook",
            Self::Delivery => "delivery",
            Self::Key => "key",
            Self::Pipeline => "pipeline",
            Self::Source => "source",
        }
    }

    pub fn prefix(self) -> &'static str {
        match self {
            Self::Event => "evt_",
            Self::Job => "job_",
            Self::Webhook => "wh_",
            Self::Delivery => "dlv_",
            Self::Key => "key_",
            Self::Pipeline => "pipe_",
            Self::Source => "src_",
        }
    }
}

/// An id as users see it, such as `evt_01JGXQ5Z8K000BM3T7W9D2XH4F`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicId {
    pub kind: Kind,
    pub id: Id,
}

impl PublicId {
    /// Reads an id of any kind.
    pub fn parse(text: &str) -> Option<Self> {
        use Kind::*;
        let kinds = [Event, Job, Webhook, Delivery, Key, Pipeline, Source];
        kinds.into_iter().find_map(|kind| Some(kind.show(kind.parse(text)?)))
    }
}

impl utoipa::ToSchema for PublicId {}

impl utoipa::PartialSchema for PublicId {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        String::schema()
    }
}

impl fmt::Display for PublicId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ulid = Ulid(u128::from(self.id.seq) << 64 | u128::from(self.id.noise));
        f.write_str(self.kind.prefix())?;
        f.write_str(ulid.array_to_str(&mut [0; ulid::ULID_LEN]))
    }
}

impl Serialize for PublicId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn text_round_trips_and_sorts_like_the_id(a: (u64, u64), b: (u64, u64)) {
            let [a, b] = [a, b].map(|(seq, noise)| Id { seq, noise });
            let [text_a, text_b] = [a, b].map(|id| Kind::Event.show(id).to_string());
            prop_assert_eq!(Kind::Event.parse(&text_a), Some(a));
            prop_assert_eq!(Kind::Job.parse(&text_a), None);
            prop_assert_eq!(a.cmp(&b), text_a.cmp(&text_b));
        }

        #[test]
        fn sequence_rises_whatever_the_clock_does(times in prop::collection::vec(-5i64..1 << 44, 1..50)) {
            let mut last = 0;
            for time in times {
                let next = next_seq(last, Timestamp::from_millis(time));
                prop_assert!(next > last && time_of(next).millis() >= time);
                last = next;
            }
        }
    }
}
