use std::time::{SystemTime, UNIX_EPOCH};

use rustix::process::Signal;
use sealpost_tests::{Call, Process, Server, json, sealpost, standard_signature, wait_until};

use crate::{Run, command, run};

const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

#[test]
fn a_registered_listener_verifies_its_events_and_leaves_no_webhook() {
    let server = Server::start();
    for scheme in ["standard", "timestamped"] {
        let words = ["listen", "--register", "--events=invoice.*", "--count=1", "--json", "--scheme", scheme];
        let mut listener = Process::spawn(&mut command(&server, &words));
        wait_until("the listener", || listener.stderr().contains("listening on"));
        assert_eq!(server.api().publish("user.created", json!(1))["deliveries"], 0);
        server.api().publish("invoice.paid", json!(2));

        let received = &Run::wait(&mut listener).expect(0, &[]).lines()[0];
        assert!(
            received["verified"] == true && received["body"].to_string().contains("invoice.paid"),
            "{received}"
        );
        assert!(server.api().list("/v1/webhooks").is_empty());
    }
}

#[test]
fn any_signal_to_stop_deletes_the_webhook() {
    let server = Server::start();
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let mut listener = Process::spawn(&mut command(&server, &["listen", "--register"]));
        listener.wait_for_line("listening on ");
        assert_eq!(server.api().list("/v1/webhooks").len(), 1);
        listener.signal(signal);
        Run::wait(&mut listener).expect(0, &[]);
        assert!(server.api().list("/v1/webhooks").is_empty());
    }
}

#[test]
fn a_server_that_refuses_loopback_names_the_flag() {
    run(&Server::build().without("--dev").start(), &["listen", "--register"]).expect(1, &["--dev"]);
}

#[test]
fn flags_that_would_be_ignored_are_refused() {
    let server = Server::start();
    run(&server, &["listen", "--register", "--scheme=ed25519"]).expect(1, &["not `ed25519`"]);
    run(&server, &["listen", "--register", "--secret-file=secret"]).expect(2, &["--secret-file"]);
    run(&server, &["listen", "--port=0", "--signature-header=x-sig"]).expect(1, &["--scheme timestamped"]);
}

#[test]
fn a_challenge_is_answered_a_forgery_is_rejected_and_text_stays_text() {
    let mut listener =
        Process::spawn(sealpost().args(["listen", "--port=0", "--count=2"]).env("SEALPOST_SECRET", SECRET));
    let url = listener.wait_for_line("listening on ");
    let challenge =
        Call::new("POST", &url).header("webhook-challenge", "0njH7N3kV5eXPB+/eh+eoA2Ahvz2JgNp0iC/BLOl6yM=");
    let answer = "v1,2WoO4Z1kjgoudcvk4PX/8LDD6FNJDEUHMtYqZpNx/FA=";
    assert_eq!(challenge.send().header("webhook-challenge-response"), Some(answer));

    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs().to_string();
    let body = "\x1b]0;title\x07\r\u{9b}2J";
    for (signed, status) in [(body, 200), ("another body", 401)] {
        let call = Call::new("POST", &url).header("webhook-id", "msg_1").header("webhook-timestamp", &now);
        let signature = standard_signature(SECRET, "msg_1", &now, signed.as_bytes());
        assert_eq!(call.header("webhook-signature", signature).body(body).send().status, status);
    }
    let shown = Run::wait(&mut listener).expect(1, &["1 of 2 did not verify"]).stdout;
    assert!(shown.contains("msg_1 verified") && shown.contains("msg_1 REJECTED"), "{shown}");
    assert!(
        shown.contains(r"\u001b]0;title") && !shown.contains(|c: char| c.is_control() && c != '\n'),
        "{shown:?}"
    );
}

#[test]
fn the_webhook_is_deleted_though_a_tenant_was_made_meanwhile() {
    let server = Server::start();
    let mut listener = Process::spawn(&mut command(&server, &["listen", "--register"]));
    listener.wait_for_line("listening on ");
    server.api().new_tenant("acme");
    listener.signal(Signal::TERM);
    Run::wait(&mut listener).expect(0, &[]);
    assert!(server.api().list("/v1/webhooks").is_empty());
}
