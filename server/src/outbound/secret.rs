//! Signing secrets: making them, checking imported ones, and handing them to the core.

use anyhow::bail;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sealpost_core::{self as core, Key, Webhook};

use super::Shipment;
use crate::model::signing::{Scheme, Secret};
use crate::model::time::Timestamp;

pub fn generate(scheme: Scheme) -> Secret {
    let secret = match scheme {
        Scheme::Standard | Scheme::Timestamped => core::Secret::hmac(&rand::random()),
        Scheme::Ed25519 => core::Secret::ed25519(&rand::random()),
    };
    Secret::new(secret.expose())
}

/// Checks that a secret can sign in `scheme`. The reason follows a field's name, and never quotes the secret.
pub fn check(scheme: Scheme, secret: &Secret) -> Result<(), String> {
    key(scheme, secret).map(drop).map_err(|cause| format!("cannot sign: {cause}"))
}

/// The `whpk_` half of an Ed25519 secret.
pub fn public_key(secret: &Secret) -> Option<String> {
    Some(key(Scheme::Ed25519, secret).ok()?.public_key()?.to_string())
}

/// Runs `task` with the keys that sign a shipment at `now`, newest first.
pub(super) fn with_keys<T>(
    shipment: &Shipment<'_>,
    now: Timestamp,
    task: impl FnOnce(Webhook<'_>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let style = shipment.style;
    let keys = shipment.secrets.active(now).map(|secret| key(style.scheme, secret));
    let keys = keys.collect::<Result<Vec<_>, _>>()?;
    let webhook = Webhook::new(core_scheme(style.scheme), &keys);
    let webhook = match style.scheme {
        Scheme::Standard => Ok(webhook),
        Scheme::Ed25519 => webhook.with_endpoint_id(shipment.endpoint_id),
        Scheme::Timestamped => webhook.with_header(&style.signature_header),
    };
    task(webhook?)
}

pub(super) fn challenge() -> String {
    STANDARD.encode(rand::random::<[u8; 32]>())
}

/// Whether `answer` shows that the receiver holds one of the shipment's secrets.
pub(super) fn answers(shipment: &Shipment<'_>, challenge: &str, answer: &[u8], now: Timestamp) -> bool {
    let answer = str::from_utf8(answer).unwrap_or_default();
    with_keys(shipment, now, |webhook| Ok(webhook.check_challenge_response(challenge, answer)))
        .unwrap_or(false)
}

fn key(scheme: Scheme, secret: &Secret) -> anyhow::Result<Key> {
    let key = Key::parse(core_scheme(scheme), secret.expose())?;
    let is_ed25519 = key.public_key().is_some();
    match scheme {
        Scheme::Ed25519 if !(is_ed25519 && key.can_sign()) => {
            bail!("the ed25519 scheme needs a secret key: whsk_, then 32 bytes in base64")
        }
        Scheme::Standard if is_ed25519 => {
            bail!("the standard scheme needs whsec_, then base64; this key is for the ed25519 scheme")
        }
        _ => Ok(key),
    }
}

fn core_scheme(scheme: Scheme) -> core::Scheme {
    match scheme {
        Scheme::Standard | Scheme::Ed25519 => core::Scheme::Standard,
        Scheme::Timestamped => core::Scheme::Timestamped,
    }
}
