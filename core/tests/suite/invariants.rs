//! What holds for any input at all. The property tests and the fuzz targets both run these.

use sealpost_core::{HeaderLines, Key, SavedRequest, Scheme, Secret, SignError, Webhook};

pub const NOW: u64 = 1_700_000_000;

/// A key that signs in `scheme`.
pub fn key(scheme: Scheme, seed: &[u8; 32], prefers_ed25519: bool) -> Key {
    let is_ed25519 = scheme == Scheme::Discord || (prefers_ed25519 && scheme == Scheme::Standard);
    let secret = if is_ed25519 { Secret::ed25519(seed) } else { Secret::hmac(seed) };
    Key::parse(scheme, secret.expose()).unwrap()
}

/// Headers and a body that were made without the key never pass, and `explain` agrees.
pub fn nothing_is_forged(scheme: Scheme, prefers_ed25519: bool, values: &[&str], body: &[u8]) {
    let keys = [key(scheme, &[42; 32], prefers_ed25519)];
    let webhook = Webhook::new(scheme, &keys).with_endpoint_id("wh_1").unwrap();
    let headers = |name: &str| values.get(webhook.header_names().position(|other| other == name)?).copied();

    let error = webhook.verify(headers, body, NOW).unwrap_err();
    let explanation = webhook.explain(headers, body, NOW);
    assert_eq!(explanation.error, Some(error));
    assert!(explanation.hint.to_string().ends_with('.'));
    assert!(!values.iter().any(|value| webhook.check_challenge_response("challenge", value)));
}

/// A secret is refused, or is a key that verifies what it signs.
pub fn a_secret_is_refused_or_works(scheme: Scheme, secret: &str) {
    let Ok(key) = Key::parse(scheme, secret) else { return };
    assert!(!secret.trim().is_empty());
    let keys = [key];
    let webhook = Webhook::new(scheme, &keys).with_endpoint_id("wh_1").unwrap();
    if !keys[0].can_sign() {
        return assert_eq!(webhook.sign("id", NOW, "body").err(), Some(SignError::PublicKey));
    }
    let headers = sign(webhook, "id", NOW, b"body");
    assert!(webhook.verify(|name| lookup(&headers, name), "body", NOW).is_ok());
    assert!(webhook.explain(|name| lookup(&headers, name), "other", NOW).error.is_some());
}

/// A saved request is refused, or gives headers that can be found again and a body no longer than the file.
pub fn a_saved_request_is_refused_or_read(bytes: &[u8]) {
    let check = |headers: HeaderLines<'_>| {
        assert!(headers.iter().take(8).all(|(name, _)| headers.get(name).is_some()))
    };
    HeaderLines::parse(bytes).into_iter().for_each(check);
    if let Ok(request) = SavedRequest::parse(&mut bytes.to_vec()) {
        check(request.headers);
        assert!(request.body.len() <= bytes.len());
    }
}

pub fn sign(webhook: Webhook<'_>, id: &str, timestamp: u64, body: &[u8]) -> Vec<(String, String)> {
    let signed = webhook.sign(id, timestamp, body).unwrap();
    signed.headers().map(|(name, value)| (name.to_owned(), value.to_string())).collect()
}

pub fn lookup<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
}
