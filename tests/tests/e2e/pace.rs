//! Order, rate, concurrency, and keeping one destination's trouble from the others.

use std::time::{Duration, Instant};

use sealpost_tests::*;

use crate::scene::*;

#[test]
fn ordered_sends_one_at_a_time_and_a_failure_holds_the_rest() {
    let scene = Scene::new(json!({"ordered": true, "retries": [0.2, 0.2]}));
    let (ok, failure) = (Reply::ok().after(Duration::from_millis(5)), Reply::status(500));
    scene.receiver.script([&ok, &failure, &ok, &failure, &failure, &failure].map(Reply::clone));
    scene.receiver.always(ok);
    let events = ids(&scene.publish_many(20));
    let expected: Vec<_> = [0, 1, 1, 2, 2].into_iter().chain(2..20).map(|n| events[n].clone()).collect();
    assert_eq!(message_ids(&scene.receiver.wait_for_exactly(expected.len())), expected);
    assert_eq!(scene.receiver.most_at_once(), 1);
}

#[test]
fn order_holds_across_kills() {
    let mut scene = Scene::new(json!({"ordered": true}));
    scene.receiver.always(Reply::ok().after(Duration::from_millis(3)));
    let events = ids(&scene.publish_many(150));
    for count in [20, 60, 100] {
        scene.receiver.wait(count);
        scene.server.restart();
    }
    scene.drain();
    let mut arrived = message_ids(&scene.receiver.requests());
    arrived.dedup();
    assert_eq!(arrived, events, "only the one in flight at a kill may come twice");
}

#[test]
fn in_an_ordered_line_retries_and_scheduled_events_join_when_they_become_due() {
    let scene = Scene::new(json!({"ordered": true, "retries": []}));
    scene.receiver.script([Reply::status(500)]);
    let failed = scene.outcome("failed");
    scene
        .api
        .post("/v1/events", json!({"type": "a", "data": 1, "deliver_at": in_seconds(3600.0)}))
        .expect(202);
    scene.change(json!({"status": "paused"}));
    let mut expected = ids(&scene.publish_many(3));
    scene.api.post(&format!("/v1/deliveries/{}/retry", id(&failed)), "").expect(202);
    expected.extend([text(&failed["message_id"]).to_owned(), id(&scene.publish()).to_owned()]);
    scene.change(json!({"status": "active"}));
    assert_eq!(message_ids(&scene.receiver.wait_for_exactly(6)[1..]), expected);
}

#[test]
fn rate_limit_bursts_one_seconds_worth_at_most() {
    let scene = Scene::new(json!({"rate_limit": 10}));
    scene.outcome("delivered");
    std::thread::sleep(Duration::from_secs(2));
    let start = Instant::now();
    scene.publish_many(30);
    for (index, request) in scene.receiver.wait(31)[1..].iter().enumerate() {
        let allowed = 10.0 + 10.0 * (request.at - start).as_secs_f64();
        assert!((index + 1) as f64 <= allowed + 0.1, "{} arrived within {:?}", index + 1, request.at - start);
    }
}

#[test]
fn concurrency_rises_to_the_webhooks_limit_and_no_further() {
    let scene = Scene::new(json!({"max_concurrency": 12, "timeout": 60}));
    scene.publish_many(200);
    scene.drain();
    let gate = Gate::default();
    scene.receiver.always(Reply::ok().after(Duration::from_millis(100)));
    scene.publish_many(300);
    wait_until("12 requests at once", || scene.receiver.most_at_once() >= 12);
    scene.receiver.always(Reply::ok().once_open(&gate));
    settle();
    assert_eq!(scene.receiver.most_at_once(), 12);
    gate.open();
    scene.drain();
}

#[test]
fn a_struggling_receiver_is_sent_less_at_once() {
    for status in [429, 502, 503, 504] {
        let scene = Scene::new(json!({"retries": [3600], "timeout": 60, "max_concurrency": 32}));
        scene.publish_many(200);
        scene.drain();
        scene.receiver.script(vec![Reply::status(status); 150]);
        scene.receiver.always(Reply::hang());
        scene.publish_many(300);
        scene.receiver.wait(351);
        settle();
        let at_once = scene.receiver.count() - 350;
        assert!(at_once <= 8, "{at_once} at once after 150 replies of {status}");
    }
}

#[test]
fn a_delivery_is_never_attempted_twice_at_once() {
    let (scene, gate) = (Scene::new(json!({"timeout": 60})), Gate::default());
    scene.receiver.always(Reply::ok().once_open(&gate));
    let event = scene.publish();
    scene.receiver.wait(1);
    let delivery = scene.api.wait_for_delivery(&event, "pending");
    assert!(scene.api.post(&format!("/v1/deliveries/{}/retry", id(&delivery)), "").status < 500);
    scene.api.post(&scene.path("/replay"), json!({"since": LONG_AGO, "include": "all"})).expect(202);
    for status in ["paused", "active", "disabled", "active"] {
        scene.change(json!({"status": status}));
    }
    assert!(scene.api.post(&format!("/v1/deliveries/{}/retry", id(&delivery)), "").status < 500);
    scene.receiver.wait_for_exactly(1);
    gate.open();
    scene.api.wait_for_delivery(&event, "delivered");
}

#[test]
fn hanging_receivers_do_not_hold_up_a_healthy_one() {
    let scene = Scene::with(Server::build().flag("--timeout", "60s"), json!({"events": ["invoice.paid"]}));
    let (silent, neighbour) = (Receiver::plain(), scene.api.new_tenant("neighbour"));
    silent.always(Reply::hang());
    for api in [&scene.api, &neighbour] {
        race(50, |n| api.webhook(json!({"url": silent.url(&format!("/{n}")), "events": ["stuck"]})));
        api.post("/v1/events/batch", json!({"events": vec![json!({"type": "stuck", "data": 1}); 100]}))
            .expect(202);
        race(50, |_| api.submit(json!({"callback_url": silent.url("/job"), "result": 1})));
    }
    silent.wait(100);
    scene.publish_many(200);
    scene.receiver.wait(200);
    let stuck = neighbour.get("/v1/deliveries?order=asc").expect(200);
    assert_eq!(
        each(items(&stuck["data"]), "/attempts"),
        json!(vec![json!([]); 50]),
        "it waited for their timeouts"
    );
}
