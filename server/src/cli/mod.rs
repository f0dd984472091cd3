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

use clap::{CommandFactory, Parser, Subcommand};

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
    let command = Cli::parse().command;
    let runtime = tokio::runtime::Runtime::new().map_err(anyhow::Error::from);
    runtime.and_then(|runtime| runtime.block_on(run(command))).unwrap_or_else(|error| exit::report(&error))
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
