use core::fmt;

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, general_purpose::NO_PAD},
};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

#[cfg(feature = "ed25519")]
use crate::ed25519::Ed25519;
use crate::{
    Body, KeyError, PublicKey, Scheme,
    secret::{HMAC_PREFIX, PUBLIC_PREFIX, SIGNING_PREFIX, Text},
};

/// A parsed secret, ready for use. Keep it to sign or verify many messages. It is wiped when dropped.
#[derive(Clone)]
pub struct Key {
    pub(crate) material: Material,
    /// What it was parsed from, so that `explain` can try other readings.
    pub(crate) text: Text,
}

impl Key {
    /// Reads a secret as `scheme`'s senders write it.
    ///
    /// - `standard`: base64, usually after `whsec_`; or an Ed25519 key, `whpk_…` or `whsk_…`. Padding,
    ///   white space around it and a leading `v1,` make no difference.
    /// - `discord`: the public key in hex. To sign, `whsk_…` or the seed and the public key in hex.
    /// - The others: the text itself is the key, exactly as given.
    pub fn parse(scheme: Scheme, secret: &str) -> Result<Self, KeyError> {
        let clean = trim(secret);
        if clean.is_empty() || clean == HMAC_PREFIX {
            return Err(KeyError::Empty);
        }
        let material = match scheme {
            Scheme::Standard => {
                let clean = clean.strip_prefix("v1,").unwrap_or(clean);
                if clean.starts_with(PUBLIC_PREFIX) || clean.starts_with(SIGNING_PREFIX) {
                    Material::ed25519(clean)?
                } else {
                    Material::Hmac(HmacKey::from_base64(clean.strip_prefix(HMAC_PREFIX).unwrap_or(clean))?)
                }
            }
            Scheme::Discord => Material::ed25519(clean)?,
            _ => Material::Hmac(HmacKey::new(secret.as_bytes())),
        };
        Ok(Self { material, text: Text::new(secret) })
    }

    /// An HMAC key of exactly these bytes, whatever the scheme.
    pub fn raw(bytes: &[u8]) -> Result<Self, KeyError> {
        if bytes.is_empty() {
            return Err(KeyError::Empty);
        }
        let text = Text::new(str::from_utf8(bytes).unwrap_or_default());
        Ok(Self { material: Material::Hmac(HmacKey::new(bytes)), text })
    }

    /// The public half of an Ed25519 key; `None` for an HMAC secret.
    pub fn public_key(&self) -> Option<PublicKey> {
        match &self.material {
            Material::Hmac(_) => None,
            #[cfg(feature = "ed25519")]
            Material::Ed25519(key) => Some(key.public_key()),
        }
    }

    /// Whether it can sign: every key but a public one can.
    pub fn can_sign(&self) -> bool {
        match &self.material {
            Material::Hmac(_) => true,
            #[cfg(feature = "ed25519")]
            Material::Ed25519(key) => key.can_sign(),
        }
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}

#[derive(Clone)]
pub(crate) enum Material {
    Hmac(HmacKey),
    #[cfg(feature = "ed25519")]
    Ed25519(Ed25519),
}

impl Material {
    #[cfg(feature = "ed25519")]
    fn ed25519(text: &str) -> Result<Self, KeyError> {
        Ed25519::parse(text).map(Self::Ed25519)
    }

    #[cfg(not(feature = "ed25519"))]
    fn ed25519(_: &str) -> Result<Self, KeyError> {
        Err(KeyError::Ed25519Disabled)
    }
}

/// HMAC-SHA256 with the key already absorbed, which saves two of the hash's blocks on every message.
#[derive(Clone)]
pub(crate) struct HmacKey(Hmac<Sha256>);

impl HmacKey {
    pub(crate) fn new(bytes: &[u8]) -> Self {
        Self(Hmac::new_from_slice(bytes).unwrap_or_else(|_| unreachable!("HMAC takes a key of any length")))
    }

    pub(crate) fn from_base64(text: &str) -> Result<Self, KeyError> {
        const PIECE: usize = 128;
        let text = unpadded(text);
        let mut buffer = Zeroizing::new([0; PIECE / 4 * 3]);
        match text.len() {
            0 => Err(KeyError::Empty),
            1..=PIECE => Ok(Self::new(decode_base64(text, &mut *buffer)?)),
            // HMAC replaces a key of over 64 bytes with its hash, so any length needs no larger buffer.
            _ => {
                let mut hash = Sha256::new();
                for piece in text.chunks(PIECE) {
                    hash.update(decode_base64(piece, &mut *buffer)?);
                }
                Ok(Self::new(&*Zeroizing::new(<[u8; 32]>::from(hash.finalize()))))
            }
        }
    }

    #[inline]
    pub(crate) fn tag(&self, content: &dyn Body) -> Tag {
        let mut mac = self.0.clone();
        content.feed(&mut |chunk| mac.update(chunk));
        Tag(mac.finalize())
    }
}

/// An HMAC result that compares in constant time.
pub(crate) struct Tag(hmac::digest::CtOutput<Hmac<Sha256>>);

impl Tag {
    #[inline]
    pub(crate) fn matches(&self, candidate: [u8; 32]) -> bool {
        self.0 == hmac::digest::CtOutput::new(candidate.into())
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

/// Drops what editors and shells leave around a secret.
pub(crate) fn trim(secret: &str) -> &str {
    secret.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

pub(crate) fn unpadded(base64: &str) -> &[u8] {
    base64.trim_end_matches('=').as_bytes()
}

pub(crate) fn decode_base64<'a>(unpadded: &[u8], buffer: &'a mut [u8]) -> Result<&'a [u8], KeyError> {
    // Secrets made of random letters are seldom canonical base64, and other libraries take them.
    const LENIENT: GeneralPurpose =
        GeneralPurpose::new(&alphabet::STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    let length = LENIENT.decode_slice(unpadded, buffer).map_err(|_| KeyError::NotBase64)?;
    Ok(&buffer[..length])
}
