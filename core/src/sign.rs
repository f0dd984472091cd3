use core::fmt::{self, Write};

use crate::{
    Body, Key, Scheme, SignError, Webhook,
    envelope::{Content, Envelope},
    key::Material,
};

impl<'a> Webhook<'a> {
    /// Signs a message, with every key in order where the scheme's header holds several signatures, else
    /// with the first. `timestamp` is in Unix seconds. Schemes with no id or no timestamp ignore them.
    pub fn sign<B: Body>(&self, id: &'a str, timestamp: u64, body: B) -> Result<Signed<'a, B>, SignError> {
        Ok(Signed { webhook: self.signer(id)?, id, timestamp: Digits::new(timestamp), body })
    }

    /// This webhook with only the keys that will sign.
    #[inline(never)]
    fn signer(&self, id: &str) -> Result<Self, SignError> {
        let keys = if self.scheme.row().separator.is_some() { self.keys.len() } else { 1 };
        let keys = self.keys.get(..keys).filter(|keys| !keys.is_empty()).ok_or(SignError::NoKey)?;
        for key in keys {
            if !key.can_sign() {
                return Err(SignError::PublicKey);
            }
            self.check_key(key)?;
        }
        let is_required = self.scheme == Scheme::Standard;
        if id.trim_ascii() != id || id.bytes().any(|b| b.is_ascii_control()) || (is_required && id.is_empty())
        {
            return Err(SignError::Id);
        }
        Ok(Self { keys, ..*self })
    }

    pub(crate) fn check_key(&self, key: &Key) -> Result<(), SignError> {
        if !self.suits(key) {
            Err(SignError::NoKey)
        } else if self.scheme == Scheme::Standard && key.public_key().is_some() && self.endpoint_id.is_none()
        {
            Err(SignError::NoEndpointId)
        } else {
            Ok(())
        }
    }
}

/// A message and the headers that go with it.
pub struct Signed<'a, B> {
    webhook: Webhook<'a>,
    id: &'a str,
    timestamp: Digits,
    body: B,
}

impl<'a, B: Body> Signed<'a, B> {
    /// Every header to send: the id, the timestamp, then the signature, as far as the scheme has them.
    /// Names are in lower case, except one given to [`Webhook::with_header`].
    pub fn headers(&self) -> impl Iterator<Item = (&'a str, HeaderValue<'_>)> {
        let row = self.webhook.scheme.row();
        let text = |text| HeaderValue(Value::Text(text));
        let id = row.id.first().filter(|_| !self.id.is_empty()).map(|name| (*name, text(self.id)));
        let timestamp = row.timestamp.first().map(|name| (*name, text(self.timestamp.as_str())));
        [id, timestamp, Some((self.webhook.signature_header(), self.signature()))].into_iter().flatten()
    }

    /// The value of the signature header alone.
    pub fn signature(&self) -> HeaderValue<'_> {
        let (row, timestamp) = (self.webhook.scheme.row(), Some(self.timestamp.as_str()));
        let envelope = Envelope { row, id: Some(self.id), timestamp, signature: "" };
        HeaderValue(Value::Signature(&self.webhook, Content { envelope, body: &self.body }))
    }
}

/// A header's value, to write with [`Display`](fmt::Display). A signature is computed as it is written,
/// so keep the text if you need it twice.
pub struct HeaderValue<'a>(Value<'a>);

enum Value<'a> {
    Text(&'a str),
    Signature(&'a Webhook<'a>, Content<'a>),
}

impl fmt::Display for HeaderValue<'_> {
    #[inline(never)]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (webhook, content) = match &self.0 {
            Value::Text(text) => return f.write_str(text),
            Value::Signature(webhook, content) => (webhook, content),
        };
        let row = content.envelope.row;
        if let Some((label, timestamp)) = row.timestamp_label.zip(content.envelope.timestamp) {
            f.write_str(label)?;
            f.write_str(timestamp)?;
        }
        for (index, key) in webhook.keys.iter().enumerate() {
            if let Some(separator) = row.separator.filter(|_| index > 0 || row.timestamp_label.is_some()) {
                f.write_char(separator.into())?;
            }
            f.write_str(webhook.label(key))?;
            match &key.material {
                Material::Hmac(key) => row.encoding.write(key.tag(content).as_bytes(), f)?,
                #[cfg(feature = "ed25519")]
                Material::Ed25519(key) => {
                    let signature = content.bound(webhook.endpoint_id, |content| key.sign(content));
                    row.encoding.write(&signature.ok_or(fmt::Error)?, f)?;
                }
            }
        }
        Ok(())
    }
}

/// A number in decimal.
pub(crate) struct Digits {
    bytes: [u8; 20],
    start: usize,
}

impl Digits {
    #[inline(never)]
    pub(crate) fn new(mut number: u64) -> Self {
        let mut digits = Self { bytes: [b'0'; 20], start: 19 };
        while number > 0 {
            digits.bytes[digits.start] += (number % 10) as u8;
            number /= 10;
            digits.start -= usize::from(number > 0);
        }
        digits
    }

    pub(crate) fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[self.start..]).unwrap_or_default()
    }
}
