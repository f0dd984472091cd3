//! What a receiver was sent. Signatures are worked out here, apart from the code under test.

use std::fmt;
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use http::{HeaderMap, Method, Version};
use serde_json::Value;
use sha2::Sha256;

use crate::api::text;

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    /// With the query.
    pub path: String,
    pub version: Version,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub at: Instant,
    /// Which of the receiver's connections it came on, counted from 0.
    pub connection: usize,
}

impl Request {
    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        let Some(value) = self.headers.get(name) else { panic!("no {name} header in {self:?}") };
        value.to_str().expect("a header in ASCII")
    }

    /// The message id, under either scheme's name for it.
    #[track_caller]
    pub fn id(&self) -> &str {
        self.header(if self.headers.contains_key("x-webhook-id") { "x-webhook-id" } else { "webhook-id" })
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).expect("a JSON body")
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// Whether one of its Standard Webhooks signatures is by `secret`, a JSON string.
    #[track_caller]
    pub fn signed_by(&self, secret: &Value) -> bool {
        let expected = self.signature_by(text(secret));
        self.header("webhook-signature").split(' ').any(|signature| signature == expected)
    }

    /// The `v1,…` entry that `secret` makes for this message.
    #[track_caller]
    pub fn signature_by(&self, secret: &str) -> String {
        standard_signature(secret, self.header("webhook-id"), self.header("webhook-timestamp"), &self.body)
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {:?} {:.300}", self.method, self.path, self.headers, self.text())
    }
}

pub fn standard_signature(secret: &str, id: &str, timestamp: &str, body: &[u8]) -> String {
    let key = BASE64_STANDARD.decode(secret.trim_start_matches("whsec_")).expect("a base64 secret");
    let tag = hmac(&key, &[format!("{id}.{timestamp}.").as_bytes(), body]);
    format!("v1,{}", BASE64_STANDARD.encode(tag))
}

/// HMAC-SHA256 of `prefix` and then `body`, keyed with the secret's text.
pub fn hex_hmac(secret: &str, prefix: &str, body: &[u8]) -> String {
    hmac(secret.as_bytes(), &[prefix.as_bytes(), body]).iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn hmac(key: &[u8], parts: &[&[u8]]) -> [u8; 32] {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes any key");
    parts.iter().for_each(|part| mac.update(part));
    mac.finalize().into_bytes().into()
}
