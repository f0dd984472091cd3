//! SIGKILL: under load, during recovery and during the first start.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rand::RngExt;
use rand::rngs::StdRng;
use sealpost_tests::*;

use crate::audit::Size;
use crate::load::{self, Load, Mix};
use crate::rig::{Rig, setup};
use crate::{report, seeded, setting};

#[test]
fn nothing_is_lost_to_kills_under_load_and_during_recovery() {
    survive(&mut Rig::start(setup()), "kills", setting("KILLS", 16), 25, || {});
}

#[test]
fn a_kill_during_the_first_start_leaves_a_folder_that_works() {
    interrupt_first_starts(setup(), "kills", setting("FIRST_STARTS", 8), || {});
}

/// The index lives in memory until it has some 200,000 entries, and is then swept to disk over many commits.
#[test]
fn the_index_is_whole_after_kills_during_its_sweep() {
    const IDLE_WEBHOOKS: usize = 19;
    let (mut rig, closed, mut events) = (Rig::start(setup()), ClosedPort::reserve(), 0);
    let fields = json!({"url": closed.url("/"), "events": ["held"], "status": "paused"});
    let idle: Vec<_> = (0..IDLE_WEBHOOKS).map(|_| rig.api.webhook(fields.clone())).collect();
    for round in 1..=16 {
        let serials = rig.audit.lock().enter(Size::TINY, 250);
        let answer = rig.api.post("/v1/events/batch", load::batch(true, serials.clone())).expect(202);
        for (place, serial) in serials.enumerate() {
            rig.audit.lock().acknowledge(serial, id(&answer["data"][place]));
            events += 1;
        }
        if round % 4 == 0 {
            rig.restart();
            assert_eq!(rig.metric("sealpost_backlog_deliveries") as usize, events * (IDLE_WEBHOOKS + 1));
        }
    }
    assert_eq!(rig.api.list("/v1/events?type=held").len(), events);
    assert_eq!(rig.api.list(&format!("/v1/webhooks/{}/deliveries", id(&idle[7]))).len(), events);
    idle.iter().for_each(|webhook| _ = rig.api.delete(&format!("/v1/webhooks/{}", id(webhook))).expect(204));
    rig.restart();
    rig.settle_up();
}

/// sled would take the file for a whole snapshot, and refuse to open.
#[test]
fn a_half_written_snapshot_is_cleared_away() {
    let mut rig = Rig::start(setup());
    assert_eq!(rig.offer(Size::HUGE), 202);
    rig.restart();
    rig.kill();
    let database = rig.server.data_dir().join("db");
    let mut names = database.read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let whole =
        fs::read(database.join(names.find(|name| name.to_str().unwrap().starts_with("snap.")).unwrap()));
    let (whole, stale) = (whole.unwrap(), database.join("snap.7FFFFFFFFFFFFFFF.generating"));
    fs::write(&stale, &whole[..whole.len() / 2]).unwrap();
    rig.restart();
    assert!(!stale.exists());
    rig.settle_up();
}

/// Kills the server `count` times, with `aftermath` after each. About a quarter are aimed at its recovery.
pub fn survive(rig: &mut Rig, name: &str, count: u64, burst_every: u64, aftermath: impl Fn()) {
    let (load, mut random) = (Load::start(rig, Mix { publishers: 32, ..Mix::default() }), seeded(1));
    let (mut recovery, mut slowest, mut in_recovery) = (None, Duration::ZERO, 0);
    for round in 0..count {
        match recovery.filter(|_| random.random_bool(0.25)) {
            Some(usual) => {
                in_recovery += u64::from(kill_within(rig.server.setup.spawn(), usual, &mut random))
            }
            None => {
                recovery = Some(rig.restart());
                slowest = slowest.max(recovery.unwrap());
                // The backlog builds for a long stretch, and is then delivered and pruned among the faults.
                rig.hold(round * 4 % count < count * 3 / 4);
                rig.take_in(1);
                sleep(Duration::from_millis(random.random_range(0..600)));
                if round % burst_every == 0 {
                    rig.cross_a_segment();
                }
                rig.kill();
            }
        }
        aftermath();
        rig.assert_no_blobs();
    }
    rig.restart();
    load.finish();
    rig.settle_up();
    let audit = rig.audit.lock();
    report(format!(
        "{count} {name}, {in_recovery} during recovery: {audit}, none lost; slowest start {slowest:.1?}"
    ));
}

/// Kills `count` first starts, each in a new folder beside `setup`'s, and then uses that folder.
pub fn interrupt_first_starts(setup: Setup, name: &str, count: u64, aftermath: impl Fn()) {
    let (first, mut random, mut early) = (setup.data_dir(), seeded(2), 0);
    let begin = |setup: &Setup| {
        let (process, started) = (setup.spawn(), Instant::now());
        while !setup.data_dir().exists() && started.elapsed() < PATIENCE {
            sleep(Duration::from_micros(100));
        }
        process
    };
    let (mut process, started) = (begin(&setup), Instant::now());
    process.wait_for_line("listening on ");
    let usual = started.elapsed();
    process.kill();

    for round in 0..count {
        let folder = first.with_file_name(format!("first-{round}"));
        let setup = crate::rig::setup().flag("--data-dir", &folder);
        early += u64::from(kill_within(begin(&setup), usual, &mut random));
        aftermath();
        let rig = Rig::start(setup);
        assert_eq!(rig.offer(Size::TINY), 202);
        rig.settle_up();
        drop(rig);
        fs::remove_dir_all(&folder).unwrap();
        // Or the next power cut would bring it back, and the volume would fill.
        fs::File::open(folder.parent().unwrap()).unwrap().sync_all().unwrap();
    }
    report(format!(
        "{count} {name} aimed at a first start, {early} before it was ready: every folder worked"
    ));
}

/// Kills a starting server at some moment of its `usual` start, and says whether that was before it was ready.
fn kill_within(mut process: Process, usual: Duration, random: &mut StdRng) -> bool {
    sleep(usual.mul_f64(random.random()));
    assert_eq!(process.exited(), None, "the server did not start: {}", process.stderr());
    process.kill();
    !process.stdout().contains("listening on ")
}
