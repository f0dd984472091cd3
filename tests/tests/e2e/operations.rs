//! Metrics, logs, HTTPS, encryption at rest and holding deliveries.

use std::collections::BTreeMap;

use sealpost_tests::*;

use crate::scene::*;

const FIRST_KEY: &str = "the-first-encryption-key-0123456789abcdef";
const SECOND_KEY: &str = "the-second-encryption-key-0123456789abcdef";

/// Each series, with its labels, and its value.
fn metrics(api: &Api) -> BTreeMap<String, f64> {
    let answer = api.get("/metrics");
    assert_eq!(answer.status, 200);
    let samples = answer.text();
    let samples =
        samples.lines().filter(|line| !line.starts_with('#')).map(|line| line.rsplit_once(' ').unwrap());
    samples.map(|(series, value)| (series.to_owned(), value.parse().unwrap())).collect()
}

#[track_caller]
fn wait_for_metric(api: &Api, series: &str, holds: impl Fn(f64) -> bool) {
    wait_until(series, || {
        let all = metrics(api);
        holds(*all.get(series).unwrap_or_else(|| panic!("no {series} in {all:#?}")))
    });
}

#[test]
fn metrics_follow_the_backlog_and_the_outcomes() {
    let (mut scene, gate) =
        (Scene::new(json!({"status": "paused", "retries": [], "timeout": 60})), Gate::default());
    scene.publish_many(7);
    scene.server.restart();
    let api = &scene.api;
    wait_for_metric(api, "sealpost_backlog_deliveries", |count| count == 7.0);
    wait_for_metric(api, "sealpost_disk_room_bytes", |bytes| bytes > 0.0);

    scene.receiver.script(vec![Reply::status(500).once_open(&gate); 2]);
    scene.change(json!({"status": "active", "max_concurrency": 1}));
    wait_for_metric(api, "sealpost_oldest_due_delivery_age_seconds", |age| age > 0.0);
    gate.open();
    wait_for_metric(api, "sealpost_backlog_deliveries", |count| count == 0.0);
    wait_for_metric(api, r#"sealpost_attempts_total{outcome="success"}"#, |count| count == 5.0);
    wait_for_metric(api, r#"sealpost_attempts_total{outcome="status"}"#, |count| count == 2.0);
    wait_for_metric(api, "sealpost_attempt_duration_seconds_count", |count| count == 7.0);
    wait_for_metric(api, "sealpost_oldest_due_delivery_age_seconds", |age| age == 0.0);
}

#[test]
fn metrics_do_not_grow_with_tenants_webhooks_types_or_paths() {
    let scene = Scene::new(json!({}));
    let series_after = |numbers: std::ops::Range<usize>| {
        for n in numbers {
            let tenant = scene.api.new_tenant(&format!("tenant-{n}"));
            tenant.webhook(json!({"url": scene.receiver.url(&format!("/{n}"))}));
            tenant.wait_for_delivery(&tenant.publish(&format!("type.{n}"), json!(1)), "delivered");
            tenant.call(&format!("METHOD{n}"), &format!("/v1/nothing/{n}")).send();
        }
        metrics(&scene.api);
        metrics(&scene.api).into_keys().collect::<Vec<_>>()
    };
    assert_eq!(series_after(0..1), series_after(1..10));
}

#[test]
fn logs_tell_of_failures_and_hold_no_secret_and_no_body() {
    for format in ["text", "json"] {
        let setup = Server::build()
            .quick_retries()
            .flag("--log-format", format)
            .env("SEALPOST_ENCRYPTION_KEY", FIRST_KEY);
        let mut scene = Scene::with(setup, json!({"headers": {"X-Token": "private-header"}}));
        scene.change(json!({"url": scene.receiver.url("/private-path?private-query")}));
        scene.receiver.always(Reply::status(500).body("private-reply\n\x1b[2J"));
        let (client, key) = scene.api.new_key(json!({}));
        client.post("/v1/events", "private-mistake").problem(403);
        scene.api.key("private-guess").get("/v1/events").problem(401);
        scene.api.post(&scene.path("/rotate-secret"), "{}").expect(200);
        scene.api.wait_for_delivery(&scene.api.publish("a", json!("private-data")), "failed");
        assert!(scene.server.terminate().success());

        let (output, log) = (scene.server.output(), scene.server.process.stderr());
        for secret in ["private-", "whsec_", "\x1b", ADMIN_KEY, FIRST_KEY, text(&key["key"])] {
            assert!(!output.contains(secret), "{secret:?} in {output}");
        }
        assert_says(&log, &[id(&scene.webhook)]);
        assert!(
            log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok() == (format == "json")),
            "{log}"
        );
    }
}

#[test]
fn the_api_can_be_served_over_https() {
    let (setup, identity) = (Server::build(), Authority::trusted().issue_for_loopback());
    let (certificate, key) =
        (setup.file("c.pem", identity.certificate_pem()), setup.file("k.pem", identity.key_pem()));
    let mut setup = setup.flag("--tls-cert", certificate);
    assert_says(&refusal(&setup), &["--tls-key"]);
    setup.set("--tls-key", setup.file("wrong.pem", Authority::trusted().issue_for_loopback().key_pem()));
    assert_says(&refusal(&setup), &["key"]);

    let scene = Scene::with(setup.flag("--tls-key", key), json!({}));
    let address = scene.server.url().strip_prefix("https://").unwrap().to_owned();
    let _silent = std::net::TcpStream::connect(&address).unwrap();
    assert!(
        !Call::new("GET", &format!("http://{address}/healthz"))
            .try_send()
            .is_ok_and(|answer| answer.is_success())
    );
    scene.outcome("delivered");
}

#[test]
fn links_start_with_the_public_url() {
    let server = Server::build().flag("--public-url", "https://localhost:8443/").start();
    let source =
        server.api().post("/v1/sources", json!({"name": "s", "scheme": "github", "secret": "s"})).expect(201);
    assert_eq!(source["url"], format!("https://localhost:8443/in/{}", id(&source)));
    assert!(
        text(&server.api().post("/v1/portal-links", "{}").expect(201)["url"])
            .starts_with("https://localhost:8443/")
    );
}

/// Stores a secret in every place that holds one, and returns them.
fn store_secrets(scene: &Scene) -> Vec<String> {
    let api = &scene.api;
    scene.change(json!({"headers": {"X-Token": "Hq7vLm2Xw9KpZr4T"}}));
    api.post("/v1/sources", json!({"name": "s", "scheme": "github", "secret": "Bn5cYd8Gf3JsVe6U"}))
        .expect(201);
    let remembered = |path, body| crate::idempotency::keyed(api, "k", path, &body).expect(201);
    let generated = [
        scene.webhook["signing_secret"].clone(),
        remembered("/v1/keys", json!({"name": "k"}))["signing_secret"].take(),
        remembered("/v1/jobs", json!({"webhook_url": scene.webhook["url"]}))["webhook_signing_secret"].take(),
        api.get("/v1/tenants/default/secret").expect(200)["signing_secret"].take(),
    ];
    let generated = generated.iter().map(|secret| text(secret)["whsec_".len()..][..30].to_owned());
    generated.chain(["Hq7vLm2Xw9KpZr4T", "Bn5cYd8Gf3JsVe6U"].map(str::to_owned)).collect()
}

#[test]
fn with_an_encryption_key_no_secret_is_readable_on_disk() {
    let scene = Scene::with(Server::build().env("SEALPOST_ENCRYPTION_KEY", FIRST_KEY), json!({}));
    let secrets = store_secrets(&scene);
    let visible = "Tz3uRk6Wq1MxNa8P";
    scene.api.publish("a", json!(visible));
    let backup = scene.api.get("/v1/backup");
    assert!(on_disk(&scene.server, visible) && backup.text().contains(visible), "the search is blind");
    for secret in secrets.iter().map(String::as_str).chain([FIRST_KEY]) {
        assert!(!on_disk(&scene.server, secret) && !backup.text().contains(secret), "{secret}");
    }
}

#[test]
fn the_encryption_key_can_be_added_and_rotated_but_not_left_out() {
    let mut scene = Scene::new(json!({"headers": {"X-Token": "kept"}}));
    let job = scene.api.submit(json!({"webhook_url": scene.webhook["url"]}));
    for keys in [FIRST_KEY, &format!("{SECOND_KEY}, {FIRST_KEY}"), SECOND_KEY] {
        scene.server.setup.set_env("SEALPOST_ENCRYPTION_KEY", keys);
        scene.server.restart();
        let request = scene.receiver.wait_for_message(id(&scene.publish()));
        assert!(request.signed_by(&scene.webhook["signing_secret"]) && request.header("x-token") == "kept");
    }
    scene.api.post(&job_path(&job, "/succeed"), "{}").expect(200);
    assert!(scene.receiver.wait_for_message(id(&job)).signed_by(&job["webhook_signing_secret"]));

    scene.server.kill();
    let wrong = refusal(scene.server.setup.set_env("SEALPOST_ENCRYPTION_KEY", FIRST_KEY));
    for message in [wrong, refusal(scene.server.setup.unset("SEALPOST_ENCRYPTION_KEY"))] {
        assert!(message.contains("SEALPOST_ENCRYPTION_KEY") && !message.contains(FIRST_KEY), "{message}");
    }
}

#[test]
fn hold_deliveries_accepts_and_shows_everything_and_sends_nothing() {
    let mut scene = Scene::with(Server::build().switch("--hold-deliveries"), json!({}));
    let (event, url) = (scene.publish(), &scene.webhook["url"]);
    scene.api.submit(json!({"callback_url": url, "result": 1}));
    let delivery = scene.api.wait_for_delivery(&event, "pending");
    scene.api.post(&format!("/v1/deliveries/{}/retry", id(&delivery)), "").expect(202);
    scene.api.post(&scene.path("/test"), "").problem(409);
    scene.api.post("/v1/webhooks", json!({"url": url, "verify_endpoint": true})).problem(409);
    settle();
    assert_eq!(scene.receiver.connections(), 0);

    scene.server.setup.unset("--hold-deliveries");
    scene.server.restart();
    scene.receiver.wait_for_exactly(2);
}
