//! Pruning, erasure, and running out of room.

use sealpost_tests::*;

use crate::alerts::alert;
use crate::scene::*;

#[track_caller]
fn wait_until_gone(api: &Api, path: &str) {
    api.wait(path, |answer| answer["status"] == 404);
}

fn event_path(event: &Value) -> String {
    format!("/v1/events/{}", id(event))
}

#[test]
fn retention_takes_what_has_ended_and_nothing_that_is_pending() {
    let scene =
        Scene::with(Server::build().flag("--retention", "500ms"), json!({"events": ["invoice.*", "job.*"]}));
    let api = &scene.api;
    let paused = api.webhook(
        json!({"url": scene.receiver.url("/"), "status": "paused", "events": ["invoice.held", "job.*"]}),
    );
    let half_delivered = api.publish("invoice.held", json!(1));
    let (running, uncalled) =
        (api.submit(json!({})), api.submit(json!({"webhook_id": paused["id"], "result": 1})));

    scene.publish_many(300);
    api.submit(json!({"id": "named", "webhook_id": scene.webhook["id"], "result": 1}));
    api.submit(json!({"error": 1}));
    api.publish("unheard", json!(1));
    api.wait("/v1/events", |page| each(items(&page["data"]), "/id") == json!([half_delivered["id"]]));
    api.wait("/v1/jobs", |page| each(items(&page["data"]), "/id") == json!([uncalled["id"], running["id"]]));
    assert_eq!(api.list("/v1/deliveries").len(), 3);
    assert!(
        api.list("/v1/events?type=invoice.paid").is_empty() && api.list("/v1/jobs?status=failed").is_empty()
    );
    api.submit(json!({"id": "named"}));

    api.patch(&format!("/v1/webhooks/{}", id(&paused)), json!({"status": "active"})).expect(200);
    api.post(&job_path(&running, "/cancel"), "").expect(200);
    for path in [event_path(&half_delivered), job_path(&running, ""), job_path(&uncalled, "")] {
        wait_until_gone(api, &path);
    }
    assert!(api.list("/v1/deliveries").is_empty());
    scene.receiver.wait_for_exactly(304);
}

#[test]
fn retention_counts_from_the_end_and_not_from_the_start() {
    let mut scene = Scene::with(Server::build().flag("--retention", "3s"), json!({"status": "paused"}));
    let event = scene.publish();
    wait_until_gone(&scene.api, &job_path(&scene.api.submit(json!({"result": 1})), ""));
    let start = std::time::Instant::now();
    scene.change(json!({"status": "active"}));
    scene.receiver.wait(1);
    scene.server.restart();
    wait_until_gone(&scene.api, &event_path(&event));
    assert!(start.elapsed().as_secs_f64() >= 2.99, "pruned {:?} after its delivery", start.elapsed());
}

#[test]
fn past_max_messages_the_oldest_finished_go_first_after_a_warning() {
    let scene = Scene::with(
        Server::build().flag("--max-messages", "200"),
        json!({"status": "paused", "events": ["held"]}),
    );
    let held = scene.api.publish("held", json!(1));
    let mut events = ids(&scene.publish_many(190));
    alert(&scene.api, "storage.low");
    assert_eq!(scene.api.list("/v1/events").len(), 191);

    events.extend(ids(&scene.publish_many(300)));
    let kept =
        wait_for("pruning", || Some(scene.api.list("/v1/events?order=asc")).filter(|kept| kept.len() <= 200));
    assert!(kept.len() > 100, "only {} are left", kept.len());
    assert_eq!(kept[0]["id"], held["id"]);
    assert!(events.ends_with(&ids(&kept[1..])));
}

#[test]
fn erasing_an_event_or_a_job_ends_its_deliveries() {
    let mut scene = Scene::new(json!({"status": "paused"}));
    let job = scene.api.submit(json!({"id": "named", "webhook_id": scene.webhook["id"], "result": 1}));
    let running = scene.api.submit(json!({"webhook_id": scene.webhook["id"]}));
    let (erased, kept) = (scene.publish(), scene.publish());
    let paths = [event_path(&erased), job_path(&job, ""), job_path(&running, "")];
    for path in &paths {
        scene.api.delete(path).expect(204);
        scene.api.delete(path).problem(404);
    }
    scene.server.restart();
    paths.iter().for_each(|path| drop(scene.api.get(path).problem(404)));
    assert!(scene.api.list("/v1/jobs").is_empty());
    assert_eq!(each(&scene.api.list("/v1/deliveries"), "/message_id"), json!([kept["id"]]));
    scene.change(json!({"status": "active"}));
    assert_eq!(message_ids(&scene.receiver.wait_for_exactly(1)), [id(&kept)]);
}

#[test]
fn an_event_erased_during_an_attempt_does_not_come_back() {
    let (scene, gate) = (Scene::new(json!({"ordered": true})), Gate::default());
    scene.receiver.script([Reply::status(500).once_open(&gate)]);
    let events = scene.publish_many(3);
    scene.receiver.wait(1);
    events[..2].iter().for_each(|event| drop(scene.api.delete(&event_path(event)).expect(204)));
    gate.open();
    assert_eq!(message_ids(&scene.receiver.wait_for_exactly(2)), [id(&events[0]), id(&events[2])]);
    assert_eq!(scene.api.list("/v1/deliveries").len(), 1);
}

#[test]
fn below_the_disk_floor_intake_stops_while_deliveries_and_reads_go_on() {
    let mut scene = Scene::new(json!({"status": "paused"}));
    let event = scene.publish();
    scene.server.setup.set("--min-free-disk", "1000000GiB");
    scene.server.restart();
    let problem = scene.api.post("/v1/events", json!({"type": "a", "data": 1})).problem(507);
    assert_says(text(&problem["detail"]), &["--min-free-disk"]);
    scene.api.post("/v1/events/batch", json!({"events": [{"type": "a", "data": 1}]})).problem(507);
    scene.api.post("/v1/jobs", "{}").problem(507);
    alert(&scene.api, "storage.low");

    scene.change(json!({"status": "active"}));
    scene.api.wait_for_delivery(&event, "delivered");
    scene.api.delete(&event_path(&event)).expect(204);
    assert!(scene.api.list("/v1/events").is_empty());
}

#[test]
fn a_former_url_is_kept_for_as_long_as_a_message_shows_it() {
    let scene = Scene::with(Server::build().flag("--retention", "200ms"), json!({}));
    let urls = ["/first-token", "/second-token"].map(|path| scene.receiver.url(path));
    let backup_has = |url: &str| {
        let backup = scene.api.get("/v1/backup").body;
        backup.windows(url.len()).any(|bytes| bytes == url.as_bytes())
    };
    scene.change(json!({"url": urls[0]}));
    let job = scene.api.submit(json!({"webhook_id": scene.webhook["id"]}));
    scene.change(json!({"url": urls[1]}));
    scene.api.delete(&scene.path("")).expect(204);
    wait_until_gone(&scene.api, &event_path(&scene.publish()));
    assert_eq!(scene.api.get(&job_path(&job, "")).expect(200)["callback"]["url"], urls[0]);
    assert!(backup_has(&urls[0]));

    scene.api.post(&job_path(&job, "/cancel"), "").expect(200);
    wait_until("the URLs to go", || !urls.iter().any(|url| backup_has(url)));
}
