//! The commands that talk to a server, run as a user runs them.

mod api;
mod backup;
mod demo;
mod listen;
mod send;
mod signatures;

use std::process::Command;

use sealpost_tests::{ADMIN_KEY, Process, Server, Value, sealpost};

/// A command that has ended.
#[derive(Debug)]
struct Run {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Run {
    fn of(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        Self::wait(&mut Process::spawn_with_input(command, input.as_ref()))
    }

    fn wait(process: &mut Process) -> Self {
        Self { code: process.wait().code(), stdout: process.stdout(), stderr: process.stderr() }
    }

    #[track_caller]
    fn expect(self, code: i32, words: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{self:?}");
        for words in words {
            assert!(self.stderr.contains(words), "no {words:?} in {:?}", self.stderr);
        }
        self
    }

    #[track_caller]
    fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }
}

/// A command aimed at `server`, in its temporary folder.
fn command(server: &Server, words: &[&str]) -> Command {
    let mut command = aimed_at(&server.url(), words);
    command.current_dir(server.setup.path(""));
    command
}

fn aimed_at(url: &str, words: &[&str]) -> Command {
    let mut command = sealpost();
    command.args(words).env("SEALPOST_URL", url).env("SEALPOST_KEY", ADMIN_KEY);
    command
}

fn run(server: &Server, words: &[&str]) -> Run {
    Run::of(&mut command(server, words), "")
}

#[test]
fn every_command_has_plain_help_with_an_example() {
    for name in ["demo", "send", "api", "listen", "sign", "verify", "backup", "restore", "completions"] {
        let help = Run::of(sealpost().args([name, "--help"]), "").expect(0, &[]).stdout;
        let (_, examples) = help.split_once("Example").expect(name);
        assert!(examples.contains(&format!("sealpost {name}")) && !help.contains('\x1b'), "{help}");
        Run::of(sealpost().args([name, "--no-such-flag"]), "").expect(2, &["--no-such-flag"]);
    }
}

#[test]
fn bash_completes_a_flag() {
    let script = Run::of(sealpost().args(["completions", "bash"]), "").expect(0, &[]).stdout;
    let ask =
        "COMP_WORDS=(sealpost listen --reg); COMP_CWORD=2; _sealpost sealpost --reg listen; echo $COMPREPLY";
    assert_eq!(Run::of(&mut Command::new("bash"), script + ask).stdout, "--register\n");
}
