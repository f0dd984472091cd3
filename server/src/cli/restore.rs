//! `sealpost restore`: a new data folder from a backup.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use indicatif::ProgressBar;
use tokio_util::sync::CancellationToken;

use super::signals::{self, Interrupted};
use super::terminal::{counted, progress, say};
use crate::store;

const EXAMPLES: &str = "\
A backup that is cut short or altered is refused, and leaves the folder as it was.

Example:
  sealpost restore sealpost.backup --data-dir ./restored
  sealpost serve --data-dir ./restored --hold-deliveries";

/// Make a data folder from a backup
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// A file that `sealpost backup` wrote
    file: PathBuf,
    /// The folder to fill, which must be empty or absent
    #[arg(long, env = "SEALPOST_DATA_DIR", default_value = "./sealpost-data", value_name = "DIR")]
    data_dir: PathBuf,
}

impl Flags {
    pub async fn run(self) -> anyhow::Result<()> {
        let (name, folder) = (self.file.display(), self.data_dir.display());
        let file = File::open(&self.file).map_err(|error| anyhow!("cannot read {name}: {error}"))?;
        let metadata = file.metadata()?;
        ensure!(
            metadata.is_file(),
            "{name} is not a regular file; a backup is read twice, so it cannot be piped"
        );

        let interrupted = signals::interruption()?;
        let bar = progress("checking", Some(metadata.len()));
        let watched =
            BufReader::with_capacity(1 << 20, Watched { file, bar, interrupted: interrupted.clone() });
        let restored = tokio::task::block_in_place(|| store::backup::restore(watched, &self.data_dir));
        ensure!(restored.is_ok() || !interrupted.is_cancelled(), Interrupted);
        let restored = restored.with_context(|| format!("cannot restore {name}"))?;

        say(format_args!("restored {} into {folder}", counted(restored.messages, "message", "messages")));
        say("`sealpost serve` there resumes pending deliveries; add --hold-deliveries to look first");
        Ok(())
    }
}

/// Shows how far the file has been read, and fails on Ctrl-C so that the restore cleans up after itself.
struct Watched {
    file: File,
    bar: ProgressBar,
    interrupted: CancellationToken,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.interrupted.is_cancelled() {
            return Err(io::Error::other(Interrupted));
        }
        self.file.read(buffer).inspect(|length| self.bar.inc(*length as u64))
    }
}

impl Seek for Watched {
    /// The file is rewound once, when it has passed its check.
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.bar.reset();
        self.bar.set_prefix("restoring");
        self.file.seek(position)
    }
}
