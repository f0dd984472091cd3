use crate::{
    Body, Key, VerifyError, Webhook,
    envelope::{Content, Envelope, Flaw, Lookup},
    key::Material,
};

/// Each Ed25519 signature costs a pass over the body, so a request may not bring any number of them.
pub(crate) const MAX_ED25519_SIGNATURES: usize = 16;

/// What is known about a request that passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verified<'h> {
    /// The sender's message id, if it sent one in a header. Only `standard` signs it.
    pub id: Option<&'h str>,
    /// When it was signed, in Unix seconds, if the scheme says.
    pub timestamp: Option<u64>,
    /// The index of the key that matched: an old key that no longer shows up here can go.
    pub key: usize,
}

impl Webhook<'_> {
    /// Checks a request. `body` must be the bytes exactly as they arrived, and `now` is in Unix seconds.
    ///
    /// `headers` finds a header's value whatever its letter case. It is asked in lower case, except for a
    /// name given to [`with_header`](Self::with_header).
    pub fn verify<'h>(
        &self,
        headers: impl Fn(&str) -> Option<&'h str>,
        body: impl Body,
        now: u64,
    ) -> Result<Verified<'h>, VerifyError> {
        self.verify_dyn(&headers, &body, now)
    }

    /// The text that is signed ahead of the body, in pieces, if the headers are complete. `v2a` also
    /// puts the endpoint id and a dot before it.
    pub fn signed_prefix<'h>(
        &self,
        headers: impl Fn(&str) -> Option<&'h str>,
    ) -> Option<impl Iterator<Item = &'h str>> {
        Some(Envelope::read(self, &headers).ok()?.prefix())
    }

    #[inline]
    pub(crate) fn verify_dyn<'h>(
        &self,
        headers: Lookup<'_, 'h>,
        body: &dyn Body,
        now: u64,
    ) -> Result<Verified<'h>, VerifyError> {
        let envelope = Envelope::read(self, headers).map_err(|flaw| match flaw {
            Flaw::Missing(_) => VerifyError::MissingHeader,
            Flaw::Timestamp => VerifyError::MalformedHeader,
        })?;
        let timestamp = envelope.seconds();
        match timestamp {
            Some(then) if now.saturating_sub(then) > self.tolerance => Err(VerifyError::TimestampTooOld),
            Some(then) if then.saturating_sub(now) > self.tolerance => Err(VerifyError::TimestampTooNew),
            _ if self.is_crowded(&envelope) => Err(VerifyError::MalformedHeader),
            _ => {
                let key = self.matching_key(&Content { envelope, body });
                Ok(Verified { id: envelope.id, timestamp, key: key.ok_or(VerifyError::NoMatchingSignature)? })
            }
        }
    }

    pub(crate) fn is_crowded(&self, envelope: &Envelope<'_>) -> bool {
        let key = self.keys.iter().find(|key| key.public_key().is_some());
        key.is_some_and(|key| envelope.entries(self.label(key)).nth(MAX_ED25519_SIGNATURES).is_some())
    }

    #[inline]
    pub(crate) fn matching_key(&self, content: &Content<'_>) -> Option<usize> {
        self.keys.iter().position(|key| self.suits(key) && self.matches(key, content))
    }

    #[inline]
    fn matches(&self, key: &Key, content: &Content<'_>) -> bool {
        let encoding = content.envelope.row.encoding;
        let entries = content.envelope.entries(self.label(key));
        match &key.material {
            Material::Hmac(key) => {
                let mut tag = None;
                entries
                    .filter_map(|entry| encoding.decode(entry))
                    .any(|candidate| tag.get_or_insert_with(|| key.tag(content)).matches(candidate))
            }
            #[cfg(feature = "ed25519")]
            Material::Ed25519(key) => content.bound(self.endpoint_id, |content| {
                entries.filter_map(|entry| encoding.decode(entry)).any(|entry| key.verify(content, &entry))
            }),
        }
    }
}
