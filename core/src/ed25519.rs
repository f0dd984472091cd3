//! Ed25519 over content that arrives in pieces.

use ed25519_dalek::{
    Signature, VerifyingKey,
    hazmat::{ExpandedSecretKey, raw_sign_byupdate},
};
use sha2::{Digest, Sha512};
use zeroize::Zeroizing;

use crate::{
    Body, KeyError, PublicKey,
    encoding::Encoding,
    key::{decode_base64, unpadded},
    secret::{PUBLIC_PREFIX, SIGNING_PREFIX},
};

#[derive(Clone)]
pub(crate) struct Ed25519 {
    /// Derived from `seed` whenever there is one: signing with a mismatched pair would expose the seed.
    public: VerifyingKey,
    seed: Option<Zeroizing<[u8; 32]>>,
}

impl Ed25519 {
    /// Reads `whpk_…`, `whsk_…`, a public key in hex, or a seed and its public key in hex.
    pub(crate) fn parse(text: &str) -> Result<Self, KeyError> {
        if let Some(base64) = text.strip_prefix(PUBLIC_PREFIX) {
            Self::from_public(&*decode(base64)?)
        } else if let Some(base64) = text.strip_prefix(SIGNING_PREFIX) {
            decode(base64).map(Self::from_seed)
        } else if let Some(public) = Encoding::Hex.decode(text) {
            Self::from_public(&public)
        } else {
            let (seed, public) = text.split_at_checked(64).ok_or(KeyError::NotHex)?;
            let key = Self::from_seed(Encoding::Hex.decode(seed).ok_or(KeyError::NotHex)?.into());
            let public = PublicKey(Encoding::Hex.decode(public).ok_or(KeyError::NotHex)?);
            if key.public_key() == public { Ok(key) } else { Err(KeyError::NotEd25519) }
        }
    }

    pub(crate) fn public_key(&self) -> PublicKey {
        PublicKey(self.public.to_bytes())
    }

    pub(crate) fn can_sign(&self) -> bool {
        self.seed.is_some()
    }

    #[inline(never)]
    pub(crate) fn sign(&self, content: &dyn Body) -> Option<[u8; 64]> {
        let secret = ExpandedSecretKey::from(&**self.seed.as_ref()?);
        let absorb = |hash: &mut Sha512| {
            content.feed(&mut |chunk| hash.update(chunk));
            Ok(())
        };
        Some(raw_sign_byupdate(&secret, absorb, &self.public).ok()?.to_bytes())
    }

    pub(crate) fn verify(&self, content: &dyn Body, signature: &[u8; 64]) -> bool {
        self.public.verify_stream(&Signature::from_bytes(signature)).is_ok_and(|mut verifier| {
            content.feed(&mut |chunk| verifier.update(chunk));
            verifier.finalize_and_verify().is_ok()
        })
    }

    fn from_public(bytes: &[u8; 32]) -> Result<Self, KeyError> {
        // Anyone can forge signatures for a key of small order, such as an all-zero placeholder.
        let public = VerifyingKey::from_bytes(bytes).ok().filter(|key| !key.is_weak());
        Ok(Self { public: public.ok_or(KeyError::NotEd25519)?, seed: None })
    }

    fn from_seed(seed: Zeroizing<[u8; 32]>) -> Self {
        Self { public: VerifyingKey::from(&ExpandedSecretKey::from(&*seed)), seed: Some(seed) }
    }
}

fn decode(base64: &str) -> Result<Zeroizing<[u8; 32]>, KeyError> {
    let mut bytes = Zeroizing::new([0; 32]);
    match unpadded(base64) {
        [] => Err(KeyError::Empty),
        text if text.len() != 43 => Err(KeyError::NotEd25519),
        text => decode_base64(text, &mut *bytes).map(drop),
    }?;
    Ok(bytes)
}
