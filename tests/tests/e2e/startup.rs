//! Starting, failing to start, and stopping.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::process::Signal;
use sealpost_tests::*;

use crate::scene::*;

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[track_caller]
fn assert_one_line(message: &str, words: &[&str]) {
    assert_eq!(message.lines().count(), 1, "{message}");
    assert_says(message, words);
}

#[test]
fn a_first_start_needs_no_set_up_and_keeps_its_key_private() {
    let bare = ["--data-dir", "--dev", "--ca-file", "SEALPOST_ADMIN_KEY"];
    let mut server = bare.into_iter().fold(Server::build(), Setup::without).start();
    let file = server.data_dir().join("admin.key");
    assert_eq!((mode(&server.data_dir()), mode(&file)), (0o700, 0o600));
    wait_until("the key's place to be named", || server.process.stdout().contains("admin.key"));
    assert!(server.process.stdout().starts_with("listening on http://127.0.0.1:"));

    let key = fs::read_to_string(&file).unwrap().trim().to_owned();
    assert!(!server.output().contains(&key));
    server.api().get("/v1/events").problem(401);
    let event = server.api().key(&key).publish("first", json!({}));
    server.restart();
    assert_eq!(ids(&server.api().key(&key).list("/v1/events")), [id(&event)]);
}

#[test]
fn a_key_file_saved_by_an_editor_works() {
    let mut server = Server::start();
    server.setup.unset("SEALPOST_ADMIN_KEY");
    for saved in [format!("{ADMIN_KEY}\r\n"), format!("\u{feff}{ADMIN_KEY}\n\n"), format!(" {ADMIN_KEY} ")] {
        fs::write(server.data_dir().join("admin.key"), saved).unwrap();
        server.restart();
        server.api().get("/v1/events").expect(200);
    }
}

#[test]
fn the_key_in_the_environment_wins_and_is_not_written_down() {
    let mut server = Server::start();
    assert!(!on_disk(&server, ADMIN_KEY));
    let other = "another-admin-key-0123456789abcdef";
    fs::write(server.data_dir().join("admin.key"), other).unwrap();
    server.restart();
    server.api().get("/v1/events").expect(200);
    server.api().key(other).get("/v1/events").problem(401);
}

#[test]
fn flags_can_come_from_the_environment() {
    let setup = Server::build().without("--dev").env("SEALPOST_ALLOW_NETWORK", "127.0.0.2,127.0.0.1/32");
    let setup = setup.env("SEALPOST_USER_AGENT", "Acme/2").env("SEALPOST_SVIX_HEADERS", "true");
    let scene = Scene::with(setup.env("SEALPOST_EVENT_RETRIES", "10ms"), json!({}));
    scene.receiver.always(Reply::status(500));
    assert_eq!(items(&scene.outcome("failed")["attempts"]).len(), 2);
    let request = &scene.receiver.requests()[0];
    assert_eq!((request.header("user-agent"), request.header("svix-id")), ("Acme/2", request.id()));
}

#[test]
fn a_port_in_use_gets_one_plain_line() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    assert_one_line(&refusal(&Server::build().flag("--listen", &address)), &[&address, "in use"]);
}

#[test]
fn a_locked_folder_gets_one_plain_line_and_its_server_goes_on() {
    let scene = Scene::new(json!({}));
    let folder = scene.server.data_dir();
    assert_one_line(&refusal(&scene.server.setup), &[folder.to_str().unwrap(), "another"]);
    scene.outcome("delivered");
}

#[test]
fn an_unwritable_folder_gets_one_plain_line() {
    let mut setup = Server::build();
    // Under a file, so that not even root can make it.
    let folder = setup.file("a-file", "").join("data");
    setup.set("--data-dir", &folder);
    assert_one_line(&refusal(&setup), &[folder.to_str().unwrap()]);
}

#[test]
fn a_bad_flag_is_repeated_in_the_error_and_makes_no_folder() {
    for (flag, value) in [
        ("--timeout", "soon"),
        ("--event-retries", "10s,never"),
        ("--retention", "long"),
        ("--min-free-disk", "plenty"),
        ("--allow-network", "127.0.0.1/40"),
        ("--scheme", "rot13"),
        ("--job-event-types", "only.one"),
        ("--signature-header", "two words"),
        ("--log-format", "xml"),
        ("--listen", "127.0.0.1:99999"),
        ("--ca-file", "absent.pem"),
    ] {
        let setup = Server::build().flag(flag, value);
        assert_says(&refusal(&setup), &[value.rsplit(',').next().unwrap()]);
        assert!(!setup.data_dir().exists(), "{flag} {value} left a folder");
    }
}

#[test]
fn sigterm_stops_intake_and_records_the_attempts_in_flight() {
    let (mut scene, gate) =
        (Scene::with(Server::build().flag("--timeout", "60s"), json!({})), Gate::default());
    scene.receiver.always(Reply::ok().once_open(&gate));
    let event = scene.publish();
    scene.receiver.wait(1);

    scene.server.process.signal(Signal::TERM);
    let late = || scene.api.call("POST", "/v1/jobs").json("{}").try_send();
    wait_until("intake to stop", || !late().is_ok_and(|answer| answer.is_success()));
    assert_eq!(scene.server.process.exited(), None, "it left an attempt in flight");
    gate.open();
    assert_eq!(scene.server.process.wait().code(), Some(0));

    scene.server.restart();
    assert_eq!(items(&scene.api.wait_for_delivery(&event, "delivered")["attempts"]).len(), 1);
    scene.receiver.wait_for_exactly(1);
}

#[test]
fn sigterm_is_not_held_up_by_a_hanging_receiver_or_a_slow_client() {
    let mut scene = Scene::with(Server::build(), json!({"timeout": 3, "retries": [3600]}));
    scene.receiver.always(Reply::hang());
    let event = scene.publish();
    let _slow = raw(&scene.server, "POST /v1/events HTTP/1.1\r\nHost: localhost\r\n");
    scene.receiver.wait(1);
    assert_eq!(scene.server.terminate().code(), Some(0));
    scene.server.restart();
    assert_eq!(scene.api.wait_for_delivery(&event, "pending")["attempts"][0]["error"]["code"], "timeout");
}

#[test]
fn what_was_acknowledged_arrives_after_a_kill() {
    let mut scene = Scene::new(json!({}));
    scene.receiver.always(Reply::hang());
    let events = scene.publish_many(100);
    scene.server.kill();
    scene.receiver.always(Reply::ok());
    scene.server.restart();
    scene.drain();
    assert_eq!(scene.api.list("/v1/deliveries?status=delivered").len(), 100);
    for event in &events {
        assert!(scene.receiver.wait_for_message(id(event)).signed_by(&scene.webhook["signing_secret"]));
    }
}
