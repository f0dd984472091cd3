use sealpost_tests::{Authority, Receiver, Reply, Server, id, json, sealpost};

use crate::{Run, aimed_at, command, run};

#[test]
fn the_local_server_and_its_key_are_found_with_no_settings() {
    let mut server = Server::build().without("--data-dir").without("SEALPOST_ADMIN_KEY").start();
    let mut list = sealpost();
    list.args(["api", "get", "webhooks"]).current_dir(server.setup.path(""));
    assert_eq!(Run::of(&mut list, "").expect(0, &[]).lines()[0]["data"], json!([]));

    server.terminate();
    Run::of(&mut list, "").expect(3, &["server"]);
    Run::of(list.args(["--data-dir", "elsewhere"]), "").expect(3, &["no server is running on elsewhere"]);
}

#[test]
fn a_body_comes_from_an_argument_a_file_or_stdin() {
    let server = Server::start();
    let acme = server.api().new_tenant("acme");
    let body = r#"{"type":"n","data":1}"#;
    server.setup.file("body", format!("\u{feff}{body}\r\n"));
    for source in [body, "@body", "-"] {
        let words = [
            "api",
            "POST",
            "/v1/events",
            source,
            "--tenant=acme",
            "-H",
            &format!("Idempotency-Key: {}", source.len()),
        ];
        for _ in 0..2 {
            Run::of(&mut command(&server, &words), body).expect(0, &[]);
        }
    }
    assert_eq!(acme.list("/v1/events").len(), 3);
    run(&server, &["api", "POST", "events", body]).expect(1, &["--tenant"]);
}

#[test]
fn all_follows_every_page() {
    let server = Server::start();
    let events: Vec<_> = (0..5).map(|number| server.api().publish("n", json!(number))).collect();
    let listed =
        run(&server, &["api", "GET", "/v1/events?limit=2&order=asc", "--all"]).expect(0, &[]).lines();
    assert!(listed.iter().map(id).eq(events.iter().map(id)), "{listed:?}");
    run(&server, &["api", "GET", "/healthz", "--all"]).expect(1, &["not one"]);
}

#[test]
fn a_refusal_is_a_line_on_stderr_and_the_problem_on_stdout() {
    let server = Server::start();
    let refused = run(&server, &["api", "POST", "/v1/webhooks", "{}"]).expect(1, &["url", "HTTP 422"]);
    assert_eq!(refused.lines()[0]["status"], 422);
    Run::of(command(&server, &["api", "GET", "events"]).env("SEALPOST_KEY", "wrong"), "")
        .expect(1, &["SEALPOST_KEY"]);
}

#[test]
fn an_https_server_is_verified_and_its_words_are_escaped() {
    let (stand_in, roots) = (Receiver::tls(), tempfile::NamedTempFile::new().unwrap());
    stand_in.always(Reply::status(400).body(json!({"code": "x", "detail": "a\x1b[2J\nb"}).to_string()));
    let mut call = aimed_at(&stand_in.url(""), &["api", "GET", "events"]);
    Run::of(&mut call, "").expect(3, &["certificate"]);
    std::fs::write(&roots, Authority::trusted().pem()).unwrap();
    Run::of(call.arg("--ca-file").arg(roots.path()), "").expect(1, &[r"a\u001b[2J\nb"]);
}

#[test]
fn an_empty_variable_is_no_setting_but_an_empty_key_is_not_the_admins() {
    let server = Server::build().env("SEALPOST_RETENTION", "").env("SEALPOST_SVIX_HEADERS", "").start();
    let list = || command(&server, &["api", "GET", "events"]);
    Run::of(list().env("SEALPOST_TENANT", "").env("SEALPOST_CA_FILE", ""), "").expect(0, &[]);
    Run::of(list().env("SEALPOST_KEY", ""), "").expect(1, &["SEALPOST_KEY is empty"]);
}
