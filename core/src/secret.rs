//! The text forms of keys.

use core::fmt;

use base64::{Engine, engine::general_purpose::STANDARD};
use zeroize::Zeroizing;

use crate::encoding::Encoding;

pub(crate) const HMAC_PREFIX: &str = "whsec_";
pub(crate) const PUBLIC_PREFIX: &str = "whpk_";
pub(crate) const SIGNING_PREFIX: &str = "whsk_";

/// The text of a new secret. It is wiped when dropped, and only [`expose`](Self::expose) shows it.
#[derive(Clone)]
pub struct Secret(Text);

impl Secret {
    /// A `whsec_` secret, for any HMAC scheme, from bytes of a secure random source.
    pub fn hmac(random: &[u8; 32]) -> Self {
        Self::new(HMAC_PREFIX, random)
    }

    /// A `whsk_` Ed25519 secret key, from bytes of a secure random source.
    pub fn ed25519(random: &[u8; 32]) -> Self {
        Self::new(SIGNING_PREFIX, random)
    }

    /// The text, to store or to hand to the receiver.
    pub fn expose(&self) -> &str {
        self.0.as_str()
    }

    fn new(prefix: &str, random: &[u8; 32]) -> Self {
        let mut text = Text::new(prefix);
        text.length += STANDARD.encode_slice(random, &mut text.bytes[prefix.len()..]).expect("44 bytes fit");
        Self(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// An Ed25519 public key. It displays as `whpk_…`, and with `{:x}` as the hex that Discord uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey(pub(crate) [u8; 32]);

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(PUBLIC_PREFIX)?;
        Encoding::Base64.write(&self.0, f)
    }
}

impl fmt::LowerHex for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Encoding::Hex.write(&self.0, f)
    }
}

/// A short string that is wiped when dropped.
#[derive(Clone)]
pub(crate) struct Text {
    bytes: Zeroizing<[u8; Self::CAPACITY]>,
    length: usize,
}

impl Text {
    pub(crate) const CAPACITY: usize = 128;

    /// A copy of `text`, or the empty string if it does not fit.
    pub(crate) fn new(text: &str) -> Self {
        let text = if text.len() <= Self::CAPACITY { text } else { "" };
        let mut bytes = Zeroizing::new([0; Self::CAPACITY]);
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        Self { bytes, length: text.len() }
    }

    pub(crate) fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length]).unwrap_or_default()
    }
}
