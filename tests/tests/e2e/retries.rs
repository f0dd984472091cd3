//! What counts as a failure, and when the next attempt comes.

use std::time::Duration;

use jiff::Timestamp;
use sealpost_tests::*;

use crate::scene::*;

/// Seconds from the start of a delivery's last attempt to its next, at least and at most.
fn gap(delivery: &Value) -> (f64, f64) {
    let last = items(&delivery["attempts"]).last().unwrap();
    let next = time(&delivery["next_attempt_at"]);
    (
        next.duration_since(Timestamp::now()).as_secs_f64(),
        next.duration_since(time(&last["at"])).as_secs_f64(),
    )
}

#[track_caller]
fn assert_gap(delivery: &Value, shortest: f64, longest: f64) {
    let (at_least, at_most) = gap(delivery);
    assert!(
        at_most + 0.01 >= shortest && at_least <= longest,
        "a gap of {at_least} to {at_most} s: {delivery}"
    );
}

#[test]
fn only_a_2xx_is_success() {
    let scene = Scene::new(json!({"retries": []}));
    for status in [200, 201, 202, 204, 299] {
        scene.receiver.always(Reply::status(status));
        assert_eq!(scene.outcome("delivered")["attempts"][0]["status_code"], status);
    }
    for status in [400, 401, 404, 429, 500, 503] {
        scene.receiver.always(Reply::status(status).body("why not"));
        let attempt = scene.outcome("failed")["attempts"][0].take();
        assert_has(&attempt, json!({"status_code": status, "response": "why not"}));
        assert_eq!(attempt["error"]["code"], "status");
    }
}

#[test]
fn a_redirect_is_a_failure_and_is_not_followed() {
    let (scene, target) = (Scene::new(json!({"retries": []})), Receiver::tls());
    for status in [301, 302, 303, 307, 308] {
        scene.receiver.always(Reply::status(status).header("location", target.url("/")));
        assert_eq!(scene.outcome("failed")["attempts"][0]["error"]["code"], "redirect");
    }
    assert_eq!(target.connections(), 0);
}

#[test]
fn a_failure_is_retried_until_it_arrives_or_the_gaps_run_out() {
    let scene = Scene::new(json!({}));
    scene.receiver.script([Reply::status(500), Reply::status(404)]);
    assert_eq!(each(items(&scene.outcome("delivered")["attempts"]), "/status_code"), json!([500, 404, 200]));

    scene.receiver.always(Reply::status(500));
    let failed = scene.outcome("failed");
    assert_eq!((items(&failed["attempts"]).len(), &failed["next_attempt_at"]), (3, &Value::Null));
    scene.receiver.wait_for_exactly(6);
}

#[test]
fn events_jobs_and_webhooks_each_have_their_schedule() {
    let setup = Server::build().flag("--event-retries", "10ms").flag("--job-retries", "10ms,10ms,10ms");
    let scene = Scene::with(setup, json!({}));
    scene.receiver.always(Reply::status(500));
    let attempts = || {
        let job = scene.api.submit(json!({"webhook_id": scene.webhook["id"], "result": 1}));
        json!([
            items(&scene.outcome("failed")["attempts"]).len(),
            called_back(&scene.api, &job, "failed")["callback"]["attempts"]
        ])
    };
    assert_eq!(attempts(), json!([2, 4]));
    scene.change(json!({"retries": [0.01, 0.01]}));
    assert_eq!(attempts(), json!([3, 3]));
}

#[test]
fn the_first_gap_is_ten_seconds_by_default() {
    let scene = Scene::with(Server::build(), json!({}));
    scene.receiver.script([Reply::status(500)]);
    let event = scene.publish();
    let attempts = scene.api.wait_for_delivery(&event, "delivered")["attempts"].take();
    assert!(time(&attempts[1]["at"]).duration_since(time(&attempts[0]["at"])).as_secs_f64() >= 8.99);
}

#[test]
fn deliveries_that_fail_together_retry_apart() {
    let scene = Scene::new(json!({"retries": [10_000]}));
    scene.receiver.always(Reply::status(500));
    scene.publish_many(1000);
    scene.receiver.wait(1000);
    let deliveries = wait_for("every failure to be recorded", || {
        let deliveries = scene.api.list("/v1/deliveries");
        deliveries.iter().all(|delivery| delivery["attempts"] != json!([])).then_some(deliveries)
    });
    deliveries.iter().for_each(|delivery| assert_gap(delivery, 9000.0, 11_000.0));
    for tenth in 0..10 {
        let start = 9000.0 + 200.0 * f64::from(tenth);
        let inside =
            deliveries.iter().filter(|delivery| (start..start + 200.0).contains(&gap(delivery).1)).count();
        assert!((30..200).contains(&inside), "{inside} of 1000 retry in the 200 s from {start}");
    }
}

#[test]
fn retry_after_lengthens_a_gap_up_to_an_hour() {
    let scene = Scene::new(json!({"retries": [300]}));
    let date =
        (Timestamp::now() + Duration::from_secs(2000)).strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
    for (asked, shortest, longest) in [
        ("1000", 1000.0, 1100.0),
        (&date, 1900.0, 2200.0),
        ("86400", 3600.0, 3600.0),
        ("99999999999999999999999", 270.0, 3600.0),
        ("1", 270.0, 330.0),
        ("-5", 270.0, 330.0),
        ("soon", 270.0, 330.0),
    ] {
        scene.receiver.always(Reply::status(429).header("retry-after", asked));
        assert_gap(&scene.attempted(&scene.publish(), 1), shortest, longest);
    }
}

#[test]
fn attempt_counts_and_due_times_survive_a_restart() {
    let mut scene = Scene::new(json!({"retries": [0.01, 3600]}));
    scene.receiver.always(Reply::status(500));
    let event = scene.publish();
    let before = scene.attempted(&event, 2);
    assert!(scene.server.terminate().success());
    scene.server.restart();
    scene.receiver.wait_for_exactly(2);
    let after = scene.attempted(&event, 2);
    assert_eq!(after["attempts"], before["attempts"]);
    assert_eq!(time(&after["next_attempt_at"]).duration_since(time(&before["next_attempt_at"])).as_secs(), 0);
}

#[test]
fn a_receiver_that_was_down_gets_its_events_when_it_is_up() {
    let port = ClosedPort::reserve();
    let scene = Scene::new(json!({"url": port.url("/"), "retries": vec![0.5; 50]}));
    let event = scene.publish();
    let attempt = scene.attempted(&event, 1)["attempts"][0].take();
    assert_eq!((&attempt["error"]["code"], &attempt["status_code"]), (&json!("connect"), &Value::Null));
    assert_eq!(port.open(Transport::Plain).wait(1)[0].id(), id(&event));
}

#[test]
fn an_attempt_ends_at_the_servers_timeout_or_the_webhooks() {
    let scene = Scene::with(Server::build().flag("--timeout", "300ms"), json!({"retries": []}));
    scene.receiver.always(Reply::hang());
    let attempt = scene.outcome("failed")["attempts"][0].take();
    assert_eq!(attempt["error"]["code"], "timeout");
    assert!((295..9000).contains(&attempt["duration_ms"].as_u64().unwrap()), "{attempt}");

    scene.change(json!({"timeout": 60}));
    scene.receiver.always(Reply::ok().after(Duration::from_millis(600)));
    scene.outcome("delivered");
}

#[test]
fn the_status_decides_whatever_the_body_then_does() {
    let scene = Scene::new(json!({"retries": [], "timeout": 3}));
    for body in [Reply::endless, Reply::trickle] {
        scene.receiver.always(body(Reply::ok()));
        scene.outcome("delivered");
        scene.receiver.always(body(Reply::status(500)));
        let attempt = scene.outcome("failed")["attempts"][0].take();
        assert_eq!((&attempt["status_code"], &attempt["error"]["code"]), (&json!(500), &json!("status")));
    }
}

#[test]
fn only_a_short_safe_excerpt_of_a_failed_reply_is_kept() {
    let scene = Scene::new(json!({"retries": []}));
    for (body, start) in [
        (vec![b'x'; 50 << 20], "x".repeat(1000)),
        (b"ok \xff\xfe\0\x1b[2J".repeat(500), "ok ".to_owned()),
        ("€".repeat(1000).into_bytes(), "€".repeat(300)),
    ] {
        scene.receiver.always(Reply::status(500).body(body));
        let attempt = scene.outcome("failed")["attempts"][0].take();
        let excerpt = text(&attempt["response"]);
        assert!(
            excerpt.len() <= 1024 && excerpt.starts_with(&start) && !excerpt.contains('\0'),
            "{excerpt:?}"
        );
    }
}
