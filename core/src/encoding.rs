use core::fmt;

use base64::{Engine, engine::general_purpose::STANDARD};

/// How a signature is written in a header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Base64,
    Hex,
}

impl Encoding {
    /// Reads exactly `N` bytes.
    pub(crate) fn decode<const N: usize>(self, text: &str) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        let length = match self {
            Self::Base64 => STANDARD.decode_slice(text, &mut bytes).ok()?,
            Self::Hex => base16ct::mixed::decode(text, &mut bytes).ok()?.len(),
        };
        (length == N).then_some(bytes)
    }

    /// Writes up to 64 bytes.
    pub(crate) fn write(self, bytes: &[u8], f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut buffer = [0; 128];
        let length = match self {
            Self::Base64 => STANDARD.encode_slice(bytes, &mut buffer).ok(),
            Self::Hex => base16ct::lower::encode(bytes, &mut buffer).ok().map(<[u8]>::len),
        };
        f.write_str(length.and_then(|length| str::from_utf8(buffer.get(..length)?).ok()).ok_or(fmt::Error)?)
    }
}
