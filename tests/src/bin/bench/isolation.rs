//! How long a healthy webhook's events take while others are in trouble.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sealpost_tests::{Receiver, Reply, Server, json, wait_until};

use crate::report::{self, mib};
use crate::rig::{Rig, for_each, subscribe};
use crate::sink::{Sink, wait_for_count};
use crate::speed::{BATCH, SMALL};

/// The healthy webhook is in the very tenant that has the hanging ones.
pub fn hanging(rig: &Rig) -> anyhow::Result<()> {
    let (server, healthy, silent) = (Server::start(), Sink::start(true)?, Receiver::tls());
    silent.stop_recording();
    silent.always(Reply::hang());
    let api = server.api();
    subscribe(&api, &healthy.url(), json!({"events": ["invoice.paid"]}));
    for_each(rig.scaled(200).min(999), |number| {
        subscribe(&api, &silent.url(&format!("/{number}")), json!({"events": ["stuck"]}));
    });
    for_each(100, |number| drop(api.publish("stuck", json!({"number": number}))));

    // Long enough to see the first attempts time out and the next ones start.
    let duration = rig.options.seconds * 3;
    let delays = rig.delays(&rig.events(&server, "default", SMALL)?, &healthy, duration)?;
    show(&server, "healthy", &delays);
    report::line(
        "hanging",
        format!("{} attempts, {} at once at most", silent.count(), silent.most_at_once()),
    );
    Ok(())
}

/// The backlog drains as fast as its receiver takes it, so it competes for the CPU and the disk too.
pub fn backlog(rig: &Rig) -> anyhow::Result<()> {
    let (server, healthy, flooded) = (Server::start(), Sink::start(true)?, Sink::start(true)?);
    subscribe(&server.api(), &healthy.url(), json!({}));
    let busy = server.api().new_tenant("busy");
    let webhook = subscribe(&busy, &flooded.url(), json!({"status": "paused"}));
    let count = rig.fill(&rig.events(&server, "busy", SMALL)?.batched(BATCH), rig.scaled(1_000_000))?;

    let shape = rig.events(&server, "default", SMALL)?;
    busy.patch(&webhook, json!({"status": "active"})).expect(200);
    show(&server, "healthy", &rig.delays(&shape, &healthy, rig.options.seconds)?);
    report::line("backlog", format!("{} of {count} went out meanwhile", flooded.count()));
    Ok(())
}

pub fn replay(rig: &Rig) -> anyhow::Result<()> {
    let (mut server, healthy, receiver) = (Server::start(), Sink::start(true)?, Receiver::tls());
    receiver.stop_recording();
    receiver.always(Reply::status(500));
    subscribe(&server.api(), &healthy.url(), json!({}));
    let (busy, since) = (server.api().new_tenant("busy"), jiff::Timestamp::now() - Duration::from_secs(1));
    let webhook = subscribe(&busy, &receiver.url("/"), json!({"retries": []}));
    let count = rig.fill(&rig.events(&server, "busy", SMALL)?.batched(BATCH), rig.scaled(100_000))?;
    wait_for_count(count, || receiver.count() as u64)?;
    wait_until("every delivery to fail", || {
        busy.get("/v1/deliveries?status=pending").json()["data"] == json!([])
    });
    report::line(
        "failed",
        format!("{count} deliveries  resident {}", mib(server.process.usage().resident_bytes)),
    );

    let seen = Arc::new(Mutex::new(HashSet::new()));
    let (arrived, failures) = (seen.clone(), receiver.count());
    receiver.respond(move |request| {
        arrived.lock().insert(request.id().to_owned());
        Reply::ok()
    });
    let start = Instant::now();
    busy.post(&format!("{webhook}/replay"), json!({"since": since.to_string()})).expect(202);
    let seen = || seen.lock().len() as u64;
    show(&server, "first half", &delays_until(rig, &server, &healthy, count / 2, seen)?);
    let killed_at = seen();
    server.restart();
    show(&server, "the rest", &delays_until(rig, &server, &healthy, count, seen)?);
    let repeats = receiver.count() - failures - count as usize;
    report::line(
        "replayed",
        format!("{count} in {:.1?}, killed at {killed_at}, {repeats} sent twice", start.elapsed()),
    );
    Ok(())
}

/// Times healthy events in short rounds, until `count` reaches `wanted`.
fn delays_until(
    rig: &Rig,
    server: &Server,
    healthy: &Sink,
    wanted: u64,
    count: impl Fn() -> u64 + Sync,
) -> anyhow::Result<Vec<Duration>> {
    let shape = rig.events(server, "default", SMALL)?;
    std::thread::scope(|scope| {
        let (waiting, mut delays) = (scope.spawn(|| wait_for_count(wanted, &count)), Vec::new());
        while delays.is_empty() || !waiting.is_finished() {
            delays.extend(rig.delays(&shape, healthy, Duration::from_millis(100))?);
        }
        delays.sort();
        waiting.join().expect("waiting does not panic").map(|()| delays)
    })
}

fn show(server: &Server, label: &str, delays: &[Duration]) {
    let peak = mib(server.process.usage().peak_resident_bytes);
    report::line(label, format!("{}  peak {peak}", report::percentiles(delays)));
}
