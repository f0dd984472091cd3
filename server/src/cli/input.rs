//! An argument that is either the text itself, `@FILE`, or `-` for stdin.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use anyhow::anyhow;

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Input {
    pub reader: Box<dyn Read + Send>,
    /// The file's name, or `stdin`; nothing for text given as an argument.
    pub name: Option<String>,
    pub length: Option<u64>,
}

impl Input {
    pub fn argument(text: &str) -> anyhow::Result<Self> {
        match text.strip_prefix('@').or((text == "-").then_some(text)) {
            Some(path) => Self::file(path.as_ref()),
            None => Ok(Self { reader: Box::new(Cursor::new(text.to_owned())), name: None, length: None }),
        }
    }

    pub fn file(path: &Path) -> anyhow::Result<Self> {
        if path == "-" {
            return Ok(Self { reader: Box::new(io::stdin()), name: Some("stdin".to_owned()), length: None });
        }
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| anyhow!("cannot read {name}: {error}"))?;
        let length = file.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
        Ok(Self { reader: Box::new(file), name: Some(name), length })
    }
}
