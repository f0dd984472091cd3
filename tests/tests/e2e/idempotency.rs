//! `Idempotency-Key`: the first answer again, across races and restarts.

use sealpost_tests::*;

use crate::scene::*;

pub fn keyed(api: &Api, key: &str, path: &str, body: &Value) -> Response {
    api.call("POST", path).header("idempotency-key", key).json(body).send()
}

#[test]
fn every_create_and_rotation_happens_once_across_a_race_and_a_kill() {
    let mut scene = Scene::new(json!({"events": ["a"]}));
    let (url, (_, key)) = (scene.receiver.url("/"), scene.api.new_key(json!({})));
    let requests = [
        ("/v1/events".to_owned(), json!({"type": "a", "data": 1})),
        (
            "/v1/events/batch".to_owned(),
            json!({"events": [{"type": "a", "data": 1}, {"type": "a", "data": 2}]}),
        ),
        ("/v1/jobs".to_owned(), json!({"webhook_url": url, "result": 1, "id": "mine"})),
        ("/v1/webhooks".to_owned(), json!({"url": url, "events": ["b"]})),
        ("/v1/keys".to_owned(), json!({"name": "k"})),
        ("/v1/pipelines".to_owned(), json!({"name": "p"})),
        ("/v1/sources".to_owned(), json!({"name": "s", "scheme": "github", "secret": "s"})),
        (scene.path("/rotate-secret"), json!({"overlap": 60})),
        (format!("/v1/keys/{}/rotate-secret", id(&key)), json!({"overlap": 0})),
        ("/v1/tenants/default/rotate-secret".to_owned(), json!({"overlap": 60})),
    ];
    let mut firsts = Vec::new();
    for (path, body) in &requests {
        let mut answers = race(12, |_| keyed(&scene.api, "one key", path, body));
        let first = answers.remove(0);
        assert!(first.is_success(), "{first:?}");
        answers
            .iter()
            .for_each(|answer| assert_eq!((answer.status, answer.text()), (first.status, first.text())));
        firsts.push(first);
    }
    scene.drain();
    scene.server.restart();
    for ((path, body), first) in requests.iter().zip(&firsts) {
        let again = keyed(&scene.api, "one key", path, body);
        assert_eq!((again.status, again.text()), (first.status, first.text()));
    }
    for (collection, count) in [
        ("events", 3),
        ("jobs", 1),
        ("deliveries", 4),
        ("webhooks", 2),
        ("keys", 2),
        ("pipelines", 1),
        ("sources", 1),
    ] {
        assert_eq!(scene.api.list(&format!("/v1/{collection}")).len(), count, "{collection}");
    }
    assert!(!on_disk(&scene.server, text(&firsts[4].json()["key"])), "a remembered answer gave a key away");
}

#[test]
fn the_same_key_with_another_body_is_a_conflict() {
    let server = Server::start();
    let answers = race(12, |n| keyed(&server.api(), "k", "/v1/events", &json!({"type": "a", "data": n})));
    assert_eq!(
        sorted(answers.iter().map(|answer| answer.status).collect()),
        [vec![202], vec![409; 11]].concat()
    );
    assert_eq!(server.api().list("/v1/events").len(), 1);
}

#[test]
fn tenants_and_callers_do_not_share_answers() {
    let server = Server::start();
    let (acme, other) = (server.api().new_tenant("acme"), server.api().new_tenant("other"));
    let [(client, _), (sibling, _)] = [(); 2].map(|()| acme.new_key(json!({})));
    let mut jobs = [acme, other, client, sibling]
        .map(|api| keyed(&api, "k", "/v1/jobs", &json!({})).expect(201))
        .to_vec();
    jobs.dedup_by_key(|job| job["id"].clone());
    assert_eq!(jobs.len(), 4);
}

#[test]
fn a_refused_request_does_not_use_up_its_key() {
    let server = Server::start();
    keyed(&server.api(), "k", "/v1/events", &json!({"type": "no good", "data": 1})).problem(422);
    keyed(&server.api(), "k", "/v1/events", &json!({"type": "good", "data": 1})).expect(202);
}

#[test]
fn each_event_of_a_batch_may_have_its_own_key() {
    let mut scene = Scene::new(json!({"status": "paused"}));
    let api = scene.api.clone();
    let batch = |events: &[(&str, u8)]| {
        let events: Vec<_> =
            events.iter().map(|(key, n)| json!({"type": "a", "data": n, "idempotency_key": key})).collect();
        api.post("/v1/events/batch", json!({"events": events}))
    };
    let first = batch(&[("x", 1), ("y", 2), ("x", 1)]).expect(202)["data"].take();
    assert_eq!(first[0], first[2]);
    scene.server.restart();
    let second = batch(&[("z", 3), ("y", 2)]).expect(202)["data"].take();
    assert_eq!(second[1], first[1]);
    batch(&[("new", 4), ("y", 5)]).problem(409);
    assert_eq!(api.list("/v1/deliveries").len(), 3);
}
