//! Receiving other senders' webhooks.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use sealpost_tests::*;

use crate::scene::*;

const BODY: &str = r#"{"id": "evt_1",  "type": "charge.paid"}"#;

fn source(api: &Api, fields: Value) -> Value {
    api.post("/v1/sources", merged(json!({"name": "inbound", "secret": SECRET}), fields)).expect(201)
}

/// The headers with which a sender of this scheme would send `body`, `age` seconds ago.
fn headers(scheme: &str, secret: &str, body: &[u8], age: i64) -> Vec<(&'static str, String)> {
    let now = (Timestamp::now().as_second() - age).to_string();
    let hex = |prefix: String| hex_hmac(secret, &prefix, body);
    match scheme {
        "standard" => vec![
            ("webhook-id", "msg_1".into()),
            ("webhook-signature", standard_signature(secret, "msg_1", &now, body)),
            ("webhook-timestamp", now),
        ],
        "timestamped" => vec![("x-sealpost-signature", format!("t={now},v1={}", hex(format!("t={now}."))))],
        "stripe" => vec![("stripe-signature", format!("t={now},v1={}", hex(format!("{now}."))))],
        "github" => vec![("x-hub-signature-256", format!("sha256={}", hex(String::new())))],
        "shopify" => {
            vec![("x-shopify-hmac-sha256", BASE64_STANDARD.encode(hmac(secret.as_bytes(), &[body])))]
        }
        "slack" => vec![
            ("x-slack-signature", format!("v0={}", hex(format!("v0:{now}:")))),
            ("x-slack-request-timestamp", now),
        ],
        "paddle" => vec![("paddle-signature", format!("ts={now};h1={}", hex(format!("{now}:"))))],
        _ => unreachable!(),
    }
}

fn post(url: &Value, headers: Vec<(&str, String)>, body: &[u8]) -> Call {
    headers
        .into_iter()
        .fold(Call::new("POST", text(url)), |call, (name, value)| call.header(name, value))
        .body(body.to_vec())
}

#[test]
fn each_scheme_is_verified_and_passed_on_under_our_own_signature() {
    let (scene, body) = (Scene::new(json!({})), BODY.as_bytes());
    for (count, scheme) in
        ["standard", "timestamped", "stripe", "github", "shopify", "slack", "paddle"].into_iter().enumerate()
    {
        let source = source(&scene.api, json!({"scheme": scheme}));
        let url = &source["url"];
        assert_eq!(*url, format!("{}/in/{}", scene.server.url(), id(&source)));
        post(url, Vec::new(), body).send().problem(401);
        post(url, headers(scheme, OTHER_SECRET, body, 0), body).send().problem(401);
        post(url, headers(scheme, SECRET, body, 0), BODY.replace("  ", " ").as_bytes()).send().problem(401);
        if !["github", "shopify"].contains(&scheme) {
            post(url, headers(scheme, SECRET, body, 400), body).send().problem(401);
        }
        assert_eq!(scene.api.list("/v1/events").len(), count);

        let answer = post(url, headers(scheme, SECRET, body, 0), body).send();
        assert!(answer.is_success(), "{scheme}: {answer:?}");
        let event = scene.api.list("/v1/events").remove(0);
        let request = scene.receiver.wait_for_message(id(&event));
        assert_eq!((text(&event["type"]), request.text().as_str()), ("charge.paid", BODY), "{scheme}");
        assert!(request.signed_by(&scene.webhook["signing_secret"]));
    }
}

#[test]
fn the_body_and_its_content_type_pass_unchanged_and_the_type_is_the_senders() {
    let scene = Scene::new(json!({}));
    let url = source(&scene.api, json!({"scheme": "github"}))["url"].take();
    for (body, content_type, header, expected) in [
        (BODY.as_bytes(), "application/json; charset=utf-8", Some("push"), "push"),
        (b"payload=%7B%7D&a=1", "application/x-www-form-urlencoded", None, "inbound"),
        (b"\xff\xfe\0", "application/octet-stream", None, "inbound"),
        (b"", "text/plain", None, "inbound"),
        (br#"{"type": "not a <type>"}"#, "application/json", None, "inbound"),
    ] {
        let mut headers = headers("github", SECRET, body, 0);
        headers.extend(header.map(|name| ("x-github-event", name.to_owned())));
        assert!(post(&url, headers, body).header("content-type", content_type).send().is_success());
        let event =
            scene.api.get(&format!("/v1/events/{}", id(&scene.api.list("/v1/events")[0]))).expect(200);
        let request = scene.receiver.wait_for_message(id(&event));
        assert_eq!(
            (text(&event["type"]), &request.body[..], request.header("content-type")),
            (expected, body, content_type)
        );
    }
}

#[test]
fn a_repeat_is_acknowledged_and_dropped_across_races_and_restarts() {
    let mut scene = Scene::new(json!({}));
    let [first, second] = [(); 2].map(|()| source(&scene.api, json!({"scheme": "github"})));
    let api = scene.api.clone();
    let send = |source: &Value, delivery: &str, secret| {
        let url = json!(format!("{}/in/{}", api.base(), id(source)));
        post(&url, headers("github", secret, b"{}", 0), b"{}").header("x-github-delivery", delivery).send()
    };
    send(&first, "one", OTHER_SECRET).problem(401);
    assert!(race(8, |_| send(&first, "one", SECRET).is_success()).iter().all(|ok| *ok));
    scene.server.restart();
    assert!(send(&first, "one", SECRET).is_success());
    send(&first, "one", OTHER_SECRET).problem(401);
    assert_eq!(api.list("/v1/events").len(), 1);
    assert!(send(&first, "two", SECRET).is_success() && send(&second, "one", SECRET).is_success());
    assert_eq!(api.list("/v1/events").len(), 3);
}

#[test]
fn a_source_can_be_changed_and_deleted() {
    let server = Server::start();
    let api = server.api();
    assert_refused(
        api.post("/v1/sources", json!({"name": "s", "scheme": "unheard-of", "secret": "s"})),
        "scheme",
    );
    assert_refused(
        api.post("/v1/sources", json!({"name": "s", "scheme": "standard", "secret": "whsec_"})),
        "secret",
    );
    let source = source(&api, json!({"scheme": "stripe", "tolerance": 1000}));
    let path = format!("/v1/sources/{}", id(&source));
    let send = |secret| post(&source["url"], headers("stripe", secret, b"{}", 400), b"{}").send();
    assert!(send(SECRET).is_success());
    api.patch(&path, json!({"secret": OTHER_SECRET})).expect(200);
    send(SECRET).problem(401);
    assert!(send(OTHER_SECRET).is_success());
    post(&source["url"], Vec::new(), &vec![b' '; (1 << 20) + 1]).send().problem(413);
    api.delete(&path).expect(204);
    send(OTHER_SECRET).problem(404);
}

#[test]
fn one_sealposts_callbacks_feed_anothers_source() {
    let (upstream, downstream) = (Server::start(), Scene::new(json!({"events": ["job.succeeded"]})));
    let url = source(&downstream.api, json!({"scheme": "standard"}))["url"].take();
    let api = upstream.api();
    api.post("/v1/webhooks", json!({"url": url, "secret": OTHER_SECRET, "verify_endpoint": true}))
        .problem(422);
    let webhook = api.webhook(json!({"url": url, "secret": SECRET, "verify_endpoint": true}));
    assert!(downstream.api.list("/v1/events").is_empty(), "a challenge is not an event");

    let job = api.submit(json!({"webhook_id": webhook["id"], "result": {"pages": 3}}));
    called_back(&api, &job, "delivered");
    api.post(&format!("/v1/deliveries/{}/retry", id(&api.list("/v1/deliveries")[0])), "").expect(202);
    api.wait(&job_path(&job, ""), |job| {
        job["callback"] == json!({"url": url, "status": "delivered", "attempts": 2})
    });

    let request = &downstream.receiver.wait_for_exactly(1)[0];
    assert_has(&request.json()["data"], json!({"id": job["id"], "result": {"pages": 3}}));
    assert!(request.signed_by(&downstream.webhook["signing_secret"]) && !request.signed_by(&json!(SECRET)));
}

#[test]
fn a_source_verifies_ed25519_with_the_public_key_and_its_endpoint_id() {
    let (upstream, downstream) = (Scene::new(json!({"scheme": "ed25519", "retries": []})), Server::start());
    for (endpoint, status) in [("another", "failed"), (id(&upstream.webhook), "delivered")] {
        let fields =
            json!({"scheme": "standard", "secret": upstream.webhook["public_key"], "endpoint_id": endpoint});
        upstream.change(json!({"url": source(&downstream.api(), fields)["url"]}));
        upstream.outcome(status);
    }
    assert_eq!(each(&downstream.api().list("/v1/events"), "/type"), json!(["invoice.paid"]));
}

#[test]
fn slacks_url_check_is_answered_whatever_its_challenge() {
    let server = Server::start();
    let url = &source(&server.api(), json!({"scheme": "slack"}))["url"];
    let check = |challenge: &str| {
        let body = format!(r#"{{"type":"url_verification","challenge":{challenge}}}"#);
        post(url, headers("slack", SECRET, body.as_bytes(), 0), body.as_bytes()).send()
    };
    assert_eq!(check(r#""abc""#).expect(200), json!({"challenge": "abc"}));
    assert!(server.api().list("/v1/events").is_empty());
    for odd in ["1e999", r#""\ud800""#, "[[]]"] {
        check(odd).expect(202);
    }
}
