//! The command line.

use std::time::Duration;

use clap::{Parser, ValueEnum};
use http::Uri;

/// Measures Sealpost beside a relay that stores nothing. With no scenario, runs those from `small` to `idle`.
#[derive(Parser)]
#[command(name = "tests/bench", bin_name = "tests/bench")]
pub struct Options {
    scenario: Vec<Scenario>,
    /// Run every scenario
    #[arg(long, conflicts_with = "scenario")]
    all: bool,
    /// How long each measurement lasts
    #[arg(long, default_value = "5", value_parser = seconds)]
    pub seconds: Duration,
    /// Repeat each rate measurement, on a new server, and report the median
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    pub rounds: u8,
    /// Publishing connections
    #[arg(long, default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..))]
    pub connections: u32,
    /// Multiplies every count that a scenario names: 0.01 for a trial, 10 for ten times the usual
    #[arg(long, default_value_t = 1.0)]
    pub scale: f64,
    /// Chooses the bodies
    #[arg(long, default_value_t = 1)]
    pub seed: u64,

    /// Also measure the sender that takes events at this http:// URL, in `small`, `large` and `latency`
    #[arg(long, help_heading = "Another sender", requires = "sender_setup")]
    pub sender_url: Option<Uri>,
    /// A shell command that points the sender at $RECEIVER_URL, whose root certificate is in the file $RECEIVER_CA
    #[arg(long, help_heading = "Another sender", requires = "sender_url")]
    pub sender_setup: Option<String>,
    /// `Name: value`, sent with each event; may be repeated
    #[arg(long, help_heading = "Another sender")]
    pub sender_header: Vec<String>,
    /// The request's body, with {{data}} where the event's JSON goes
    #[arg(long, help_heading = "Another sender", default_value = crate::shape::EVENT)]
    pub sender_body: String,
    /// Its processes, comma-separated, to count their CPU and memory
    #[arg(long, help_heading = "Another sender", value_delimiter = ',')]
    pub sender_pid: Vec<u32>,
    /// Permit a --sender-url that is not on loopback
    #[arg(long, help_heading = "Another sender")]
    pub allow_remote: bool,

    /// Be the relay.
    #[arg(long, hide = true)]
    pub relay_to: Option<Uri>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, ValueEnum)]
pub enum Scenario {
    /// 1 KiB events, one a request, to one webhook
    Small,
    /// The same with 20 KiB events
    Large,
    /// Each event goes to 10 webhooks
    Fanout,
    /// A tenant with 1,000 webhooks, of which one matches
    Webhooks,
    /// 1,000 busy tenants
    Tenants,
    /// Submit a job, end it, and receive its callback
    Jobs,
    /// An idempotency key on every request
    Idempotency,
    /// 100 events a request
    Batch,
    /// From publish to arrival, at 200 events a second
    Latency,
    /// CPU and memory with nothing to do
    Idle,
    /// 1 KiB events on top of 5 million delivered ones
    History,
    /// Each list and filter, with 10,000 tenants and a million jobs
    Lists,
    /// A million waiting 1 KiB events: memory, and time to ready after a kill
    Waiting,
    /// The same with 2,000 events of 1 MiB
    Huge,
    /// A healthy webhook beside 200 that never answer, with 100 deliveries waiting on each
    Hanging,
    /// A healthy webhook beside another tenant's backlog of a million
    Backlog,
    /// A healthy webhook beside a replay of 100,000, with a kill half-way
    Replay,
}

impl Options {
    pub fn scenarios(&self) -> Vec<Scenario> {
        if !self.scenario.is_empty() {
            return self.scenario.clone();
        }
        let every = Scenario::value_variants().iter().copied();
        every.filter(|scenario| self.all || *scenario <= Scenario::Idle).collect()
    }
}

fn seconds(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}
