//! A disk that fills, empties and stops answering.

use std::time::{Duration, Instant};

use rand::distr::{Alphanumeric, SampleString};
use sealpost_tests::*;

use crate::audit::Size;
use crate::load::{Load, Mix};
use crate::rig::{Rig, setup};
use crate::volume::Volume;
use crate::{report, seeded, setting};

#[test]
fn when_another_program_fills_the_disk_intake_stops_until_it_is_freed() {
    let Some(volume) = Volume::new(256) else { return };
    let rig = Rig::start(setup().flag("--data-dir", volume.path("data")));
    let load = Load::start(&rig, Mix::default());
    rig.take_in(300);

    volume.fill(48 << 20);
    wait_until("a 507", || load.refusals() > 0);
    assert_eq!(rig.offer(Size::TINY), 507);
    assert!(!rig.api.list("/v1/deliveries?status=pending").is_empty());
    rig.api.get("/healthz").expect(200);
    let owed = rig.audit.lock().owed();
    rig.drain();
    rig.audit.lock().assert_arrived(&owed);

    volume.empty();
    rig.take_in(300);
    load.finish();
    rig.settle_up();
}

#[test]
fn when_messages_fill_the_disk_intake_stops_until_they_are_pruned() {
    let Some(volume) = Volume::new(144) else { return };
    let mut rig = Rig::start(setup().flag("--data-dir", volume.path("data")));
    let mut taken = Vec::new();
    for round in 0..setting("FILLS", 2) {
        rig.hold(true);
        taken.push((0..).take_while(|_| rig.offer(Size::HUGE) == 202).count());
        if round % 2 == 1 {
            rig.restart();
        }
        rig.settle_up();
        rig.api.wait("/v1/events", |page| page["data"] == json!([]));
        wait_until("intake to resume", || rig.offer(Size::TINY) == 202);
    }
    rig.settle_up();
    report(format!("messages of 1 MB taken before each 507: {taken:?}"));
    assert!(taken.iter().all(|count| *count >= taken[0] / 8), "the room did not come back");
}

/// What an operator does about a low disk must not be what fills it.
#[test]
fn pruning_a_large_history_fits_in_what_the_floor_leaves() {
    let (mut random, count) = (seeded(3), setting("PRUNED", 20_000));
    let Some(volume) = Volume::new(512 + count / 500) else { return };
    let mut server = Server::build().flag("--data-dir", volume.path("data")).start();
    let event = |_| json!({"type": "a", "data": Alphanumeric.sample_string(&mut random, 1000)});
    let batch = json!({"events": Vec::from_iter((0..1000).map(event))}).to_string();
    // The answers to idempotency keys outlive the events, so sled cannot free a segment without moving them.
    for key in 0..count / 1000 {
        let call = server.api().call("POST", "/v1/events/batch").header("idempotency-key", key.to_string());
        call.body(batch.clone()).send().expect(202);
    }
    volume.fill(160 << 20);

    server.setup.set("--retention", "1ms");
    server.restart();
    let (started, mut least_free) = (Instant::now(), u64::MAX);
    let oldest = || server.api().get("/v1/events?order=asc&limit=1").expect(200)["data"][0]["id"].clone();
    while let first @ Value::String(_) = oldest() {
        wait_until("pruning to go on", || oldest() != first);
        least_free = least_free.min(volume.free_bytes());
        std::thread::sleep(Duration::from_millis(100));
    }
    report(format!(
        "{count} pruned in {:.0?}; of 160 MiB free, {} were left",
        started.elapsed(),
        least_free >> 20
    ));
    assert!(least_free > 16 << 20);
}

#[test]
fn a_disk_with_no_room_at_all_stops_the_server_and_loses_nothing() {
    let Some(volume) = Volume::new(256) else { return };
    let mut rig = Rig::start(setup().flag("--data-dir", volume.path("data")).flag("--min-free-disk", "0"));
    let load = Load::start(&rig, Mix::default());
    rig.take_in(300);

    volume.fill(0);
    let assert_names_the_cause = |process: &mut Process| {
        let (status, said) = (process.wait(), process.stderr());
        assert!(status.code() == Some(1) && said.contains("No space left on device"), "{status}: {said}");
    };
    assert_names_the_cause(&mut rig.server.process);
    // A supervisor will try again while the disk is still full.
    for _ in 0..3 {
        assert_names_the_cause(&mut rig.server.setup.spawn());
    }

    volume.empty();
    rig.restart();
    rig.take_in(100);
    load.finish();
    rig.settle_up();
}

#[test]
fn a_disk_that_stops_answering_fails_the_health_check_and_acknowledges_nothing() {
    let Some(volume) = Volume::new(256) else { return };
    let rig = Rig::start(setup().flag("--data-dir", volume.path("data")));
    let load = Load::start(&rig, Mix { publishers: 32, ..Mix::default() });
    rig.take_in(100);

    let frozen = volume.freeze();
    wait_until("/healthz to fail", || rig.api.get("/healthz").status == 503);
    let acknowledged = rig.audit.lock().acknowledged;
    settle();
    assert!(text(&rig.api.get("/healthz").problem(503)["detail"]).contains("stuck"));
    assert_eq!(rig.audit.lock().acknowledged, acknowledged);

    drop(frozen);
    wait_until("/healthz to pass", || rig.api.get("/healthz").status == 200);
    rig.take_in(100);
    load.finish();
    rig.settle_up();
}
