//! `sealpost completions`.

use std::io::{self, Write};

use clap_complete::Shell;

const EXAMPLES: &str = "\
Examples:
  source <(sealpost completions bash)
  sealpost completions zsh > ~/.zfunc/_sealpost
  sealpost completions fish > ~/.config/fish/completions/sealpost.fish";

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    shell: Shell,
}

impl Flags {
    pub fn run(self, mut command: clap::Command) -> anyhow::Result<()> {
        // The generator panics if its output fails, so it does not write to stdout itself.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "sealpost", &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}
