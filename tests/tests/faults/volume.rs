//! A small ext4 file system in an image file, which a test may fill, freeze or cut the power to.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::fs::statvfs;
use tempfile::TempDir;

use crate::report;

/// Runs when its stdin closes, which happens even if the test is killed. Unmounting frees the loop device.
const CLEANER: &str = r#"read _
if mountpoint -q "$0/mount"; then fsfreeze --unfreeze "$0/mount"; umount --lazy "$0/mount" || exit; fi
rm -rf "$0""#;

pub struct Volume {
    folder: PathBuf,
    cleaner: Child,
}

/// Thaws the volume when dropped.
pub struct Frozen<'a>(&'a Volume);

impl Volume {
    /// `None`, and a line that says so, where this user cannot mount an image.
    pub fn new(mebibytes: u64) -> Option<Self> {
        let folder = TempDir::with_prefix("sealpost-volume-").unwrap().keep();
        let mut cleaner = Command::new("sh");
        cleaner
            .args(["-c", CLEANER])
            .arg(&folder)
            .stdin(Stdio::piped())
            .stderr(Stdio::null())
            .process_group(0);
        let volume = Self { cleaner: cleaner.spawn().unwrap(), folder };
        fs::create_dir(volume.path("")).unwrap();
        File::create(volume.folder.join("image")).unwrap().set_len(mebibytes << 20).unwrap();
        // Nothing is left to be initialised in the background, and no blocks are kept back for root.
        let format = "mkfs.ext4 -q -b 4096 -m 0 -N 4096 -E lazy_itable_init=0,lazy_journal_init=0 image";
        let made = volume.run(format).and_then(|()| volume.mount());
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        made.inspect_err(|why| report(format!("SKIPPED {test}: it must mount an image, and {why}"))).ok()?;
        Some(volume)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join("mount").join(name)
    }

    /// Keeps only what has reached the device, and loses all that the kernel still holds in memory.
    /// Whatever uses the volume must have been killed.
    pub fn cut_power(&self) {
        self.run("cp --sparse=always image survivor").unwrap();
        self.run("umount mount").unwrap();
        fs::rename(self.folder.join("survivor"), self.folder.join("image")).unwrap();
        self.mount().unwrap();
    }

    pub fn free_bytes(&self) -> u64 {
        let volume = statvfs(self.path("")).unwrap();
        volume.f_bavail * volume.f_frsize
    }

    /// Takes all of the free space but `left` bytes, as another program might.
    pub fn fill(&self, left: u64) {
        self.assert_mounted();
        // When it asks for the last block it fails, and keeps what it got.
        _ = self.run(&format!("fallocate --length {} mount/ballast", self.free_bytes() - left));
    }

    pub fn empty(&self) {
        fs::remove_file(self.path("ballast")).unwrap();
        // ext4 hands freed blocks out again only after its journal's next commit.
        File::open(self.path("")).unwrap().sync_all().unwrap();
    }

    /// Every write blocks, as on a disk that has stopped answering.
    pub fn freeze(&self) -> Frozen<'_> {
        self.assert_mounted();
        self.run("fsfreeze --freeze mount").unwrap();
        Frozen(self)
    }

    /// Left alone, the journal would be written every five seconds, and hide a missing sync.
    fn mount(&self) -> Result<(), String> {
        self.run("mount -t ext4 -o loop,commit=600 image mount")
    }

    /// Otherwise the machine's own disk would be filled or frozen.
    fn assert_mounted(&self) {
        assert_ne!(self.path("").metadata().unwrap().dev(), self.folder.metadata().unwrap().dev());
    }

    fn run(&self, line: &str) -> Result<(), String> {
        let words: Vec<_> = line.split(' ').collect();
        match Command::new(words[0]).args(&words[1..]).current_dir(&self.folder).output() {
            Ok(output) if output.status.success() => Ok(()),
            Ok(output) => Err(format!("`{line}` said: {}", String::from_utf8_lossy(&output.stderr).trim())),
            Err(error) => Err(format!("`{line}` did not run: {error}")),
        }
    }
}

impl Drop for Volume {
    fn drop(&mut self) {
        // Waiting closes its stdin.
        _ = self.cleaner.wait();
    }
}

impl Drop for Frozen<'_> {
    fn drop(&mut self) {
        _ = self.0.run("fsfreeze --unfreeze mount");
    }
}
