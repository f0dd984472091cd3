//! A steady load for a long time, with short retention. Memory, disk and throughput must stay flat.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::load::{Load, Mix};
use crate::rig::{Rig, setup};
use crate::{report, setting};

const SAMPLES: u32 = 30;

#[test]
#[ignore = "takes 30 minutes; run tests/soak"]
fn memory_disk_and_throughput_stay_flat() {
    let (rate, gap) = (setting("RATE", 2000), Duration::from_secs(60 * setting("MINUTES", 30)) / SAMPLES);
    let rig = Rig::start(setup().flag("--retention", format!("{}s", gap.as_secs())));
    rig.hold(false);
    // An idempotency key is kept for 24 hours whatever the retention, so keys would not level off in this time.
    let mix = Mix { publishers: 512, rate, catches_up: true, keyed: 0.0, ..Mix::default() };
    let (load, started, mut samples, mut arrived) = (Load::start(&rig, mix), Instant::now(), Vec::new(), 0);

    report("seconds  resident MiB  file MiB  delivered/s  stored  backlog");
    for due in (1..=SAMPLES).map(|number| gap * number) {
        sleep(due.saturating_sub(started.elapsed()));
        let before = std::mem::replace(&mut arrived, rig.audit.lock().arrived);
        let pace = (arrived - before) as f64 / gap.as_secs_f64();
        let bytes =
            [rig.server.process.usage().resident_bytes as f64, rig.metric("sealpost_disk_used_bytes")];
        let [memory, file] = bytes.map(|bytes| bytes / f64::from(1 << 20));
        let [stored, backlog] =
            ["sealpost_stored_messages", "sealpost_backlog_deliveries"].map(|it| rig.metric(it));
        report(format!(
            "{:7}  {memory:12.0}  {file:8.0}  {pace:11.0}  {stored:6}  {backlog:7}",
            due.as_secs()
        ));
        samples.push([memory, file, pace]);
    }
    load.finish();
    rig.settle_up();
    report(format!("{}, none lost", rig.audit.lock()));

    // The first third is for warming up.
    let thirds: Vec<_> = samples.chunks(samples.len() / 3).collect();
    let means = |column: usize| {
        [1, 2].map(|third| {
            thirds[third].iter().map(|row| row[column]).sum::<f64>() / thirds[third].len() as f64
        })
    };
    let [memory, file, pace] = [0, 1, 2].map(means);
    report(format!("middle and last third: memory {memory:.0?}, file {file:.0?}, delivered/s {pace:.0?}"));
    assert!(memory[1] < memory[0] * 1.1, "memory grows");
    assert!(file[1] < file[0] * 1.1, "the file grows");
    assert!(pace[1] > rate as f64 * 0.95, "deliveries fall behind");
}
