use std::fs;

use rustix::process::Signal;
use sealpost_tests::{Process, sealpost};
use tempfile::TempDir;

use crate::Run;

#[test]
fn once_shows_a_failure_a_retry_and_a_callback_and_leaves_nothing_behind() {
    let folder = TempDir::new().unwrap();
    let mut demo = sealpost();
    demo.args(["demo", "--once"]).env("TMPDIR", folder.path()).current_dir(&folder);
    // The settings of a real server must not reach the demo's.
    demo.env("SEALPOST_HOLD_DELIVERIES", "true")
        .env("SEALPOST_DATA_DIR", "real")
        .env("SEALPOST_LISTEN", "bad");
    let shown = Run::of(&mut demo, "").expect(0, &[]).stdout;
    assert_eq!(shown.matches("signature verified").count(), 3, "{shown}");
    assert!(shown.contains("500") && shown.contains("job.succeeded") && !shown.contains('\x1b'), "{shown}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn the_command_that_it_suggests_works_until_it_is_stopped() {
    let folder = TempDir::new().unwrap();
    let mut demo = Process::spawn(sealpost().arg("demo").env("TMPDIR", folder.path()));
    let suggestion = demo.wait_for_line(" send ");
    let mut shell = std::process::Command::new("sh");
    Run::of(shell.args(["-c", &format!("\"$0\" send {suggestion}")]).arg(sealpost_tests::binary()), "")
        .expect(0, &[]);
    demo.wait_for_line("received user.created");

    demo.signal(Signal::INT);
    Run::wait(&mut demo).expect(0, &[]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}
