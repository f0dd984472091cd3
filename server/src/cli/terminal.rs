//! What reaches a person's terminal: escaped text, indented JSON and progress bars.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub use crate::model::display::counted;
use crate::model::display::lay_out;

/// Prints a line. A reader that has gone, as `head` does, is no reason to panic.
pub fn say(line: impl Display) {
    _ = writeln!(io::stdout(), "{line}");
}

/// Prints a line that is about the output, not part of it.
pub fn note(line: impl Display) {
    _ = writeln!(io::stderr(), "{line}");
}

/// Others' text, with all that a terminal would act on written as in JSON. Newlines and tabs stay.
pub fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (character.is_control() && !matches!(character, '\n' | '\t')) {
            _ = write!(safe, "\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    safe
}

/// The same, for text that must not start a line of its own.
pub fn escaped_line(text: &str) -> String {
    escaped(text).replace('\n', "\\n")
}

/// A body for reading: escaped, and indented if it is JSON.
pub fn readable(body: &[u8]) -> String {
    let text = String::from_utf8_lossy(body);
    match serde_json::from_str::<serde::de::IgnoredAny>(&text) {
        Ok(_) => escaped(&lay_out(&text).map(|(gap, token, _)| gap + token).collect::<String>()),
        Err(_) => escaped(text.trim_end()),
    }
}

/// A bar of bytes on stderr, if that is a terminal. It clears itself when dropped.
pub fn progress(verb: &'static str, total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => {
            (ProgressBar::new(total), "{prefix} {wide_bar} {bytes} of {total_bytes}, {eta} left {msg}")
        }
        None => (ProgressBar::no_length(), "{prefix} {bytes} at {bytes_per_sec} {msg}"),
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    bar.with_style(style).with_prefix(verb).with_finish(ProgressFinish::AndClear)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn indenting_keeps_order_numbers_and_strings() {
        let json = br#" {"z":[1.50, 9007199254740993,{}],"a\\" : "{,\": ","e":[ ]}"#;
        let lines = ["{", r#"  "z": ["#, "    1.50,", "    9007199254740993,", "    {}", "  ],"];
        let rest = [r#"  "a\\": "{,\": ","#, r#"  "e": []"#, "}"];
        assert_eq!(readable(json), [&lines[..], &rest].concat().join("\n"));
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn nothing_readable_acts_on_a_terminal(text in "[\\x00-\\xa0\u{202e}]{0,40}") {
            let json = serde_json::json!({&text: [&text]});
            prop_assert_eq!(&serde_json::from_str::<serde_json::Value>(&readable(json.to_string().as_bytes()))?, &json);
            for shown in [readable(text.as_bytes()), readable(json.to_string().as_bytes())] {
                let acts = |c: char| c == '\u{202e}' || (c.is_control() && c != '\n' && c != '\t');
                prop_assert!(!shown.contains(acts));
            }
        }
    }
}
