//! A wall clock that jumps while the monotonic one runs on, by libfaketime.

use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;
use sealpost_tests::*;

use crate::alerts::alert;
use crate::idempotency::keyed;
use crate::scene::*;

const DAY: i64 = 86_400;

/// `$LIBFAKETIME`, else where the usual packages put it.
fn library() -> Option<PathBuf> {
    let folders = [
        &format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH),
        "/usr/lib64",
        "/usr/lib",
        "/usr/local/lib",
    ];
    let usual = folders.map(|folder| PathBuf::from(folder).join("faketime/libfaketimeMT.so.1"));
    std::env::var_os("LIBFAKETIME")
        .map(PathBuf::from)
        .or_else(|| usual.into_iter().find(|path| path.exists()))
}

fn scene(fields: Value) -> Option<Scene> {
    let Some(library) = library() else {
        // Past the test runner's capture, so that it is seen.
        _ = std::io::Write::write_all(&mut std::io::stderr(), b"skipped: libfaketime is not installed\n");
        return None;
    };
    let setup = Server::build().env("LD_PRELOAD", library).env("FAKETIME_NO_CACHE", "1");
    let offset = setup.file("offset", "+0");
    Some(Scene::with(
        setup.env("FAKETIME_TIMESTAMP_FILE", offset).env("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
        fields,
    ))
}

/// Puts the server's wall clock so many seconds from the true time.
fn set_clock(scene: &Scene, seconds: i64) {
    let setup = &scene.server.setup;
    fs::rename(setup.file("offset.new", format!("{seconds:+}")), setup.path("offset")).unwrap();
}

#[test]
fn timeouts_and_retries_hold_when_the_clock_jumps_either_way() {
    for jump in [-DAY, DAY] {
        let Some(scene) = scene(json!({"timeout": 3, "retries": [1]})) else { return };
        scene.receiver.script([Reply::hang()]);
        let (event, job) = (scene.publish(), scene.api.submit(json!({"timeout": 2})));
        scene.receiver.wait(1);
        set_clock(&scene, jump);

        let attempts = scene.api.wait_for_delivery(&event, "delivered")["attempts"].take();
        assert_eq!(each(items(&attempts), "/error/code"), json!(["timeout", null]));
        assert!((2990..30_000).contains(&attempts[0]["duration_ms"].as_u64().unwrap()), "{attempts}");
        assert_eq!(scene.api.get(&job_path(&job, "?wait=30")).expect(200)["status"], "failed");

        // Receivers check this against their own clocks, so it follows the wall clock.
        scene.outcome("delivered");
        let signed_at: i64 = scene.receiver.requests()[2].header("webhook-timestamp").parse().unwrap();
        assert!((signed_at - jump - Timestamp::now().as_second()).abs() < 120);
    }
}

#[test]
fn ids_keep_their_order_and_nothing_stalls_when_the_clock_goes_back() {
    let Some(mut scene) = scene(json!({"ordered": true, "status": "paused"})) else { return };
    let mut events = Vec::new();
    for (jump, restart) in [(0, false), (DAY, false), (-DAY, false), (DAY, true), (-2 * DAY, true)] {
        set_clock(&scene, jump);
        if restart {
            scene.server.restart();
        }
        events.extend(ids(&scene.publish_many(2)));
    }
    assert!(events.is_sorted(), "{events:#?}");
    assert_eq!(ids(&scene.api.list("/v1/events?order=asc")), events);
    assert_eq!(
        ids(items(&scene.api.get(&format!("/v1/events?after={}", events[0])).expect(200)["data"])),
        events[1..]
    );
    scene.change(json!({"status": "active"}));
    assert_eq!(message_ids(&scene.receiver.wait_for_exactly(10)), events);
}

#[test]
fn the_defaults_that_last_a_day_end_after_a_day() {
    let Some(mut scene) = scene(json!({"secret": SECRET})) else { return };
    let (job, event) = (scene.api.submit(json!({})), json!({"type": "a", "data": 1}));
    let first = keyed(&scene.api, "k", "/v1/events", &event).expect(202);
    scene.api.post(&scene.path("/rotate-secret"), "{}").expect(200);
    for (jump, within) in [(DAY - 900, true), (DAY + 900, false)] {
        set_clock(&scene, jump);
        scene.server.restart();
        assert_eq!(keyed(&scene.api, "k", "/v1/events", &event).expect(202) == first, within);
        assert_eq!(scene.receiver.wait_for_message(id(&scene.publish())).signed_by(&json!(SECRET)), within);
        scene.api.wait(&job_path(&job, ""), |job| job["status"] == if within { "running" } else { "failed" });
    }
}

#[test]
fn a_webhook_is_failing_after_five_minutes_and_its_retries_go_out_when_it_recovers() {
    let Some(mut scene) = scene(json!({"retries": [DAY]})) else { return };
    scene.receiver.always(Reply::status(500));
    let mut waiting = Vec::new();
    for jump in [0, 330] {
        assert!(scene.api.tenant("system").list("/v1/events?type=webhook.failing").is_empty());
        assert!(scene.server.terminate().success());
        set_clock(&scene, jump);
        scene.server.restart();
        waiting.push(scene.publish());
        scene.attempted(waiting.last().unwrap(), 1);
    }
    assert_says(&alert(&scene.api, "webhook.failing").to_string(), &[id(&scene.webhook)]);

    scene.receiver.always(Reply::ok());
    scene.outcome("delivered");
    waiting.iter().for_each(|event| drop(scene.api.wait_for_delivery(event, "delivered")));
    assert_says(&alert(&scene.api, "webhook.recovered").to_string(), &[id(&scene.webhook)]);
}

#[test]
fn the_default_schedules_run_their_course() {
    const HOUR: i64 = 3600;
    let early = [10, 20, 40, 80, 160, 320, 640];
    let late = [HOUR / 2, 2 * HOUR, 5 * HOUR, 10 * HOUR, 14 * HOUR, 20 * HOUR, 24 * HOUR];
    for (is_job, gaps) in [(true, early.to_vec()), (false, [early, late].concat())] {
        let Some(mut scene) = scene(json!({})) else { return };
        scene.receiver.always(Reply::status(500));
        let job = json!({"webhook_id": scene.webhook["id"], "result": "kept"});
        let message = if is_job { scene.api.submit(job) } else { scene.publish() };
        let attempted = |api: &Api, count: usize| {
            api.wait("/v1/deliveries", |page| !page["data"][0]["attempts"][count - 1].is_null())["data"][0]
                .take()
        };
        for index in 0..gaps.len() {
            let Some(due) = attempted(&scene.api, index + 1)["next_attempt_at"].as_str().map(str::to_owned)
            else {
                break;
            };
            assert!(scene.server.terminate().success());
            set_clock(&scene, (time(&json!(due)).as_second() + 1 - Timestamp::now().as_second()).max(0));
            scene.server.restart();
        }
        let delivery = attempted(&scene.api, gaps.len() + 1);
        let times: Vec<_> = items(&delivery["attempts"]).iter().map(|attempt| time(&attempt["at"])).collect();
        assert_eq!((text(&delivery["status"]), times.len()), ("failed", gaps.len() + 1));
        for (pair, gap) in times.windows(2).zip(gaps) {
            // A restart comes on top of the jitter.
            let (took, gap) = (pair[1].duration_since(pair[0]).as_secs_f64(), gap as f64);
            assert!((0.89 * gap..1.1 * gap + 60.0).contains(&took), "{took} s for a gap of {gap} s");
        }
        if is_job {
            assert_has(
                &called_back(&scene.api, &message, "failed"),
                json!({"status": "succeeded", "result": "kept"}),
            );
        }
    }
}
