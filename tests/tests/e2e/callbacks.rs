//! Where a job's callback goes, what it is called, and what signs it.

use sealpost_tests::*;

use crate::scene::*;
use crate::wire::assert_timestamped;

/// Ends the job, and returns its callback.
#[track_caller]
fn callback(scene: &Scene, job: &Value, ending: &str) -> Request {
    scene.api.post(&job_path(job, ending), "{}").expect(200);
    scene.receiver.wait_for_message(id(job))
}

#[test]
fn the_first_destination_that_is_present_wins() {
    let scene = Scene::new(json!({}));
    let (api, url) = (&scene.api, |path| scene.receiver.url(path));
    let (of_pipeline, of_key) =
        (api.webhook(json!({"url": url("/pipeline")})), api.webhook(json!({"url": url("/key")})));
    let pipeline =
        api.post("/v1/pipelines", json!({"name": "p", "default_webhook_id": of_pipeline["id"]})).expect(201);
    let (client, key) =
        api.new_key(json!({"pipeline_id": pipeline["id"], "default_webhook_id": of_key["id"]}));
    let expect = |fields: &Value, path: &str, secret: Option<&Value>| {
        let job = client.submit(fields.clone());
        assert_eq!(job["webhook_signing_secret"].is_string(), secret.is_none(), "{job}");
        let request = callback(&scene, &job, "/succeed");
        assert_eq!(
            (request.path.as_str(), text(&job["callback"]["url"])),
            (path, scene.receiver.url(path).as_str())
        );
        assert!(
            request
                .signed_by(secret.map_or(&job["webhook_signing_secret"], |owner| &owner["signing_secret"]))
        );
    };

    let mut fields =
        json!({"webhook_id": scene.webhook["id"], "webhook_url": url("/fresh"), "callback_url": url("/own")});
    for (field, path, secret) in [
        ("webhook_id", "/hook", Some(&scene.webhook)),
        ("webhook_url", "/fresh", None),
        ("callback_url", "/own", Some(&key)),
    ] {
        expect(&fields, path, secret);
        fields.as_object_mut().unwrap().remove(field);
    }
    expect(&json!({"callbackUrl": url("/own")}), "/own", Some(&key));
    expect(&fields, "/pipeline", Some(&of_pipeline));
    api.patch(&format!("/v1/pipelines/{}", id(&pipeline)), json!({"default_webhook_id": null})).expect(200);
    expect(&fields, "/key", Some(&of_key));

    // The choice is made at the submit.
    let earlier = client.submit(json!({}));
    api.patch(&format!("/v1/keys/{}", id(&key)), json!({"default_webhook_id": null})).expect(200);
    assert_eq!(callback(&scene, &earlier, "/succeed").path, "/key");
    let polled = client.submit(json!({}));
    assert_eq!(api.post(&job_path(&polled, "/succeed"), "{}").expect(200)["callback"], Value::Null);
    assert!(api.list(&job_path(&polled, "/webhook-logs")).is_empty());
    scene.receiver.wait_for_exactly(7);
}

#[test]
fn a_fresh_secret_is_shown_once_and_signs_one_job() {
    let scene = Scene::new(json!({}));
    let fields = json!({"webhook_url": scene.receiver.url("/"), "scheme": "timestamped", "signature_header": "X-Mine"});
    let (job, other) = (scene.api.submit(fields.clone()), scene.api.submit(fields));
    let secret = text(&job["webhook_signing_secret"]);
    assert_ne!(other["webhook_signing_secret"], secret);
    let request = callback(&scene, &job, "/succeed");
    assert_timestamped(&request, "x-mine", &[secret]);
    for shown in ["/v1/jobs", &job_path(&job, ""), "/v1/deliveries"].map(|path| scene.api.get(path).text()) {
        assert!(!shown.contains(secret) && !request.text().contains(secret));
    }
}

#[test]
fn a_backend_signs_as_the_key_it_names_or_else_as_the_tenant() {
    let scene = Scene::new(json!({}));
    let (backend, _) = scene.server.api().new_key(json!({"all_tenants": true, "scopes": ["publish"]}));
    let (acme, url) = (scene.api.new_tenant("acme"), scene.receiver.url("/"));
    let ((client, key), (_, foreign)) = (acme.new_key(json!({})), scene.api.new_key(json!({})));
    let secret_of =
        |tenant| acme.get(&format!("/v1/tenants/{tenant}/secret")).expect(200)["signing_secret"].take();
    assert_ne!(secret_of("acme"), secret_of("default"));

    for caller in [backend.tenant("acme"), acme.clone()] {
        let job = caller.submit(json!({"callback_url": url, "result": 1, "key_id": key["id"]}));
        assert!(scene.receiver.wait_for_message(id(&job)).signed_by(&key["signing_secret"]));
        client.get(&job_path(&job, "")).expect(200);

        let job = caller.submit(json!({"callback_url": url, "result": 1}));
        assert!(scene.receiver.wait_for_message(id(&job)).signed_by(&secret_of("acme")));
        assert_unknown(
            caller.post("/v1/jobs", json!({"callback_url": url, "key_id": foreign["id"]})),
            "key_id",
        );
    }
    let (sibling, _) = acme.new_key(json!({"scopes": ["publish"]}));
    sibling.post("/v1/jobs", json!({"callback_url": url, "key_id": key["id"]})).problem(403);
}

#[test]
fn the_data_is_the_job_as_it_was_when_it_ended() {
    let scene = Scene::new(json!({"status": "paused"}));
    scene.receiver.script([Reply::status(500)]);
    let job = scene.api.submit(json!({"kind": "k", "input": [1], "webhook_id": scene.webhook["id"]}));
    let ended = scene.api.post(&job_path(&job, "/succeed"), json!({"result": {"ok": true}})).expect(200);
    let shown = scene.api.get(&job_path(&job, "")).text();
    scene.change(json!({"status": "active"}));
    for request in scene.receiver.wait(2) {
        assert_eq!(
            request.text(),
            format!(r#"{{"type":"job.succeeded","timestamp":{},"data":{shown}}}"#, ended["finished_at"])
        );
        assert_eq!(request.id(), id(&job));
    }
    assert_eq!(called_back(&scene.api, &job, "delivered")["callback"]["attempts"], 2);
    let logs = scene.api.list(&job_path(&job, "/webhook-logs?order=asc"));
    assert_eq!(each(&logs, "/status_code"), json!([500, 200]));
}

#[test]
fn a_payload_replaces_the_callbacks_body_and_not_the_result() {
    let scene = Scene::new(json!({}));
    for (route, field) in [("/succeed", "result"), ("/fail", "error")] {
        let job = scene.api.submit(json!({"webhook_id": scene.webhook["id"]}));
        let body = format!(r#"{{"{field}": 5, "payload": {{"event": "done",  "n": 1.0}}}}"#);
        assert_eq!(scene.api.post(&job_path(&job, route), body).expect(200)[field], 5);
        assert_eq!(scene.receiver.wait_for_message(id(&job)).text(), r#"{"event": "done",  "n": 1.0}"#);
    }
}

#[test]
fn the_type_follows_the_webhooks_subscription() {
    let scene = Scene::new(json!({}));
    for (events, ending, expected) in [
        (json!(["job.finished", "job.succeeded"]), "/succeed", "job.succeeded"),
        (json!(["job.finished", "job.succeeded"]), "/fail", "job.finished"),
        (json!(["job.finished"]), "/succeed", "job.finished"),
        (json!(["job.*"]), "/fail", "job.failed"),
    ] {
        scene.change(json!({"events": events}));
        let job = scene.api.submit(json!({"webhook_id": scene.webhook["id"]}));
        assert_eq!(callback(&scene, &job, ending).json()["type"], expected);
    }
    scene.change(json!({"events": ["job.failed"]}));
    let unwanted = scene.api.submit(json!({"webhook_id": scene.webhook["id"], "result": 1}));
    assert_has(&unwanted, json!({"callback": null, "callback_skipped": "not_subscribed"}));
    scene.receiver.wait_for_exactly(4);
}

#[test]
fn a_pipeline_renames_the_types_before_the_server_does() {
    let scene = Scene::with(
        Server::build().flag("--job-event-types", "s.ok,s.bad,s.over"),
        json!({"events": ["p.ok", "p.over", "s.*"]}),
    );
    let names = json!({"succeeded": "p.ok", "failed": "p.bad", "finished": "p.over"});
    let pipeline = scene.api.post("/v1/pipelines", json!({"name": "p", "event_types": names})).expect(201);
    assert_eq!(pipeline["event_types"], names);
    let (piped, _) = scene.api.new_key(json!({"pipeline_id": pipeline["id"]}));
    let (to_webhook, to_url) =
        (json!({"webhook_id": scene.webhook["id"]}), json!({"callback_url": scene.webhook["url"]}));
    for (caller, fields, ending, expected) in [
        (&piped, &to_webhook, "/succeed", "p.ok"),
        (&piped, &to_webhook, "/fail", "p.over"),
        (&piped, &to_url, "/fail", "p.bad"),
        (&scene.api, &to_webhook, "/succeed", "s.ok"),
    ] {
        assert_eq!(callback(&scene, &caller.submit(fields.clone()), ending).json()["type"], expected);
    }
    assert_refused(
        scene.api.post("/v1/pipelines", json!({"name": "p", "event_types": {"failed": "a b"}})),
        "event_types",
    );
}

#[test]
fn a_failed_callback_leaves_the_job_and_the_webhook_alone() {
    let scene = Scene::new(json!({}));
    scene.receiver.always(Reply::status(410));
    let job = scene.api.submit(json!({"webhook_id": scene.webhook["id"], "result": "kept"}));
    let job = called_back(&scene.api, &job, "failed");
    assert_has(&job, json!({"status": "succeeded", "result": "kept", "error": null}));
    assert_eq!(job["callback"]["attempts"], 3);
    assert_eq!(scene.api.get(&scene.path("")).expect(200)["status"], "active");

    scene.receiver.always(Reply::ok());
    scene
        .api
        .post(&format!("/v1/deliveries/{}/retry", id(&scene.api.list("/v1/deliveries")[0])), "")
        .expect(202);
    called_back(&scene.api, &job, "delivered");
    assert!(scene.api.list("/v1/jobs?callback_status=failed").is_empty());
}

#[test]
fn a_callback_to_a_webhook_that_is_disabled_or_gone_fails() {
    let scene = Scene::new(json!({}));
    let fields = json!({"webhook_id": scene.webhook["id"]});
    let [first, second] = [(); 2].map(|()| scene.api.submit(fields.clone()));
    let assert_fails = |job: &Value| {
        scene.api.post(&job_path(job, "/succeed"), "{}").expect(200);
        assert_eq!(called_back(&scene.api, job, "failed")["callback"]["url"], scene.webhook["url"]);
    };
    scene.change(json!({"status": "disabled"}));
    assert_fails(&first);
    scene.api.delete(&scene.path("")).expect(204);
    assert_fails(&second);
    assert_unknown(scene.api.post("/v1/jobs", fields), "webhook_id");
    scene.receiver.wait_for_exactly(0);
}

#[test]
fn an_ending_and_its_callback_survive_a_kill_together() {
    let mut scene = Scene::new(json!({}));
    scene.receiver.always(Reply::hang());
    let jobs = race(20, |_| scene.api.submit(json!({"webhook_url": scene.receiver.url("/")})));
    race(20, |n| scene.api.post(&job_path(&jobs[n], "/succeed"), json!({"result": n})).expect(200));
    scene.server.kill();
    scene.receiver.always(Reply::ok());
    scene.server.restart();
    for (n, job) in jobs.iter().enumerate() {
        assert_eq!(called_back(&scene.api, job, "delivered")["result"], n);
        assert!(scene.receiver.wait_for_message(id(job)).signed_by(&job["webhook_signing_secret"]));
    }
}
