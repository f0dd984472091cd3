//! Checks that many fields share. Each trims stray spaces, and names the field when it refuses.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

use super::Result;
use crate::model::limits;
use crate::model::matching::is_event_type;
use crate::model::problem::{Code, Problem, excerpt};
use crate::model::signing::{Scheme, Secret, Style};
use crate::model::time::Seconds;
use crate::model::wire::Json;
use crate::outbound::{self, secret};

/// A field of a change: absent keeps the old value, and `null` clears it.
pub type Patch<T> = Option<Option<T>>;

/// Tells a field that is `null` from one that is absent.
pub fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// Applies a patch to `target`. `check` vets a new value, and `null` gives the default.
pub fn patch<T, U: Default>(
    target: &mut U,
    patch: Patch<T>,
    check: impl FnOnce(T) -> Result<U>,
) -> Result<()> {
    if let Some(value) = patch {
        *target = value.map(check).transpose()?.unwrap_or_default();
    }
    Ok(())
}

pub fn required<T>(field: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| Problem::invalid(field, "is required"))
}

/// Free text that may be empty.
pub fn text(field: &str, text: &str, limit: usize) -> Result<String> {
    let text = text.trim();
    if text.len() > limit {
        let detail = format!("`{field}` is {} bytes long; the limit is {limit}", text.len());
        return Err(Problem::new(Code::LimitExceeded, detail).at(field));
    }
    Ok(text.to_owned())
}

pub fn name(field: &str, name: &str) -> Result<String> {
    Some(text(field, name, limits::NAME_BYTES)?)
        .filter(|name| !name.is_empty())
        .ok_or_else(|| Problem::invalid(field, "must not be empty"))
}

/// An id that the caller chooses: 1 to `limit` letters, digits and `extra` characters.
pub fn own_id(field: &str, id: &str, extra: &str, limit: usize) -> Result<String> {
    let id = id.trim();
    let allowed = |c: char| c.is_ascii_alphanumeric() || extra.contains(c);
    // A path segment of dots alone would be resolved away by clients.
    if id.len() <= limit && id.chars().all(allowed) && id.chars().any(|c| c != '.') {
        return Ok(id.to_owned());
    }
    Err(Problem::invalid(
        field,
        format_args!("is {:?}; use 1 to {limit} letters, digits and `{extra}`", excerpt(id)),
    ))
}

pub fn event_type(field: &str, name: &str) -> Result<String> {
    let name = name.trim();
    if is_event_type(name) {
        return Ok(name.to_owned());
    }
    let accepted = "use 1 to 128 letters, digits and `_-.:/`, such as \"invoice.paid\"";
    Err(Problem::invalid(field, format_args!("is {:?}; {accepted}", excerpt(name))))
}

pub fn channels(channels: Vec<String>) -> Result<Vec<String>> {
    limits::check_count("channels", channels.len(), limits::CHANNELS)?;
    channels
        .iter()
        .map(|channel| name("channels", &text("channels", channel, limits::CHANNEL_BYTES)?))
        .collect()
}

pub fn metadata(metadata: Json) -> Result<Option<Json>> {
    limits::check_bytes("metadata", metadata.text().len(), limits::SETTING_BYTES)?;
    Ok(Some(metadata))
}

pub fn positive(field: &str, Seconds(duration): Seconds, limit: Duration) -> Result<Duration> {
    if duration < Duration::from_millis(1) {
        return Err(Problem::invalid(field, "must be at least 0.001 seconds"));
    }
    limits::check_duration(field, duration, limit)
}

/// `base`, with what the caller chose instead.
pub fn style(base: &Style, scheme: Option<Scheme>, header: Option<&str>) -> Result<Style> {
    let scheme = scheme.unwrap_or(base.scheme);
    let Some(header) = header else { return Ok(Style { scheme, ..base.clone() }) };
    if scheme != Scheme::Timestamped {
        return Err(Problem::invalid("signature_header", "applies only when `scheme` is \"timestamped\""));
    }
    let signature_header = name("signature_header", header)?;
    outbound::check_signature_header(&signature_header)
        .map_err(|cause| Problem::invalid("signature_header", cause))?;
    Ok(Style { scheme, signature_header })
}

/// An imported secret, kept exactly as given, or else a new one.
pub fn secret(field: &str, scheme: Scheme, imported: Option<Secret>) -> Result<Secret> {
    let Some(imported) = imported else { return Ok(secret::generate(scheme)) };
    text(field, imported.expose(), limits::SECRET_BYTES)?;
    secret::check(scheme, &imported).map_err(|cause| Problem::invalid(field, cause))?;
    Ok(imported)
}
