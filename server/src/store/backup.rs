//! The backup file, which owes nothing to sled.
//!
//! It is `SEALPOST-BACKUP\n` and the format version; then frames, each a length and that many bytes of
//! `Piece`s; then a length of zero, and the SHA-256 of all that came before. Numbers are 32-bit, big-endian.

use std::fs;
use std::io::{self, Read, Seek};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::engine::{Folder, check_version, codec};
use super::ledger::{Piece, Stage};
use super::tables::Tables;
use super::{FORMAT_VERSION, Failure, Result, Store};
use crate::model::problem::Problem;

const MAGIC: &[u8; 16] = b"SEALPOST-BACKUP\n";

/// A backup being taken from a running store.
pub struct Backup {
    store: Store,
    stage: Option<Stage>,
    digest: Sha256,
}

/// What a restore brought back.
#[derive(Clone, Copy, Debug)]
pub struct Restored {
    pub messages: u64,
}

impl Backup {
    pub fn new(store: Store) -> Self {
        Self { store, stage: Some(Stage::default()), digest: Sha256::new() }
    }

    /// The next bytes of the file, or `None` after the last. Other work goes on between calls.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Problem> {
        let Some(stage) = self.stage else { return Ok(None) };
        let (pieces, next) = self.store.read(move |ledger| ledger.copy_out(stage)).await?;
        let mut bytes = Vec::new();
        if matches!(stage, Stage::Settings) {
            bytes.extend(MAGIC.iter().chain(&FORMAT_VERSION.to_be_bytes()));
        }
        let frame = codec::encode(&pieces);
        bytes.extend((frame.len() as u32).to_be_bytes());
        bytes.extend_from_slice(&frame);
        self.stage = next;
        if next.is_none() {
            bytes.extend(0u32.to_be_bytes());
        }
        self.digest.update(&bytes);
        if next.is_none() {
            bytes.extend(self.digest.finalize_reset());
        }
        Ok(Some(bytes))
    }
}

/// Reads a backup to its end, and refuses one that is cut short or altered.
pub fn check(file: impl Read) -> Result<()> {
    read_frames(file, |frame| Ok(io::copy(frame, &mut io::sink()).map(drop)?))
}

/// Restores a backup into a folder that is empty or absent, and leaves it so if that fails.
/// The file is read twice: nothing in it is decoded until all of it has been checked.
pub fn restore(mut file: impl Read + Seek, data_dir: &Path) -> Result<Restored> {
    let existed = data_dir.exists();
    let unusable = |cause| Failure::Folder { path: data_dir.to_owned(), cause };
    if existed && fs::read_dir(data_dir).map_err(unusable)?.flatten().any(|it| it.file_name() != "lost+found")
    {
        return Err(unusable(io::Error::other("it is not empty; restore into a new folder")).into());
    }
    check(&mut file)?;
    file.rewind()?;

    let (folder, mut messages) = (Folder::lock(data_dir)?, 0);
    let created = folder.create_database(|draft| {
        let mut tables = Tables::open(draft)?;
        read_frames(file, |frame| {
            let mut bytes = Vec::new();
            frame.read_to_end(&mut bytes)?;
            for piece in codec::decode::<Vec<Piece>>(&bytes)? {
                piece.copy_in(&mut tables)?;
                if tables.is_full() {
                    tables.commit()?;
                }
            }
            Ok(())
        })?;
        messages = tables.counters.messages;
        tables.commit()
    });
    if created.is_err() {
        folder.abandon(existed)?;
    }
    created.map(|()| Restored { messages })
}

fn read_frames(file: impl Read, mut each: impl FnMut(&mut dyn Read) -> Result<()>) -> Result<()> {
    let mut file = Hashing { inner: file, digest: Sha256::new() };
    if take::<16>(&mut file).ok().as_ref() != Some(MAGIC) {
        return Err(bad("this is not a Sealpost backup"));
    }
    check_version(u32::from_be_bytes(take(&mut file)?))?;
    loop {
        match u32::from_be_bytes(take(&mut file)?) {
            0 => break,
            len => each(&mut file.by_ref().take(len.into()))?,
        }
    }
    let Hashing { mut inner, digest } = file;
    match take::<32>(&mut inner)? == *digest.finalize() && inner.read(&mut [0])? == 0 {
        true => Ok(()),
        false => Err(bad("its checksum does not match, so it has been altered or damaged")),
    }
}

fn take<const N: usize>(file: &mut impl Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    match file.read_exact(&mut bytes) {
        Ok(()) => Ok(bytes),
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(bad("it is cut short, or damaged")),
        Err(error) => Err(error.into()),
    }
}

fn bad(why: &str) -> super::Error {
    Failure::BadBackup(why.to_owned()).into()
}

struct Hashing<R> {
    inner: R,
    digest: Sha256,
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        self.digest.update(&buffer[..read]);
        Ok(read)
    }
}
