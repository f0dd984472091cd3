//! Errors, by who is at fault: the request ([`VerifyError`]) or the caller (the rest).

use core::{error::Error, fmt};

use crate::Scheme;

/// Why a request was rejected. The messages are those of the Standard Webhooks libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VerifyError {
    /// A header that the scheme needs is absent or empty.
    MissingHeader,
    /// The timestamp is not a whole number, or there are too many Ed25519 signatures to try.
    MalformedHeader,
    /// The timestamp is further in the past than the tolerance.
    TimestampTooOld,
    /// The timestamp is further in the future than the tolerance.
    TimestampTooNew,
    /// No signature matches any key.
    NoMatchingSignature,
}

impl VerifyError {
    /// A stable name for programs, such as `missing_header`.
    pub const fn code(self) -> &'static str {
        match self {
            Self::MissingHeader => "missing_header",
            Self::MalformedHeader => "malformed_header",
            Self::TimestampTooOld => "timestamp_too_old",
            Self::TimestampTooNew => "timestamp_too_new",
            Self::NoMatchingSignature => "no_matching_signature",
        }
    }
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::MissingHeader => "Missing required headers",
            Self::MalformedHeader => "Invalid Signature Headers",
            Self::TimestampTooOld => "Message timestamp too old",
            Self::TimestampTooNew => "Message timestamp too new",
            Self::NoMatchingSignature => "No matching signature found",
        })
    }
}

/// Why a secret cannot be used. It never quotes the secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyError {
    /// There is nothing but white space or a prefix.
    Empty,
    /// A Standard Webhooks secret is not base64.
    NotBase64,
    /// A Discord key is not 64 or 128 hex digits.
    NotHex,
    /// The bytes are not a usable Ed25519 key.
    NotEd25519,
    /// An Ed25519 key was given, and the `ed25519` feature is off.
    Ed25519Disabled,
}

impl fmt::Display for KeyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Empty => "the secret is empty",
            Self::NotBase64 => "the secret is not base64: expected whsec_, whpk_ or whsk_, then base64",
            Self::NotHex => "the key is not hex: expected the application's public key, 64 hex digits",
            Self::NotEd25519 => "the key is not a valid Ed25519 key of 32 bytes",
            Self::Ed25519Disabled => "Ed25519 keys need the ed25519 feature of sealpost-core",
        })
    }
}

/// Why an option of a [`Webhook`](crate::Webhook) was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OptionError {
    /// The signature header's name is not an HTTP token, or is one of the scheme's other headers.
    Header,
    /// The endpoint id is empty or has a dot, which would make the signed bytes ambiguous.
    EndpointId,
}

impl fmt::Display for OptionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Header => "the signature header must be a name of its own, such as X-Acme-Signature",
            Self::EndpointId => "the endpoint id must not be empty or contain a dot",
        })
    }
}

/// Why a message or a challenge cannot be signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SignError {
    /// There is no key, or one of a kind that the scheme does not use.
    NoKey,
    /// A public key can only verify.
    PublicKey,
    /// `v2a` signs the endpoint id, and none was set.
    NoEndpointId,
    /// The message id would not survive as a header's value.
    Id,
    /// Only Standard Webhooks has a challenge.
    NoChallenge,
}

impl fmt::Display for SignError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoKey => "there is no key that suits this scheme",
            Self::PublicKey => "a public key cannot sign: use the secret key (whsk_)",
            Self::NoEndpointId => "an Ed25519 key needs the endpoint id",
            Self::Id => {
                "the message id must not be empty, have control characters, or start or end in a space"
            }
            Self::NoChallenge => "only the standard scheme has a challenge",
        })
    }
}

/// The name is not that of a [`Scheme`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnknownScheme;

impl fmt::Display for UnknownScheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lead = "the scheme must be one of ";
        for scheme in Scheme::ALL {
            f.write_str(lead)?;
            f.write_str(scheme.name())?;
            lead = ", ";
        }
        Ok(())
    }
}

impl Error for VerifyError {}
impl Error for KeyError {}
impl Error for OptionError {}
impl Error for SignError {}
impl Error for UnknownScheme {}
