//! A job's life: submit, end, wait and list.

use std::time::{Duration, Instant};

use sealpost_tests::*;

use crate::scene::*;

#[test]
fn a_job_runs_until_it_is_ended_once() {
    let scene = Scene::new(json!({}));
    let endings = [
        ("/succeed", json!({"result": [1]}), json!({"status": "succeeded", "result": [1], "error": null})),
        ("/fail", json!({"error": "no"}), json!({"status": "failed", "result": null, "error": "no"})),
        (
            "/cancel",
            json!({}),
            json!({"status": "cancelled", "result": null, "error": null, "callback": null}),
        ),
    ];
    for (route, body, outcome) in &endings {
        let brief = json!({"kind": "split", "input": {"pages": 3}, "metadata": {"user": 7}});
        let job = scene.api.submit(merged(brief.clone(), json!({"webhook_id": scene.webhook["id"]})));
        assert_has(
            &job,
            json!({"object": "job", "status": "running", "result": null, "error": null, "finished_at": null}),
        );
        assert_eq!(job["callback"], json!({"url": scene.webhook["url"], "status": "pending", "attempts": 0}));

        let ended = scene.api.post(&job_path(&job, route), body).expect(200);
        assert_has(&ended, merged(brief, outcome.clone()));
        assert!(time(&ended["finished_at"]) >= time(&ended["created_at"]));
        for (again, body, _) in &endings {
            let answer = scene.api.post(&job_path(&job, again), body);
            match again == route {
                true => assert_eq!(answer.expect(200)["finished_at"], ended["finished_at"]),
                false => drop(answer.problem(409)),
            }
        }
        assert_has(&scene.api.get(&job_path(&job, "")).expect(200), outcome.clone());
    }
    let types: Vec<_> =
        scene.receiver.wait_for_exactly(2).iter().map(|request| request.json()["type"].to_string()).collect();
    assert_eq!(sorted(types), [r#""job.failed""#, r#""job.succeeded""#]);
}

#[test]
fn a_result_or_an_error_in_the_submit_ends_the_job_at_once() {
    let server = Server::start();
    let api = server.api();
    assert_has(
        &api.submit(json!({"result": 0})),
        json!({"status": "succeeded", "result": 0, "callback": null}),
    );
    assert_has(&api.submit(json!({"error": {"code": 1}})), json!({"status": "failed", "error": {"code": 1}}));
    api.post("/v1/jobs", json!({"result": 1, "error": 1})).problem(422);
    assert_eq!(api.list("/v1/jobs").len(), 2);
}

/// A client made from `/openapi.json` writes `null` for every field that it does not use.
#[test]
fn a_null_field_is_an_absent_one() {
    let scene = Scene::new(json!({}));
    let document = scene.api.get("/openapi.json").expect(200);
    let with_nulls = |schema: &str, mut given: Value| {
        for name in document["components"]["schemas"][schema]["properties"].as_object().unwrap().keys() {
            given[name] = given[name].take();
        }
        given
    };
    let job = scene.api.submit(with_nulls("JobInput", json!({"webhook_id": scene.webhook["id"]})));
    assert_eq!(job["status"], "running");
    scene.api.post(&job_path(&job, "/succeed"), with_nulls("Success", json!({"result": 7}))).expect(200);
    assert_eq!(scene.receiver.wait_for_message(id(&job)).json()["data"]["result"], 7);

    let arrives = |fields| {
        let event = scene.api.post("/v1/events", with_nulls("EventInput", fields)).expect(202);
        scene.receiver.wait_for_message(id(&event)).json()
    };
    assert_eq!(arrives(json!({"type": "a", "data": 1}))["data"], 1);
    assert_eq!(arrives(json!({"type": "a", "payload": [2]})), json!([2]));
}

#[test]
fn the_backends_own_id_stands_for_the_job_everywhere() {
    let scene = Scene::new(json!({}));
    let fields = json!({"id": "Split_42-a", "webhook_id": scene.webhook["id"]});
    assert_eq!(scene.api.submit(fields.clone())["id"], "Split_42-a");
    scene.api.post("/v1/jobs", fields).problem(409);
    scene.api.new_tenant("other").submit(json!({"id": "Split_42-a"}));
    scene.api.post("/v1/jobs/Split_42-a/succeed", "").expect(200);
    let callback = &scene.receiver.wait(1)[0];
    assert_eq!((callback.id(), id(&callback.json()["data"])), ("Split_42-a", "Split_42-a"));
    assert_eq!(scene.api.list("/v1/deliveries")[0]["message_id"], "Split_42-a");

    for bad in ["", "a.b", "a/b", "é", &"a".repeat(65)] {
        assert_refused(scene.api.post("/v1/jobs", json!({"id": bad})), "id");
    }
    let generated = scene.api.submit(json!({}));
    scene.api.post("/v1/jobs", json!({"id": generated["id"]})).problem(409);
    for good in ["job_01ARZ3NDEKTSV4RRFFQ69G5FAV", &"a".repeat(64)] {
        scene.api.submit(json!({"id": good}));
        assert_eq!(scene.api.get(&format!("/v1/jobs/{good}")).expect(200)["id"], good);
    }
}

#[test]
fn a_job_past_its_timeout_is_lost_even_if_the_server_was_down() {
    let mut scene = Scene::new(json!({}));
    let submit =
        |api: &Api, timeout: f64| api.submit(json!({"timeout": timeout, "webhook_id": scene.webhook["id"]}));
    let (patient, first) = (submit(&scene.api, 3600.0), submit(&scene.api, 0.2));
    called_back(&scene.api, &first, "delivered");
    let second = submit(&scene.api, 0.5);
    scene.server.kill();
    std::thread::sleep(Duration::from_millis(600));
    scene.server.restart();

    for job in [first, second] {
        let callback = scene.receiver.wait_for_message(id(&job)).json();
        assert_eq!(
            json!([callback["type"], callback["data"]["status"], callback["data"]["error"]["code"]]),
            json!(["job.failed", "failed", "lost"])
        );
        scene.api.post(&job_path(&job, "/succeed"), "{}").problem(409);
    }
    assert_eq!(scene.api.get(&job_path(&patient, "")).expect(200)["status"], "running");
}

#[test]
fn a_wait_holds_until_the_job_ends() {
    let server = Server::start();
    let api = server.api();
    let (job, start) = (api.submit(json!({})), Instant::now());
    assert_eq!(api.get(&job_path(&job, "?wait=0.3")).expect(200)["status"], "running");
    assert!(start.elapsed() >= Duration::from_millis(290));

    let answers = race(5, |runner| match runner {
        0 => (settle(), api.post(&job_path(&job, "/succeed"), json!({"result": 7}))).1,
        _ => api.get(&job_path(&job, "?wait=60")),
    });
    answers.iter().for_each(|answer| assert_eq!(answer.expect(200)["result"], 7));
    assert_eq!(
        api.get(&job_path(&api.submit(json!({"timeout": 0.3})), "?wait=60")).expect(200)["status"],
        "failed"
    );
    assert!(start.elapsed() < Duration::from_secs(60), "a wait ran to its end");
}

#[test]
fn a_client_can_find_the_callbacks_that_it_missed() {
    let (scene, closed) = (Scene::new(json!({"status": "paused"})), ClosedPort::reserve());
    let (api, good) = (&scene.api, scene.receiver.url("/"));
    api.submit(json!({"id": "running"}));
    api.submit(json!({"id": "cancelled", "callback_url": good}));
    api.post("/v1/jobs/cancelled/cancel", "").expect(200);
    api.submit(json!({"id": "queued", "result": 1, "webhook_id": scene.webhook["id"]}));
    called_back(api, &api.submit(json!({"id": "told", "result": 1, "callback_url": good})), "delivered");
    called_back(
        api,
        &api.submit(json!({"id": "missed", "result": 1, "callback_url": closed.url("/")})),
        "failed",
    );
    called_back(
        api,
        &api.submit(json!({"id": "both", "error": 1, "callback_url": closed.url("/")})),
        "failed",
    );

    for (query, expected) in [
        ("status=running", json!(["running"])),
        ("status=cancelled", json!(["cancelled"])),
        ("status=succeeded", json!(["missed", "told", "queued"])),
        ("status=failed", json!(["both"])),
        ("callback_status=pending", json!(["queued"])),
        ("callback_status=delivered", json!(["told"])),
        ("callback_status=failed&order=asc", json!(["missed", "both"])),
        ("callback_status=failed&status=succeeded", json!(["missed"])),
    ] {
        assert_eq!(each(&api.list(&format!("/v1/jobs?{query}")), "/id"), expected, "{query}");
    }
    assert_refused(api.get("/v1/jobs?status=lost"), "status");
}
