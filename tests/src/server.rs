//! `sealpost serve` in a temporary folder, on a free loopback port.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use tempfile::TempDir;

use crate::api::Api;
use crate::binary::{binary, without_variables};
use crate::pki::Authority;
use crate::process::Process;
use crate::wait::PATIENCE;

pub const ADMIN_KEY: &str = "admin-key-of-the-tests-0123456789abcdef";

/// Killed when dropped.
pub struct Server {
    // Fields drop in order: the process must be gone before its folder is.
    pub process: Process,
    /// What the next start uses.
    pub setup: Setup,
    api: Api,
}

/// How to start a server. Unless changed: `--dev`, [`ADMIN_KEY`], and trust in [`Authority::trusted`].
pub struct Setup {
    folder: TempDir,
    flags: Vec<(String, Option<OsString>)>,
    variables: Vec<(String, OsString)>,
    wrapper: Vec<OsString>,
}

impl Server {
    #[track_caller]
    pub fn start() -> Self {
        Self::build().start()
    }

    pub fn build() -> Setup {
        let folder = TempDir::with_prefix("sealpost-test-").expect("a temporary folder");
        let mut setup = Setup { folder, flags: Vec::new(), variables: Vec::new(), wrapper: Vec::new() };
        let (data, roots) = (setup.path("data"), setup.file("roots.pem", Authority::trusted().pem()));
        setup.set("--listen", "127.0.0.1:0").set("--data-dir", data).set("--ca-file", roots);
        setup.switch("--dev").env("SEALPOST_ADMIN_KEY", ADMIN_KEY)
    }

    /// A client with the admin key. It and all made from it follow the server across restarts.
    pub fn api(&self) -> Api {
        self.api.clone()
    }

    pub fn url(&self) -> String {
        self.api.base()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.setup.data_dir()
    }

    /// All that this run has printed.
    pub fn output(&self) -> String {
        self.process.stdout() + &self.process.stderr()
    }

    pub fn kill(&mut self) {
        self.process.kill();
    }

    #[track_caller]
    pub fn terminate(&mut self) -> ExitStatus {
        self.process.terminate()
    }

    /// Kills the server if it is running, and starts it again on the same folder and a new port.
    #[track_caller]
    pub fn restart(&mut self) {
        self.kill();
        self.process = self.setup.spawn();
        self.api.move_to(ready(&mut self.process));
    }
}

impl Setup {
    #[track_caller]
    pub fn start(self) -> Server {
        let mut process = self.spawn();
        let api = Api::new(ready(&mut process)).key(ADMIN_KEY);
        Server { process, setup: self, api }
    }

    /// Starts the process and does not wait for it to be ready.
    pub fn spawn(&self) -> Process {
        Process::spawn(&mut self.command())
    }

    pub fn command(&self) -> Command {
        let mut words = self.wrapper.iter().map(OsString::as_os_str).chain([binary().as_os_str()]);
        let mut command = without_variables(Command::new(words.next().expect("a program")), &["SEALPOST_"]);
        command.args(words).arg("serve").envs(self.variables.iter().cloned()).current_dir(&self.folder);
        for (name, value) in &self.flags {
            command.arg(name).args(value);
        }
        command
    }

    pub fn flag(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.set(name, value);
        self
    }

    pub fn switch(mut self, name: &str) -> Self {
        self.turn_on(name);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.set_env(name, value);
        self
    }

    /// Leaves out a flag or a variable.
    pub fn without(mut self, name: &str) -> Self {
        self.unset(name);
        self
    }

    /// Three attempts, 50 ms apart, for events and for jobs.
    pub fn quick_retries(self) -> Self {
        self.flag("--event-retries", "50ms,50ms").flag("--job-retries", "50ms,50ms")
    }

    /// Runs the binary through a program that execs it, such as `prlimit`.
    pub fn through(mut self, words: &[impl AsRef<OsStr>]) -> Self {
        self.wrapper = words.iter().map(|word| word.as_ref().to_owned()).collect();
        self
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.unset(name).flags.push((name.to_owned(), Some(value.as_ref().to_owned())));
        self
    }

    pub fn turn_on(&mut self, name: &str) -> &mut Self {
        self.unset(name).flags.push((name.to_owned(), None));
        self
    }

    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.unset(name).variables.push((name.to_owned(), value.as_ref().to_owned()));
        self
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.flags.retain(|(flag, _)| flag != name);
        self.variables.retain(|(variable, _)| variable != name);
        self
    }

    pub fn data_dir(&self) -> PathBuf {
        let chosen = self.flags.iter().find(|(name, _)| name == "--data-dir");
        self.path(chosen.and_then(|(_, value)| value.as_deref()).unwrap_or("sealpost-data".as_ref()))
    }

    /// A path in the server's temporary working folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file there.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), content).expect("a writable folder");
        self.path(name)
    }
}

#[track_caller]
fn ready(process: &mut Process) -> String {
    // Recovery of a large store by the debug binary is slow.
    let ready = process.try_wait_for_line("listening on ", 5 * PATIENCE);
    ready.unwrap_or_else(|status| panic!("the server ended ({status}): {}", process.stderr()))
}
