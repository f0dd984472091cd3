//! What a request's headers say, and the bytes that they claim to sign.

use crate::{
    Body, Webhook,
    scheme::{Part, Row},
};

/// Finds a header's value by its name.
pub(crate) type Lookup<'f, 'h> = &'f dyn Fn(&str) -> Option<&'h str>;

#[derive(Clone, Copy)]
pub(crate) struct Envelope<'h> {
    pub(crate) row: &'static Row,
    pub(crate) id: Option<&'h str>,
    /// As written, since that is what was signed.
    pub(crate) timestamp: Option<&'h str>,
    pub(crate) signature: &'h str,
}

pub(crate) enum Flaw<'a> {
    Missing(&'a str),
    Timestamp,
}

impl<'h> Envelope<'h> {
    #[inline]
    pub(crate) fn read<'a>(webhook: &Webhook<'a>, headers: Lookup<'_, 'h>) -> Result<Self, Flaw<'a>> {
        let row = webhook.scheme.row();
        let signature = match webhook.header {
            Some(name) => first(headers, &[name]),
            None => first(headers, row.signature),
        };
        let signature = signature.ok_or(Flaw::Missing(webhook.signature_header()))?;
        let mut envelope = Self { row, id: first(headers, row.id), timestamp: None, signature };
        if let (None, [Part::Id, ..], [name, ..]) = (envelope.id, row.prefix, row.id) {
            return Err(Flaw::Missing(name));
        }
        envelope.timestamp = match (row.timestamp_label, row.timestamp) {
            (Some(label), _) => Some(envelope.entries(label).next().ok_or(Flaw::Timestamp)?),
            (None, [name, ..]) => Some(first(headers, row.timestamp).ok_or(Flaw::Missing(name))?),
            (None, []) => None,
        };
        match envelope.timestamp {
            Some(text) if text.is_empty() || !text.bytes().all(|b| b.is_ascii_digit()) => {
                Err(Flaw::Timestamp)
            }
            _ => Ok(envelope),
        }
    }

    /// The timestamp as a number. One too large to hold is simply far in the future.
    #[inline]
    pub(crate) fn seconds(&self) -> Option<u64> {
        self.timestamp.map(|digits| digits.parse().unwrap_or(u64::MAX))
    }

    /// The values of the signature header's entries that start with `label`.
    #[inline]
    pub(crate) fn entries(&self, label: &'static str) -> impl Iterator<Item = &'h str> + use<'h> {
        let separator = self.row.separator;
        let mut rest = Some(self.signature);
        let entries = core::iter::from_fn(move || {
            let text = rest?;
            let end = text.bytes().position(|byte| Some(byte) == separator).unwrap_or(text.len());
            rest = text.get(end + 1..);
            text.get(..end)
        });
        // A repeated header reaches most frameworks joined by ", ", which leaves a comma on an entry.
        entries.filter_map(move |entry| {
            let value = entry.trim_ascii().strip_prefix(label)?;
            Some(value.strip_suffix(',').unwrap_or(value))
        })
    }

    /// The pieces of text that are signed ahead of the body.
    #[inline]
    pub(crate) fn prefix(&self) -> impl Iterator<Item = &'h str> + use<'h> {
        let Self { id, timestamp, .. } = *self;
        self.row.prefix.iter().map(move |part| match *part {
            Part::Id => id.unwrap_or_default(),
            Part::Timestamp => timestamp.unwrap_or_default(),
            Part::Text(text) => text,
        })
    }
}

/// The signed bytes: the scheme's prefix, then the body.
pub(crate) struct Content<'a> {
    pub(crate) envelope: Envelope<'a>,
    pub(crate) body: &'a dyn Body,
}

impl Content<'_> {
    /// Calls `then` with what an Ed25519 key signs: the content itself, or for `v2a` a hash that binds it
    /// to one endpoint.
    #[cfg(feature = "ed25519")]
    pub(crate) fn bound<T>(&self, endpoint_id: Option<&str>, then: impl FnOnce(&dyn Body) -> T) -> T {
        use sha2::{Digest, Sha256};

        let Some(endpoint_id) = endpoint_id else { return then(self) };
        let mut hash = Sha256::new().chain_update(endpoint_id).chain_update(".");
        self.feed(&mut |chunk| hash.update(chunk));
        then(&<[u8; 32]>::from(hash.finalize()))
    }
}

impl Body for Content<'_> {
    #[inline]
    fn feed(&self, sink: &mut dyn FnMut(&[u8])) {
        self.envelope.prefix().for_each(|text| sink(text.as_bytes()));
        self.body.feed(sink);
    }
}

/// The first of `names` that has a value.
#[inline]
pub(crate) fn first<'h>(headers: Lookup<'_, 'h>, names: &[&str]) -> Option<&'h str> {
    names.iter().filter_map(|name| headers(name)).map(str::trim_ascii).find(|value| !value.is_empty())
}
