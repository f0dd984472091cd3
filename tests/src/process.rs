//! A child process whose output is kept, and which cannot outlive its test.

use std::fs;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::NamedTempFile;

use crate::wait::{PATIENCE, wait_within};

pub struct Process {
    name: String,
    child: Child,
    /// Kills the child's group when its stdin closes, which happens even if the test is itself killed.
    watchdog: Child,
    status: Option<ExitStatus>,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

/// What a process has used so far, as Linux counts it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub cpu: Duration,
    pub resident_bytes: u64,
    pub peak_resident_bytes: u64,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        Self::spawn_with_input(command, b"")
    }

    pub fn spawn_with_input(command: &mut Command, input: &[u8]) -> Self {
        let name = command.get_program().display().to_string();
        let [mut stdin, stdout, stderr] = [(); 3].map(|()| NamedTempFile::new().expect("a temporary file"));
        stdin.write_all(input).expect("room for the input");
        let reopen = |file: &NamedTempFile| file.reopen().expect("a temporary file");
        command.stdin(reopen(&stdin)).stdout(reopen(&stdout)).stderr(reopen(&stderr)).process_group(0);
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot run {name}: {error}"));
        let watchdog = Command::new("sh")
            .args(["-c", &format!("read _; kill -s KILL -- -{}", child.id())])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .expect("sh runs");
        Self { name, child, watchdog, status: None, stdout, stderr }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    /// The rest of the first whole line of stdout that holds `marker`. Panics if the process exits first.
    #[track_caller]
    pub fn wait_for_line(&mut self, marker: &str) -> String {
        self.try_wait_for_line(marker, PATIENCE).unwrap_or_else(|status| {
            panic!("{} ended ({status}) without printing {marker:?}", self.name);
        })
    }

    #[track_caller]
    pub fn try_wait_for_line(&mut self, marker: &str, limit: Duration) -> Result<String, ExitStatus> {
        wait_within(limit, &format!("{} to print {marker:?}", self.name), || {
            let exited = self.exited();
            let stdout = self.stdout();
            let line = stdout.split_once(marker).and_then(|(_, rest)| rest.split_once('\n'));
            line.map(|(line, _)| Ok(line.trim().to_owned())).or(exited.map(Err))
        })
    }

    pub fn exited(&mut self) -> Option<ExitStatus> {
        if self.status.is_none() {
            self.status = self.child.try_wait().expect("the child can be waited for");
            if self.status.is_some() {
                self.dismiss_watchdog();
            }
        }
        self.status
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        wait_within(2 * PATIENCE, &format!("{} to exit", self.name), || self.exited())
    }

    pub fn signal(&mut self, signal: Signal) {
        if self.exited().is_none() {
            kill_process(Pid::from_child(&self.child), signal).expect("the child can be signalled");
        }
    }

    /// SIGKILL, to it and to whatever it started.
    pub fn kill(&mut self) {
        if self.status.is_none() {
            _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            self.status = self.child.wait().ok();
            self.dismiss_watchdog();
        }
    }

    /// SIGTERM, and how it then ended.
    #[track_caller]
    pub fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.wait()
    }

    pub fn usage(&self) -> Usage {
        Usage::of(self.pid())
    }

    fn dismiss_watchdog(&mut self) {
        _ = self.watchdog.kill();
        _ = self.watchdog.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let stderr = self.stderr();
            let tail = &stderr[stderr.floor_char_boundary(stderr.len().saturating_sub(2000))..];
            eprintln!("--- the end of the stderr of {}\n{tail}", self.name);
        }
    }
}

impl Usage {
    /// All zero where there is no `/proc`.
    pub fn of(pid: u32) -> Self {
        const TICK: Duration = Duration::from_millis(10);
        let read = |name| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
        let (stat, status) = (read("stat"), read("status"));
        let after_name = stat.rsplit(')').next().unwrap_or_default();
        let user_and_system = after_name.split_whitespace().skip(11).take(2);
        let bytes = |label| {
            let line = status.lines().find_map(|line| line.strip_prefix(label));
            line.and_then(|rest| rest.split_whitespace().next()?.parse().ok()).unwrap_or(0u64) << 10
        };
        Self {
            cpu: TICK * user_and_system.filter_map(|ticks| ticks.parse::<u32>().ok()).sum::<u32>(),
            resident_bytes: bytes("VmRSS:"),
            peak_resident_bytes: bytes("VmHWM:"),
        }
    }
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}
