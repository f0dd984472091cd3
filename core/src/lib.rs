#![doc = include_str!("../README.md")]
#![no_std]
#![warn(missing_docs)]

// `#[inline]` marks the path of every verification and `#[inline(never)]` large, rare code. The npm package
// builds the first for speed and the rest for size.

mod body;
mod challenge;
#[cfg(feature = "ed25519")]
mod ed25519;
mod encoding;
mod envelope;
mod error;
mod explain;
mod key;
mod saved;
mod scheme;
mod secret;
mod sign;
mod verify;
mod webhook;

pub use body::Body;
pub use challenge::{CHALLENGE_HEADER, CHALLENGE_RESPONSE_HEADER, ChallengeResponse};
pub use error::{KeyError, OptionError, SignError, UnknownScheme, VerifyError};
pub use explain::{BodyChange, Explanation, Hint, SecretReading};
pub use key::Key;
pub use saved::{BadLine, HeaderLines, SavedRequest};
pub use scheme::Scheme;
pub use secret::{PublicKey, Secret};
pub use sign::{HeaderValue, Signed};
pub use verify::Verified;
pub use webhook::Webhook;
