//! What `explain` can find, and the words for it.

use core::fmt;

use crate::{Scheme, sign::Digits, verify::MAX_ED25519_SIGNATURES};

/// The likely cause of a verdict. Its text quotes nothing from the request, so it is safe to log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hint<'a> {
    /// Nothing is wrong.
    Valid,
    /// This header is absent or empty.
    MissingHeader(&'a str),
    /// The request has this other scheme's headers.
    OtherScheme(Scheme),
    /// It looks like `timestamped`, with the signature under another name.
    OtherHeader,
    /// The header is right, but the bytes were signed as this scheme signs them.
    OtherPrefix(Scheme),
    /// It is an endpoint challenge, not a message.
    Challenge,
    /// The timestamp is absent from the signature header, or is not a whole number.
    BadTimestamp,
    /// The sender used milliseconds.
    Milliseconds,
    /// The timestamp is outside the tolerance.
    Clock {
        /// How far it is from now.
        seconds: u64,
        /// Whether it lies before now.
        is_past: bool,
        /// Whether the signature matches.
        is_genuine: bool,
    },
    /// There are more Ed25519 signatures than will be tried.
    TooManySignatures,
    /// The signature header has no entry of the kind that the key makes.
    NoEntry {
        /// What such an entry starts with.
        label: &'static str,
    },
    /// The signature is in hex where base64 is due, or the reverse.
    Encoding {
        /// The scheme's encoding.
        expected: &'static str,
    },
    /// The signature has the wrong length or stray characters.
    DamagedSignature,
    /// The signature is Ed25519, and the key is a shared secret.
    NeedsPublicKey,
    /// The signature is an HMAC, and the key is Ed25519.
    NeedsSharedSecret,
    /// The signature is `v2a`, and no endpoint id is set.
    NeedsEndpointId,
    /// The signature is `v1a`, and an endpoint id is set.
    UnboundSignature,
    /// The signature matches when the secret is read this way.
    Secret(SecretReading),
    /// The signature matches when this change to the body is undone.
    Body(BodyChange),
    /// The body is empty, and the signature is not that of an empty body.
    EmptyBody,
    /// None of the usual mistakes fits.
    WrongSecret,
    /// None of the usual mistakes fits, and an endpoint id is set.
    WrongKeyOrEndpoint,
}

/// Another way to turn a secret into a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SecretReading {
    /// Its text as it stands.
    Text,
    /// Its text without white space or quotes around it.
    Trimmed,
    /// Its text after `whsec_`.
    Unprefixed,
    /// Decoded from base64.
    Base64,
    /// Decoded from hex.
    Hex,
}

/// What happened to a body after it was signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BodyChange {
    /// White space was added at its start or end.
    Padded,
    /// Its final line break was removed.
    Trimmed,
    /// CRLF became LF, or the reverse.
    LineEndings,
    /// A byte order mark was added or removed.
    ByteOrderMark,
    /// Its JSON was parsed and written out again.
    Reserialised,
}

impl fmt::Display for Hint<'_> {
    #[inline(never)]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits;
        let parts: &[&str] = match *self {
            Self::Valid => &["The signature is valid."],
            Self::MissingHeader(name) => {
                &["The ", name, " header is missing or empty. Pass all of the request's headers."]
            }
            Self::OtherScheme(scheme) => {
                &["These are the headers of another scheme. Set the scheme to ", scheme.name(), "."]
            }
            Self::OtherHeader => &["These look like timestamped headers with the signature under another \
                name. Set the scheme to timestamped and the header to that name."],
            Self::OtherPrefix(scheme) => &[
                "The signature matches as the ",
                scheme.name(),
                " scheme signs. The two differ in whether \"t=\" is part of the signed bytes.",
            ],
            Self::Challenge => &["This is an endpoint challenge, not a message. Answer it in the \
                webhook-challenge-response header."],
            Self::BadTimestamp => &["The timestamp is missing or is not a whole number of Unix seconds."],
            Self::Milliseconds => &["The sender used a timestamp in milliseconds. It must be Unix seconds."],
            Self::Clock { seconds, is_past, is_genuine } => {
                digits = Digits::new(seconds);
                &[
                    if is_genuine {
                        "The signature matches, but"
                    } else {
                        "The signature does not match, and"
                    },
                    " the timestamp is ",
                    digits.as_str(),
                    if is_past { " seconds old" } else { " seconds in the future" },
                    ". Look for clock skew; to check a stored message, set now to the time it arrived.",
                ]
            }
            Self::TooManySignatures => {
                digits = Digits::new(MAX_ED25519_SIGNATURES as u64);
                &["The header has more than ", digits.as_str(), " Ed25519 signatures."]
            }
            Self::NoEntry { label } => {
                &["The signature header has no entry that starts with \"", label, "\"."]
            }
            Self::Encoding { expected } => {
                &["The signature has the wrong encoding. It must be ", expected, "."]
            }
            Self::DamagedSignature => &["The signature is truncated, too long or has stray characters."],
            Self::NeedsPublicKey => &["The signature is Ed25519. Use the sender's public key (whpk_)."],
            Self::NeedsSharedSecret => &["The signature is an HMAC. Use the shared secret (whsec_)."],
            Self::NeedsEndpointId => {
                &["A v2a signature covers the endpoint id. Set the id that came with the key."]
            }
            Self::UnboundSignature => &["A v1a signature is accepted only when no endpoint id is set."],
            Self::Secret(reading) => &["The signature matches when the secret is ", reading.advice()],
            Self::Body(change) => &[
                "The body changed after it was signed: ",
                change.description(),
                ". Verify the raw bytes, exactly as they arrived.",
            ],
            Self::EmptyBody => &["The body is empty. Something may have read it before verification."],
            Self::WrongSecret => {
                &["None of the usual mistakes fits. Either this is the wrong secret, or the \
                request was altered or forged."]
            }
            Self::WrongKeyOrEndpoint => {
                &["None of the usual mistakes fits. Either this is the wrong key or \
                endpoint id, or the request was altered or forged."]
            }
        };
        parts.iter().try_for_each(|part| f.write_str(part))
    }
}

impl SecretReading {
    fn advice(self) -> &'static str {
        match self {
            Self::Text => "used as text, not decoded from base64. Use the raw format.",
            Self::Trimmed => "stripped of the white space or quotes around it.",
            Self::Unprefixed => "used as text without its whsec_ prefix. Drop that and use the raw format.",
            Self::Base64 => "decoded from base64, not used as text.",
            Self::Hex => "decoded from hex. Give its bytes in the raw format.",
        }
    }
}

impl BodyChange {
    fn description(self) -> &'static str {
        match self {
            Self::Padded => "a newline or other white space was added around it",
            Self::Trimmed => "its final newline was trimmed",
            Self::LineEndings => "its line endings were converted between CRLF and LF",
            Self::ByteOrderMark => "a byte order mark was added or removed",
            Self::Reserialised => "its JSON was parsed and re-serialised",
        }
    }
}
