//! Signing secrets, their rotation, and how a destination's messages are signed.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::problem::{Code, Problem};
use super::time::Timestamp;

pub const DEFAULT_SIGNATURE_HEADER: &str = "X-Sealpost-Signature";

/// The schemes that Sealpost signs with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scheme {
    #[default]
    Standard,
    Ed25519,
    Timestamped,
}

impl Scheme {
    /// The scheme for a key's or a tenant's secret, which is shared with the receiver and so is never Ed25519.
    pub fn for_shared_secret(self) -> Self {
        if self == Self::Ed25519 { Self::Standard } else { self }
    }
}

/// A scheme, and the header that carries the signature when it is `timestamped`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Style {
    pub scheme: Scheme,
    pub signature_header: String,
}

impl Default for Style {
    fn default() -> Self {
        Self { scheme: Scheme::default(), signature_header: DEFAULT_SIGNATURE_HEADER.to_owned() }
    }
}

/// Text that must never reach a log.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// A signing secret and, for a while after a rotation, the one before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secrets {
    pub current: Secret,
    pub previous: Option<(Secret, Timestamp)>,
}

impl Secrets {
    pub fn new(current: Secret) -> Self {
        Self { current, previous: None }
    }

    /// The secrets that sign now, newest first.
    pub fn active(&self, now: Timestamp) -> impl Iterator<Item = &Secret> {
        let previous = self.previous.iter().filter(move |(_, until)| now < *until);
        std::iter::once(&self.current).chain(previous.map(|(secret, _)| secret))
    }

    /// When the previous secret stops signing, if it still does.
    pub fn overlap_ends(&self, now: Timestamp) -> Option<Timestamp> {
        self.previous.as_ref().map(|(_, until)| *until).filter(|until| now < *until)
    }

    pub fn rotated(&self, new: Secret, overlap: Duration, now: Timestamp) -> Result<Self, Problem> {
        if overlap.is_zero() {
            return Ok(Self::new(new));
        }
        if let Some(until) = self.overlap_ends(now) {
            let detail = format!(
                "the previous secret still signs until {until}; rotate after that, or send `overlap`: 0 to end \
                 every old secret now"
            );
            return Err(Problem::new(Code::Conflict, detail));
        }
        Ok(Self { current: new, previous: Some((self.current.clone(), now + overlap)) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_old_secret_signs_second_until_the_overlap_ends() {
        let (start, minute) = (Timestamp::from_millis(0), Duration::from_secs(60));
        let active = |secrets: &Secrets, now| secrets.active(now).map(Secret::expose).collect::<String>();
        let rotated = Secrets::new(Secret::new("a")).rotated(Secret::new("b"), minute, start).unwrap();
        assert_eq!(active(&rotated, start), "ba");
        assert_eq!(active(&rotated, start + minute), "b");

        assert_eq!(rotated.rotated(Secret::new("c"), minute, start).unwrap_err().code, Code::Conflict);
        assert_eq!(active(&rotated.rotated(Secret::new("c"), Duration::ZERO, start).unwrap(), start), "c");
        let later = start + minute;
        assert_eq!(active(&rotated.rotated(Secret::new("c"), minute, later).unwrap(), later), "cb");
    }
}
