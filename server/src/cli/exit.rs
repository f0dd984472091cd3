//! How a failure ends the process: a line on stderr, and a code that a script can tell apart.

use std::process::ExitCode;

use super::client::Unreachable;
use super::signals::Interrupted;
use super::terminal::note;

/// clap exits with 2 for a bad command line.
const UNREACHABLE: u8 = 3;

pub fn report(error: &anyhow::Error) -> ExitCode {
    note(format_args!("sealpost: {error:#}"));
    match error {
        _ if error.is::<Unreachable>() => UNREACHABLE.into(),
        _ if error.is::<Interrupted>() => Interrupted::EXIT_CODE.into(),
        _ => ExitCode::FAILURE,
    }
}
