//! Pausing, disabling, retrying by hand, and replay.

use std::time::Duration;

use jiff::Timestamp;
use sealpost_tests::*;

use crate::scene::*;

/// Runs a replay to its end, and returns the ids of the messages that it sent.
#[track_caller]
fn replay(scene: &Scene, request: Value) -> Vec<String> {
    scene.receiver.always(Reply::ok());
    let before = scene.receiver.count();
    scene.api.post(&scene.path("/replay"), request).expect(202);
    let webhook = scene.api.wait(&scene.path(""), |webhook| webhook["replay"]["status"] == "done");
    let queued = webhook["replay"]["queued"].as_u64().unwrap() as usize;
    sorted(message_ids(&scene.receiver.wait_for_exactly(before + queued)[before..]))
}

#[test]
fn a_paused_webhook_queues_until_it_is_active_again() {
    let mut scene = Scene::new(json!({}));
    scene.change(json!({"status": "paused"}));
    let events = scene.publish_many(20);
    let job = scene.api.submit(json!({"webhook_id": scene.webhook["id"], "result": 1}));
    scene.server.restart();
    scene.receiver.wait_for_exactly(0);
    assert_eq!(scene.api.list(&scene.path("/deliveries?status=pending")).len(), 21);

    scene.change(json!({"status": "active"}));
    assert_eq!(sorted(message_ids(&scene.receiver.wait_for_exactly(21))), ids(&[events, vec![job]].concat()));
}

#[test]
fn a_410_disables_the_webhook_and_fails_what_was_pending() {
    let scene = Scene::new(json!({"retries": [3600]}));
    scene.receiver.script([Reply::status(500), Reply::status(410)]);
    let waiting = scene.publish();
    scene.attempted(&waiting, 1);
    assert_eq!(items(&scene.outcome("failed")["attempts"]).len(), 1);
    assert_has(
        &scene.api.get(&scene.path("")).expect(200),
        json!({"status": "disabled", "disabled_reason": "gone"}),
    );
    scene.api.wait_for_delivery(&waiting, "failed");
    assert_eq!(scene.publish()["deliveries"], 0);

    assert_has(&scene.change(json!({"status": "active"})), json!({"disabled_reason": null}));
    scene.outcome("delivered");
    scene.receiver.wait_for_exactly(3);
}

#[test]
fn a_webhook_that_only_fails_is_disabled_in_time() {
    let scene = Scene::with(Server::build().flag("--disable-after", "1s"), json!({"retries": vec![0.2; 50]}));
    scene.receiver.always(Reply::status(500));
    let attempts = scene.outcome("failed")["attempts"].take();
    assert!((2..51).contains(&items(&attempts).len()), "{attempts}");
    assert_has(
        &scene.api.get(&scene.path("")).expect(200),
        json!({"status": "disabled", "disabled_reason": "failing"}),
    );

    // Enabling it starts the count again.
    std::thread::sleep(Duration::from_secs(1));
    scene.change(json!({"status": "active", "retries": []}));
    scene.outcome("failed");
    assert_eq!(scene.api.get(&scene.path("")).expect(200)["status"], "active");
}

#[test]
fn one_success_keeps_a_webhook_from_being_disabled() {
    let scene = Scene::with(Server::build().flag("--disable-after", "500ms"), json!({"retries": []}));
    scene.receiver.script([Reply::status(500), Reply::ok(), Reply::status(500)]);
    for status in ["failed", "delivered", "failed"] {
        scene.outcome(status);
        settle();
    }
    assert_eq!(scene.api.get(&scene.path("")).expect(200)["status"], "active");
}

#[test]
fn a_manual_retry_starts_the_schedule_again_with_the_same_message() {
    let scene = Scene::new(json!({}));
    scene.receiver.script(vec![Reply::status(500); 5]);
    let path = format!("/v1/deliveries/{}", id(&scene.outcome("failed")));
    for attempts in [6, 7] {
        scene.api.call("POST", &format!("{path}/retry")).send().expect(202);
        scene.api.wait(&path, |delivery| {
            delivery["status"] == "delivered" && items(&delivery["attempts"]).len() == attempts
        });
    }
    let requests = scene.receiver.wait_for_exactly(7);
    assert!(
        requests.iter().all(|request| request.id() == requests[0].id() && request.body == requests[0].body)
    );
}

#[test]
fn a_manual_retry_cuts_a_wait_short() {
    let scene = Scene::new(json!({"retries": [3600]}));
    scene.receiver.script([Reply::status(500)]);
    let event = scene.publish();
    scene.api.post(&format!("/v1/deliveries/{}/retry", id(&scene.attempted(&event, 1))), "").expect(202);
    scene.api.wait_for_delivery(&event, "delivered");
}

#[test]
fn a_replay_sends_the_failed_the_waiting_and_the_missed() {
    let scene = Scene::new(json!({"retries": [], "events": ["invoice.*", "job.*"]}));
    let delivered = text(&scene.outcome("delivered")["message_id"]).to_owned();
    scene.receiver.always(Reply::status(500));
    let failed = scene.publish();
    scene.api.wait_for_delivery(&failed, "failed");
    let job = scene.api.submit(json!({"webhook_id": scene.webhook["id"], "result": 1}));
    called_back(&scene.api, &job, "failed");

    scene.change(json!({"status": "disabled"}));
    let missed = scene.publish();
    scene.api.publish("not.subscribed", json!({}));
    scene.api.post(&scene.path("/replay"), json!({"since": LONG_AGO})).problem(409);
    scene.change(json!({"status": "active", "retries": [3600]}));
    let waiting = scene.publish();
    scene.attempted(&waiting, 1);

    let mut expected = ids(&[failed, missed, waiting, job.clone()]);
    assert_eq!(replay(&scene, json!({"since": LONG_AGO})), expected);
    called_back(&scene.api, &job, "delivered");
    scene.drain();
    assert_eq!(replay(&scene, json!({"since": LONG_AGO})), [""; 0]);
    expected.insert(0, delivered);
    assert_eq!(replay(&scene, json!({"since": LONG_AGO, "include": "all"})), expected);
    assert_eq!(scene.api.list("/v1/deliveries").len(), 5, "a replay makes no second delivery of a message");
}

#[test]
fn a_replay_keeps_to_its_range_and_its_webhook() {
    let (scene, other) = (Scene::new(json!({"retries": []})), Receiver::tls());
    scene.api.webhook(json!({"url": other.url("/"), "retries": []}));
    scene.receiver.always(Reply::status(500));
    other.always(Reply::status(500));
    let events: Vec<_> =
        (0..4).map(|_| (std::thread::sleep(Duration::from_millis(5)), scene.publish()).1).collect();
    scene.drain();
    let range = json!({"since": events[1]["created_at"], "until": events[3]["created_at"]});
    assert_eq!(replay(&scene, range), ids(&events[1..3]));
    assert_eq!(other.count(), 4);

    assert_refused(scene.api.post(&scene.path("/replay"), "{}"), "since");
    assert_refused(scene.api.post(&scene.path("/replay"), json!({"since": "2999-01-01T00:00:00Z"})), "since");
    assert_refused(
        scene.api.post(&scene.path("/replay"), json!({"since": LONG_AGO, "include": "some"})),
        "include",
    );
}

#[test]
fn a_replay_from_failing_since_sends_what_was_published_earlier_and_failed_since() {
    let scene = Scene::new(json!({"retries": [], "status": "paused"}));
    scene.receiver.always(Reply::status(500));
    let exhausted = scene.publish_many(3);
    std::thread::sleep(Duration::from_millis(5));
    scene.change(json!({"status": "active"}));
    scene.drain();
    scene.change(json!({"status": "paused"}));
    let never_tried = scene.publish();
    std::thread::sleep(Duration::from_millis(5));
    let disabled_since = Timestamp::now().to_string();
    scene.change(json!({"status": "disabled"}));
    scene.change(json!({"status": "active"}));

    let failing_since = scene.api.get(&scene.path("")).expect(200)["failing_since"].take();
    assert_eq!(replay(&scene, json!({"since": disabled_since})), ids(&[never_tried]));
    assert_eq!(replay(&scene, json!({"since": failing_since})), ids(&exhausted));
}

#[test]
fn a_replay_goes_on_across_kills() {
    let mut scene = Scene::new(json!({"status": "disabled"}));
    let events =
        ids(&[scene.publish_many(1000), scene.publish_many(1000), scene.publish_many(1000)].concat());
    scene.change(json!({"status": "active"}));
    scene.api.post(&scene.path("/replay"), json!({"since": LONG_AGO})).expect(202);
    scene.server.restart();
    scene.receiver.wait(1000);
    scene.server.restart();
    assert_eq!(
        scene.api.wait(&scene.path(""), |webhook| webhook["replay"]["status"] == "done")["replay"]["queued"],
        3000
    );
    scene.drain();
    let mut arrived = sorted(message_ids(&scene.receiver.requests()));
    arrived.dedup();
    assert!(arrived == events, "{} of 3000 arrived", arrived.len());
}
