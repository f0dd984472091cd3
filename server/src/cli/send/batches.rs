//! Publishes events in order, a batch at a time, so that what was sent is always the start of the input.

use std::collections::VecDeque;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, Method, StatusCode};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::events::Event;
use super::values::Flaw;
use crate::cli::client::{Client, Refused, Unreachable};
use crate::model::limits::{BATCH_BYTES, BATCH_EVENTS};

/// How long a batch is offered again to a server that is busy or restarting.
const PERSISTENCE: Duration = Duration::from_secs(15);
const RETRY_GAP: Duration = Duration::from_millis(500);
const OPENING: &[u8] = br#"{"events":["#;
const CLOSING: &[u8] = b"]}";

pub struct Publisher {
    client: Client,
    interrupted: CancellationToken,
    waiting: VecDeque<Event>,
    waiting_bytes: usize,
    /// Lowered when the server finds that a batch fans out too far.
    batch_events: usize,
    /// The first bad event. Those in `waiting` come before it, and nothing after it is taken.
    pub flaw: Option<Flaw>,
    pub tally: Tally,
}

#[derive(Default)]
pub struct Tally {
    pub sent: u64,
    pub deliveries: u64,
    pub last_id: String,
    /// How far into the input the sent events reach.
    pub offset: u64,
    /// How many events after those are in a request that got no answer.
    pub uncertain: u64,
}

impl Publisher {
    pub fn new(client: Client, interrupted: CancellationToken) -> Self {
        let (waiting, tally) = (VecDeque::new(), Tally::default());
        Self { client, interrupted, waiting, waiting_bytes: 0, batch_events: BATCH_EVENTS, flaw: None, tally }
    }

    pub fn add(&mut self, piece: Result<Vec<Event>, Flaw>) {
        match piece {
            Ok(events) => {
                self.waiting_bytes += events.iter().map(|event| event.json.len()).sum::<usize>();
                self.waiting.extend(events);
            }
            Err(flaw) => self.flaw = Some(flaw),
        }
    }

    pub fn wants_more(&self) -> bool {
        self.flaw.is_none() && self.waiting.len() < self.batch_events && self.waiting_bytes < BATCH_BYTES
    }

    /// The line of the first event that is waiting.
    pub fn next_line(&self) -> Option<u64> {
        self.waiting.front().map(|event| event.line)
    }

    /// Makes one request, which sends some of what is waiting or shows how to split it.
    pub async fn publish(&mut self) -> anyhow::Result<()> {
        let (count, body) = self.batch();
        let error = match self.post(count, body).await {
            Ok(reply) => return self.record(count, &reply),
            Err(error) => error,
        };
        let Some(refused) = error.downcast_ref::<Refused>() else { return Err(error) };
        if let Some((index, detail)) = culprit(refused).filter(|(index, _)| *index < count) {
            // A batch is all or nothing, so the events before the bad one go again without it.
            self.flaw = Some(Flaw { line: self.waiting[index].line, detail });
            self.waiting.truncate(index);
        } else if count > 1
            && (refused.code == "limit_exceeded" || refused.status == StatusCode::PAYLOAD_TOO_LARGE)
        {
            self.batch_events = count / 2;
        } else {
            return Err(error);
        }
        Ok(())
    }

    fn batch(&self) -> (usize, Bytes) {
        let mut body = Vec::with_capacity(BATCH_BYTES.min(self.waiting_bytes + 2 * BATCH_EVENTS));
        body.extend_from_slice(OPENING);
        let mut count = 0;
        for event in self.waiting.iter().take(self.batch_events) {
            if body.len() + event.json.len() + CLOSING.len() > BATCH_BYTES {
                break;
            }
            body.extend_from_slice(&event.json);
            body.push(b',');
            count += 1;
        }
        body.pop();
        body.extend_from_slice(CLOSING);
        (count, body.into())
    }

    /// Every try carries the same idempotency key, so the batch is stored once at most.
    async fn post(&mut self, count: usize, body: Bytes) -> anyhow::Result<Bytes> {
        let key = format!("send-{:032x}", rand::random::<u128>()).parse()?;
        let headers = HeaderMap::from_iter([(HeaderName::from_static("idempotency-key"), key)]);
        let give_up = Instant::now() + PERSISTENCE;
        loop {
            let request = async {
                let call = self.client.call(Method::POST, "/v1/events/batch", headers.clone(), body.clone());
                self.client.collect(call.await?.into_body()).await
            };
            let error = match request.await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let (refused, unreachable) =
                (error.downcast_ref::<Refused>(), error.downcast_ref::<Unreachable>());
            // A 5xx that is not the server's own, as from a proxy, does not say what became of the request.
            let is_murky = |refused: &Refused| {
                refused.status.is_server_error()
                    && refused.code != "overloaded"
                    && refused.code != "storage_low"
            };
            if unreachable.is_some_and(|error| error.may_have_arrived) || refused.is_some_and(is_murky) {
                self.tally.uncertain = count as u64;
            }
            let gap = match refused {
                Some(refused) if matches!(refused.status.as_u16(), 502..=504) => refused.retry_after,
                None if self.tally.sent + self.tally.uncertain > 0 => None,
                _ => return Err(error),
            };
            let gap = gap.unwrap_or(RETRY_GAP).clamp(RETRY_GAP, PERSISTENCE);
            if Instant::now() > give_up || self.interrupted.run_until_cancelled(sleep(gap)).await.is_none() {
                return Err(error);
            }
        }
    }

    fn record(&mut self, count: usize, reply: &[u8]) -> anyhow::Result<()> {
        #[derive(Deserialize)]
        struct Reply<'a> {
            #[serde(borrow)]
            data: Vec<&'a RawValue>,
        }
        #[derive(Deserialize)]
        struct Accepted<'a> {
            id: &'a str,
            deliveries: u64,
        }

        let mut lines = Vec::with_capacity(reply.len());
        for item in self.client.parse::<Reply>(reply)?.data {
            let accepted: Accepted = self.client.parse(item.get().as_bytes())?;
            self.tally.deliveries += accepted.deliveries;
            accepted.id.clone_into(&mut self.tally.last_id);
            writeln!(lines, "{item}")?;
        }
        for event in self.waiting.drain(..count) {
            self.waiting_bytes -= event.json.len();
            self.tally.offset = event.offset;
        }
        self.tally.sent += count as u64;
        self.tally.uncertain = 0;
        let mut stdout = io::stdout();
        let written = if stdout.is_terminal() { Ok(()) } else { stdout.write_all(&lines) };
        match written {
            // A reader that has seen enough is no reason to leave the rest unsent.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                anyhow::bail!("cannot write to stdout: {error}")
            }
            _ => Ok(()),
        }
    }
}

/// Which event of the batch was refused, and why in words that do not speak of a batch.
fn culprit(refused: &Refused) -> Option<(usize, String)> {
    let (index, _) = refused.field.as_deref()?.strip_prefix("events[")?.split_once(']')?;
    let detail = [": ", "."]
        .iter()
        .fold(refused.detail.clone(), |detail, joint| detail.replace(&format!("events[{index}]{joint}"), ""));
    Some((index.parse().ok()?, detail))
}
