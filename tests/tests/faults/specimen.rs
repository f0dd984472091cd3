//! A small store with every kind of record in it, and the check that all of it is still there and still works.
//!
//! The check must hold years after the store was written.

use std::net::SocketAddr;

use jiff::{SignedDuration, Timestamp};
use sealpost_tests::*;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};

const LISTS: [&str; 11] = [
    "/v1/tenants",
    "/v1/keys",
    "/v1/webhooks",
    "/v1/pipelines",
    "/v1/sources",
    "/v1/events",
    "/v1/events?type=invoice.paid",
    "/v1/jobs",
    "/v1/jobs?status=failed",
    "/v1/deliveries",
    "/v1/deliveries?status=pending",
];
const CENTURY: &str = "36500d";
const MONTH_S: u64 = 30 * 86_400;
const INBOUND_SECRET: &str = "secret-of-the-source";

/// Returns the server, which is holding deliveries, and what [`check`] should find.
pub fn write(setup: Setup) -> (Server, Value) {
    let (setup, _receiver) = with_receiver(setup);
    let mut server = setup.flag("--retention", "1ms").start();
    let (default, api) = (server.api().tenant("default"), server.api().tenant("acme"));
    default.put("/v1/tenants/acme", json!({"name": "Acme Größe", "metadata": {"plan": 3}})).expect(201);
    let pruned = [(); 2].map(|()| api.publish("pruned", json!(1)));
    api.wait("/v1/events", |page| page["data"] == json!([]));
    server.setup.set("--retention", CENTURY);
    server.restart();
    write_history(&api);

    server.setup.turn_on("--hold-deliveries");
    server.restart();
    let mut expected = write_pending(&api);
    expected["pruned"] = pruned[0]["id"].clone();
    expected["running"] = default.submit(json!({"webhook_url": url("running"), "timeout": MONTH_S}));
    expected["written_at"] = json!(Timestamp::now().as_second());
    for (tenant, path) in LISTS.map(|path| ("acme", path)).into_iter().chain([("system", "/v1/events")]) {
        expected["lists"][tenant][path] = json!(api.tenant(tenant).list(path));
    }
    (server, expected)
}

pub fn check(setup: Setup, expected: &Value) {
    let (setup, receiver) = with_receiver(setup);
    let mut server = setup.flag("--retention", CENTURY).switch("--hold-deliveries").start();
    let api = server.api().tenant("acme");
    for (tenant, lists) in expected["lists"].as_object().unwrap() {
        for (path, old) in lists.as_object().unwrap() {
            // Taking the backup, and time, may have added to the start of `system`'s events.
            let (now, count) = (api.tenant(tenant).list(path), old.as_array().unwrap().len());
            assert!(
                count > 0 && (now.len() == count || tenant == "system"),
                "{path} has {} of {count}",
                now.len()
            );
            assert_kept(old, &json!(now[now.len() - count..]), path);
        }
    }
    api.get(&format!("/v1/events?after={}", text(&expected["pruned"]))).problem(410);
    assert_eq!(receive(&api, &expected["source"]).expect(200)["id"], expected["inbound"]);
    api.key(text(&expected["key"])).get("/v1/jobs").expect(200);
    let repeat = publish_once(&api);
    let fresh = Timestamp::now().as_second() - expected["written_at"].as_i64().unwrap() < 23 * 3600;
    assert!(!fresh || repeat == expected["keyed"], "the idempotency key was forgotten");

    // If the job's time is up it has been lost, which has a callback too.
    let running = &expected["running"];
    let ended = api.tenant("default").post(&format!("/v1/jobs/{}/succeed", id(running)), "{}");
    assert!(ended.status == 200 || !fresh && ended.status == 409, "{ended:?}");
    server.setup.unset("--hold-deliveries");
    server.restart();
    assert!(receiver.wait_for_message(id(running)).signed_by(&running["webhook_signing_secret"]));
    for pending in expected["pending"].as_array().unwrap() {
        let request = receiver.wait_for_message(id(pending));
        assert!(request.signed_by(&pending["secret"]) && request.text().contains(text(&pending["holds"])));
        assert_eq!(
            request.headers.get("x-token").is_some_and(|token| token == "kept"),
            request.path == "/pending"
        );
    }
}

/// Deliveries that have ended in each way, and settings of each kind.
fn write_history(api: &Api) {
    let webhook = |name: &str, mut fields: Value| {
        (fields["url"], fields["events"]) = (json!(url(name)), json!([name]));
        format!("/v1/webhooks/{}", id(&api.webhook(fields)))
    };
    let paid = json!({"scheme": "ed25519", "description": "Billing", "metadata": {"a": [1]}, "channels": ["eu"],
        "filter": {"data.total": [12]}, "timeout": 30, "ordered": true, "rate_limit": 50, "max_concurrency": 8});
    let paid = webhook("invoice.paid", paid);
    let mut event = json!({"type": "invoice.paid", "channels": ["eu"], "data": {"total": 12}});
    api.wait_for_delivery(&api.post("/v1/events", &event).expect(202), "delivered");
    api.patch(&paid, json!({"url": url("moved")})).expect(200);
    event["deliver_at"] = json!((Timestamp::now() + SignedDuration::from_hours(700)).to_string());
    api.post("/v1/events", event).expect(202);

    let broken =
        webhook("broken", json!({"scheme": "timestamped", "signature_header": "X-Sig", "retries": [0]}));
    api.wait_for_delivery(&api.publish("broken", json!(1)), "failed");
    api.patch(&broken, json!({"retries": [MONTH_S]})).expect(200);
    api.post(&format!("{broken}/replay"), json!({"since": "2020-01-01T00:00:00Z"})).expect(202);
    api.wait(&format!("{broken}/deliveries"), |page| !page["data"][0]["attempts"][2].is_null());
    webhook("gone", json!({}));
    api.wait_for_delivery(&api.publish("gone", json!(1)), "failed");
    let deleted = webhook("deleted", json!({"status": "paused"}));
    api.post("/v1/events", json!({"type": "deleted", "payload": [1.50]})).expect(202);
    api.delete(&deleted).expect(204);

    let job = api.submit(json!({"id": "own-id", "kind": "split", "input": 1, "metadata": 2, "result": 3,
        "callback_url": url("done")}));
    api.wait(&format!("/v1/jobs/{}", id(&job)), |job| job["callback"]["status"] == "delivered");
    api.post(&format!("/v1/jobs/{}/cancel", id(&api.submit(json!({})))), "").expect(200);
    api.submit(json!({"error": {"code": "no_destination"}}));
    api.delete(&format!("/v1/keys/{}", id(&api.new_key(json!({})).1))).expect(204);
}

/// Messages that have yet to be sent, one for each kind of secret.
fn write_pending(api: &Api) -> Value {
    let webhook =
        api.webhook(json!({"url": url("pending"), "events": ["large"], "headers": {"X-Token": "kept"}}));
    let rotated = api.post(&format!("/v1/webhooks/{}/rotate-secret", id(&webhook)), "{}").expect(200);
    let names = json!({"succeeded": "a.done", "failed": "a.failed", "finished": "a.over"});
    let pipeline = json!({"name": "Extraction", "default_webhook_id": id(&webhook), "event_types": names});
    let pipeline = api.post("/v1/pipelines", pipeline).expect(201);
    let (_, key) = api.new_key(json!({"pipeline_id": id(&pipeline), "default_webhook_id": id(&webhook)}));
    let tenant = api.post("/v1/tenants/acme/rotate-secret", "{}").expect(200);
    let source = json!({"name": "inbound", "scheme": "github", "secret": INBOUND_SECRET});
    let source = api.post("/v1/sources", source).expect(201)["id"].take();

    let large = Bodies::new(1).object(12 << 10);
    let event = api.post("/v1/events", format!(r#"{{"type":"large","data":{large}}}"#)).expect(202);
    let one_off = api.submit(json!({"webhook_url": url("one-off"), "result": "of one-off"}));
    let by_key = api.submit(json!({"callback_url": url("key"), "key_id": id(&key), "error": "of key"}));
    let by_tenant = api.submit(json!({"callback_url": url("tenant"), "result": "of tenant"}));
    json!({
        "pending": [
            {"id": event["id"], "secret": rotated["signing_secret"], "holds": large},
            {"id": one_off["id"], "secret": one_off["webhook_signing_secret"], "holds": "of one-off"},
            {"id": by_key["id"], "secret": key["signing_secret"], "holds": "of key"},
            {"id": by_tenant["id"], "secret": tenant["signing_secret"], "holds": "of tenant"},
        ],
        "key": key["key"],
        "keyed": publish_once(api),
        "inbound": receive(api, &source).expect(202)["id"],
        "source": source,
    })
}

fn publish_once(api: &Api) -> Value {
    let call = api.call("POST", "/v1/events").header("idempotency-key", "once");
    call.json(json!({"type": "keyed", "data": 1})).send().expect(202)
}

fn receive(api: &Api, source: &Value) -> Response {
    let signature = format!("sha256={}", hex_hmac(INBOUND_SECRET, "", b"a=1"));
    let call = api.anonymous().call("POST", &format!("/in/{}", text(source)));
    let call = call.header("x-hub-signature-256", signature).header("x-github-delivery", "1");
    call.header("content-type", "application/x-www-form-urlencoded").body("a=1").send()
}

/// A later release may show more fields, but none with another value.
fn assert_kept(old: &Value, now: &Value, at: &str) {
    match (old, now) {
        (Value::Object(fields), _) => {
            for (name, value) in fields.iter().filter(|(name, _)| *name != "previous_secret_expires_at") {
                assert_kept(value, &now[name], &format!("{at}.{name}"));
            }
        }
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            items.iter().zip(others).for_each(|(old, now)| assert_kept(old, now, at));
        }
        _ => assert_eq!(old, now, "{at}"),
    }
}

/// The port is never dialled: see [`with_receiver`].
fn url(name: &str) -> String {
    format!("https://127.0.0.1:9/{name}")
}

/// The stored URLs cannot name a port that will be free on another day, so a proxy takes all of them to one receiver.
fn with_receiver(setup: Setup) -> (Setup, Receiver) {
    let receiver = Receiver::tls();
    receiver.respond(|request| match request.path.as_str() {
        "/broken" => Reply::status(500).body("out of order"),
        "/gone" => Reply::status(410),
        _ => Reply::ok(),
    });
    let proxy = runtime().block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let (address, target) = (proxy.local_addr().unwrap(), receiver.address());
    runtime().spawn(async move {
        while let Ok((client, _)) = proxy.accept().await {
            tokio::spawn(tunnel(client, target));
        }
    });
    (setup.flag("--proxy", format!("http://{address}")).flag("--public-url", "https://localhost"), receiver)
}

async fn tunnel(client: TcpStream, target: SocketAddr) -> std::io::Result<(u64, u64)> {
    let mut client = BufReader::new(client);
    while client.read_line(&mut String::new()).await? > "\r\n".len() {}
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    copy_bidirectional(&mut client, &mut TcpStream::connect(target).await?).await
}
