//! `sealpost backup`: a checked copy of a running server.

use std::fs::File;
use std::io::{BufReader, Write};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use http::{HeaderMap, Method};
use indicatif::HumanBytes;
use tempfile::NamedTempFile;

use super::client::{Client, Target};
use super::signals::{self, Interrupted};
use super::terminal::{progress, say};
use crate::store;

const EXAMPLES: &str = "\
It needs the admin key. The server goes on working meanwhile. FILE appears, or is replaced, only
once the copy is whole and checked.

Examples:
  sealpost backup sealpost.backup
  sealpost backup /backups/$(date +%F).backup --data-dir /var/lib/sealpost";

/// Copy everything in a running server to a file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// Where to write it; only you will be able to read it
    file: PathBuf,
    #[command(flatten)]
    target: Target,
}

impl Flags {
    pub async fn run(self) -> anyhow::Result<()> {
        let (path, name) = (path::absolute(&self.file)?, self.file.display());
        ensure!(self.file != Path::new("-"), "to stream a backup, use `sealpost api GET /v1/backup`");
        ensure!(!path.exists() || path.is_file(), "{name} is not a regular file; name a file to write");
        let interrupted = signals::interruption()?;
        let client = self.target.client()?;

        let folder = path.parent().unwrap_or(&path);
        let unwritable = |error: std::io::Error| anyhow!("cannot write {name}: {error}");
        let draft = NamedTempFile::with_prefix_in(".sealpost-backup-", folder).map_err(unwritable)?;
        let download = interrupted.run_until_cancelled(download(&client, draft.as_file())).await;
        let bytes = download.ok_or(Interrupted)?.with_context(|| format!("{name} was not written"))?;

        let reader = progress("checking", Some(bytes)).wrap_read(draft.reopen()?);
        store::backup::check(BufReader::new(reader)).with_context(|| format!("{name} was not written"))?;
        draft.as_file().sync_all().map_err(unwritable)?;
        draft.persist(&path).map_err(|error| unwritable(error.error))?;
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(unwritable)?;
        say(format_args!("wrote {name} ({})", HumanBytes(bytes)));
        Ok(())
    }
}

async fn download(client: &Client, mut file: &File) -> anyhow::Result<u64> {
    let mut body = client.call(Method::GET, "/v1/backup", HeaderMap::new(), "".into()).await?.into_body();
    let bar = progress("copying", None);
    while let Some(chunk) = client.chunk(&mut body).await? {
        file.write_all(&chunk)?;
        bar.inc(chunk.len() as u64);
    }
    Ok(bar.position())
}
