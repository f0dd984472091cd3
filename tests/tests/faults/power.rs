//! Power cuts. A kill leaves the kernel's cache in place, so only these can show that a sync is missing.

use sealpost_tests::*;

use crate::audit::Size;
use crate::kills::{interrupt_first_starts, survive};
use crate::rig::{Rig, setup};
use crate::setting;
use crate::volume::Volume;

#[test]
fn nothing_is_lost_to_power_cuts_under_load_and_during_recovery() {
    let Some(volume) = Volume::new(4096) else { return };
    let mut rig = Rig::start(setup().flag("--data-dir", volume.path("data")));
    survive(&mut rig, "power cuts", setting("POWER_CUTS", 6), 3, || volume.cut_power());
}

#[test]
fn a_power_cut_during_the_first_start_leaves_a_folder_that_works() {
    let Some(volume) = Volume::new(256) else { return };
    let setup = setup().flag("--data-dir", volume.path("data"));
    interrupt_first_starts(setup, "power cuts", setting("FIRST_STARTS", 4), || volume.cut_power());
}

#[test]
fn the_first_message_in_a_new_nested_folder_survives() {
    let Some(volume) = Volume::new(256) else { return };
    let mut rig = Rig::start(setup().flag("--data-dir", volume.path("var/lib/sealpost")));
    assert_eq!(rig.offer(Size::TINY), 202);
    rig.kill();
    volume.cut_power();
    rig.restart();
    rig.settle_up();
}

#[test]
fn the_newest_message_survives_while_the_file_grows() {
    let Some(volume) = Volume::new(256) else { return };
    let mut rig = Rig::start(setup().flag("--data-dir", volume.path("data")));
    for _ in 0..2 {
        rig.cross_a_segment();
        rig.kill();
        volume.cut_power();
        rig.restart();
    }
    rig.settle_up();
}

#[test]
fn a_generated_admin_key_survives() {
    let Some(volume) = Volume::new(256) else { return };
    let mut server = setup().flag("--data-dir", volume.path("data")).without("SEALPOST_ADMIN_KEY").start();
    let key = std::fs::read_to_string(volume.path("data/admin.key")).unwrap();
    server.kill();
    volume.cut_power();
    server.restart();
    server.api().key(key.trim()).post("/v1/events", json!({"type": "a", "data": 1})).expect(202);
}
