//! Numbers, times and problems in words. Times are in UTC.

use std::time::Duration;

use maud::{Markup, html};

pub use crate::model::display::{count, counted};
use crate::model::time::{Seconds, Timestamp};

/// A problem's detail as a sentence, with what it has in backticks as code.
pub fn sentence(detail: &str) -> Markup {
    let detail = capitalized(detail);
    let is_paired = detail.matches('`').count().is_multiple_of(2);
    html! {
        @for (at, piece) in detail.split(|c| c == '`' && is_paired).enumerate() {
            @if at % 2 == 1 { code { (piece) } } @else { (piece) }
        }
        @if !detail.ends_with('.') { "." }
    }
}

pub fn capitalized(text: &str) -> String {
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    first.to_uppercase() + rest
}

pub fn milliseconds(milliseconds: u64) -> String {
    match milliseconds {
        0..1000 => format!("{milliseconds} ms"),
        _ => format!("{} s", (milliseconds as f64 / 100.0).round() / 10.0),
    }
}

/// As a form takes it back, such as `1m 20s`.
pub fn duration(Seconds(duration): Seconds) -> String {
    humantime::format_duration(duration).to_string()
}

pub fn gaps(gaps: &[Seconds]) -> String {
    match gaps {
        [] => "none".to_owned(),
        _ => gaps.iter().copied().map(duration).collect::<Vec<_>>().join(", "),
    }
}

pub fn time(time: Timestamp) -> Markup {
    html! { time datetime=(time) title=(time) { (formatted(time, "%b %-d, %H:%M:%S")) } }
}

/// The time, and how far it is from `now`.
pub fn moment(at: Timestamp, now: Timestamp) -> Markup {
    html! { (time(at)) " UTC " span.muted { "(" (relative(at, now)) ")" } }
}

/// Such as `in 40 s` or `3 h ago`.
pub fn relative(time: Timestamp, now: Timestamp) -> String {
    match (time.since(now), now.since(time)) {
        (ahead, _) if ahead.as_secs() > 0 => format!("in {}", roughly(ahead)),
        (_, behind) if behind.as_secs() > 0 => format!("{} ago", roughly(behind)),
        _ => "just now".to_owned(),
    }
}

pub fn roughly(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ 0..90 => format!("{seconds} s"),
        seconds @ 90..5400 => format!("{} min", (seconds + 30) / 60),
        seconds @ 5400..172_800 => format!("{} h", (seconds + 1800) / 3600),
        seconds => format!("{} days", (seconds + 43_200) / 86_400),
    }
}

/// As a browser's time picker takes it.
pub fn for_picker(time: Timestamp) -> String {
    formatted(time, "%Y-%m-%dT%H:%M")
}

pub fn formatted(time: Timestamp, format: &str) -> String {
    jiff::Timestamp::from_millisecond(time.millis())
        .unwrap_or(jiff::Timestamp::MAX)
        .strftime(format)
        .to_string()
}
