//! API keys, and what each may see of other keys and of jobs.

use sealpost_tests::*;

use crate::scene::*;

fn path(key: &Value, rest: &str) -> String {
    format!("/v1/keys/{}{rest}", id(key))
}

#[test]
fn a_key_is_shown_once_and_stored_as_a_hash() {
    let mut server = Server::start();
    let api = server.api();
    let (client, key) = api.new_key(json!({"name": "client"}));
    assert_has(&key, json!({"name": "client", "scopes": ["jobs"], "all_tenants": false}));
    assert_eq!(api.get(&path(&key, "/secret")).expect(200)["signing_secret"], key["signing_secret"]);
    for shown in [api.get(&path(&key, "")).text(), api.get("/v1/keys").text()] {
        assert!(!shown.contains(text(&key["key"])) && !shown.contains(text(&key["signing_secret"])));
    }
    assert!(!on_disk(&server, text(&key["key"])));
    server.restart();
    client.submit(json!({}));
}

#[test]
fn a_change_or_a_deletion_holds_from_the_next_request() {
    let scene = Scene::new(json!({}));
    let (client, key) = scene.api.new_key(json!({}));
    let job = client.submit(json!({"callback_url": scene.receiver.url("/")}));
    scene.api.patch(&path(&key, ""), json!({"scopes": ["read"]})).expect(200);
    client.post("/v1/jobs", "{}").problem(403);
    scene.api.delete(&path(&key, "")).expect(204);
    client.get("/v1/jobs").problem(401);
    scene.api.get(&path(&key, "/secret")).problem(404);

    scene.api.post(&job_path(&job, "/succeed"), "{}").expect(200);
    assert!(scene.receiver.wait(1)[0].signed_by(&key["signing_secret"]));
}

#[test]
fn a_key_reaches_only_keys_whose_scopes_it_holds() {
    let server = Server::start();
    let (manager, own) = server.api().new_key(json!({"scopes": ["keys", "jobs"]}));
    let (_, stronger) = server.api().new_key(json!({"scopes": ["jobs", "publish"]}));
    let (_, everywhere) = server.api().new_key(json!({"all_tenants": true}));
    let (_, made) = manager.new_key(json!({}));

    manager.post("/v1/keys", json!({"name": "k", "scopes": ["jobs", "read"]})).problem(403);
    for key in [&made, &own] {
        manager.patch(&path(key, ""), json!({"scopes": ["keys", "publish"]})).problem(403);
    }
    for (key, status) in [(&stronger, 403), (&everywhere, 404)] {
        manager.get(&path(key, "")).problem(status);
        manager.get(&path(key, "/secret")).problem(status);
        manager.post(&path(key, "/rotate-secret"), "{}").problem(status);
        manager.patch(&path(key, ""), json!({"scopes": ["jobs"]})).problem(status);
        manager.delete(&path(key, "")).problem(status);
    }
    assert_eq!(ids(&manager.list("/v1/keys")), ids(&[made, own]));
}

#[test]
fn an_all_tenant_key_has_no_tenant_and_no_secret() {
    let server = Server::start();
    let acme = server.api().new_tenant("acme");
    let (backend, key) = acme.new_key(json!({"all_tenants": true, "scopes": ["publish"]}));
    assert_eq!(key["signing_secret"], Value::Null);
    assert_refused(
        acme.post("/v1/keys", json!({"name": "k", "all_tenants": true, "signing_secret": SECRET})),
        "signing_secret",
    );
    server.api().delete("/v1/tenants/acme").expect(204);
    backend.tenant("default").publish("a", json!(1));
}

#[test]
fn a_client_sees_only_its_own_jobs_and_cannot_choose_their_outcome() {
    let server = Server::start();
    let [(client, _), (other, _)] = [(); 2].map(|()| server.api().new_key(json!({})));
    let (mine, theirs) = (client.submit(json!({})), other.submit(json!({})));
    for query in ["", "?status=running"] {
        assert_eq!(ids(&client.list(&format!("/v1/jobs{query}"))), [id(&mine)]);
    }
    client.get(&job_path(&theirs, "")).problem(404);
    client.get(&job_path(&theirs, "?wait=1")).problem(404);
    client.get(&job_path(&theirs, "/webhook-logs")).problem(404);
    client.post(&job_path(&theirs, "/cancel"), "{}").problem(404);
    for field in ["id", "result", "error"] {
        client.post("/v1/jobs", json!({field: "chosen"})).problem(403);
    }
    assert_eq!(server.api().list("/v1/jobs?status=running").len(), 2);
}
