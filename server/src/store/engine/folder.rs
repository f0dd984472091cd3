//! The data folder: its lock, its format version, and a database that is either whole or absent.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::store::{Error, FORMAT_VERSION, Failure, Result};

/// A data folder that this process alone is using.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Creates the folder if need be, and locks it until this value is dropped.
    pub fn lock(path: &Path) -> Result<Self> {
        let unusable = |cause| Failure::Folder { path: path.to_owned(), cause };
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(unusable)?;
        let lock = File::create(path.join("lock")).map_err(unusable)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Failure::Locked(path.to_owned()),
            TryLockError::Error(cause) => unusable(cause),
        })?;
        Ok(Self { path: path.to_owned(), _lock: lock })
    }

    pub fn database(&self) -> PathBuf {
        self.path.join("db")
    }

    /// Has `fill` make a database in a draft folder, which takes its place only once it is whole and synced.
    /// sled does not write its `conf` file atomically, so a kill during a first start could otherwise tear it.
    pub fn create_database(&self, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let draft = self.remove_draft()?;
        DirBuilder::new().mode(0o700).create(&draft)?;
        fs::write(draft.join("FORMAT"), format!("{FORMAT_VERSION}\n"))?;
        fill(&draft)?;
        sync_contents(&draft)?;
        fs::rename(&draft, self.database())?;
        // The data folder may be new as well. An ancestor that cannot be opened was not made by this process.
        for folder in self.path.canonicalize()?.ancestors().map_while(|path| File::open(path).ok()) {
            folder.sync_all().or_else(|error| match error.kind() {
                io::ErrorKind::InvalidInput | io::ErrorKind::ReadOnlyFilesystem => Ok(()),
                _ => Err(error),
            })?;
        }
        Ok(())
    }

    /// Removes what locking and a failed [`Folder::create_database`] made, and the folder unless it `existed`.
    pub fn abandon(self, existed: bool) -> io::Result<()> {
        self.remove_draft()?;
        fs::remove_file(self.path.join("lock"))?;
        if existed { Ok(()) } else { fs::remove_dir(&self.path) }
    }

    fn remove_draft(&self) -> io::Result<PathBuf> {
        let draft = self.path.join("db.draft");
        if draft.exists() {
            fs::remove_dir_all(&draft)?;
        }
        Ok(draft)
    }

    /// Checks the format version, and clears what an interrupted recovery left behind.
    pub fn prepare_database(&self) -> Result<()> {
        let database = self.database();
        let unusable = |cause| Failure::Folder { path: self.path.clone(), cause };
        let version = fs::read_to_string(database.join("FORMAT")).map_err(unusable)?;
        check_version(version.trim().parse().map_err(|_| Error::damaged("db/FORMAT is not a number"))?)?;
        // sled would take a half-written snapshot for a whole one, and then refuse to open.
        for entry in fs::read_dir(&database)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "generating") {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

pub fn check_version(found: u32) -> Result<()> {
    match found > FORMAT_VERSION {
        true => Err(Failure::NewerFormat { found, known: FORMAT_VERSION }.into()),
        false => Ok(()),
    }
}

/// Syncs a folder and every entry directly in it.
pub(super) fn sync_contents(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        File::open(entry?.path())?.sync_all()?;
    }
    File::open(folder)?.sync_all()
}
