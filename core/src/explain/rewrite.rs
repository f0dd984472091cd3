//! Guesses at what a body was before something changed it. Each is a filter, so none needs a copy.

use super::BodyChange;
use crate::Body;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// The smallest changes come first, since a larger one may undo them too.
pub(super) const REWRITES: &[Rewrite] = &[
    Rewrite::DropEnd(1),
    Rewrite::DropEnd(2),
    Rewrite::Trim,
    Rewrite::Append(b"\n"),
    Rewrite::Append(b"\r\n"),
    Rewrite::LineEndings(b"\n"),
    Rewrite::LineEndings(b"\r\n"),
    Rewrite::ToggleMark,
    Rewrite::Json(COMPACT),
    // Go's encoder, then Python's, PHP's, and pretty printers.
    Rewrite::Json(Style { escaped: b"<>&", ..COMPACT }),
    Rewrite::Json(Style { escaped: b"<>&", ends_line: true, ..COMPACT }),
    Rewrite::Json(Style { is_spaced: true, ..COMPACT }),
    Rewrite::Json(Style { is_spaced: true, is_ascii: true, ..COMPACT }),
    Rewrite::Json(Style { is_ascii: true, ..COMPACT }),
    Rewrite::Json(Style { is_ascii: true, escaped: b"/", ..COMPACT }),
    Rewrite::Json(Style { is_spaced: true, indent: b"  ", ..COMPACT }),
    Rewrite::Json(Style { is_spaced: true, indent: b"  ", ends_line: true, ..COMPACT }),
    Rewrite::Json(Style { is_spaced: true, indent: b"    ", ..COMPACT }),
    Rewrite::Json(Style { is_spaced: true, indent: b"\t", ..COMPACT }),
];

#[derive(Clone, Copy)]
pub(super) enum Rewrite {
    DropEnd(u64),
    Trim,
    Append(&'static [u8]),
    LineEndings(&'static [u8]),
    ToggleMark,
    Json(Style),
}

impl Rewrite {
    pub(super) fn applies(self, shape: &Shape) -> bool {
        match self {
            Self::DropEnd(count) => shape.trailing >= count,
            Self::Trim => shape.leading + shape.trailing > 0,
            Self::Json(_) => matches!(shape.opener, Some(b'{' | b'[')),
            Self::Append(_) | Self::LineEndings(_) | Self::ToggleMark => true,
        }
    }

    pub(super) fn change(self) -> BodyChange {
        match self {
            Self::DropEnd(_) | Self::Trim => BodyChange::Padded,
            Self::Append(_) => BodyChange::Trimmed,
            Self::LineEndings(_) => BodyChange::LineEndings,
            Self::ToggleMark => BodyChange::ByteOrderMark,
            Self::Json(_) => BodyChange::Reserialised,
        }
    }
}

/// What the rewrites need to know before they start.
#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    pub(super) length: u64,
    /// Bytes of white space at each end.
    leading: u64,
    trailing: u64,
    /// The first byte that is not white space.
    opener: Option<u8>,
    head: [u8; 3],
}

impl Shape {
    pub(super) fn of(body: &dyn Body) -> Self {
        let mut shape = Self::default();
        each_byte(body, &mut |byte| {
            if shape.length < 3 {
                shape.head[shape.length as usize] = byte;
            }
            shape.length += 1;
            if byte.is_ascii_whitespace() {
                shape.leading += u64::from(shape.opener.is_none());
                shape.trailing += 1;
            } else {
                shape.opener.get_or_insert(byte);
                shape.trailing = 0;
            }
        });
        shape
    }
}

pub(super) struct Rewritten<'a> {
    pub(super) body: &'a dyn Body,
    pub(super) shape: Shape,
    pub(super) rewrite: Rewrite,
}

impl Body for Rewritten<'_> {
    fn feed(&self, sink: &mut dyn FnMut(&[u8])) {
        let Shape { length, leading, trailing, head, .. } = self.shape;
        match self.rewrite {
            Rewrite::DropEnd(count) => self.slice(0, length - count, sink),
            Rewrite::Trim => self.slice(leading, length - trailing, sink),
            Rewrite::Append(end) => {
                self.body.feed(sink);
                sink(end);
            }
            Rewrite::ToggleMark if head == BYTE_ORDER_MARK => self.slice(3, length, sink),
            Rewrite::ToggleMark => {
                sink(BYTE_ORDER_MARK);
                self.body.feed(sink);
            }
            Rewrite::LineEndings(ending) => each_byte(self.body, &mut |byte| match byte {
                b'\r' => {}
                b'\n' => sink(ending),
                _ => sink(&[byte]),
            }),
            Rewrite::Json(style) => {
                let mut printer =
                    Printer { style, sink, place: Place::Between, depth: 0, point: 0, awaited: 0 };
                each_byte(self.body, &mut |byte| printer.print(byte));
                if style.ends_line {
                    sink(b"\n");
                }
            }
        }
    }
}

impl Rewritten<'_> {
    fn slice(&self, start: u64, end: u64, sink: &mut dyn FnMut(&[u8])) {
        let mut offset = 0;
        self.body.feed(&mut |chunk| {
            let within = |position: u64| position.saturating_sub(offset).min(chunk.len() as u64) as usize;
            sink(chunk.get(within(start)..within(end)).unwrap_or_default());
            offset += chunk.len() as u64;
        });
    }
}

/// How a JSON library lays out its output.
#[derive(Clone, Copy)]
pub(super) struct Style {
    is_spaced: bool,
    is_ascii: bool,
    ends_line: bool,
    indent: &'static [u8],
    escaped: &'static [u8],
}

const COMPACT: Style =
    Style { is_spaced: false, is_ascii: false, ends_line: false, indent: b"", escaped: b"" };

/// Indentation stops growing here, or a body of nothing but `[` would take quadratic time.
const MAX_INDENT: usize = 24;

struct Printer<'a> {
    style: Style,
    sink: &'a mut dyn FnMut(&[u8]),
    place: Place,
    depth: usize,
    /// The UTF-8 character being read, and how many of its bytes are to come.
    point: u32,
    awaited: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Between,
    JustOpened,
    InString,
    InEscape,
}

impl Printer<'_> {
    fn print(&mut self, byte: u8) {
        match self.place {
            Place::InString => self.print_in_string(byte),
            Place::InEscape => {
                self.place = Place::InString;
                (self.sink)(&[byte]);
            }
            _ if byte.is_ascii_whitespace() => {}
            _ => self.print_token(byte),
        }
    }

    fn print_token(&mut self, byte: u8) {
        let closes = matches!(byte, b'}' | b']');
        self.depth = self.depth.saturating_sub(closes.into());
        if closes != (self.place == Place::JustOpened) {
            self.break_line();
        }
        (self.sink)(&[byte]);
        self.place = Place::Between;
        match byte {
            b'"' => self.place = Place::InString,
            b'{' | b'[' => (self.place, self.depth) = (Place::JustOpened, self.depth + 1),
            b',' if !self.style.indent.is_empty() => self.break_line(),
            b',' | b':' if self.style.is_spaced => (self.sink)(b" "),
            _ => {}
        }
    }

    fn print_in_string(&mut self, byte: u8) {
        match byte {
            b'"' => self.place = Place::Between,
            b'\\' => self.place = Place::InEscape,
            b'/' if self.style.escaped.contains(&byte) => (self.sink)(b"\\"),
            _ if self.style.escaped.contains(&byte) => return self.escape(byte.into()),
            0x80.. if self.style.is_ascii => return self.escape_utf8(byte),
            _ => {}
        }
        (self.sink)(&[byte]);
    }

    fn escape_utf8(&mut self, byte: u8) {
        let ones = byte.leading_ones();
        let bits = u32::from(byte) & (0x7F >> ones);
        (self.point, self.awaited) = match ones {
            1 => (self.point << 6 | bits, self.awaited.saturating_sub(1)),
            _ => (bits, ones - 1),
        };
        if let Some(character) = char::from_u32(self.point).filter(|_| self.awaited == 0) {
            character.encode_utf16(&mut [0; 2]).iter().for_each(|unit| self.escape(*unit));
        }
    }

    fn escape(&mut self, unit: u16) {
        (self.sink)(b"\\u");
        (self.sink)(base16ct::lower::encode(&unit.to_be_bytes(), &mut [0; 4]).unwrap_or_default());
    }

    fn break_line(&mut self) {
        if !self.style.indent.is_empty() {
            (self.sink)(b"\n");
            (0..self.depth.min(MAX_INDENT)).for_each(|_| (self.sink)(self.style.indent));
        }
    }
}

fn each_byte(body: &dyn Body, visit: &mut dyn FnMut(u8)) {
    body.feed(&mut |chunk| chunk.iter().for_each(|byte| visit(*byte)));
}
