//! Finding the mistake behind a rejection, by trying the usual ones until the signature fits.

mod hint;
mod rewrite;

pub use hint::{BodyChange, Hint, SecretReading};
use rewrite::{REWRITES, Rewritten};
use zeroize::Zeroizing;

use crate::{
    Body, CHALLENGE_HEADER, Key, Scheme, VerifyError, Webhook,
    encoding::Encoding,
    envelope::{Content, Envelope, Flaw, Lookup, first},
    key::trim,
    secret::{HMAC_PREFIX, Text},
    sign::Digits,
};

/// A verdict and its likely cause. It holds no secret and no signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Explanation<'a> {
    /// What [`Webhook::verify`] fails with; `None` if the request is genuine.
    pub error: Option<VerifyError>,
    /// The cause. It displays as a sentence or two of advice.
    pub hint: Hint<'a>,
}

impl<'a> Webhook<'a> {
    /// Verifies as [`verify`](Self::verify) does, and on failure looks for the mistake.
    ///
    /// It is for debugging: it may read the body some thirty times, so keep it off a public endpoint's path.
    pub fn explain<'h>(
        &self,
        headers: impl Fn(&str) -> Option<&'h str>,
        body: impl Body,
        now: u64,
    ) -> Explanation<'a> {
        let error = self.verify_dyn(&headers, &body, now).err();
        Explanation {
            error,
            hint: error.map_or(Hint::Valid, |error| self.diagnose(error, &headers, &body, now)),
        }
    }

    #[inline(never)]
    fn diagnose(&self, error: VerifyError, headers: Lookup<'_, '_>, body: &dyn Body, now: u64) -> Hint<'a> {
        let envelope = match Envelope::read(self, headers) {
            Ok(envelope) => envelope,
            Err(Flaw::Missing(name)) => return self.diagnose_missing(name, headers),
            Err(Flaw::Timestamp) => return Hint::BadTimestamp,
        };
        if self.is_crowded(&envelope) {
            return Hint::TooManySignatures;
        }
        let content = Content { envelope, body };
        match envelope.seconds() {
            Some(then) if error != VerifyError::NoMatchingSignature => {
                if then > now && (1_000_000_000_000..100_000_000_000_000).contains(&then) {
                    return Hint::Milliseconds;
                }
                let is_genuine = self.matching_key(&content).is_some();
                Hint::Clock { seconds: then.abs_diff(now), is_past: then < now, is_genuine }
            }
            _ => self
                .diagnose_entries(&envelope)
                .or_else(|| self.diagnose_secret(&content))
                .or_else(|| self.diagnose_prefix(&content))
                .or_else(|| self.diagnose_body(&content))
                .unwrap_or(if self.endpoint_id.is_some() {
                    Hint::WrongKeyOrEndpoint
                } else {
                    Hint::WrongSecret
                }),
        }
    }

    fn diagnose_missing(&self, name: &'a str, headers: Lookup<'_, '_>) -> Hint<'a> {
        let is_present = |names: &[&str]| first(headers, names).is_some();
        let other = Scheme::ALL.into_iter().find(|other| is_present(other.row().signature));
        match other {
            _ if name != self.signature_header() => Hint::MissingHeader(name),
            Some(other) if other != self.scheme => Hint::OtherScheme(other),
            None if is_present(&[CHALLENGE_HEADER]) => Hint::Challenge,
            _ if is_present(Scheme::Timestamped.row().id)
                && is_present(Scheme::Timestamped.row().timestamp) =>
            {
                Hint::OtherHeader
            }
            _ => Hint::MissingHeader(name),
        }
    }

    /// Finds what keeps every entry of the signature header from even being compared.
    fn diagnose_entries(&self, envelope: &Envelope<'_>) -> Option<Hint<'a>> {
        let encoding = envelope.row.encoding;
        let mut hint = None;
        for key in self.keys {
            for entry in envelope.entries(self.label(key)) {
                let fits = |encoding: Encoding| match key.public_key() {
                    Some(_) => encoding.decode::<64>(entry).is_some(),
                    None => encoding.decode::<32>(entry).is_some(),
                };
                if fits(encoding) {
                    return None;
                }
                hint = Some(match encoding {
                    Encoding::Base64 if fits(Encoding::Hex) => Hint::Encoding { expected: "base64" },
                    Encoding::Hex if fits(Encoding::Base64) => Hint::Encoding { expected: "hex" },
                    _ => Hint::DamagedSignature,
                });
            }
        }
        let key = self.keys.first()?;
        let has = |label| self.scheme == Scheme::Standard && envelope.entries(label).next().is_some();
        hint.or(Some(match key.public_key() {
            None if has("v2a,") || has("v1a,") => Hint::NeedsPublicKey,
            Some(_) if has("v2a,") => Hint::NeedsEndpointId,
            Some(_) if has("v1a,") => Hint::UnboundSignature,
            Some(_) if has("v1,") => Hint::NeedsSharedSecret,
            _ => Hint::NoEntry { label: self.label(key) },
        }))
    }

    fn diagnose_secret(&self, content: &Content<'_>) -> Option<Hint<'a>> {
        use SecretReading::{Base64, Hex, Text, Trimmed, Unprefixed};
        let fits = |key: Key| Webhook { keys: &[key], ..*self }.matching_key(content).is_some();
        let secrets =
            || self.keys.iter().filter(|key| key.public_key().is_none()).map(|key| key.text.as_str());
        [Text, Trimmed, Unprefixed, Base64, Hex]
            .into_iter()
            .find(|reading| secrets().filter_map(|secret| reading.read(secret)).any(fits))
            .map(Hint::Secret)
    }

    fn diagnose_prefix(&self, content: &Content<'_>) -> Option<Hint<'a>> {
        let fits = |envelope| self.matching_key(&Content { envelope, body: content.body }).is_some();
        let twin = match self.scheme {
            Scheme::Timestamped => Some(Scheme::Stripe),
            Scheme::Stripe => Some(Scheme::Timestamped),
            _ => None,
        };
        if let Some(twin) = twin.filter(|twin| fits(Envelope { row: twin.row(), ..content.envelope })) {
            return Some(Hint::OtherPrefix(twin));
        }
        let milliseconds = Digits::new(content.envelope.seconds()?.checked_mul(1000)?);
        fits(Envelope { timestamp: Some(milliseconds.as_str()), ..content.envelope })
            .then_some(Hint::Milliseconds)
    }

    fn diagnose_body(&self, content: &Content<'_>) -> Option<Hint<'a>> {
        let shape = rewrite::Shape::of(content.body);
        let fits = |rewrite| {
            let body = Rewritten { body: content.body, shape, rewrite };
            self.matching_key(&Content { envelope: content.envelope, body: &body }).is_some()
        };
        let change = REWRITES.iter().find(|rewrite| rewrite.applies(&shape) && fits(**rewrite));
        change.map(|rewrite| Hint::Body(rewrite.change())).or((shape.length == 0).then_some(Hint::EmptyBody))
    }
}

impl SecretReading {
    fn read(self, secret: &str) -> Option<Key> {
        let clean = trim(secret).trim_matches(['"', '\'']);
        let bare = clean.strip_prefix(HMAC_PREFIX).unwrap_or(clean);
        match self {
            Self::Text => Key::raw(secret.as_bytes()).ok(),
            Self::Trimmed => Key::raw(clean.as_bytes()).ok(),
            Self::Unprefixed => Key::raw(bare.as_bytes()).ok(),
            Self::Base64 => Key::parse(Scheme::Standard, clean).ok(),
            Self::Hex => {
                let mut buffer = Zeroizing::new([0; Text::CAPACITY / 2]);
                Key::raw(base16ct::mixed::decode(bare, &mut *buffer).ok()?).ok()
            }
        }
    }
}
