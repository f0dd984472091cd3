//! Splits a stream into JSON values, keeping their bytes: JSON Lines, indented values, or an array's items.

use std::io::{self, Read};

use serde_json::value::RawValue;

use crate::cli::input::BYTE_ORDER_MARK;
use crate::model::limits::{self, MESSAGE_BYTES, REQUEST_BYTES};

const READ_BYTES: usize = 256 << 10;

pub struct Values<R> {
    reader: R,
    /// Its unread part is `start..end`, which never grows much past the largest value allowed.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    ended: bool,
    line: u64,
    /// How much of `line` lies before `start`.
    column: usize,
    offset: u64,
    opens_arrays: bool,
    place: Place,
}

pub struct Value<'a> {
    pub json: &'a [u8],
    /// Where it starts.
    pub line: u64,
    /// How much of the stream has been read, this value included.
    pub offset: u64,
}

pub enum Next<'a> {
    Value(Value<'a>),
    /// Call [`Values::fill`], which may block.
    Hungry,
    End,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Flaw {
    pub line: u64,
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside,
    BeforeItem,
    AfterItem,
}

impl<R: Read> Values<R> {
    /// With `opens_arrays`, an outermost array stands for its items.
    pub fn new(reader: R, opens_arrays: bool) -> Self {
        let (buffer, place) = (Vec::new(), Place::Outside);
        Self {
            reader,
            buffer,
            start: 0,
            end: 0,
            ended: false,
            line: 1,
            column: 0,
            offset: 0,
            opens_arrays,
            place,
        }
    }

    pub fn next(&mut self) -> Result<Next<'_>, Flaw> {
        loop {
            let (length, place) = match (self.unread(), self.place) {
                // Nothing, or too little to tell from a byte order mark.
                ([] | [0xef] | [0xef, 0xbb], _) if !self.ended => return Ok(Next::Hungry),
                ([], Place::Outside) => return Ok(Next::End),
                ([], _) => return Err(self.flaw("the input ends before the `]` of its array")),
                ([b' ' | b'\t' | b'\r' | b'\n', ..], place) => (1, place),
                (unread, place) if unread.starts_with(BYTE_ORDER_MARK) => (BYTE_ORDER_MARK.len(), place),
                ([b'[', ..], Place::Outside) if self.opens_arrays => (1, Place::BeforeItem),
                ([b']', ..], Place::BeforeItem | Place::AfterItem) => (1, Place::Outside),
                ([b',', ..], Place::AfterItem) => (1, Place::BeforeItem),
                (_, Place::AfterItem) => return Err(self.flaw("not valid JSON: expected `,` or `]`")),
                _ => return self.value(),
            };
            self.advance(length);
            self.place = place;
        }
    }

    /// Reads on to a line's end, or until there is twice as much to parse: so nothing is parsed many times.
    pub fn fill(&mut self) -> Result<(), Flaw> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        let enough = 2 * self.end;
        self.buffer.resize(self.buffer.len().max(enough + READ_BYTES), 0);
        loop {
            let room = &mut self.buffer[self.end..enough + READ_BYTES];
            let length = match self.reader.read(room) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(self.flaw(format!("cannot be read: {error}"))),
                Ok(length) => length,
            };
            (self.end, self.ended) = (self.end + length, length == 0);
            if self.ended || self.end > enough || room[..length].contains(&b'\n') {
                return Ok(());
            }
        }
    }

    fn value(&mut self) -> Result<Next<'_>, Flaw> {
        let unread = self.unread();
        let may_grow = !self.ended && unread.len() <= REQUEST_BYTES;
        let length = match serde_json::Deserializer::from_slice(unread).into_iter::<&RawValue>().next() {
            // A number that ends with the buffer may have more digits.
            Some(Ok(value)) if may_grow && value.get().len() == unread.len() => return Ok(Next::Hungry),
            Some(Ok(value)) if value.get().len() <= REQUEST_BYTES => value.get().len(),
            // What looks wrong on a line that has not ended may only be cut short.
            Some(Err(error)) if may_grow && (error.is_eof() || error.line() > newlines(unread)) => {
                return Ok(Next::Hungry);
            }
            Some(Err(error)) if !error.is_eof() || unread.len() <= REQUEST_BYTES => {
                return Err(self.syntax(&error));
            }
            _ => {
                return Err(self.flaw(format!("over the limit of {}", limits::describe_bytes(MESSAGE_BYTES))));
            }
        };
        let (start, line) = (self.start, self.line);
        self.advance(length);
        if self.place == Place::BeforeItem {
            self.place = Place::AfterItem;
        }
        Ok(Next::Value(Value { json: &self.buffer[start..self.start], line, offset: self.offset }))
    }

    fn unread(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    fn advance(&mut self, length: usize) {
        let passed = &self.buffer[self.start..][..length];
        let lines = newlines(passed);
        self.column = match lines {
            0 => self.column + length,
            _ => passed.iter().rev().take_while(|byte| **byte != b'\n').count(),
        };
        self.line += lines as u64;
        self.start += length;
        self.offset += length as u64;
    }

    fn syntax(&self, error: &serde_json::Error) -> Flaw {
        let first_line = self.unread().split(|byte| *byte == b'\n').next().unwrap_or_default();
        if str::from_utf8(first_line).is_err_and(|error| error.error_len().is_some())
            || first_line.contains(&0)
        {
            return self.flaw("not UTF-8 text; save the file as UTF-8");
        }
        let text = error.to_string();
        let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
        self.flaw(match (error.line() as u64, error.column()) {
            _ if error.is_eof() => "not valid JSON: the input ends in the middle of it".to_owned(),
            (..=1, column) => format!("not valid JSON: {cause} at column {}", self.column + column),
            (line, column) => {
                format!("not valid JSON: {cause} at line {}, column {column}", self.line + line - 1)
            }
        })
    }

    fn flaw(&self, detail: impl Into<String>) -> Flaw {
        Flaw { line: self.line, detail: detail.into() }
    }
}

fn newlines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Gives out a few bytes at a time, as a pipe may.
    struct Drip<'a>(&'a [u8], usize);

    impl Read for Drip<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            (&mut self.0).take(self.1 as u64).read(buffer)
        }
    }

    fn split(reader: impl Read) -> (Vec<(u64, String)>, Option<Flaw>) {
        let (mut values, mut found) = (Values::new(reader, true), Vec::new());
        loop {
            match values.next() {
                Ok(Next::Value(value)) => {
                    found.push((value.line, String::from_utf8_lossy(value.json).into()))
                }
                Ok(Next::Hungry) => values.fill().unwrap(),
                Ok(Next::End) => return (found, None),
                Err(flaw) => return (found, Some(flaw)),
            }
        }
    }

    #[test]
    fn lines_indented_values_and_arrays_keep_their_bytes_and_line_numbers() {
        let text = "\u{feff}{\"a\": 1.50}\r\n\r\n  {\n\"b\":[]\n} \n[{},\n 7 ]\n[]\n\u{feff}{}";
        let expected = [(1, "{\"a\": 1.50}"), (3, "{\n\"b\":[]\n}"), (6, "{}"), (7, "7"), (9, "{}")];
        assert_eq!(split(text.as_bytes()), (expected.map(|(line, json)| (line, json.into())).into(), None));
    }

    #[test]
    fn a_flaw_is_placed_on_the_line_where_its_value_starts() {
        for (rest, words) in [
            (&b" {a}\n{}\n"[..], "key must be a string at column 3"),
            (b"{\"a\":1\n{}\n", "at line 3, column 1"),
            (b"{\"a\":\"b\n{}\n", "parsing a string"),
            (b"{\"a\":", "ends in the middle"),
            (b"{\"a\":\"\xe9\"}\n", "UTF-8"),
            (b"[", "`]`"),
        ] {
            let (found, flaw) = split(b"{}\n".chain(rest));
            let flaw = flaw.unwrap();
            assert!(found.len() == 1 && flaw.line == 2 && flaw.detail.contains(words), "{flaw:?}");
        }
    }

    #[test]
    fn an_endless_value_is_refused_at_the_limit() {
        let (_, flaw) = split(b"\"".chain(io::repeat(b'a')));
        assert!(flaw.unwrap().detail.contains("1 MiB"));
    }

    proptest! {
        #![proptest_config(crate::seeded(1000))]

        #[test]
        fn how_the_bytes_arrive_changes_nothing(
            text in r#"(\{"é":\[1\]\}|-1\.5e3|"a\\u00e9"|true|\u{feff}| |\r?\n|\n|[\[\],{"]){0,12}"#,
            step in 1..9usize,
        ) {
            prop_assert_eq!(split(Drip(text.as_bytes(), step)), split(text.as_bytes()));
        }
    }
}
