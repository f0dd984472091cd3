//! The bytes and headers that a receiver gets.

use jiff::Timestamp;
use sealpost_tests::*;

use crate::scene::*;

/// Order, spacing, a large integer, an escape and a trailing zero: what re-serialising would change.
const EXACT: &str = r#"{"z":1, "a":9007199254740993,"e":"\u001B","f":1.50}"#;

#[test]
fn a_delivery_is_a_signed_post_of_the_envelope() {
    let scene = Scene::new(json!({}));
    let event = scene.api.post("/v1/events", format!(r#"{{"data": {EXACT}, "type": "a.b"}}"#)).expect(202);
    let request = &scene.receiver.wait(1)[0];
    assert_eq!(
        request.text(),
        format!(r#"{{"type":"a.b","timestamp":{},"data":{EXACT}}}"#, event["timestamp"])
    );
    assert_eq!((request.method.as_str(), request.path.as_str(), request.id()), ("POST", "/hook", id(&event)));
    assert_eq!(request.header("content-type"), "application/json");
    assert_eq!(request.header("content-length"), request.body.len().to_string());
    assert_eq!(request.header("user-agent"), concat!("Sealpost/", env!("CARGO_PKG_VERSION")));
    assert_eq!(
        request.header("webhook-signature"),
        request.signature_by(text(&scene.webhook["signing_secret"]))
    );
    let sent: i64 = request.header("webhook-timestamp").parse().unwrap();
    assert!((time(&event["timestamp"]).as_second()..=Timestamp::now().as_second()).contains(&sent));
    assert!(!request.headers.contains_key("svix-id"));
    assert!(scene.api.get(&format!("/v1/events/{}", id(&event))).text().contains(EXACT));
}

#[test]
fn a_payload_is_the_whole_body() {
    let scene = Scene::new(json!({}));
    for payload in [EXACT, "[ 1,\r\n\t2 ]", r#""😀 \ud83d\ude00""#, "null", "1e400", r#"{"a":1,"a":2}"#] {
        let event =
            scene.api.post("/v1/events", format!(r#"{{"type":"a","payload": {payload} }}"#)).expect(202);
        let request = scene.receiver.wait_for_message(id(&event));
        assert_eq!(request.text(), payload);
        assert!(request.signed_by(&scene.webhook["signing_secret"]));
    }
}

#[test]
fn bodies_of_every_size_come_back_from_disk_unchanged() {
    let (mut scene, mut bodies) = (Scene::new(json!({"status": "paused"})), Bodies::new(1));
    let sizes = (8..=20).flat_map(|power| [(1 << power) - 1, 1 << power, 3 << (power - 2)]);
    let publish = |payload: String| {
        (scene.api.post("/v1/events", format!(r#"{{"type":"a","payload":{payload}}}"#)).expect(202), payload)
    };
    let sent: Vec<_> = sizes.map(|size| bodies.object(size)).map(publish).collect();
    scene.server.restart();
    scene.change(json!({"status": "active"}));
    for (event, payload) in sent {
        assert!(scene.receiver.wait_for_message(id(&event)).body == payload, "{} bytes", payload.len());
    }
}

#[test]
fn a_job_keeps_the_bytes_of_its_input_metadata_and_result() {
    let scene = Scene::new(json!({}));
    let submit = format!(r#"{{"webhook_id":{},"input":{EXACT},"metadata":{EXACT}}}"#, scene.webhook["id"]);
    let job = scene.api.post("/v1/jobs", submit).expect(201);
    scene.api.post(&job_path(&job, "/succeed"), format!(r#"{{"result":{EXACT}}}"#)).expect(200);
    for shown in [scene.receiver.wait(1)[0].text(), scene.api.get(&job_path(&job, "")).text()] {
        assert_eq!(shown.matches(EXACT).count(), 3, "{shown}");
    }
}

#[test]
fn a_retry_has_the_same_id_and_body_and_a_fresh_signature() {
    let scene = Scene::new(json!({"retries": [1.2]}));
    scene.receiver.script([Reply::status(500)]);
    scene.publish();
    let [first, second] = &scene.receiver.wait(2)[..] else { panic!() };
    assert_eq!((first.id(), &first.body), (second.id(), &second.body));
    assert!(first.header("webhook-timestamp") < second.header("webhook-timestamp"));
    assert!(second.signed_by(&scene.webhook["signing_secret"]));
}

#[track_caller]
pub fn assert_timestamped(request: &Request, header: &str, secrets: &[&str]) {
    let stamp = format!("t={}", request.header("x-timestamp"));
    let entry = |secret: &&str| format!(",v1={}", hex_hmac(secret, &format!("{stamp}."), &request.body));
    assert_eq!(request.header(header), stamp.clone() + &secrets.iter().map(entry).collect::<String>());
    assert!(!request.headers.contains_key("webhook-signature"));
}

#[test]
fn timestamped_signs_with_the_text_of_an_imported_secret() {
    let secret = "any text, kept as given ";
    let scene = Scene::new(json!({"scheme": "timestamped", "secret": secret}));
    assert_eq!(scene.webhook["signing_secret"], secret);
    let event = scene.publish();
    let request = &scene.receiver.wait(1)[0];
    assert_eq!(request.header("x-webhook-id"), id(&event));
    assert_timestamped(request, "x-sealpost-signature", &[secret]);

    scene.change(json!({"signature_header": "X-Acme-Signature"}));
    scene.publish();
    assert_timestamped(&scene.receiver.wait(2)[1], "x-acme-signature", &[secret]);
}

#[test]
fn ed25519_shows_a_public_key_and_never_the_private_one() {
    let scene = Scene::new(json!({"scheme": "ed25519"}));
    assert!(
        text(&scene.webhook["public_key"]).starts_with("whpk_") && scene.webhook["signing_secret"].is_null()
    );
    assert!(!scene.webhook.to_string().contains("whsk_"));
    assert_eq!(scene.api.get(&scene.path("")).expect(200)["public_key"], scene.webhook["public_key"]);
    scene.publish();
    assert!(scene.receiver.wait(1)[0].header("webhook-signature").starts_with("v2a,"));
}

#[test]
fn server_wide_defaults_let_a_team_move_in_unchanged() {
    let setup =
        Server::build().flag("--scheme", "timestamped").flag("--signature-header", "X-Acme-Signature");
    let setup =
        setup.flag("--user-agent", "Acme-Webhooks/1.0").flag("--job-event-types", "x.done,x.broke,x.over");
    let scene = Scene::with(setup, json!({}));
    let (client, _) = scene.api.new_key(json!({"signing_secret": "their old secret"}));
    let job = client.submit(json!({"callbackUrl": scene.receiver.url("/")}));
    scene.api.post(&job_path(&job, "/fail"), json!({"error": "no"})).expect(200);
    let callback = &scene.receiver.wait(1)[0];
    assert_timestamped(callback, "x-acme-signature", &["their old secret"]);
    assert_eq!(
        (callback.header("user-agent"), text(&callback.json()["type"])),
        ("Acme-Webhooks/1.0", "x.broke")
    );

    scene.publish();
    assert_timestamped(
        &scene.receiver.wait(2)[1],
        "x-acme-signature",
        &[text(&scene.webhook["signing_secret"])],
    );
    assert_eq!(
        scene.api.webhook(json!({"url": scene.webhook["url"], "scheme": "standard"}))["scheme"],
        "standard"
    );
}

#[test]
fn svix_headers_repeat_the_standard_ones() {
    let scene = Scene::with(Server::build().switch("--svix-headers"), json!({}));
    scene.publish();
    let request = &scene.receiver.wait(1)[0];
    for name in ["id", "timestamp", "signature"] {
        assert_eq!(request.header(&format!("svix-{name}")), request.header(&format!("webhook-{name}")));
    }
}
