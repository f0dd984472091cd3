use std::io::Write;
use std::process::Stdio;

use rustix::process::Signal;
use sealpost_tests::{ClosedPort, Gate, Process, Receiver, Reply, Server, Value, json, settle, wait_until};

use crate::{Run, aimed_at, command, run};

fn event(number: usize) -> String {
    format!("{{\"type\":\"n\",\"data\":{number}}}\n")
}

/// The `data` of every stored event, oldest first.
fn stored(server: &Server) -> Vec<Value> {
    server.api().list("/v1/events?order=asc").into_iter().map(|mut event| event["data"].take()).collect()
}

#[test]
fn data_from_arguments_arrives_byte_for_byte() {
    let (server, receiver) = (Server::start(), Receiver::plain());
    server.api().webhook(json!({"url": receiver.url("/"), "channels": ["eu"]}));
    let data = r#"{"z":1, "a":9007199254740993,"e":"\u001B","f":1.50}"#;
    let sent = run(&server, &["send", "invoice.paid", data, "--channel", "us,eu"]).expect(0, &["1 delivery"]);
    let request = &receiver.wait(1)[0];
    assert_eq!(sent.lines()[0]["id"], request.id());
    assert!(request.text().ends_with(&format!("\"data\":{data}}}")), "{}", request.text());

    Run::of(&mut command(&server, &["send", "invoice.paid", "--payload", "--channel=eu"]), "[1, 2]\n")
        .expect(0, &[]);
    assert_eq!(receiver.wait(2)[1].text(), "[1, 2]");
}

#[test]
fn a_file_is_read_however_it_was_saved() {
    let server = Server::start();
    let (one, two) = (r#"{"type":"n","data":1}"#, "{\r\n  \"type\": \"n\",\r\n  \"data\": 2\r\n}");
    for (text, words) in [
        (format!("\u{feff}{one}\r\n\r\n  {two}"), &["send", "events.json"][..]),
        (format!("[{one},\n{two}]\n"), &["send", "--file", "events.json"]),
        ("1\n2".to_owned(), &["send", "n", "@events.json"]),
    ] {
        server.setup.file("events.json", text);
        assert_eq!(run(&server, words).expect(0, &["2 events", "no webhook"]).lines().len(), 2);
    }
    assert_eq!(stored(&server), [1, 2, 1, 2, 1, 2]);
}

#[test]
fn a_bad_line_is_named_and_all_before_it_and_nothing_else_is_sent() {
    let oversized = format!(r#"{{"type":"n","data":"{}"}}"#, "x".repeat(1 << 20));
    for (bad, words) in [
        ("{oops}", "not valid JSON"),
        ("17", "not an event"),
        (r#"{"type":"no spaces","data":0}"#, "`type`"),
        (r#"{"type":"n","dta":0}"#, "dta"),
        (r#"{"data":0}"#, "type"),
        (&oversized, "1 MiB"),
    ] {
        let server = Server::start();
        let before: String = (1..=1002).map(event).collect();
        server.setup.file("e.jsonl", format!("\n{before}{bad}\n{}{bad}", event(0)));
        let said = ["e.jsonl, line 1004: ", words, "1,002 events were sent", "--skip 1002"];
        assert_eq!(run(&server, &["send", "e.jsonl"]).expect(1, &said).lines().len(), 1002);

        server.setup.file("e.jsonl", before + &event(1003));
        run(&server, &["send", "e.jsonl", "--skip", "1002"]).expect(0, &[]);
        assert_eq!(stored(&server), Vec::from_iter(1..=1003));
    }
}

#[test]
fn batches_keep_within_the_limits_on_bytes_and_deliveries() {
    let server = Server::build().switch("--hold-deliveries").start();
    let large = format!("\"{}\"\n", "x".repeat(700_000)).repeat(7);
    Run::of(&mut command(&server, &["send", "large"]), large).expect(0, &["7 events"]);

    let port = ClosedPort::reserve();
    for _ in 0..20 {
        server.api().webhook(json!({"url": port.url("/")}));
    }
    let many: String = (0..300).map(event).collect();
    Run::of(&mut command(&server, &["send"]), many).expect(0, &["300 events", "6,000 deliveries"]);
}

#[test]
fn an_idempotency_key_makes_a_second_run_harmless() {
    let server = Server::start();
    let send =
        || Run::of(&mut command(&server, &["send", "n", "--idempotency-key=k"]), "1\n2").expect(0, &[]);
    assert_eq!(send().lines(), send().lines());
    assert_eq!(stored(&server), [1, 2]);
}

#[test]
fn lines_of_a_live_pipe_go_out_as_they_come() {
    let server = Server::start();
    let mut send = command(&server, &["send", "n"]);
    let mut child = send.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    for count in 1..=2 {
        writeln!(child.stdin.as_mut().unwrap(), "{count}").unwrap();
        wait_until("the event", || stored(&server).len() == count);
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_batch_that_gets_no_answer_goes_again_under_the_same_key() {
    let stand_in = Receiver::plain();
    let accepted = Reply::status(202).body(r#"{"data":[{"id":"evt_1","deliveries":1}]}"#);
    stand_in.script([Reply::close(), Reply::status(503), accepted]);
    Run::of(&mut aimed_at(&stand_in.url(""), &["send", "n", "1"]), "").expect(0, &["sent evt_1"]);
    let requests = stand_in.wait(3);
    assert!(requests.iter().all(|it| it.header("idempotency-key") == requests[0].header("idempotency-key")));

    stand_in.script([Reply::close(), Reply::status(404)]);
    Run::of(&mut aimed_at(&stand_in.url(""), &["send", "n", "1"]), "").expect(1, &["may or may not"]);
}

#[test]
fn an_interrupt_finishes_the_batch_under_way_and_says_how_far_it_got() {
    let (stand_in, gate) = (Receiver::plain(), Gate::default());
    stand_in.always(Reply::status(202).body(r#"{"data":[]}"#).once_open(&gate));
    let input: String = (0..20_000).map(event).collect();
    let mut send = Process::spawn_with_input(&mut aimed_at(&stand_in.url(""), &["send"]), input.as_bytes());
    stand_in.wait(1);
    send.signal(Signal::INT);
    settle();
    gate.open();
    let ended = Run::wait(&mut send);
    // On a very slow machine the signal may take effect a batch late.
    let sent = 1000 * stand_in.count();
    ended.expect(130, &["interrupted", &format!("--skip {sent}.")]);
}

#[test]
fn what_cannot_be_sent_says_why() {
    let server = Server::start();
    server.setup.file("events.txt", event(1));
    for (words, said) in [
        (&["send", "absent.jsonl"][..], "cannot read absent.jsonl"),
        (&["send", "events.txt"], "--file events.txt"),
        (&["send", "n", "{total: 12}"], "not valid JSON"),
        (&["send", "n"], "stdin holds no events"),
        (&["send", "--payload"], "need a TYPE"),
        (&["send", "n", "1", "--tenant", "nobody"], "Nothing was sent"),
    ] {
        run(&server, words).expect(1, &[said]);
    }
    assert!(stored(&server).is_empty());
    let closed = ClosedPort::reserve();
    Run::of(&mut aimed_at(&closed.url(""), &["send", "n", "1"]), "")
        .expect(3, &["cannot reach", "Nothing was sent"]);
}
