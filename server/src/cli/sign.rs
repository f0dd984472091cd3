//! `sealpost sign`: the headers that a sender would put on a body.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use super::signing::{self, Signing};

const EXAMPLES: &str = "\
The secret comes from SEALPOST_SECRET or --secret-file. The exit code is 2 if an input cannot be used.

Examples:
  sealpost sign body.json > headers.txt
  curl -H @headers.txt --json @body.json http://localhost:3000/webhooks
  printf 'Hello, World!' | sealpost sign --scheme github
  sealpost sign --secret-file secrets.txt --id msg_1 --timestamp 1700000000 body.json
  sealpost sign --request body.json | sealpost verify";

/// Print the signature headers for a body, in any scheme
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// The body, signed byte for byte; - is stdin
    #[arg(default_value = "-", value_name = "FILE")]
    body: PathBuf,
    /// The message id [default: a new one]
    #[arg(long)]
    id: Option<String>,
    /// When it is signed, in Unix seconds or RFC 3339 [default: now]
    #[arg(long, value_name = "TIME", value_parser = signing::unix_seconds)]
    timestamp: Option<u64>,
    /// Print a whole HTTP request, with the body
    #[arg(long)]
    request: bool,
    #[command(flatten)]
    signing: Signing,
}

impl Flags {
    pub fn run(self) -> ExitCode {
        signing::exit_code(self.sign().map(|()| ExitCode::SUCCESS))
    }

    fn sign(&self) -> anyhow::Result<()> {
        self.signing.ensure_one_stdin(&[Some(&self.body)])?;
        let keys = self.signing.keys()?;
        let webhook = self.signing.webhook(&keys)?;
        let body = signing::read(&self.body)?;
        let id = self.id.clone().unwrap_or_else(|| format!("msg_{:032x}", rand::random::<u128>()));
        let signed = webhook.sign(&id, self.timestamp.unwrap_or_else(signing::now), &body)?;

        let end = if self.request { "\r\n" } else { "\n" };
        let headers: String = signed.headers().map(|(name, value)| format!("{name}: {value}{end}")).collect();
        let mut stdout = io::stdout().lock();
        let written = if self.request {
            let length = body.len();
            write!(
                stdout,
                "POST / HTTP/1.1{end}host: localhost{end}content-length: {length}{end}{headers}{end}"
            )
            .and_then(|()| stdout.write_all(&body))
        } else {
            stdout.write_all(headers.as_bytes())
        };
        written.and_then(|()| stdout.flush()).context("cannot write to stdout")
    }
}
