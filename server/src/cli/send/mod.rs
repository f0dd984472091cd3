//! `sealpost send`: events from arguments, a file or stdin.

mod batches;
mod events;
mod values;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{anyhow, bail, ensure};
use indicatif::ProgressBar;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::batches::{Publisher, Tally};
use self::events::{Event, Wrapper};
use self::values::Flaw;
use super::client::Target;
use super::input::Input;
use super::terminal::{self, counted, escaped_line};
use super::{exit, signals};
use crate::model::time::Timestamp;

const EXAMPLES: &str = r#"A file holds JSON Lines, one JSON value, or an array of events. Events go in order, and
sending stops at the first bad one. Unless stdout is a terminal, it gets a JSON line for each event.

Examples:
  sealpost send invoice.paid '{"total": 12}'
  sealpost send events.jsonl                  each line is {"type": "...", "data": ...}
  sealpost send user.created @users.jsonl     each line is the data of one event
  export-orders | sealpost send order.placed --tenant acme"#;

/// Publish events from arguments, a file or stdin
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// The type of the events, or a .json, .jsonl or .ndjson file of whole events
    #[arg(value_name = "TYPE|FILE")]
    subject: Option<String>,
    /// The data: JSON, @FILE, or - for stdin, which is the default
    #[arg(allow_negative_numbers = true)]
    data: Option<String>,
    /// Read this file: whole events, or with TYPE their data
    #[arg(short, long, conflicts_with = "data")]
    file: Option<PathBuf>,
    /// Leave out the first N events, to go on after a failure
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    skip: u64,
    /// Send the data as the whole body, with no envelope
    #[arg(long, help_heading = "With TYPE")]
    payload: bool,
    /// The events' channels
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "With TYPE")]
    channel: Vec<String>,
    /// Hold the events until this RFC 3339 time
    #[arg(long, value_name = "TIME", help_heading = "With TYPE")]
    deliver_at: Option<Timestamp>,
    /// Make the same command safe to run again for 24 hours
    #[arg(long, value_name = "KEY", help_heading = "With TYPE")]
    idempotency_key: Option<String>,
    #[command(flatten)]
    target: Target,
}

impl Flags {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (event_type, input) = self.input()?;
        let wrapper = self.wrapper(event_type)?;
        let interrupted = signals::interruption()?;
        let mut publisher = Publisher::new(self.target.client()?, interrupted.clone());
        let pieces = events::read(input.reader, wrapper, self.skip);
        let bar = if input.name.is_some() {
            terminal::progress("sending", input.length)
        } else {
            ProgressBar::hidden()
        };

        let result = pump(pieces, &mut publisher, &interrupted, bar).await;
        let line = publisher.next_line().or(publisher.flaw.as_ref().map(|flaw| flaw.line));
        let error = match (result, publisher.flaw, &input.name) {
            (Err(error), ..) => error,
            (_, Some(flaw), Some(name)) => anyhow!("{name}, line {}: {}", flaw.line, flaw.detail),
            (_, Some(flaw), None) => anyhow!("{}", flaw.detail),
            (_, None, name) if publisher.tally.sent == 0 => {
                let after =
                    if self.skip > 0 { format!(" after the first {}", self.skip) } else { String::new() };
                anyhow!("{} holds no events{after}", name.as_deref().unwrap_or("the data"))
            }
            _ => {
                terminal::note(summary(&publisher.tally));
                return Ok(ExitCode::SUCCESS);
            }
        };
        let code = exit::report(&error);
        terminal::note(self.statement(&publisher.tally, line));
        Ok(code)
    }

    fn input(&self) -> anyhow::Result<(Option<&str>, Input)> {
        let subject = self.subject.as_deref();
        let input = match (subject, &self.data, &self.file) {
            (_, _, Some(file)) => Input::file(file)?,
            (_, Some(data), _) => Input::argument(data)?,
            (Some(text), ..) if text == "-" || text.starts_with(['@', '{', '[']) => {
                return Ok((None, Input::argument(text)?));
            }
            (Some(path), ..) if is_file_name(path) => return Ok((None, Input::file(path.as_ref())?)),
            (Some(path), ..) if Path::new(path).exists() && !Path::new(path).is_dir() => {
                bail!(
                    "{path} could be a file or an event type; write `--file {path}`, or `{path} -` to read stdin"
                )
            }
            _ if io::stdin().is_terminal() => {
                bail!("nothing to send; try `sealpost send invoice.paid '{{\"total\": 12}}'`, or see --help")
            }
            _ => Input::argument("-")?,
        };
        if let Some(path) = subject.filter(|path| is_file_name(path) && Path::new(path).is_file()) {
            bail!("{path} is a file, not an event type; send one file at a time, or pipe them in with `cat`");
        }
        Ok((subject, input))
    }

    fn wrapper(&self, event_type: Option<&str>) -> anyhow::Result<Option<Wrapper>> {
        let mut fields = serde_json::Map::new();
        if !self.channel.is_empty() {
            fields.insert("channels".to_owned(), self.channel.iter().map(|name| name.trim()).collect());
        }
        fields.extend(self.deliver_at.map(|time| ("deliver_at".to_owned(), time.to_string().into())));
        let Some(event_type) = event_type else {
            ensure!(
                fields.is_empty() && !self.payload && self.idempotency_key.is_none(),
                "--payload, --channel, --deliver-at and --idempotency-key need a TYPE; whole events carry these \
                 as their own fields"
            );
            return Ok(None);
        };
        fields.insert("type".to_owned(), event_type.into());
        let value_field = if self.payload { "payload" } else { "data" };
        Ok(Some(Wrapper { fields, value_field, idempotency_key: self.idempotency_key.clone() }))
    }

    /// What was and was not sent, when the first event not known to be sent is on `line`.
    fn statement(&self, tally: &Tally, line: Option<u64>) -> String {
        let sent = counted(tally.sent, "event was", "events were");
        let skip = self.skip + tally.sent;
        let from = line.map_or("after that".to_owned(), |line| format!("from line {line}"));
        match (tally.sent, tally.uncertain) {
            (0, 0) => "Nothing was sent.".to_owned(),
            (_, 0) => format!("{sent} sent. The rest, {from}, were not; to send them, add --skip {skip}."),
            (_, uncertain) => format!(
                "{sent} sent. The next {}, {from}, may or may not have been stored, and the rest were not; to go \
                 on, add --skip {skip}.",
                counted(uncertain, "event", "events")
            ),
        }
    }
}

/// Publishes until the input ends or has a flaw. Whatever has been read goes out without waiting for more.
async fn pump(
    mut pieces: mpsc::Receiver<Result<Vec<Event>, Flaw>>,
    publisher: &mut Publisher,
    interrupted: &CancellationToken,
    bar: ProgressBar,
) -> anyhow::Result<()> {
    loop {
        while publisher.wants_more()
            && let Ok(piece) = pieces.try_recv()
        {
            publisher.add(piece);
        }
        if publisher.next_line().is_some() {
            ensure!(!interrupted.is_cancelled(), signals::Interrupted);
            publisher.publish().await?;
            bar.set_position(publisher.tally.offset);
            bar.set_message(format!("({})", counted(publisher.tally.sent, "event", "events")));
        } else if publisher.flaw.is_some() {
            return Ok(());
        } else {
            match interrupted.run_until_cancelled(pieces.recv()).await.ok_or(signals::Interrupted)? {
                Some(piece) => publisher.add(piece),
                None => return Ok(()),
            }
        }
    }
}

fn summary(tally: &Tally) -> String {
    let what =
        if tally.sent == 1 { escaped_line(&tally.last_id) } else { counted(tally.sent, "event", "events") };
    match tally.deliveries {
        0 => format!("sent {what}; no webhook is subscribed, so nothing will be delivered"),
        deliveries => format!("sent {what}, for {}", counted(deliveries, "delivery", "deliveries")),
    }
}

fn is_file_name(text: &str) -> bool {
    [".json", ".jsonl", ".ndjson"].iter().any(|ending| text.to_ascii_lowercase().ends_with(ending))
}
