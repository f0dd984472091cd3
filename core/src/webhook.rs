use crate::{Key, OptionError, Scheme};

/// One endpoint's scheme, keys and options. It borrows them, so making one for each message costs nothing.
#[derive(Clone, Copy, Debug)]
pub struct Webhook<'a> {
    pub(crate) scheme: Scheme,
    pub(crate) keys: &'a [Key],
    pub(crate) tolerance: u64,
    pub(crate) header: Option<&'a str>,
    pub(crate) endpoint_id: Option<&'a str>,
}

impl<'a> Webhook<'a> {
    /// How many seconds a timestamp may be from now, either way, unless set otherwise.
    pub const DEFAULT_TOLERANCE: u64 = 300;

    /// A request passes if any of `keys` matches. Put the newest first.
    pub const fn new(scheme: Scheme, keys: &'a [Key]) -> Self {
        Self { scheme, keys, tolerance: Self::DEFAULT_TOLERANCE, header: None, endpoint_id: None }
    }

    /// Sets how many seconds a timestamp may be from now, either way.
    #[must_use]
    pub const fn with_tolerance(self, seconds: u64) -> Self {
        Self { tolerance: seconds, ..self }
    }

    /// Names the signature header of `timestamped`, in any letter case. Other schemes keep their own.
    pub fn with_header(self, name: &'a str) -> Result<Self, OptionError> {
        let row = Scheme::Timestamped.row();
        let is_taken = row.id.iter().chain(row.timestamp).any(|other| other.eq_ignore_ascii_case(name));
        if !is_token(name.as_bytes()) || is_taken {
            return Err(OptionError::Header);
        }
        Ok(Self { header: (self.scheme == Scheme::Timestamped).then_some(name), ..self })
    }

    /// Sets the endpoint id that `standard` Ed25519 keys sign (`v2a`). With one, `v1a` is refused, because
    /// a `v1a` message for another endpoint would pass. Other keys and schemes do not use it.
    pub fn with_endpoint_id(self, id: &'a str) -> Result<Self, OptionError> {
        if id.is_empty() || id.bytes().any(|byte| byte == b'.') {
            return Err(OptionError::EndpointId);
        }
        Ok(Self { endpoint_id: (self.scheme == Scheme::Standard).then_some(id), ..self })
    }

    /// Every header name that [`verify`](Self::verify) may ask for.
    pub fn header_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let row = self.scheme.row();
        let own = if self.header.is_some() { &[] } else { row.signature };
        row.id.iter().chain(row.timestamp).chain(own).copied().chain(self.header)
    }

    pub(crate) fn signature_header(&self) -> &'a str {
        self.header.unwrap_or(self.scheme.signature_header())
    }

    /// What an entry made with `key` starts with.
    pub(crate) fn label(&self, key: &Key) -> &'static str {
        match (self.scheme, key.public_key(), self.endpoint_id) {
            (Scheme::Standard, Some(_), Some(_)) => "v2a,",
            (Scheme::Standard, Some(_), None) => "v1a,",
            _ => self.scheme.row().label,
        }
    }

    /// Whether the scheme uses keys of this kind.
    pub(crate) fn suits(&self, key: &Key) -> bool {
        self.scheme == Scheme::Standard || key.public_key().is_some() == (self.scheme == Scheme::Discord)
    }
}

/// Whether HTTP allows `name` as a header's name.
pub(crate) fn is_token(name: &[u8]) -> bool {
    !name.is_empty()
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(byte))
}
