//! The small files beside the database, by which commands find the local server and its admin key.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::model::signing::Secret;
use crate::service::random_token;

pub const ADMIN_KEY_VARIABLE: &str = "SEALPOST_ADMIN_KEY";
pub const ADMIN_KEY_FILE: &str = "admin.key";
/// Holds the URL of the server that is using the folder.
pub const URL_FILE: &str = "server.url";

/// The admin key, and its file if it came from one. `None` if there is none yet.
pub fn find_admin_key(data_dir: &Path) -> anyhow::Result<Option<(Secret, Option<PathBuf>)>> {
    let path = data_dir.join(ADMIN_KEY_FILE);
    let (text, file) = match std::env::var(ADMIN_KEY_VARIABLE) {
        Ok(text) => (text, None),
        Err(_) => match fs::read_to_string(&path) {
            Ok(text) => (text, Some(path)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error).with_context(|| format!("cannot read {}", path.display())),
        },
    };
    let key = text.trim_start_matches('\u{feff}').trim();
    let place = file.as_ref().map_or(ADMIN_KEY_VARIABLE.into(), |file| file.to_string_lossy());
    ensure!(
        !key.is_empty(),
        "{place} is empty; put a long random key in it, or remove it to have one generated"
    );
    ensure!(
        key.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()),
        "{place} must hold one line of printable ASCII"
    );
    Ok(Some((Secret::new(key), file)))
}

pub fn generate_admin_key(data_dir: &Path) -> anyhow::Result<(Secret, Option<PathBuf>)> {
    let key = random_token("sk_admin_");
    write_line(data_dir, ADMIN_KEY_FILE, &key)?;
    Ok((Secret::new(key), Some(data_dir.join(ADMIN_KEY_FILE))))
}

/// Replaces a file, which only its owner can read, so that a power cut leaves it either old or new.
pub fn write_line(data_dir: &Path, name: &str, line: &str) -> anyhow::Result<()> {
    let write = || -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(data_dir)?;
        writeln!(file, "{line}")?;
        file.as_file().sync_all()?;
        file.persist(data_dir.join(name))?;
        File::open(data_dir)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", data_dir.join(name).display()))
}
