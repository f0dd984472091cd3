//! Each limit, from both sides.

use std::io::{Read, Write};

use sealpost_tests::*;

use crate::scene::*;

const MIB: usize = 1 << 20;

/// A JSON string of so many bytes, quotes included.
fn string(bytes: usize) -> Value {
    json!("x".repeat(bytes - 2))
}

#[track_caller]
fn assert_past(answer: Response, status: u16, limit: &str) {
    assert_says(&text(&answer.problem(status)["detail"]).replace(',', ""), &[limit]);
}

#[test]
fn a_message_may_be_one_mebibyte() {
    let scene = Scene::new(json!({}));
    for field in ["data", "payload"] {
        assert_past(scene.api.post("/v1/events", json!({"type": "a", field: string(MIB + 1)})), 413, "1 MiB");
        let event = scene.api.post("/v1/events", json!({"type": "a", field: string(MIB)})).expect(202);
        assert!(scene.receiver.wait_for_message(id(&event)).body.len() >= MIB);
    }
    assert_past(
        scene.api.post("/v1/events/batch", json!({"events": [{"type": "a", "data": string(MIB + 1)}]})),
        413,
        "1 MiB",
    );
    assert_eq!(scene.api.list("/v1/events").len(), 2);
}

#[test]
fn a_jobs_parts_count_together() {
    let scene = Scene::new(json!({}));
    let half = string(MIB / 2);
    assert_past(
        scene.api.post("/v1/jobs", json!({"input": half, "metadata": half, "result": 1})),
        413,
        "1 MiB",
    );
    let job = scene.api.submit(json!({"input": half, "webhook_id": scene.webhook["id"]}));
    assert_past(
        scene.api.post(&job_path(&job, "/succeed"), json!({"result": string(MIB / 2 + 1)})),
        413,
        "1 MiB",
    );
    scene.api.post(&job_path(&job, "/succeed"), json!({"result": half})).expect(200);
    assert!(scene.receiver.wait(1)[0].json()["data"]["result"] == half);
}

#[test]
fn an_oversized_request_is_refused_without_being_read() {
    let server = Server::start();
    let head =
        format!("POST /v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {ADMIN_KEY}\r\n");
    assert_says(
        &status_line(&mut raw(&server, &format!("{head}Content-Length: 9000000000\r\n\r\n"))),
        &["413"],
    );

    let mut endless = raw(&server, &format!("{head}Transfer-Encoding: chunked\r\n\r\n"));
    let chunk = format!("10000\r\n{}\r\n", " ".repeat(0x10000));
    let sent = (0..2000).take_while(|_| endless.write_all(chunk.as_bytes()).is_ok()).count();
    assert!(sent < 2000, "it read {} MiB", sent / 16);
    assert_past(server.api().post("/v1/events", json!({"type": "a", "data": string(2 * MIB)})), 413, "MiB");
}

#[test]
fn a_batch_is_bounded_in_events_bytes_and_deliveries() {
    let scene = Scene::new(json!({"status": "paused"}));
    let batch = |count, bytes| {
        scene.api.post(
            "/v1/events/batch",
            json!({"events": vec![json!({"type": "a", "data": string(bytes)}); count]}),
        )
    };
    assert_past(batch(1001, 2), 422, "1000");
    assert_past(batch(4, MIB / 2), 413, "2 MiB");
    race(9, |_| scene.api.webhook(json!({"url": scene.webhook["url"], "status": "paused"})));
    assert_past(batch(501, 2), 422, "5000");
    assert!(scene.api.list("/v1/events").is_empty());
    batch(500, 2).expect(202);
    batch(4, MIB / 2 - 100).expect(202);
}

#[test]
fn a_tenant_may_have_a_thousand_webhooks_and_reach_them_all() {
    let scene = Scene::new(json!({}));
    let fields = json!({"url": scene.webhook["url"]});
    let created =
        race(16, |_| (0..64).filter(|_| scene.api.post("/v1/webhooks", &fields).is_success()).count());
    assert_eq!(created.iter().sum::<usize>(), 999);
    assert_past(scene.api.post("/v1/webhooks", &fields), 422, "1000");
    scene.api.new_tenant("other").webhook(fields.clone());
    assert_eq!(scene.publish()["deliveries"], 1000);
    scene.receiver.wait(1000);
    scene.api.delete(&scene.path("")).expect(204);
    scene.api.webhook(fields);
}

#[test]
fn gaps_and_times_are_bounded() {
    const MONTH: f64 = 30.0 * 86_400.0;
    let scene = Scene::new(json!({"retries": vec![1; 50], "timeout": 60}));
    assert_past(scene.api.patch(&scene.path(""), json!({"retries": vec![1; 51]})), 422, "50");
    assert_past(scene.api.patch(&scene.path(""), json!({"timeout": 60.5})), 422, "60");

    let job = scene.api.submit(json!({"timeout": MONTH}));
    assert_refused(scene.api.post("/v1/jobs", json!({"timeout": MONTH + 1.0})), "timeout");
    let at = |seconds| {
        scene.api.post("/v1/events", json!({"type": "a", "data": 1, "deliver_at": in_seconds(seconds)}))
    };
    let event = at(MONTH - 1.0).expect(202);
    assert_refused(at(MONTH + 600.0), "deliver_at");
    assert_past(scene.api.get(&job_path(&job, "?wait=61")), 422, "60");
    assert_past(scene.api.get(&format!("/v1/events?after={}&wait=61", id(&event))), 422, "60");
}

#[test]
fn ordinary_load_waits_for_the_disk_and_is_never_turned_away() {
    let scene = Scene::new(json!({}));
    scene.receiver.stop_recording();
    race(64, |seed| {
        let event = format!(r#"{{"type":"a","data":{}}}"#, Bodies::new(seed as u64).object(20 << 10));
        (0..8).for_each(|_| drop(scene.api.post("/v1/events", &event).expect(202)));
    });
    scene.receiver.wait(64 * 8);
}

#[test]
fn slow_and_idle_clients_hold_nobody_up_and_are_dropped_in_the_end() {
    let scene = Scene::new(json!({}));
    let head =
        format!("POST /v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {ADMIN_KEY}\r\n");
    let stalls = ["".to_owned(), head.clone(), format!("{head}Content-Length: 1000000\r\n\r\n{{")];
    let slow: Vec<_> = stalls.iter().cycle().take(150).map(|bytes| raw(&scene.server, bytes)).collect();
    scene.outcome("delivered");
    for mut stream in slow {
        stream.read_to_end(&mut Vec::new()).expect("the server closes the connection");
    }
    assert_eq!(scene.api.list("/v1/events").len(), 1);
}

#[test]
fn too_many_uploads_at_once_get_a_503_while_small_requests_go_on() {
    let scene = Scene::new(json!({}));
    let head =
        format!("POST /v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {ADMIN_KEY}\r\n");
    let stalled: Vec<_> =
        (0..300).map(|_| raw(&scene.server, &format!("{head}Content-Length: {MIB}\r\n\r\n{{"))).collect();
    let large = || scene.api.post("/v1/events", json!({"type": "a", "data": string(MIB)}));
    let refused = wait_for("a refusal", || Some(large()).filter(|answer| !answer.is_success()));
    refused.problem(503);
    assert!(refused.header("retry-after").is_some_and(|seconds| seconds.parse::<u32>().is_ok()));
    scene.outcome("delivered");
    drop(stalled);
    wait_until("intake to resume", || large().is_success());
}

#[test]
fn with_few_file_descriptors_neither_clients_nor_receivers_can_take_them_all() {
    let setup = Server::build().through(&["sh", "-c", r#"ulimit -n 256 && exec "$0" "$@""#]);
    let (scene, silent) =
        (Scene::with(setup, json!({"events": ["invoice.paid"], "retries": []})), Receiver::plain());
    silent.always(Reply::hang());
    race(10, |runner| {
        for n in 0..30 {
            let url = silent.url(&format!("/{runner}/{n}"));
            scene.api.webhook(json!({"url": url, "events": ["stuck"], "timeout": 1, "retries": []}));
        }
    });
    let (stuck, due) = (
        scene.api.publish("stuck", json!(1)),
        json!({"type": "invoice.paid", "data": 1, "deliver_at": in_seconds(2.0)}),
    );
    let event = scene.api.post("/v1/events", due).expect(202);
    let idle: Vec<_> = (0..300).map(|_| raw(&scene.server, "")).collect();
    scene.receiver.wait_for_message(id(&event));
    drop(idle);

    scene.drain();
    let deliveries = scene.api.list(&format!("/v1/events/{}/deliveries", id(&stuck)));
    assert_eq!(deliveries.len(), 300);
    for delivery in deliveries {
        assert_eq!(delivery["attempts"][0]["error"]["code"], "timeout", "{delivery}");
    }
}

#[test]
fn clients_that_do_not_read_large_replies_get_a_503_while_small_requests_go_on() {
    let scene = Scene::new(json!({}));
    for _ in 0..6 {
        scene.api.post("/v1/events", json!({"type": "a", "data": string(MIB - 100)})).expect(202);
    }
    let request =
        format!("GET /v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {ADMIN_KEY}\r\n\r\n");
    let mut stalled = Vec::new();
    let refused = wait_for("a refusal", || {
        // Three at a time, since a socket's buffer may swallow the first.
        stalled.push(raw(&scene.server, &request.repeat(3)));
        Some(scene.api.get("/v1/events")).filter(|answer| !answer.is_success())
    });
    refused.problem(503);
    scene.api.get("/v1/webhooks").expect(200);
    drop(stalled);
    wait_until("large replies to resume", || scene.api.get("/v1/events").is_success());
}

#[test]
fn one_tenants_hanging_tests_leave_room_for_anothers() {
    let (scene, other) = (Scene::new(json!({"timeout": 60})), Receiver::tls());
    scene.receiver.always(Reply::hang());
    let head = format!(
        "POST {} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {ADMIN_KEY}\r\n\r\n",
        scene.path("/test")
    );
    let _hanging: Vec<_> = (0..8).map(|_| raw(&scene.server, &head)).collect();
    scene.receiver.wait(8);
    scene.api.post(&scene.path("/test"), "").problem(503);

    let tenant = scene.api.new_tenant("other");
    let webhook = tenant.webhook(json!({"url": other.url("/")}));
    assert_eq!(
        tenant.post(&format!("/v1/webhooks/{}/test", id(&webhook)), "").expect(200)["status_code"],
        200
    );
}

#[test]
fn a_filter_has_a_bounded_number_of_values() {
    let (scene, values) = (Scene::new(json!({})), Vec::from_iter(0..64));
    scene.change(json!({"filter": {"a": values, "b": values}}));
    assert_past(
        scene.api.patch(&scene.path(""), json!({"filter": {"a": values, "b": values, "c": 1}})),
        422,
        "128",
    );
}
