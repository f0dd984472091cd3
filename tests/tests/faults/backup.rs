//! Backups taken under load, and damaged ones. `formats` checks what a restore brings back, kind by kind.

use std::fs;
use std::path::Path;

use rand::RngExt;
use sealpost_tests::*;

use crate::audit::Size;
use crate::load::{Load, Mix};
use crate::rig::{Rig, setup};
use crate::seeded;

#[test]
fn a_backup_under_load_holds_all_that_was_acknowledged_before_it() {
    let mut rig = Rig::start(setup());
    let (load, file) = (Load::start(&rig, Mix::default()), rig.server.setup.path("copy"));
    // Enough for the copy to take many steps, with writes and pruning between them.
    (0..4).for_each(|_| assert_eq!(rig.offer(Size::HUGE), 202));
    rig.take_in(1500);
    let owed = rig.audit.lock().owed();
    back_up(&rig.server, &file);
    rig.take_in(50);
    load.finish();
    rig.kill();

    let restored = rig.server.setup.path("restored");
    assert_eq!(restore(&file, &restored), Ok(()));
    rig.server.setup.set("--data-dir", restored);
    rig.restart();
    let pending =
        rig.api.list(&format!("/v1/webhooks/{}/deliveries?status=pending", rig.destinations.held_id));
    assert!(pending.len() > 400, "only {} deliveries are listed", pending.len());
    rig.drain();
    rig.audit.lock().assert_arrived(&owed);
    // Retention runs on an index that the restore had to derive.
    wait_until("all to be pruned", || rig.api.list("/v1/events").is_empty());
    rig.assert_no_blobs();
}

#[test]
fn a_backup_that_is_cut_or_altered_anywhere_is_refused_and_leaves_no_folder() {
    let rig = Rig::start(setup());
    (0..20).for_each(|_| assert_eq!(rig.offer(Size::TINY), 202));
    let [good, bad, folder] = ["good", "bad", "restored"].map(|name| rig.server.setup.path(name));
    back_up(&rig.server, &good);
    let (bytes, mut random) = (fs::read(&good).unwrap(), seeded(3));

    // All of the header and of the ending, and some of what lies between.
    let between: Vec<_> = (0..40).map(|_| random.random_range(0..bytes.len())).collect();
    let offsets = (0..24).chain(bytes.len() - 36..bytes.len()).chain(between);
    let damaged = offsets.flat_map(|offset| {
        let mut altered = bytes.clone();
        altered[offset] ^= 1 << random.random_range(0..8);
        [bytes[..offset].to_vec(), altered]
    });
    for (number, content) in damaged.chain([bytes.repeat(2)]).enumerate() {
        fs::write(&bad, content).unwrap();
        let said = restore(&bad, &folder).expect_err("it was restored");
        assert!(said.contains("not usable") || said.contains("format version"), "case {number}: {said}");
        assert!(!folder.exists(), "case {number} left a folder");
    }
    assert_eq!(restore(&good, &folder), Ok(()));
}

pub fn back_up(server: &Server, file: &Path) {
    let mut command = sealpost();
    command.arg("backup").arg(file).env("SEALPOST_URL", server.url()).env("SEALPOST_KEY", ADMIN_KEY);
    let mut process = Process::spawn(&mut command);
    assert!(process.wait().success(), "{}", process.stderr());
}

/// The error is what a clean refusal said.
pub fn restore(file: &Path, folder: &Path) -> Result<(), String> {
    let output = sealpost().arg("restore").arg(file).arg("--data-dir").arg(folder).output().unwrap();
    match output.status.code() {
        Some(0) => Ok(()),
        Some(1) => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
        _ => panic!("{output:?}"),
    }
}
