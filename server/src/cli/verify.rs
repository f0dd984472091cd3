//! `sealpost verify`: whether a saved request is genuine, and if not, the likely mistake.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use console::style;
use sealpost_core::{HeaderLines, SavedRequest, Webhook};
use serde_json::json;

use super::signing::{self, Signing};
use super::terminal::say;

const EXAMPLES: &str = "\
The secret comes from SEALPOST_SECRET or --secret-file.
The exit code is 0 if the request is genuine, 1 if it is not, and 2 if an input cannot be used.

Examples:
  sealpost verify request.http
  sealpost verify --ignore-age --scheme stripe request.http
  sealpost verify --headers headers.txt --now 2027-01-02T09:30:00Z body.json
  sealpost verify --scheme github -H 'X-Hub-Signature-256: sha256=...' < body.json";

/// Check a saved request's signature, in any scheme, and name the likely mistake
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// A raw HTTP request, or with --headers or -H only its body; - is stdin
    #[arg(default_value = "-")]
    file: PathBuf,
    /// A file of `Name: value` lines
    #[arg(long, value_name = "FILE")]
    headers: Option<PathBuf>,
    /// One header; it may be repeated
    #[arg(short = 'H', long, value_name = "NAME: VALUE", conflicts_with = "headers")]
    header: Vec<String>,
    /// The time to judge the timestamp by, in Unix seconds or RFC 3339 [default: now]
    #[arg(long, value_name = "TIME", value_parser = signing::unix_seconds)]
    now: Option<u64>,
    /// How far the timestamp may be from now, either way
    #[arg(long, value_name = "SECONDS", default_value_t = Webhook::DEFAULT_TOLERANCE)]
    tolerance: u64,
    /// Check the signature alone, however old it is
    #[arg(long, conflicts_with_all = ["now", "tolerance"])]
    ignore_age: bool,
    /// Print the verdict as JSON: ok, code and hint
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    signing: Signing,
}

impl Flags {
    pub fn run(self) -> ExitCode {
        signing::exit_code(self.verify())
    }

    fn verify(&self) -> anyhow::Result<ExitCode> {
        self.signing.ensure_one_stdin(&[Some(&self.file), self.headers.as_deref()])?;
        let keys = self.signing.keys()?;
        let tolerance = if self.ignore_age { u64::MAX } else { self.tolerance };
        let webhook = self.signing.webhook(&keys)?.with_tolerance(tolerance);

        let lines = self.header_lines()?;
        let mut file = signing::read(&self.file)?;
        let SavedRequest { headers, body } = match &lines {
            Some((name, lines)) => {
                SavedRequest { headers: HeaderLines::parse(lines).context(name.clone())?, body: &file }
            }
            None => SavedRequest::parse(&mut file)
                .context("the input is not a raw HTTP request (for a body alone, give --headers or -H)")?,
        };

        let verdict = webhook.explain(|name| headers.get(name), body, self.now.unwrap_or_else(signing::now));
        let (code, hint) = (verdict.error.map(|error| error.code()), verdict.hint.to_string());
        match code {
            _ if self.json => say(json!({"ok": code.is_none(), "code": code, "hint": hint})),
            None => say(style("valid").green()),
            Some(code) => say(format_args!("{}: {code}\n{hint}", style("rejected").red())),
        }
        Ok(if code.is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// The headers, if they were given apart from the body, and a name for where they came from.
    fn header_lines(&self) -> anyhow::Result<Option<(String, Vec<u8>)>> {
        Ok(match &self.headers {
            Some(path) => Some((path.display().to_string(), signing::read(path)?)),
            None if self.header.is_empty() => None,
            None => Some(("-H".to_owned(), self.header.join("\n").into_bytes())),
        })
    }
}
