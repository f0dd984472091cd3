use core::fmt;

use base64::{Engine, display::Base64Display, engine::general_purpose::STANDARD};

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

    pub(crate) fn write(self, bytes: &[u8], f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Base64 => fmt::Display::fmt(&Base64Display::new(bytes, &STANDARD), f),
            Self::Hex => fmt::LowerHex::fmt(&base16ct::HexDisplay(bytes), f),
        }
    }
}
