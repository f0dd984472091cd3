//! Counts and JSON as people read them, in a terminal or on a page.

/// Deeper levels are not indented further.
const INDENT_LEVELS: usize = 24;

/// Such as `1,204,000`.
pub fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// Such as `1 event` or `1,200 events`.
pub fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", count(number), if number == 1 { one } else { many })
}

/// Each token of valid JSON, after the white space that indents it, and with the text that follows it.
/// Parsing it instead would reorder keys and round numbers.
pub fn lay_out(json: &str) -> impl Iterator<Item = (String, &str, &str)> {
    let (mut rest, mut previous, mut depth) = (json.trim_ascii(), "", 0);
    std::iter::from_fn(move || {
        let token = (!rest.is_empty()).then(|| first_token(rest))?;
        let (closes, follows_opening) = (matches!(token, "}" | "]"), matches!(previous, "{" | "["));
        depth -= usize::from(closes);
        let gap = match previous {
            ":" => " ".to_owned(),
            _ if previous == "," || closes != follows_opening => {
                format!("\n{}", "  ".repeat(depth.min(INDENT_LEVELS)))
            }
            _ => String::new(),
        };
        depth += usize::from(matches!(token, "{" | "["));
        (rest, previous) = (rest[token.len()..].trim_ascii_start(), token);
        Some((gap, token, rest))
    })
}

fn first_token(json: &str) -> &str {
    if json.starts_with(['{', '}', '[', ']', ',', ':']) {
        return &json[..1];
    }
    let mut values = serde_json::Deserializer::from_str(json).into_iter::<serde::de::IgnoredAny>();
    values.next();
    &json[..values.byte_offset().max(1)]
}
