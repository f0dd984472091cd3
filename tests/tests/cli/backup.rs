use std::fs;
use std::os::unix::fs::PermissionsExt;

use sealpost_tests::{Receiver, Reply, Server, id, json};

use crate::{Run, aimed_at, run};

#[test]
fn a_restored_backup_delivers_what_was_pending() {
    let (server, receiver) = (Server::build().switch("--hold-deliveries").start(), Receiver::plain());
    let webhook = server.api().webhook(json!({"url": receiver.url("/")}));
    let event = server.api().publish("n", json!(1));
    run(&server, &["backup", "copy"]).expect(0, &[]);
    assert_eq!(fs::metadata(server.setup.path("copy")).unwrap().permissions().mode() & 0o777, 0o600);

    let restored = run(&server, &["restore", "copy", "--data-dir", "restored"]).expect(0, &[]);
    assert!(restored.stdout.contains("into restored"), "{restored:?}");
    run(&server, &["restore", "copy", "--data-dir", "restored"]).expect(1, &["not empty"]);
    let _second = Server::build().flag("--data-dir", server.setup.path("restored")).start();
    assert!(receiver.wait_for_message(id(&event)).signed_by(&webhook["signing_secret"]));
}

#[test]
fn a_damaged_backup_is_neither_restored_nor_saved_over_a_good_one() {
    let (server, stand_in) = (Server::start(), Receiver::plain());
    run(&server, &["backup", "good"]).expect(0, &[]);
    let (path, good) = (server.setup.path("good"), fs::read(server.setup.path("good")).unwrap());
    let mut altered = good.clone();
    altered[good.len() - 40] ^= 1;
    for (bytes, words) in
        [(good[..good.len() - 1].to_vec(), "cut short"), (altered, "altered"), (vec![], "not a")]
    {
        server.setup.file("bad", &bytes);
        run(&server, &["restore", "bad", "--data-dir", "restored"]).expect(1, &[words]);
        assert!(!server.setup.path("restored").exists());

        let files = || fs::read_dir(server.setup.path("")).unwrap().count();
        let before = files();
        stand_in.always(Reply::ok().body(bytes));
        Run::of(aimed_at(&stand_in.url(""), &["backup"]).arg(&path), "")
            .expect(1, &["was not written", words]);
        assert_eq!((&fs::read(&path).unwrap(), files()), (&good, before));
    }
    run(&server, &["backup", "."]).expect(1, &["not a regular file"]);
    run(&server, &["backup", "absent/copy"]).expect(1, &["cannot write absent/copy"]);
}
