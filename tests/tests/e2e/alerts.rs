//! What Sealpost says of itself in tenant `system`.

use sealpost_tests::*;

use crate::scene::*;

/// The first alert of this type, with its data.
#[track_caller]
pub fn alert(api: &Api, event_type: &str) -> Value {
    let system = api.tenant("system");
    let page =
        system.wait(&format!("/v1/events?order=asc&type={event_type}"), |page| page["data"] != json!([]));
    system.get(&format!("/v1/events/{}", id(&page["data"][0]))).expect(200)
}

#[test]
fn alerts_are_delivered_like_any_event() {
    let (scene, pager) = (Scene::new(json!({})), Receiver::tls());
    let hook = scene
        .api
        .tenant("system")
        .webhook(json!({"url": pager.url("/"), "events": ["delivery.*", "webhook.*"]}));
    scene.receiver.always(Reply::status(500));
    let delivery = scene.outcome("failed");
    let exhausted = &pager.wait(1)[0];
    assert!(exhausted.signed_by(&hook["signing_secret"]));
    assert_says(&exhausted.text(), &["delivery.exhausted", id(&delivery), "default"]);

    scene.receiver.always(Reply::status(410));
    scene.outcome("failed");
    assert_says(&pager.wait_for_exactly(2)[1].text(), &["webhook.disabled", id(&scene.webhook), "gone"]);
}

#[test]
fn an_alerts_own_failure_raises_none() {
    let (scene, pager) = (Scene::new(json!({})), Receiver::tls());
    let system = scene.api.tenant("system");
    system.webhook(json!({"url": pager.url("/"), "events": ["delivery.*"]}));
    pager.always(Reply::status(500));
    scene.receiver.always(Reply::status(500));
    scene.outcome("failed");
    system.wait_for_delivery(&alert(&system, "delivery.exhausted"), "failed");
    pager.wait_for_exactly(3);
    assert_eq!(system.list("/v1/events?type=delivery.exhausted").len(), 1);
}

#[test]
fn a_flood_of_failures_is_not_a_flood_of_alerts() {
    let scene = Scene::new(json!({"retries": []}));
    scene.receiver.always(Reply::status(500));
    scene.publish_many(1000);
    scene.drain();
    let alerts = scene.api.tenant("system").list("/v1/events?type=delivery.exhausted").len();
    assert!((1..=200).contains(&alerts), "{alerts} alerts");
}

#[test]
fn the_audit_trail_says_who_touched_a_key_a_secret_or_a_url_and_holds_no_secret() {
    let scene = Scene::new(json!({}));
    let (actor, own) =
        scene.api.new_key(json!({"scopes": ["keys", "webhooks", "jobs"], "all_tenants": true}));
    let (_, key) = scene.api.new_key(json!({}));
    let (key_path, system) = (format!("/v1/keys/{}", id(&key)), scene.api.tenant("system"));
    let moved =
        json!({"url": scene.receiver.url("/path-token?query-token"), "headers": {"X-A": "header-token"}});
    for (method, path, body, subject) in [
        ("GET", format!("{key_path}/secret"), json!({}), id(&key)),
        ("POST", format!("{key_path}/rotate-secret"), json!({}), id(&key)),
        ("PATCH", key_path.clone(), json!({"scopes": ["webhooks"]}), id(&key)),
        ("DELETE", key_path.clone(), json!({}), id(&key)),
        ("PATCH", scene.path(""), moved, id(&scene.webhook)),
        ("POST", scene.path("/rotate-secret"), json!({}), id(&scene.webhook)),
        ("GET", "/v1/tenants/default/secret".to_owned(), json!({}), "default"),
        ("POST", "/v1/tenants/default/rotate-secret".to_owned(), json!({}), "default"),
    ] {
        let last = system.list("/v1/events").remove(0);
        assert!(actor.call(method, &path).json(body).send().is_success(), "{method} {path}");
        let next =
            system.get(&format!("/v1/events?after={}&wait=30", id(&last))).expect(200)["data"][0].take();
        let entry = system.get(&format!("/v1/events/{}", id(&next))).text();
        assert_says(&entry, &["audit.", id(&own), subject]);
        assert!(
            ["whsec_", "-token", text(&key["key"])].iter().all(|secret| !entry.contains(secret)),
            "{entry}"
        );
    }
}
