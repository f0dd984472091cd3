//! Tenants as the boundary of isolation.

use sealpost_tests::*;

use crate::scene::*;

#[test]
fn put_creates_a_tenant_or_changes_it() {
    let server = Server::start();
    let api = server.api();
    assert_eq!(sorted(ids(&api.list("/v1/tenants"))), ["default", "system"]);
    let fields = json!({"name": "Acme", "metadata": {"plan": 2}});
    let created = api.put("/v1/tenants/acme", &fields).expect(201);
    assert_has(&created, merged(fields, json!({"id": "acme", "object": "tenant"})));
    let secret = api.get("/v1/tenants/acme/secret").expect(200);

    api.put("/v1/tenants/acme", json!({"name": "Acme Ltd"})).expect(200);
    assert_has(
        &api.get("/v1/tenants/acme").expect(200),
        json!({"name": "Acme Ltd", "created_at": created["created_at"]}),
    );
    assert_eq!(api.get("/v1/tenants/acme/secret").expect(200), secret);
    for bad in ["two%20words", "a%0Ab", &"a".repeat(300)] {
        api.put(&format!("/v1/tenants/{bad}"), "{}").problem(422);
    }
}

#[test]
fn once_there_are_tenants_a_write_must_name_one() {
    let scene = Scene::new(json!({}));
    let (admin, (own, _)) = (scene.server.api(), scene.api.new_key(json!({"scopes": ["publish"]})));
    let (backend, _) = admin.new_key(json!({"all_tenants": true, "scopes": ["publish", "webhooks"]}));
    let event = backend.publish("a", json!(1));
    admin.new_tenant("acme");

    for caller in [&admin, &backend] {
        let problem = caller.post("/v1/events", json!({"type": "a", "data": 1})).problem(422);
        assert_says(text(&problem["detail"]), &["Sealpost-Tenant"]);
        caller.post("/v1/jobs", "{}").problem(422);
        caller.post("/v1/webhooks", json!({"url": scene.webhook["url"]})).problem(422);
        caller.delete(&scene.path("")).problem(422);
        assert_eq!(ids(&caller.list("/v1/events")), [id(&event)]);
        caller.tenant("nobody").get("/v1/events").problem(404);
        caller.tenant("nobody").post("/v1/jobs", "{}").problem(404);
    }
    assert_eq!(own.publish("a", json!(1))["deliveries"], 1);
}

#[test]
fn an_event_stays_in_its_tenant() {
    let (scene, theirs) = (Scene::new(json!({})), Receiver::tls());
    let acme = scene.api.new_tenant("acme");
    acme.webhook(json!({"url": theirs.url("/")}));
    let (ours, event) = (scene.publish(), acme.publish("a", json!(1)));
    assert_eq!(message_ids(&theirs.wait_for_exactly(1)), [id(&event)]);
    assert_eq!(message_ids(&scene.receiver.wait_for_exactly(1)), [id(&ours)]);
    scene.api.get(&format!("/v1/events/{}", id(&event))).problem(404);
}

#[test]
fn only_sealpost_publishes_in_system_and_the_built_in_tenants_stay() {
    let server = Server::start();
    let (system, event) = (server.api().tenant("system"), json!({"type": "webhook.disabled", "data": {}}));
    system.post("/v1/events", &event).problem(403);
    system.post("/v1/events/batch", json!({"events": [event]})).problem(403);
    system.post("/v1/jobs", json!({"result": 1})).problem(403);
    system.post("/v1/sources", json!({"name": "s", "scheme": "github", "secret": "s"})).problem(403);
    for tenant in ["default", "system"] {
        server.api().delete(&format!("/v1/tenants/{tenant}")).problem(409);
    }
}

#[test]
fn deleting_a_tenant_erases_all_in_it_and_its_id_starts_afresh() {
    let (mut server, receiver) = (Server::start(), Receiver::tls());
    receiver.always(Reply::status(500));
    let acme = server.api().new_tenant("acme");
    let (client, _) = acme.new_key(json!({}));
    acme.webhook(json!({"url": receiver.url("/"), "retries": vec![0.1; 50]}));
    acme.post("/v1/pipelines", json!({"name": "p"})).expect(201);
    let source =
        acme.post("/v1/sources", json!({"name": "s", "scheme": "github", "secret": "s"})).expect(201);
    acme.submit(json!({"id": "mine", "timeout": 2, "callback_url": receiver.url("/job")}));
    let (event, secret) = (acme.publish("a", json!(1)), acme.get("/v1/tenants/acme/secret").expect(200));
    receiver.wait(1);

    server.api().delete("/v1/tenants/acme").expect(204);
    acme.get("/v1/events").problem(404);
    client.get("/v1/jobs").problem(401);
    acme.anonymous().post(&format!("/in/{}", id(&source)), "{}").problem(404);
    server.restart();
    settle();
    receiver.wait_for_exactly(receiver.count());

    server.api().new_tenant("acme");
    for collection in ["events", "jobs", "webhooks", "deliveries", "keys", "pipelines", "sources"] {
        assert!(acme.list(&format!("/v1/{collection}")).is_empty(), "{collection}");
    }
    acme.get(&format!("/v1/events/{}", id(&event))).problem(404);
    client.get("/v1/jobs").problem(401);
    acme.submit(json!({"id": "mine"}));
    assert_ne!(acme.get("/v1/tenants/acme/secret").expect(200), secret);
}
