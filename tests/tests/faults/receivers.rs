//! Receivers that hang, reset, trickle or reply without end, over HTTP/1.1 and HTTP/2.

use sealpost_tests::*;

use crate::load::{Load, Mix};
use crate::rig::{Rig, setup};
use crate::{report, setting};

#[test]
fn everything_arrives_at_receivers_that_misbehave_and_they_cost_no_memory() {
    let mut rig = Rig::start(setup().flag("--timeout", "500ms"));
    rig.misbehave(0.25);
    rig.hold(false);
    let load = Load::start(&rig, Mix { rate: 100, largest_batch: 5, ..Mix::default() });
    for goal in (1..=setting("BAD_RECEIVER_MESSAGES", 400) / 50).map(|step| step as usize * 50) {
        wait_until("deliveries to get through", || rig.audit.lock().arrived >= goal);
    }
    load.finish();
    for outcome in ["timeout", "status", "connect"] {
        assert!(rig.metric(&format!(r#"sealpost_attempts_total{{outcome="{outcome}"}}"#)) > 0.0);
    }
    rig.settle_up();
    wait_until("every attempt to end", || rig.metric("sealpost_attempts_in_flight") == 0.0);
    let peak = rig.server.process.usage().peak_resident_bytes >> 20;
    report(format!("a quarter of requests treated badly: {}, none lost; peak {peak} MiB", rig.audit.lock()));
    assert!(peak < 256);
    assert!(rig.server.terminate().success());
}
