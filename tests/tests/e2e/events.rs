//! Publishing, and which webhooks an event goes to.

use jiff::Timestamp;
use sealpost_tests::*;

use crate::scene::*;

/// Registers a webhook for each named set of fields, and checks which of them each event reaches.
#[track_caller]
fn assert_routes(webhooks: Value, events: &[(Value, &[&str])]) {
    let (server, receiver) = (Server::start(), Receiver::tls());
    for (name, fields) in webhooks.as_object().unwrap() {
        server.api().webhook(merged(json!({"url": receiver.url(&format!("/{name}"))}), fields.clone()));
    }
    let mut expected = Vec::new();
    for (event, names) in events {
        let accepted = server.api().post("/v1/events", event).expect(202);
        assert_eq!(accepted["deliveries"], names.len(), "{event}");
        expected.extend(names.iter().map(|name| (id(&accepted).to_owned(), format!("/{name}"))));
    }
    let arrived = receiver.wait_for_exactly(expected.len());
    let arrived = arrived.iter().map(|request| (request.id().to_owned(), request.path.clone())).collect();
    assert_eq!(sorted(arrived), sorted(expected));
}

#[test]
fn an_event_is_delivered_and_its_delivery_is_on_record() {
    let scene = Scene::new(json!({}));
    let event = scene.publish();
    assert_has(&event, json!({"type": "invoice.paid", "deliveries": 1}));
    let delivery = scene.api.wait_for_delivery(&event, "delivered");
    assert_has(
        &delivery,
        json!({"message_id": event["id"], "type": "invoice.paid", "next_attempt_at": null}),
    );
    assert_has(&delivery, json!({"webhook_id": scene.webhook["id"], "url": scene.webhook["url"]}));
    let [attempt] = items(&delivery["attempts"]) else { panic!("{delivery}") };
    assert_has(attempt, json!({"status_code": 200, "error": null, "response": null}));
    assert!(attempt["duration_ms"].is_u64() && time(&attempt["at"]) >= time(&event["timestamp"]));

    for list in [
        "/v1/deliveries".to_owned(),
        scene.path("/deliveries"),
        format!("/v1/events/{}/deliveries", id(&event)),
    ] {
        assert_eq!(scene.api.list(&format!("{list}?status=delivered")), std::slice::from_ref(&delivery));
        assert!(scene.api.list(&format!("{list}?status=pending")).is_empty());
        assert!(scene.api.list(&format!("{list}?status=failed")).is_empty());
        assert_refused(scene.api.get(&format!("{list}?status=lost")), "status");
    }
    assert_eq!(
        scene.api.get(&format!("/v1/events/{}", id(&event))).expect(200)["data"],
        json!({"total": 12})
    );
}

#[test]
fn types_match_exactly_or_by_wildcard() {
    let event = |name: &str| json!({"type": name, "data": {}});
    assert_routes(
        json!({
            "all": {},
            "star": {"events": ["*"]},
            "exact": {"events": ["invoice.paid", "user.created"]},
            "invoices": {"events": ["invoice.*"]},
            "twice": {"events": ["invoice.*", "invoice.paid"]},
        }),
        &[
            (event("invoice.paid"), &["all", "star", "exact", "invoices", "twice"]),
            (event("invoice.line.added"), &["all", "star", "invoices", "twice"]),
            (event("user.created"), &["all", "star", "exact"]),
            (event("invoices.paid"), &["all", "star"]),
            (event("invoice"), &["all", "star"]),
            (event("Invoice.paid"), &["all", "star"]),
        ],
    );
}

#[test]
fn a_webhook_with_channels_needs_one_in_common() {
    let event = |channels: &[&str]| json!({"type": "a", "data": {}, "channels": channels});
    assert_routes(
        json!({"any": {}, "red": {"channels": ["red"]}, "cool": {"channels": ["green", "blue"]}}),
        &[
            (json!({"type": "a", "data": {}}), &["any"]),
            (event(&["red"]), &["any", "red"]),
            (event(&["blue", "red", "green"]), &["any", "red", "cool"]),
            (event(&["pink"]), &["any"]),
        ],
    );
}

#[test]
fn a_filter_looks_into_the_body() {
    let event = |data| json!({"type": "a", "data": data});
    assert_routes(
        json!({
            "euro": {"filter": {"data.price.currency": "eur"}},
            "both": {"filter": {"data.price.currency": ["eur", "gbp"], "data.live": true}},
            "top": {"filter": {"plan": 3}},
        }),
        &[
            (event(json!({"price": {"currency": "eur"}, "live": true})), &["euro", "both"]),
            (event(json!({"price": {"currency": "gbp"}, "live": true})), &["both"]),
            (event(json!({"price": {"currency": "eur"}, "live": "true"})), &["euro"]),
            (event(json!({"price": "eur", "plan": 3})), &[]),
            (json!({"type": "a", "payload": {"plan": 3}}), &["top"]),
        ],
    );
}

#[test]
fn each_webhook_signs_with_its_own_secret() {
    let (scene, other) = (Scene::new(json!({})), Receiver::tls());
    let second = scene.api.webhook(json!({"url": other.url("/")}));
    scene.publish();
    let (first_secret, second_secret) = (&scene.webhook["signing_secret"], &second["signing_secret"]);
    let (one, two) = (&scene.receiver.wait(1)[0], &other.wait(1)[0]);
    assert!(one.signed_by(first_secret) && !one.signed_by(second_secret) && two.signed_by(second_secret));
    assert_eq!((one.id(), &one.body), (two.id(), &two.body));
}

#[test]
fn an_event_needs_a_good_type_and_one_body() {
    let server = Server::start();
    let post = |event: Value| server.api().post("/v1/events", event);
    for bad in ["", "two words", "é", "a.*", "a\nb", &"a".repeat(129)] {
        assert_refused(post(json!({"type": bad, "data": 1})), "type");
    }
    for bad in [json!({"type": "a"}), json!({"type": "a", "data": 1, "payload": 1})] {
        assert_says(text(&post(bad).problem(422)["detail"]), &["data", "payload"]);
    }
    for field in ["timestamp", "deliver_at"] {
        assert_refused(post(json!({"type": "a", "data": 1, field: "2024-01-01 noon"})), field);
    }
    assert!(server.api().list("/v1/events").is_empty());
    for good in ["A_b-c.d:e/9", &"a".repeat(128)] {
        assert_eq!(post(json!({"type": good, "data": null})).expect(202)["deliveries"], 0);
        assert_eq!(each(&server.api().list(&format!("/v1/events?type={good}")), "/type"), json!([good]));
    }
}

#[test]
fn a_batch_is_stored_in_order_or_not_at_all() {
    let scene = Scene::new(json!({}));
    let events =
        json!([{"type": "a", "data": 0}, {"type": "b", "payload": [1]}, {"type": "no good", "data": 2}]);
    assert_refused(scene.api.post("/v1/events/batch", json!({"events": events})), "events[2].type");
    assert!(scene.api.list("/v1/events").is_empty());

    let accepted = scene.api.post("/v1/events/batch", json!({"events": items(&events)[..2]})).expect(202);
    assert_eq!(each(items(&accepted["data"]), "/type"), json!(["a", "b"]));
    assert_eq!(ids(&scene.api.list("/v1/events?order=asc")), ids(items(&accepted["data"])));
    assert_eq!(sorted(message_ids(&scene.receiver.wait_for_exactly(2))), ids(items(&accepted["data"])));
}

#[test]
fn deliver_at_holds_an_event_back_even_across_a_restart() {
    let mut scene = Scene::new(json!({}));
    let at = |time: &str| {
        scene.api.post("/v1/events", json!({"type": "a", "data": 1, "deliver_at": time})).expect(202)
    };
    let (soon, distant) = (in_seconds(2.0), in_seconds(3600.0));
    let (later, much_later, overdue) = (at(&soon), at(&distant), at(LONG_AGO));
    scene.api.wait_for_delivery(&overdue, "delivered");
    scene.server.restart();

    let attempt = scene.api.wait_for_delivery(&later, "delivered")["attempts"][0].take();
    let early = soon.parse::<Timestamp>().unwrap().duration_since(time(&attempt["at"]));
    assert!(early.as_millis() < 20, "sent {early:?} early");
    let waiting = scene.api.wait_for_delivery(&much_later, "pending");
    assert_eq!(waiting["attempts"], json!([]));
    assert!(time(&waiting["next_attempt_at"]).duration_since(distant.parse().unwrap()).as_secs().abs() < 1);
}
