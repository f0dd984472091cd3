//! Why a request was refused, in words that say how to fix it.

use std::fmt::Display;

/// A refusal. Whatever returns one has changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    pub code: Code,
    pub detail: String,
    pub field: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    // The caller's fault.
    InvalidJson,
    Unauthorized,
    InvalidSignature,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    RequestTimeout,
    Conflict,
    IdempotencyConflict,
    Gone,
    TooLarge,
    InvalidField,
    UnknownField,
    TenantRequired,
    LimitExceeded,
    DestinationRefused,
    // The receiver's.
    VerificationFailed,
    // The server's.
    Overloaded,
    Unavailable,
    StorageLow,
}

impl Code {
    pub fn status(self) -> u16 {
        match self {
            Self::InvalidJson => 400,
            Self::Unauthorized | Self::InvalidSignature => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::RequestTimeout => 408,
            Self::Conflict | Self::IdempotencyConflict => 409,
            Self::Gone => 410,
            Self::TooLarge => 413,
            Self::InvalidField
            | Self::UnknownField
            | Self::TenantRequired
            | Self::LimitExceeded
            | Self::DestinationRefused
            | Self::VerificationFailed => 422,
            Self::Overloaded | Self::Unavailable => 503,
            Self::StorageLow => 507,
        }
    }
}

impl Problem {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), field: None }
    }

    /// A field whose value is not accepted. `detail` follows the field's name in the sentence.
    pub fn invalid(field: &str, detail: impl Display) -> Self {
        Self::new(Code::InvalidField, format!("`{field}` {detail}")).at(field)
    }

    /// Said alike of what does not exist and of what belongs to another tenant.
    pub fn not_found(what: &str, id: impl Display) -> Self {
        Self::new(Code::NotFound, format!("there is no {what} {:?}", excerpt(&id.to_string())))
    }

    pub fn at(self, field: &str) -> Self {
        Self { field: Some(field.to_owned()), ..self }
    }

    /// Moves the problem inside a larger document, such as `events[3]`.
    pub fn within(self, parent: &str) -> Self {
        let field = self.field.map_or_else(|| parent.to_owned(), |field| format!("{parent}.{field}"));
        Self { code: self.code, detail: format!("{parent}: {}", self.detail), field: Some(field) }
    }
}

/// The start of a bad input, short enough to repeat in an error.
pub fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(140)]
}
