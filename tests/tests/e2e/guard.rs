//! The destination guard, tried with loopback receivers alone. The other ranges are tested beside the rules.

use sealpost_tests::*;

use crate::scene::*;
use crate::transport::both_loopbacks;

fn strict() -> Setup {
    Server::build().without("--dev").quick_retries()
}

/// Every way to hand over this URL is refused with these words.
#[track_caller]
fn assert_guarded(api: &Api, url: &str, words: &[&str]) {
    for (path, field) in [("/v1/webhooks", "url"), ("/v1/jobs", "callback_url"), ("/v1/jobs", "webhook_url")]
    {
        let problem = assert_refused(api.post(path, json!({field: url})), field);
        assert_eq!(problem["code"], "destination_refused", "{url}: {problem}");
        assert_says(text(&problem["detail"]), words);
        assert!(!text(&problem["detail"]).contains("hunter2"));
        assert!(api.list(path).is_empty());
    }
}

#[test]
fn loopback_is_refused_however_it_is_spelt() {
    let (server, receiver) = (strict().start(), Receiver::tls());
    for host in [
        "localhost",
        "127.0.0.1",
        "2130706433",
        "0x7f000001",
        "0177.0.0.1",
        "127.1",
        "[::ffff:127.0.0.1]",
        "[::ffff:7f00:1]",
    ] {
        let url = format!("https://{host}:{}/", receiver.address().port());
        assert_guarded(&server.api(), &url, &["loopback", "--allow-network"]);
    }
    assert_eq!(receiver.connections(), 0);
}

#[test]
fn of_the_addresses_of_localhost_only_an_allowed_one_is_dialled() {
    let Some([four, six]) = both_loopbacks() else { return eprintln!("skipped: no IPv6 loopback") };
    let (url, forbidden) =
        (format!("https://localhost:{}/", four.address().port()), six.open(Transport::Tls));
    let scene = Scene::with(strict().flag("--allow-network", "127.0.0.1"), json!({"url": url}));
    assert_eq!(scene.outcome("failed")["attempts"][0]["error"]["code"], "connect");
    assert_eq!(forbidden.connections(), 0);
}

#[test]
fn each_flag_lifts_only_its_own_rule() {
    let (plain, tls) = (Receiver::plain(), Receiver::tls());
    let server = strict().switch("--allow-http").flag("--allow-network", "127.0.0.2/32").start();
    assert_guarded(&server.api(), &plain.url("/"), &["--allow-network"]);

    let mut server = strict().flag("--allow-network", "127.0.0.0/8").start();
    assert_guarded(&server.api(), &plain.url("/"), &["--allow-http"]);
    server.api().webhook(json!({"url": tls.url("/")}));
    server.setup.turn_on("--allow-http");
    server.restart();
    server.api().webhook(json!({"url": plain.url("/")}));
    server.api().publish("a", json!({}));
    assert_eq!(plain.wait(1)[0].id(), tls.wait(1)[0].id());
}

#[test]
fn some_urls_are_refused_even_in_development() {
    let (server, receiver) = (Server::start(), Receiver::tls());
    let (api, address) = (server.api(), receiver.address());
    let of_length =
        |length: usize| receiver.url(&format!("/{}", "a".repeat(length - receiver.url("/").len())));
    assert_guarded(&api, &format!("https://user:hunter2@{address}/"), &["password"]);
    assert_guarded(&api, &format!("https://user@{address}/"), &["user name"]);
    assert_guarded(&api, &format!("ftp://{address}/"), &["https"]);
    assert_guarded(&api, &of_length(2084), &["2083"]);
    api.webhook(json!({"url": of_length(2083)}));
}

#[test]
fn a_changed_url_and_every_attempt_are_checked_again() {
    let mut scene = Scene::new(json!({}));
    let job = scene.api.submit(json!({"callback_url": scene.webhook["url"]}));
    scene.server.setup.unset("--dev");
    scene.server.restart();
    let problem = scene.api.patch(&scene.path(""), json!({"url": scene.receiver.url("/new")})).problem(422);
    assert_eq!(problem["code"], "destination_refused");

    let attempts = scene.outcome("failed")["attempts"].take();
    assert_eq!(each(items(&attempts), "/error/code"), json!(["destination_refused"]));
    assert_eq!(scene.api.post(&scene.path("/test"), "").expect(200)["error"]["code"], "destination_refused");
    scene.api.post(&job_path(&job, "/succeed"), "").expect(200);
    assert_eq!(called_back(&scene.api, &job, "failed")["callback"]["attempts"], 1);
    assert_eq!(scene.receiver.connections(), 0);
    scene.change(json!({"description": "the URL is not checked unless it changes"}));
}
