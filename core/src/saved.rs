//! Requests and headers as people save or paste them, for offline tools.

use core::{error::Error, fmt, ops::Range};

/// `Name: value` lines. Blank lines, a request line and HTTP/2 pseudo-headers are passed over.
#[derive(Clone, Copy, Debug)]
pub struct HeaderLines<'a>(&'a str);

impl<'a> HeaderLines<'a> {
    /// Checks that every line is a header.
    pub fn parse(text: &'a [u8]) -> Result<Self, BadLine> {
        let text = without_mark(text);
        match lines(text).position(|line| str::from_utf8(line).is_err() || Line::of(line) == Line::Other) {
            Some(index) => Err(BadLine(index + 1)),
            None => Ok(Self(str::from_utf8(text).unwrap_or_default())),
        }
    }

    /// Every name and value, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        lines(self.0.as_bytes()).filter_map(|line| match Line::of(line) {
            Line::Header(name, value) => str::from_utf8(name).ok().zip(str::from_utf8(value).ok()),
            Line::Ignored | Line::Other => None,
        })
    }

    /// The first value under `name`, in any letter case.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}

/// A whole HTTP request: headers, a blank line, and the body.
#[derive(Clone, Copy, Debug)]
pub struct SavedRequest<'a> {
    /// Its headers.
    pub headers: HeaderLines<'a>,
    /// Its body: out of its chunks, and without line breaks that an editor added past `Content-Length`.
    pub body: &'a [u8],
}

impl<'a> SavedRequest<'a> {
    /// Reads a request whose lines end in CRLF or LF. A chunked body is joined in place.
    pub fn parse(bytes: &'a mut [u8]) -> Result<Self, BadLine> {
        let start = bytes.len() - without_mark(bytes).trim_ascii_start().len();
        let mut end = start;
        for line in lines(&bytes[start..]) {
            end += line.len();
            if line.trim_ascii().is_empty() {
                break;
            }
        }
        let (head, rest) = bytes.split_at_mut(end);
        let headers = HeaderLines::parse(head)?;

        let is_chunked =
            headers.get("transfer-encoding").is_some_and(|how| how.eq_ignore_ascii_case("chunked"));
        let declared = headers.get("content-length").and_then(|length| length.parse::<usize>().ok());
        let length = if is_chunked {
            join_chunks(rest)
        } else {
            declared.filter(|&length| rest.get(length..).is_some_and(|extra| extra.trim_ascii().is_empty()))
        };
        Ok(Self { headers, body: &rest[..length.unwrap_or(rest.len())] })
    }
}

/// The line with this number, counted from 1, is not a header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadLine(pub usize);

impl fmt::Display for BadLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("line ")?;
        f.write_str(crate::sign::Digits::new(self.0 as u64).as_str())?;
        f.write_str(" is not a header: expected \"Name: value\" in UTF-8, and a blank line before any body")
    }
}

impl Error for BadLine {}

#[derive(PartialEq)]
enum Line<'a> {
    Header(&'a [u8], &'a [u8]),
    Ignored,
    Other,
}

impl<'a> Line<'a> {
    fn of(line: &'a [u8]) -> Self {
        let line = line.trim_ascii();
        let colon = line.iter().position(|&byte| byte == b':');
        match colon.map(|colon| (line[..colon].trim_ascii(), line[colon + 1..].trim_ascii())) {
            _ if line.contains(&b'\r') => Self::Other,
            Some((name, value)) if crate::webhook::is_token(name) => Self::Header(name, value),
            _ if matches!(line, [] | [b':', ..]) || line.windows(6).any(|word| word == b" HTTP/") => {
                Self::Ignored
            }
            _ => Self::Other,
        }
    }
}

/// The joined length. Many tools save a body already joined; that gives `None` and stays as it is.
fn join_chunks(bytes: &mut [u8]) -> Option<usize> {
    let mut chunk = chunk_after(bytes, 0)?;
    while !chunk.is_empty() {
        chunk = chunk_after(bytes, chunk.end)?;
    }
    let (mut read, mut length) = (0, 0);
    while let Some(chunk) = chunk_after(bytes, read).filter(|chunk| !chunk.is_empty()) {
        read = chunk.end;
        bytes.copy_within(chunk.clone(), length);
        length += chunk.len();
    }
    Some(length)
}

/// Where the data lies of the chunk whose size is the next thing after `position`.
fn chunk_after(bytes: &[u8], position: usize) -> Option<Range<usize>> {
    let rest = bytes.get(position..)?.trim_ascii_start();
    let line = lines(rest).next()?;
    let digits = str::from_utf8(line.split(|&byte| byte == b';').next()?.trim_ascii()).ok()?;
    let start = bytes.len() - rest.len() + line.len();
    Some(start..start.checked_add(usize::from_str_radix(digits, 16).ok()?)?)
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}
