//! The command line: flags, commands, and the wiring of the layers below.

mod data_dir;
mod flags;
mod serve;
mod server;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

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
}

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    let runtime = tokio::runtime::Runtime::new().map_err(anyhow::Error::from);
    runtime.and_then(|runtime| runtime.block_on(run(command))).unwrap_or_else(|error| {
        eprintln!("sealpost: {error:#}");
        ExitCode::FAILURE
    })
}

async fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Serve(flags) => serve::run(*flags).await,
    }
}
