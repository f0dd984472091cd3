//! Showing a body.

use maud::{Markup, html};

use super::{parts, text};
use crate::model::display;
use crate::model::wire::Json;

/// How much of a body a page shows.
const SHOWN_BYTES: usize = 32 << 10;

/// A card for a body, with a link to all of it if `download` is given.
pub fn body(title: &str, bytes: &[u8], download: Option<String>) -> Markup {
    let text = String::from_utf8_lossy(bytes);
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
    let (content, is_cut) = match is_json {
        true => lay_out(&text),
        false => (html! { (text[..text.floor_char_boundary(SHOWN_BYTES)]) }, text.len() > SHOWN_BYTES),
    };
    let actions = html! {
        span.muted { (text::counted(bytes.len() as u64, "byte", "bytes")) }
        @if let Some(address) = download { a.quiet href=(address) { "Download" } }
    };
    parts::card(
        title,
        actions,
        html! {
            pre.code tabindex="0" { code { (content) } }
            @if is_cut { p.cut { "Only the start is shown." } }
        },
    )
}

pub fn json(title: &str, json: Option<&Json>, download: Option<String>) -> Markup {
    parts::maybe(json.map(|json| body(title, json.text().as_bytes(), download)))
}

/// The start of valid JSON, indented and coloured, and whether there is more.
fn lay_out(json: &str) -> (Markup, bool) {
    let (mut pieces, mut room, mut is_cut) = (Vec::new(), SHOWN_BYTES, false);
    for (gap, token, after) in display::lay_out(json) {
        let class = match token.as_bytes()[0] {
            b'"' if after.starts_with(':') => Some("key"),
            b'"' => Some("string"),
            b'{' | b'}' | b'[' | b']' | b',' | b':' => None,
            _ => Some("literal"),
        };
        let shown = &token[..token.floor_char_boundary(room)];
        room = room.saturating_sub(gap.len() + token.len());
        pieces.push((gap, class, shown));
        if room == 0 {
            is_cut = shown.len() < token.len() || !after.is_empty();
            break;
        }
    }
    let content = html! {
        @for (gap, class, token) in pieces {
            (gap) @if let Some(class) = class { span class=(class) { (token) } } @else { (token) }
        }
    };
    (content, is_cut)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    /// What a browser would show.
    fn shown(json: &str) -> String {
        let markup = lay_out(json).0.into_string();
        let text: String =
            markup.split('<').map(|piece| piece.split_once('>').map_or(piece, |it| it.1)).collect();
        text.replace("&quot;", "\"").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    }

    #[test]
    fn only_the_spaces_between_tokens_change() {
        let json = r#" {"z":1.50, "a" :[9007199254740993,1e400,{ },[]],"z":"\u001B\" ,<b>"} "#;
        let lines = [
            "{",
            r#"  "z": 1.50,"#,
            r#"  "a": ["#,
            "    9007199254740993,",
            "    1e400,",
            "    {},",
            "    []",
            "  ],",
            r#"  "z": "\u001B\" ,<b>""#,
            "}",
        ];
        assert_eq!(shown(json), lines.join("\n"));
    }

    #[test]
    fn a_long_or_deep_body_is_cut() {
        for json in [format!("\"{}\"", "é".repeat(1 << 19)), "[".repeat(1 << 19) + &"]".repeat(1 << 19)] {
            assert!(lay_out(&json).1);
            assert!(shown(&json).len() < SHOWN_BYTES + 100);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn it_agrees_with_serde_on_what_serde_wrote(value: BTreeMap<String, Vec<(Option<i64>, bool)>>) {
            let expected = serde_json::to_string_pretty(&value).unwrap();
            prop_assert!(expected.starts_with(&shown(&serde_json::to_string(&value).unwrap())));
            prop_assert!(expected.len() > SHOWN_BYTES || shown(&expected) == expected);
        }
    }
}
