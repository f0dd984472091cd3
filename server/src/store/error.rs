//! What can go wrong in the store, grouped by who must act.

use std::io;
use std::path::PathBuf;

use crate::model::problem::Problem;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The caller's request breaks a rule. Nothing was changed.
    #[error(transparent)]
    Refused(#[from] Problem),
    /// The store cannot go on. sled fails every call after an I/O error, so the process must exit.
    #[error(transparent)]
    Failed(#[from] Failure),
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    // The operator can mend these.
    #[error("cannot use the data folder {}: {cause}", .path.display())]
    Folder { path: PathBuf, cause: io::Error },
    #[error("the data folder {} is in use by another sealpost; stop it, or choose another --data-dir", .0.display())]
    Locked(PathBuf),
    #[error(
        "this data has format version {found}, and this sealpost reads up to {known}; use a newer sealpost"
    )]
    NewerFormat { found: u32, known: u32 },
    #[error("the secrets in this data are encrypted; set SEALPOST_ENCRYPTION_KEY to the key that was used")]
    EncryptionKeyMissing,
    #[error(
        "no key in SEALPOST_ENCRYPTION_KEY opens the secrets in this data; add the key that was used before"
    )]
    EncryptionKeyWrong,
    #[error("the backup is not usable: {0}")]
    BadBackup(String),

    // The machine's fault, or a bug.
    #[error("storage failed: {0}")]
    Io(io::Error),
    #[error("storage failed: {0}")]
    Sled(sled::Error),
    #[error("the stored data is damaged ({0}); restore a backup")]
    Damaged(String),
}

impl Error {
    pub fn map_refusal(self, change: impl FnOnce(Problem) -> Problem) -> Self {
        if let Self::Refused(problem) = self { change(problem).into() } else { self }
    }

    pub(super) fn damaged(what: impl ToString) -> Self {
        Failure::Damaged(what.to_string()).into()
    }
}

impl From<sled::Error> for Error {
    fn from(error: sled::Error) -> Self {
        match error {
            sled::Error::Io(error) => error.into(),
            other => Failure::Sled(other).into(),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Failure::Io(error).into()
    }
}

impl From<bincode::error::DecodeError> for Error {
    fn from(error: bincode::error::DecodeError) -> Self {
        Self::damaged(error)
    }
}
