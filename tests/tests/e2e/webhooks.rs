//! Registering, changing, testing and deleting webhooks.

use base64::prelude::{BASE64_STANDARD, Engine};
use sealpost_tests::*;

use crate::scene::*;

#[test]
fn settings_are_kept_across_a_restart_and_secrets_are_shown_once() {
    let settings = json!({
        "events": ["invoice.*"], "channels": ["eu"], "filter": {"data.live": [true]}, "description": "<b>é</b>",
        "metadata": {"team": 7}, "scheme": "timestamped", "signature_header": "X-Acme-Signature", "timeout": 2.5,
        "retries": [0.5, 1.5], "ordered": true, "rate_limit": 0.5, "max_concurrency": 3, "status": "paused",
    });
    let mut scene = Scene::new(merged(settings.clone(), json!({"headers": {"X-Token": "hidden-value"}})));
    assert_has(&scene.webhook, settings.clone());
    scene.server.restart();
    assert_has(&scene.api.get(&scene.path("")).expect(200), settings.clone());
    assert_has(&scene.change(json!({"description": "new"})), merged(settings, json!({"description": "new"})));

    assert!(!scene.webhook.to_string().contains("hidden-value"));
    for shown in [
        scene.api.get(&scene.path("")),
        scene.api.get("/v1/webhooks"),
        scene.api.patch(&scene.path(""), "{}"),
    ] {
        assert!(!shown.text().contains(text(&scene.webhook["signing_secret"])), "{shown:?}");
        assert!(!shown.text().contains("hidden-value"), "{shown:?}");
    }
}

#[test]
fn the_defaults_are_active_standard_and_everything() {
    let scene = Scene::new(json!({}));
    assert_has(
        &scene.webhook,
        json!({"status": "active", "scheme": "standard", "max_concurrency": 64, "ordered": false}),
    );
    let secret = text(&scene.webhook["signing_secret"]).strip_prefix("whsec_").unwrap();
    assert!(BASE64_STANDARD.decode(secret).unwrap().len() >= 24);
}

#[test]
fn bad_settings_are_refused_and_change_nothing() {
    let scene = Scene::new(json!({}));
    let before = scene.api.get(&scene.path("")).expect(200);
    for (field, value) in [
        ("url", json!("not a url")),
        ("events", json!(["*.paid"])),
        ("events", json!("invoice.paid")),
        ("filter", json!({"data": {"nested": 1}})),
        ("scheme", json!("github")),
        ("timeout", json!(0)),
        ("timeout", json!(-1)),
        ("timeout", json!(1e300)),
        ("retries", json!([-1])),
        ("rate_limit", json!(0)),
        ("max_concurrency", json!(0)),
        ("status", json!("asleep")),
        ("signature_header", json!("two words")),
        ("signature_header", json!("Content-Length")),
        ("headers", json!({"X-A": "one\r\nX-B: two"})),
        ("headers", json!({"bad name": "a"})),
        ("headers", json!({"Webhook-Signature": "v1,a"})),
        ("headers", json!({"webhook-id": "a"})),
        ("headers", json!({"Content-Length": "1"})),
        ("headers", json!({"Transfer-Encoding": "chunked"})),
        ("headers", json!({"Host": "localhost"})),
    ] {
        assert_refused(
            scene.api.post("/v1/webhooks", merged(json!({"url": before["url"]}), json!({field: value}))),
            field,
        );
        assert_refused(
            scene.api.patch(&scene.path(""), json!({"description": "changed", field: value})),
            field,
        );
    }
    for secret in ["", "whsec_", "whsec_abc!"] {
        assert_refused(
            scene.api.post("/v1/webhooks", json!({"url": before["url"], "secret": secret})),
            "secret",
        );
    }
    assert_eq!(scene.api.list("/v1/webhooks"), [before]);
}

#[test]
fn a_change_applies_to_the_next_event_and_null_clears_a_setting() {
    let scene = Scene::new(json!({"events": ["other"], "description": "d"}));
    assert_eq!(scene.publish()["deliveries"], 0);
    assert_has(&scene.change(json!({"events": null, "description": null})), json!({"description": null}));
    assert_eq!(scene.publish()["deliveries"], 1);
}

#[test]
fn a_corrected_url_takes_the_pending_retries_and_history_keeps_the_old_one() {
    let (scene, moved) = (Scene::new(json!({"retries": vec![0.3; 50]})), Receiver::tls());
    let old = scene.outcome("delivered");
    scene.receiver.always(Reply::status(500));
    let event = scene.publish();
    scene.attempted(&event, 1);
    scene.change(json!({"url": moved.url("/new")}));
    assert_eq!(scene.api.wait_for_delivery(&event, "delivered")["url"], moved.url("/new"));
    assert_eq!(message_ids(&moved.requests()), [id(&event)]);
    assert_eq!(
        scene.api.get(&format!("/v1/deliveries/{}", id(&old))).expect(200)["url"],
        scene.webhook["url"]
    );
}

#[test]
fn custom_headers_stay_with_their_origin() {
    let (scene, elsewhere) =
        (Scene::new(json!({"headers": {"Authorization": "Bearer theirs"}})), Receiver::tls());
    scene.change(json!({"url": scene.receiver.url("/another/path?a=1&b=%20")}));
    scene.publish();
    let request = &scene.receiver.wait(1)[0];
    assert_eq!(
        (request.path.as_str(), request.header("authorization")),
        ("/another/path?a=1&b=%20", "Bearer theirs")
    );

    scene.change(json!({"url": elsewhere.url("/")}));
    scene.publish();
    assert!(!elsewhere.wait(1)[0].headers.contains_key("authorization"));
}

#[test]
fn a_test_send_returns_its_attempt_and_is_not_retried() {
    let scene = Scene::new(json!({"events": ["invoice.paid"]}));
    let test = || scene.api.call("POST", &scene.path("/test")).send().expect(200);
    assert_has(&test(), json!({"status_code": 200, "error": null}));
    assert!(scene.receiver.requests()[0].signed_by(&scene.webhook["signing_secret"]));

    scene.receiver.always(Reply::status(418).body("a teapot"));
    let failed = test();
    assert_has(&failed, json!({"status_code": 418, "response": "a teapot"}));
    assert_eq!(failed["error"]["code"], "status");
    scene.receiver.wait_for_exactly(2);
}

#[test]
fn verify_endpoint_saves_only_a_receiver_that_knows_the_secret() {
    let (server, receiver, stranger) = (Server::start(), Receiver::tls(), Receiver::tls());
    let answering_with = |secret: &'static str| {
        move |request: &Request| {
            let key = hmac(&BASE64_STANDARD.decode(&secret["whsec_".len()..]).unwrap(), &[b"wev-v1"]);
            let tag = BASE64_STANDARD.encode(hmac(&key, &[request.header("webhook-challenge").as_bytes()]));
            Reply::ok().header("webhook-challenge-response", format!("v1,{tag}"))
        }
    };
    let fields = json!({"url": receiver.url("/"), "secret": SECRET, "verify_endpoint": true});
    server.api().post("/v1/webhooks", &fields).problem(422);
    receiver.respond(answering_with(OTHER_SECRET));
    server.api().post("/v1/webhooks", &fields).problem(422);
    assert!(server.api().list("/v1/webhooks").is_empty());

    receiver.respond(answering_with(SECRET));
    let path = format!("/v1/webhooks/{}", id(&server.api().webhook(fields)));
    let challenges = receiver.requests();
    assert_ne!(challenges[1].header("webhook-challenge"), challenges[2].header("webhook-challenge"));
    server.api().patch(&path, json!({"url": stranger.url("/")})).problem(422);
    assert_eq!(server.api().get(&path).expect(200)["url"], receiver.url("/"));
}

#[test]
fn deleting_a_webhook_ends_its_pending_deliveries_visibly() {
    let mut scene = Scene::new(json!({"retries": [3600]}));
    scene.receiver.always(Reply::status(500));
    let waiting = scene.publish();
    scene.attempted(&waiting, 1);
    scene.change(json!({"status": "paused"}));
    scene.publish_many(30);

    scene.api.delete(&scene.path("")).expect(204);
    scene.api.get(&scene.path("")).problem(404);
    scene.api.delete(&scene.path("")).problem(404);
    scene.drain();
    scene.server.restart();
    let failed = scene.api.list("/v1/deliveries?status=failed");
    assert_eq!(each(&failed, "/url"), json!(vec![&scene.webhook["url"]; 31]));
    assert_eq!(scene.publish()["deliveries"], 0);
    scene.api.post(&format!("/v1/deliveries/{}/retry", id(&failed[0])), "").problem(409);
    scene.receiver.wait_for_exactly(1);
}
