//! Turning a request's JSON and query into the service's inputs, or into an error that names the field.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::{IntoParams, ToSchema};

use crate::model::limits;
use crate::model::paging::Window;
use crate::model::problem::{Code, Problem, excerpt};
use crate::model::time::Timestamp;

/// The body or the query of a route that takes none.
#[derive(Deserialize, ToSchema, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

/// What every list takes.
#[derive(Deserialize, IntoParams)]
pub struct Paging {
    /// 50 if absent.
    #[param(minimum = 1, maximum = 250)]
    limit: Option<usize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
    /// `desc`, newest first, if absent.
    #[param(inline)]
    order: Option<Order>,
    /// Inclusive.
    #[param(value_type = Option<String>, format = DateTime)]
    since: Option<Timestamp>,
    /// Exclusive.
    #[param(value_type = Option<String>, format = DateTime)]
    until: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Order {
    Asc,
    Desc,
}

/// Parses a body, whatever its `Content-Type`. An empty one is `{}` if that is a valid `T`.
pub fn json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    let not_json = |cause: &dyn std::fmt::Display| {
        Problem::new(Code::InvalidJson, format!("the body is not JSON: {cause}"))
    };
    let text = str::from_utf8(bytes)
        .map_err(|cause| not_json(&format_args!("it must be UTF-8, but has an {cause}")))?;
    let text = text.trim_start_matches('\u{feff}');
    if text.trim_ascii().is_empty() {
        return serde_json::from_str("{}").map_err(|_| not_json(&"it is empty; send a JSON object"));
    }
    // serde would also take an array for a struct.
    let is_object = text.trim_ascii_start().starts_with('{');
    if is_object && let Ok(value) = serde_json::from_str(text) {
        return Ok(value);
    }
    serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(|cause| not_json(&cause))?;
    if !is_object {
        return Err(Problem::new(Code::InvalidField, "the body must be a JSON object"));
    }
    // Tracking the path costs time, so it is done only for a body that is known to be wrong.
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(field_problem)
}

pub fn query<T: DeserializeOwned>(query: &str) -> Result<T, Problem> {
    let pairs = url::form_urlencoded::parse(query.as_bytes());
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs)).map_err(field_problem)
}

/// Parses a list's query: the paging parameters, and the rest as its filter.
pub fn list_query<T: DeserializeOwned>(text: &str) -> Result<(Window, T), Problem> {
    let is_paging = |pair: &&str| {
        ["limit=", "cursor=", "order=", "since=", "until="].iter().any(|name| pair.starts_with(name))
    };
    let (paging, filter): (Vec<&str>, Vec<&str>) = text.split('&').partition(is_paging);
    // None of these has a use for a space, so a `+` is the sign of a time's offset that was not escaped.
    let Paging { limit, cursor, order, since, until } = query(&paging.join("&").replace('+', "%2B"))?;
    let limit = limit.unwrap_or(limits::PAGE_DEFAULT);
    if !(1..=limits::PAGE_ITEMS).contains(&limit) {
        return Err(Problem::invalid("limit", format_args!("is {limit}; use 1 to {}", limits::PAGE_ITEMS)));
    }
    let cursor =
        cursor.filter(|text| !text.is_empty()).map(|text| Window::parse_cursor(&text)).transpose()?;
    Ok((
        Window { limit, cursor, ascending: order == Some(Order::Asc), since, until },
        query(&filter.join("&"))?,
    ))
}

fn field_problem<E: std::fmt::Display>(error: serde_path_to_error::Error<E>) -> Problem {
    let (path, cause) = (error.path().to_string(), error.inner().to_string());
    let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
    // serde repeats the bad value, which may be a megabyte long; what it accepts comes last.
    let cause = match cause.rsplit_once(", expected ") {
        Some((found, expected)) => format!("{}, expected {}", excerpt(found), in_json_terms(expected)),
        None => cause[..cause.floor_char_boundary(300)].to_owned(),
    };
    let path = excerpt(&path);
    if let Some(name) = cause.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`')) {
        let problem = Problem::invalid(name, "is required");
        return if path == "." { problem } else { problem.within(path) };
    }
    match path {
        _ if cause.starts_with("unknown field") => Problem::new(Code::UnknownField, cause).at(path),
        "." => Problem::new(Code::InvalidField, cause),
        _ => Problem::invalid(path, format_args!("is not valid: {cause}")),
    }
}

/// serde says what it expected in Rust's terms.
fn in_json_terms(expected: &str) -> &str {
    match expected {
        "u16" | "u32" | "u64" | "usize" => "a whole number, zero or more",
        "f64" => "a number",
        "a sequence" => "a list",
        _ if expected == "a map" || expected.starts_with("struct ") => "an object",
        _ => &expected[..expected.floor_char_boundary(600)],
    }
}
