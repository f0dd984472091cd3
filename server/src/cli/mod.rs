//! The command line: flags, commands, and the wiring of the layers below.

mod api;
mod backup;
mod client;
mod completions;
mod data_dir;
mod demo;
mod exit;
mod flags;
mod inbox;
mod input;
mod listen;
mod restore;
mod send;
mod serve;
mod server;
mod sign;
mod signals;
mod signing;
mod terminal;
mod verify;

use std::process::ExitCode;

use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand};

/// Signs, delivers and retries webhooks and job callbacks, from one binary.
#[derive(Parser)]
#[command(name = "sealpost", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    #[command(after_help = flags::AFTER_HELP)]
    Serve(Box<flags::Flags>),
    Demo(demo::Flags),
    Send(send::Flags),
    Api(api::Flags),
    Listen(listen::Flags),
    Sign(sign::Flags),
    Verify(verify::Flags),
    Backup(backup::Flags),
    Restore(restore::Flags),
    Completions(completions::Flags),
}

pub fn main() -> ExitCode {
    let matches =
        Cli::command().mut_subcommands(|command| command.mut_args(ignore_empty_variable)).get_matches();
    let command = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command;
    let runtime = tokio::runtime::Runtime::new().map_err(anyhow::Error::from);
    runtime.and_then(|runtime| runtime.block_on(run(command))).unwrap_or_else(|error| exit::report(&error))
}

/// Compose files and unit files write `NAME=` for a setting that is left alone.
fn ignore_empty_variable(flag: Arg) -> Arg {
    let value = flag.get_env().and_then(std::env::var_os);
    if value.is_some_and(|value| value.is_empty()) { flag.env(None) } else { flag }
}

async fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Serve(flags) => return serve::run(*flags).await,
        Command::Send(flags) => return flags.run().await,
        Command::Sign(flags) => return Ok(flags.run()),
        Command::Verify(flags) => return Ok(flags.run()),
        Command::Demo(flags) => flags.run().await?,
        Command::Api(flags) => flags.run().await?,
        Command::Listen(flags) => flags.run().await?,
        Command::Backup(flags) => flags.run().await?,
        Command::Restore(flags) => flags.run().await?,
        Command::Completions(flags) => flags.run(Cli::command())?,
    }
    Ok(ExitCode::SUCCESS)
}
