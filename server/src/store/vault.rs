//! Encryption of secrets at rest.
//!
//! Secrets are always sealed with a data key. The data keys are stored beside them: in the clear, or wrapped
//! with the operator's key. Changing that key therefore rewrites one row and the settings, never the jobs.

use ring::aead::{self, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use sha2::{Digest, Sha256};

use super::engine::codec::{self, stored};
use super::{Error, Failure, Result};
use crate::model::signing::Secret;

pub struct Vault {
    /// Oldest first. The last one seals.
    keys: Vec<[u8; 32]>,
    keyring: Keyring,
}

/// The data keys, as they are stored and backed up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Keyring {
    Clear(Vec<[u8; 32]>),
    Wrapped(Vec<u8>),
}

stored! { enum Keyring { 0 => Clear(keys), 1 => Wrapped(sealed) } }

impl Keyring {
    pub fn generate() -> Self {
        Self::Clear(vec![rand::random()])
    }
}

impl Vault {
    /// Opens `keyring` with any of the operator's keys. If it was not wrapped with the first, it now is, and
    /// gains a new data key, so that an old backup and the old key together open nothing newer.
    pub fn unlock(mut keyring: Keyring, operator_keys: &[Secret]) -> Result<Self> {
        let wrappers: Vec<[u8; 32]> = operator_keys
            .iter()
            .map(|key| {
                Sha256::new_with_prefix("sealpost keyring\0").chain_update(key.expose()).finalize().into()
            })
            .collect();
        let (mut keys, wrapped_with): (Vec<[u8; 32]>, _) = match &keyring {
            Keyring::Clear(keys) => (keys.clone(), None),
            Keyring::Wrapped(_) if wrappers.is_empty() => return Err(Failure::EncryptionKeyMissing.into()),
            Keyring::Wrapped(sealed) => {
                let opened = wrappers.iter().find_map(|wrapper| Some((open(wrapper, sealed)?, wrapper)));
                let (keys, wrapper) = opened.ok_or(Failure::EncryptionKeyWrong)?;
                (codec::decode(&keys)?, Some(wrapper))
            }
        };
        if let Some(first) = wrappers.first().filter(|first| wrapped_with != Some(first)) {
            keys.push(rand::random());
            keyring = Keyring::Wrapped(seal(first, codec::encode(&keys)));
        }
        Ok(Self { keys, keyring })
    }

    pub fn keyring(&self) -> &Keyring {
        &self.keyring
    }

    pub fn salt(&self) -> [u8; 32] {
        Sha256::new_with_prefix("sealpost salt\0").chain_update(self.keys[0]).finalize().into()
    }

    pub fn seal(&self, value: &impl bincode::Encode) -> Vec<u8> {
        let newest = self.keys.len() - 1;
        [codec::encode(&newest), seal(&self.keys[newest], codec::encode(value))].concat()
    }

    pub fn open<T: bincode::Decode<()>>(&self, mut sealed: &[u8]) -> Result<T> {
        let key = self.keys.get(codec::take::<usize>(&mut sealed)?);
        codec::decode(&key.and_then(|key| open(key, sealed)).ok_or_else(|| Error::damaged("a secret"))?)
    }

    /// Whether `sealed` was made with the newest data key.
    pub fn is_current(&self, sealed: &[u8]) -> bool {
        sealed.starts_with(&codec::encode(&(self.keys.len() - 1)))
    }
}

/// ChaCha20-Poly1305: the ciphertext, its tag, and the random nonce.
pub fn seal(key: &[u8; 32], mut bytes: Vec<u8>) -> Vec<u8> {
    let nonce: [u8; NONCE_LEN] = rand::random();
    cipher(key)
        .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes)
        .expect("the input is far below the cipher's limit");
    bytes.extend(nonce);
    bytes
}

pub fn open(key: &[u8; 32], sealed: &[u8]) -> Option<Vec<u8>> {
    let (ciphertext, nonce) = sealed.split_last_chunk()?;
    let mut bytes = ciphertext.to_vec();
    let len =
        cipher(key).open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), &mut bytes).ok()?.len();
    bytes.truncate(len);
    Some(bytes)
}

fn cipher(key: &[u8; 32]) -> LessSafeKey {
    LessSafeKey::new(UnboundKey::new(&aead::CHACHA20_POLY1305, key).expect("the key is 32 bytes"))
}
