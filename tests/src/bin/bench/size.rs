//! What an empty store and a very full one cost.

use std::time::{Duration, Instant};

use anyhow::ensure;
use sealpost_tests::{Api, ClosedPort, Server, id, json};

use crate::report::{self, disk_bytes, mib, millis};
use crate::rig::{Rig, for_each, subscribe};
use crate::sink::Sink;
use crate::speed::{BATCH, SMALL, one_webhook};

/// A message's limit, less room for its envelope.
pub const HUGE: usize = (1 << 20) - 256;

pub fn idle(rig: &Rig) -> anyhow::Result<()> {
    let (server, sink) = (Server::start(), Sink::start(true)?);
    sink.wait(rig.fill(&one_webhook(rig, &server, &sink, SMALL)?, 100)?)?;
    std::thread::sleep(Duration::from_secs(1));
    let before = server.process.usage();
    std::thread::sleep(rig.options.seconds);
    let after = server.process.usage();
    let share = 100.0 * (after.cpu - before.cpu).div_duration_f64(rig.options.seconds);
    report::line("sealpost", format!("CPU {share:.1}% of a core  resident {}", mib(after.resident_bytes)));
    Ok(())
}

/// Queues events behind a paused webhook, kills the server, and then delivers them all.
pub fn waiting(rig: &Rig, count: u64, bytes: usize) -> anyhow::Result<()> {
    let (mut server, sink) = (Server::start(), Sink::start(true)?);
    let webhook = subscribe(&server.api(), &sink.url(), json!({"status": "paused"}));
    let shape = rig.events(&server, "default", bytes)?;
    let shape = if bytes == SMALL { shape.batched(BATCH) } else { shape };

    let start = Instant::now();
    let count = rig.fill(&shape, rig.scaled(count))?;
    footprint(&server, "queued", format!("{count} events in {:.1?}", start.elapsed()));

    server.kill();
    let start = Instant::now();
    server.restart();
    footprint(&server, "killed", format!("ready in {:.2?}", start.elapsed()));

    let start = Instant::now();
    server.api().patch(&webhook, json!({"status": "active"})).expect(200);
    sink.wait(count)?;
    footprint(&server, "delivered", format!("all in {:.1?}", start.elapsed()));
    Ok(())
}

/// Half of the jobs are one tenant's, and what each filter looks for there is rare and old.
pub fn lists(rig: &Rig) -> anyhow::Result<()> {
    let (server, sink) = (Server::build().quick_retries().start(), Sink::start(false)?);
    let (tenants, jobs, start) = (rig.scaled(10_000), rig.scaled(1_000_000), Instant::now());
    let name = move |number| format!("tenant-{}", number % tenants);
    for_each(tenants, |number| drop(server.api().new_tenant(&name(number))));
    let big = server.api().new_tenant("big");
    let webhook = subscribe(&big, &sink.url(), json!({"events": ["rare"]}));
    let (client, _) = big.new_key(json!({}));
    let closed = ClosedPort::reserve();
    for _ in 0..10 {
        client.submit(json!({}));
        big.submit(json!({"error": "no", "callback_url": closed.url("/")}));
        big.submit(json!({"result": "yes", "callback_url": closed.url("/")}));
        big.post(&format!("/v1/jobs/{}/cancel", id(&big.submit(json!({})))), "{}").expect(200);
        big.publish("rare", json!({}));
    }
    let early = jiff::Timestamp::now();

    let submit = format!(r#"{{"kind":"split","callback_url":"{}","result":{{{{data}}}}}}"#, sink.url());
    let shape = rig.shape(&(server.url() + "/v1/jobs"), &submit, 256)?;
    let shape =
        shape.varying("sealpost-tenant", move |n| if n % 2 == 0 { "big".into() } else { name(n / 2) });
    sink.wait(10 + rig.fill(&shape, jobs)?)?;
    footprint(&server, "filled", format!("{tenants} tenants and {jobs} jobs in {:.0?}", start.elapsed()));

    let middle = big.get("/v1/jobs?order=asc&limit=250").expect(200)["next_cursor"].take();
    let paths = [
        "/v1/tenants",
        "/v1/tenants?order=asc",
        "/v1/jobs",
        "/v1/jobs?limit=250",
        &format!("/v1/jobs?order=asc&cursor={}", middle.as_str().unwrap_or_default()),
        &format!("/v1/jobs?until={early:.3}"),
        &format!("/v1/jobs?since={early:.3}&order=asc"),
        "/v1/jobs?status=running",
        "/v1/jobs?status=succeeded",
        "/v1/jobs?status=failed",
        "/v1/jobs?status=cancelled",
        "/v1/jobs?callback_status=pending",
        "/v1/jobs?callback_status=delivered",
        "/v1/jobs?callback_status=failed",
        "/v1/jobs?status=succeeded&callback_status=failed",
        "/v1/events",
        "/v1/events?type=rare",
        "/v1/deliveries",
        "/v1/deliveries?status=pending",
        "/v1/deliveries?status=failed",
        &format!("{webhook}/deliveries"),
    ];
    paths.into_iter().try_for_each(|path| time_list(&big, path, ""))?;
    time_list(&server.api().tenant(&name(0)), "/v1/jobs", " in a small tenant")?;
    time_list(&client, "/v1/jobs", " with a key that sees only its own")
}

fn time_list(api: &Api, path: &str, note: &str) -> anyhow::Result<()> {
    let (mut times, mut items) = (Vec::new(), 0);
    for _ in 0..21 {
        let start = Instant::now();
        let answer = api.get(path);
        times.push(start.elapsed());
        ensure!(answer.is_success(), "{answer:?}");
        items = answer.json()["data"].as_array().map_or(0, Vec::len);
    }
    let first = millis(times[0]);
    times.sort();
    report::line(
        "",
        format!("first {first:>9}  median {:>9}  {items:>3} items  {path}{note}", millis(times[10])),
    );
    Ok(())
}

fn footprint(server: &Server, label: &str, what: String) {
    let usage = server.process.usage();
    let (resident, peak) = (mib(usage.resident_bytes), mib(usage.peak_resident_bytes));
    report::line(
        label,
        format!("{what}  resident {resident}  peak {peak}  disk {}", mib(disk_bytes(&server.data_dir()))),
    );
}
