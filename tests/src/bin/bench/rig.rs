//! What every scenario is built from: the senders, the ways to load them, and the two measurements.

use std::net::IpAddr;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use sealpost_tests::{ADMIN_KEY, Api, Authority, Process, Server, Usage, Value, id, json, race};

use crate::load::{Load, generate};
use crate::options::Options;
use crate::report::{Rate, disk_bytes};
use crate::shape::{EVENT, Shape};
use crate::sink::{SECRET, Sink};

/// The rate at which latency is measured.
const STEADY_RATE: u32 = 200;

pub struct Rig {
    pub options: Options,
    /// Where another sender has been told to deliver.
    other: Option<Sink>,
}

/// A running sender, how to publish to it, and where that arrives.
pub struct Subject<'a> {
    pub shape: Shape,
    pub sink: &'a Sink,
    pub pids: Vec<u32>,
    pub folder: Option<PathBuf>,
    /// Deliveries for each message.
    pub fanout: u64,
}

impl Rig {
    pub fn new(options: Options) -> anyhow::Result<Self> {
        let cores = std::thread::available_parallelism()?;
        let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
        let load = load.split(' ').next().unwrap_or_default();
        println!(
            "{cores} cores (load {load}), {} connections, {:?} a measurement",
            options.connections, options.seconds
        );
        if options.scale != 1.0 {
            println!("Every count below is multiplied by {}.", options.scale);
        }
        let other = options.sender_url.is_some().then(|| set_up_other(&options)).transpose()?;
        Ok(Self { options, other })
    }

    pub fn scaled(&self, count: u64) -> u64 {
        ((count as f64 * self.options.scale) as u64).max(1)
    }

    pub fn shape(&self, url: &str, template: &str, bytes: usize) -> anyhow::Result<Shape> {
        let shape = Shape::new(url, template, bytes, self.options.seed)?;
        shape.header("authorization", &format!("Bearer {ADMIN_KEY}"))
    }

    pub fn events(&self, server: &Server, tenant: &str, bytes: usize) -> anyhow::Result<Shape> {
        self.shape(&(server.url() + "/v1/events"), EVENT, bytes)?.header("sealpost-tenant", tenant)
    }

    pub fn relay<'a>(&self, sink: &'a Sink, bytes: usize) -> anyhow::Result<(Process, Subject<'a>)> {
        let mut command = Command::new(std::env::current_exe()?);
        let root = Authority::trusted().pem();
        let mut relay = Process::spawn_with_input(command.args(["--relay-to", &sink.url()]), root.as_bytes());
        let shape = self.shape(&relay.wait_for_line("listening on "), EVENT, bytes)?;
        let pids = vec![relay.pid()];
        Ok((relay, Subject { shape, sink, pids, folder: None, fanout: 1 }))
    }

    pub fn other(&self, bytes: usize) -> anyhow::Result<Option<Subject<'_>>> {
        let Some((url, sink)) = self.options.sender_url.as_ref().zip(self.other.as_ref()) else {
            return Ok(None);
        };
        let mut shape = Shape::new(&url.to_string(), &self.options.sender_body, bytes, self.options.seed)?;
        for header in &self.options.sender_header {
            let (name, value) = header.split_once(':').context("--sender-header takes `Name: value`")?;
            shape = shape.header(name, value)?;
        }
        Ok(Some(Subject { shape, sink, pids: self.options.sender_pid.clone(), folder: None, fanout: 1 }))
    }

    /// Publishes at least `count` messages at full speed, and returns how many.
    pub fn fill(&self, shape: &Shape, count: u64) -> anyhow::Result<u64> {
        let connections = (self.options.connections / shape.messages.min(16) as u32).max(1);
        generate(shape, connections, Load::Messages(count))
    }

    /// Full load, after a warm-up. The clock stops when all that was accepted has arrived.
    pub fn rate(&self, subject: &Subject) -> anyhow::Result<Rate> {
        let run = |duration| {
            let (before, start) = (subject.sink.count(), Instant::now());
            let accepted = generate(&subject.shape, self.options.connections, Load::For(duration))?;
            let publishing = start.elapsed();
            subject.sink.wait(before + accepted * subject.fanout)?;
            anyhow::Ok((accepted as f64, publishing, start.elapsed()))
        };
        let usage = || subject.pids.iter().map(|pid| Usage::of(*pid));
        let cpu = || usage().map(|usage| usage.cpu).sum::<Duration>();
        run(self.options.seconds / 5)?;
        let cpu_before = cpu();
        let (accepted, publishing, whole) = run(self.options.seconds)?;
        let deliveries = accepted * subject.fanout as f64;
        Ok(Rate {
            delivered: deliveries / whole.as_secs_f64(),
            accepted: accepted / publishing.as_secs_f64(),
            cpu_per_delivery: (cpu() - cpu_before).div_f64(deliveries.max(1.0)),
            peak_bytes: usage().map(|usage| usage.peak_resident_bytes).sum(),
            disk_bytes: subject.folder.as_deref().map_or(0, disk_bytes),
        })
    }

    /// The median of `--rounds` of each measurement. They take turns, since a shared machine's speed drifts.
    pub fn medians(&self, measures: &[&dyn Fn() -> anyhow::Result<Rate>]) -> anyhow::Result<Vec<Rate>> {
        let mut all = vec![Vec::new(); measures.len()];
        for _ in 0..self.options.rounds {
            for (rates, measure) in all.iter_mut().zip(measures) {
                rates.push(measure()?);
            }
        }
        let median = |mut rates: Vec<Rate>| {
            rates.sort_by(|a, b| a.delivered.total_cmp(&b.delivered));
            rates[rates.len() / 2]
        };
        Ok(all.into_iter().map(median).collect())
    }

    /// From publish to arrival at a steady rate, shortest first.
    pub fn delays(&self, shape: &Shape, sink: &Sink, duration: Duration) -> anyhow::Result<Vec<Duration>> {
        sink.time(|| generate(shape, 8, Load::Paced { a_second: STEADY_RATE, duration }))
    }
}

impl<'a> Subject<'a> {
    pub fn sealpost(server: &Server, shape: Shape, sink: &'a Sink) -> Self {
        Self { shape, sink, pids: vec![server.process.pid()], folder: Some(server.data_dir()), fanout: 1 }
    }
}

/// Registers a webhook with these fields besides its URL and secret, and returns its path in the API.
pub fn subscribe(api: &Api, url: &str, mut fields: Value) -> String {
    (fields["url"], fields["secret"]) = (json!(url), json!(SECRET));
    format!("/v1/webhooks/{}", id(&api.webhook(fields)))
}

/// Calls `work` with each number below `count`, several at a time so that their commits are shared.
pub fn for_each(count: u64, work: impl Fn(u64) + Sync) {
    const THREADS: usize = 16;
    race(THREADS, |first| (first as u64..count).step_by(THREADS).for_each(&work));
}

fn set_up_other(options: &Options) -> anyhow::Result<Sink> {
    let url = options.sender_url.as_ref().context("no --sender-url")?;
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    ensure!(url.scheme_str() == Some("http"), "--sender-url must start with http://, not {url}");
    ensure!(
        is_local || options.allow_remote,
        "{host} is not loopback; to put it under load, pass --allow-remote"
    );

    let (sink, root) = (Sink::start(false)?, std::env::temp_dir().join("sealpost-bench-root.pem"));
    std::fs::write(&root, Authority::trusted().pem())?;
    let mut setup = Command::new("sh");
    setup.arg("-c").args(&options.sender_setup).env("RECEIVER_URL", sink.url()).env("RECEIVER_CA", root);
    ensure!(setup.status()?.success(), "--sender-setup failed");
    Ok(sink)
}
