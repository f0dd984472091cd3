//! The Standard Webhooks challenge, by which an endpoint proves that it holds the key.

use core::fmt;

use crate::{
    Body, Key, Scheme, SignError, Webhook,
    encoding::Encoding,
    key::{HmacKey, Material, Tag},
};

/// The request header that carries a challenge.
pub const CHALLENGE_HEADER: &str = "webhook-challenge";
/// The response header that answers it.
pub const CHALLENGE_RESPONSE_HEADER: &str = "webhook-challenge-response";

impl Webhook<'_> {
    /// A receiver's answer to `challenge`, made with the first key.
    pub fn challenge_response(&self, challenge: &str) -> Result<ChallengeResponse, SignError> {
        self.respond(self.keys.first().ok_or(SignError::NoKey)?, challenge)
    }

    /// A sender's check of that answer, against any of the keys.
    #[must_use]
    pub fn check_challenge_response(&self, challenge: &str, response: &str) -> bool {
        self.keys.iter().filter_map(|key| self.respond(key, challenge).ok()).any(|expected| {
            let tag = response.trim_ascii().strip_prefix(expected.label);
            tag.and_then(|tag| Encoding::Base64.decode(tag)).is_some_and(|tag| expected.tag.matches(tag))
        })
    }

    fn respond(&self, key: &Key, challenge: &str) -> Result<ChallengeResponse, SignError> {
        if self.scheme != Scheme::Standard {
            return Err(SignError::NoChallenge);
        }
        self.check_key(key)?;
        // Answering with a derived key keeps the endpoint from signing whatever a stranger sends it.
        let context: &dyn Body = &"wev-v1";
        let derived = match &key.material {
            Material::Hmac(key) => key.tag(context),
            #[cfg(feature = "ed25519")]
            Material::Ed25519(key) => {
                let endpoint_id = self.endpoint_id.unwrap_or_default().as_bytes();
                joined_key(&[&key.public_key().0, b".", endpoint_id]).tag(context)
            }
        };
        Ok(ChallengeResponse {
            label: self.label(key),
            tag: HmacKey::new(derived.as_bytes()).tag(&challenge),
        })
    }
}

/// The value of [`CHALLENGE_RESPONSE_HEADER`], to write with [`Display`](fmt::Display).
pub struct ChallengeResponse {
    label: &'static str,
    tag: Tag,
}

impl fmt::Display for ChallengeResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.label)?;
        Encoding::Base64.write(self.tag.as_bytes(), f)
    }
}

/// The HMAC key of `parts` end to end. HMAC pads a key of up to 64 bytes with zeros and hashes a longer one.
#[cfg(feature = "ed25519")]
fn joined_key(parts: &[&[u8]]) -> HmacKey {
    use sha2::{Digest, Sha256};

    if parts.iter().map(|part| part.len()).sum::<usize>() > 64 {
        return HmacKey::new(&parts.iter().fold(Sha256::new(), Digest::chain_update).finalize());
    }
    let mut block = [0; 64];
    block.iter_mut().zip(parts.iter().copied().flatten()).for_each(|(slot, byte)| *slot = *byte);
    HmacKey::new(&block)
}
