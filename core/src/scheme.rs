//! The schemes, as rows of data.

use core::{fmt, str::FromStr};

use crate::{UnknownScheme, encoding::Encoding};

/// A sender's way of signing. All use HMAC-SHA256 keyed with the secret's text, unless stated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Scheme {
    /// Standard Webhooks and Svix: `v1` with a base64 `whsec_` secret; `v2a` and `v1a` with Ed25519.
    #[default]
    Standard,
    /// `t=…,v1=…` in a header of your choice, over `t=<timestamp>.<body>`.
    Timestamped,
    /// `Stripe-Signature`.
    Stripe,
    /// `X-Hub-Signature-256`. It has no timestamp.
    Github,
    /// `X-Shopify-Hmac-Sha256`. It has no timestamp.
    Shopify,
    /// `X-Slack-Signature`.
    Slack,
    /// `Paddle-Signature`.
    Paddle,
    /// `X-Signature-Ed25519`, with the application's public key in hex.
    Discord,
}

impl Scheme {
    /// Every scheme.
    pub const ALL: [Self; 8] = [
        Self::Standard,
        Self::Timestamped,
        Self::Stripe,
        Self::Github,
        Self::Shopify,
        Self::Slack,
        Self::Paddle,
        Self::Discord,
    ];

    /// The name that [`FromStr`] reads, such as `github`.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// The header that carries the signature, in lower case. For `timestamped` it is the default.
    pub const fn signature_header(self) -> &'static str {
        self.row().signature[0]
    }

    /// The headers that may carry the sender's message id, in lower case, the usual one first.
    /// Only `standard` signs its id.
    pub const fn id_headers(self) -> &'static [&'static str] {
        self.row().id
    }

    /// The header that carries the event's type, for senders that have one. It is not signed.
    pub const fn type_header(self) -> Option<&'static str> {
        match self {
            Self::Github => Some("x-github-event"),
            Self::Shopify => Some("x-shopify-topic"),
            _ => None,
        }
    }

    /// The top-level JSON field that holds the message id, for senders that put it in the body.
    pub const fn id_field(self) -> Option<&'static str> {
        match self {
            Self::Stripe | Self::Discord => Some("id"),
            Self::Slack | Self::Paddle => Some("event_id"),
            _ => None,
        }
    }

    /// The top-level JSON field that holds the event's type when no header does.
    pub const fn type_field(self) -> &'static str {
        match self {
            Self::Paddle => "event_type",
            _ => "type",
        }
    }

    pub(crate) const fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }
}

impl FromStr for Scheme {
    type Err = UnknownScheme;

    fn from_str(name: &str) -> Result<Self, UnknownScheme> {
        let name = name.trim_ascii();
        Self::ALL.into_iter().find(|scheme| scheme.name().eq_ignore_ascii_case(name)).ok_or(UnknownScheme)
    }
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Each list of header names holds alternatives; the first is the one that is sent.
pub(crate) struct Row {
    name: &'static str,
    pub(crate) id: &'static [&'static str],
    pub(crate) timestamp: &'static [&'static str],
    pub(crate) signature: &'static [&'static str],
    /// What parts the signature header's entries, if it can hold several.
    pub(crate) separator: Option<u8>,
    /// The label of the entry that holds the timestamp. It overrules `timestamp`.
    pub(crate) timestamp_label: Option<&'static str>,
    /// The label of an HMAC entry.
    pub(crate) label: &'static str,
    /// What is signed ahead of the body.
    pub(crate) prefix: &'static [Part],
    pub(crate) encoding: Encoding,
}

#[derive(Clone, Copy)]
pub(crate) enum Part {
    Id,
    Timestamp,
    Text(&'static str),
}

const BODY_ONLY: Row = Row {
    name: "",
    id: &[],
    timestamp: &[],
    signature: &[],
    separator: None,
    timestamp_label: None,
    label: "",
    prefix: &[],
    encoding: Encoding::Hex,
};

/// In the order of [`Scheme`]'s variants.
const ROWS: &[Row; 8] = &[
    Row {
        name: "standard",
        id: &["webhook-id", "svix-id"],
        timestamp: &["webhook-timestamp", "svix-timestamp"],
        signature: &["webhook-signature", "svix-signature"],
        separator: Some(b' '),
        timestamp_label: None,
        label: "v1,",
        prefix: &[Part::Id, Part::Text("."), Part::Timestamp, Part::Text(".")],
        encoding: Encoding::Base64,
    },
    Row {
        name: "timestamped",
        id: &["x-webhook-id"],
        timestamp: &["x-timestamp"],
        signature: &["x-sealpost-signature"],
        separator: Some(b','),
        timestamp_label: Some("t="),
        label: "v1=",
        prefix: &[Part::Text("t="), Part::Timestamp, Part::Text(".")],
        ..BODY_ONLY
    },
    Row {
        name: "stripe",
        signature: &["stripe-signature"],
        separator: Some(b','),
        timestamp_label: Some("t="),
        label: "v1=",
        prefix: &[Part::Timestamp, Part::Text(".")],
        ..BODY_ONLY
    },
    Row {
        name: "github",
        id: &["x-github-delivery"],
        signature: &["x-hub-signature-256"],
        label: "sha256=",
        ..BODY_ONLY
    },
    Row {
        name: "shopify",
        id: &["x-shopify-webhook-id"],
        signature: &["x-shopify-hmac-sha256"],
        encoding: Encoding::Base64,
        ..BODY_ONLY
    },
    Row {
        name: "slack",
        timestamp: &["x-slack-request-timestamp"],
        signature: &["x-slack-signature"],
        label: "v0=",
        prefix: &[Part::Text("v0:"), Part::Timestamp, Part::Text(":")],
        ..BODY_ONLY
    },
    Row {
        name: "paddle",
        signature: &["paddle-signature"],
        separator: Some(b';'),
        timestamp_label: Some("ts="),
        label: "h1=",
        prefix: &[Part::Timestamp, Part::Text(":")],
        ..BODY_ONLY
    },
    Row {
        name: "discord",
        timestamp: &["x-signature-timestamp"],
        signature: &["x-signature-ed25519"],
        prefix: &[Part::Timestamp],
        ..BODY_ONLY
    },
];
