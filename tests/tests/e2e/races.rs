//! Requests that collide have one outcome.

use std::time::Duration;

use sealpost_tests::*;

use crate::scene::*;

/// Each job that did not end as cancelled has exactly one callback, which agrees with it.
#[track_caller]
fn assert_one_callback_each(scene: &Scene) {
    let mut jobs = scene.api.list("/v1/jobs?order=asc");
    jobs.retain(|job| job["status"] != "cancelled");
    assert_eq!(sorted(message_ids(&scene.receiver.wait_for_exactly(jobs.len()))), ids(&jobs));
    for job in jobs {
        let data = scene.receiver.wait_for_message(id(&job)).json()["data"].take();
        assert_has(&data, json!({"status": job["status"], "result": job["result"], "error": job["error"]}));
    }
}

#[test]
fn of_several_endings_at_once_one_wins() {
    let scene = Scene::new(json!({}));
    for round in 0..30 {
        let job = scene.api.submit(json!({"webhook_id": scene.webhook["id"]}));
        let endings = [("/succeed", "succeeded"), ("/fail", "failed"), ("/cancel", "cancelled")];
        let answers = race(6, |n| {
            let (route, status) = endings[(n + round) % 3];
            (status, scene.api.post(&job_path(&job, route), "{}").status)
        });
        let winner = scene.api.get(&job_path(&job, "")).expect(200)["status"].take();
        assert!(
            answers.iter().all(|(status, code)| *code == if winner == *status { 200 } else { 409 }),
            "{answers:?}"
        );
    }
    assert_one_callback_each(&scene);
}

#[test]
fn an_ending_and_the_timeout_do_not_both_count() {
    let scene = Scene::new(json!({}));
    race(40, |n| {
        let job = scene.api.submit(json!({"webhook_id": scene.webhook["id"], "timeout": 0.2}));
        std::thread::sleep(Duration::from_millis(160 + 2 * n as u64));
        let answer = scene.api.post(&job_path(&job, "/succeed"), json!({"result": n}));
        settle();
        let job = scene.api.get(&job_path(&job, "")).expect(200);
        assert!(
            [(200, "succeeded"), (409, "failed")].contains(&(answer.status, text(&job["status"]))),
            "{answer:?} {job}"
        );
    });
    assert_one_callback_each(&scene);
}

#[test]
fn of_several_claims_to_one_thing_one_wins() {
    let scene = Scene::new(json!({}));
    let statuses = |method, path: &str, body: &str| {
        sorted(race(8, |_| scene.api.call(method, path).json(body).send().status))
    };
    let one = |winner, others| sorted([vec![winner], vec![others; 7]].concat());
    assert_eq!(statuses("POST", "/v1/jobs", r#"{"id":"mine"}"#), one(201, 409));
    assert_eq!(statuses("POST", &scene.path("/rotate-secret"), "{}"), one(200, 409));
    assert_eq!(statuses("PUT", "/v1/tenants/acme", "{}"), one(201, 200));
    assert_eq!(statuses("DELETE", &scene.path(""), ""), one(204, 404));
}

#[test]
fn changes_to_different_fields_are_all_kept() {
    let scene = Scene::new(json!({}));
    for round in 1..10 {
        let changes = [
            json!({"description": round.to_string()}),
            json!({"max_concurrency": round}),
            json!({"metadata": {"n": round}}),
        ];
        race(3, |n| scene.change(changes[n].clone()));
        let webhook = scene.api.get(&scene.path("")).expect(200);
        changes.into_iter().for_each(|change| assert_has(&webhook, change));
    }
}

#[test]
fn a_rotation_during_retries_never_leaves_an_attempt_unsigned() {
    let scene = Scene::new(json!({"secret": SECRET, "retries": vec![0.01; 50]}));
    let mut failures = std::collections::HashMap::new();
    scene.receiver.respond(move |request| {
        let count = failures.entry(request.id().to_owned()).and_modify(|count| *count += 1).or_insert(1);
        Reply::status(if *count < 10 { 500 } else { 200 })
    });
    let jobs = race(20, |_| scene.api.submit(json!({"webhook_id": scene.webhook["id"], "result": 1})));
    scene.api.post(&scene.path("/rotate-secret"), json!({"secret": OTHER_SECRET})).expect(200);
    for job in &jobs {
        assert_eq!(called_back(&scene.api, job, "delivered")["callback"]["attempts"], 10);
        let mut attempts = scene.receiver.requests();
        attempts.retain(|request| request.id() == id(job));
        assert!(attempts.len() == 10 && attempts.iter().all(|request| request.signed_by(&json!(SECRET))));
        assert!(attempts.is_sorted_by_key(|request| request.signed_by(&json!(OTHER_SECRET))));
    }
}

#[test]
fn publishing_while_webhooks_come_and_go_leaves_nothing_pending() {
    let scene = Scene::new(json!({}));
    let counts = race(5, |runner| match runner {
        0 => {
            for round in 0..20 {
                let path = format!(
                    "/v1/webhooks/{}",
                    id(&scene.api.webhook(json!({"url": scene.receiver.url("/brief")})))
                );
                scene
                    .api
                    .patch(&path, json!({"status": (["paused", "disabled", "active"][round % 3])}))
                    .expect(200);
                scene.api.delete(&path).expect(204);
            }
            0
        }
        _ => (0..50).map(|_| scene.publish()["deliveries"].as_u64().unwrap()).sum(),
    });
    scene.drain();
    assert_eq!(scene.api.list("/v1/deliveries").len() as u64, counts.iter().sum::<u64>());
    assert_eq!(scene.api.list(&scene.path("/deliveries?status=delivered")).len(), 200);
}

#[test]
fn a_job_whose_key_is_deleted_during_its_upload_is_refused() {
    let (server, receiver) = (Server::start(), Receiver::tls());
    let (_, key) = server.api().new_key(json!({}));
    let body = json!({"callback_url": receiver.url("/")}).to_string();
    let head = format!(
        "POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\nExpect: 100-continue\r\n\
         Content-Length: {}\r\n\r\n",
        text(&key["key"]),
        body.len()
    );
    let mut upload = raw(&server, &head);
    assert_says(&status_line(&mut upload), &["100"]);
    server.api().delete(&format!("/v1/keys/{}", id(&key))).expect(204);
    std::io::Write::write_all(&mut upload, body.as_bytes()).unwrap();
    assert_says(&status_line(&mut upload), &["401"]);
    assert!(server.api().list("/v1/jobs").is_empty());
}
