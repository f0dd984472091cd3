//! The long-polling feed of events.

use std::thread;
use std::time::{Duration, Instant};

use sealpost_tests::*;

use crate::scene::*;

fn after(api: &Api, event: &str, query: &str) -> Vec<String> {
    ids(items(&api.get(&format!("/v1/events?after={event}{query}")).expect(200)["data"]))
}

#[test]
fn the_feed_gives_what_came_after_oldest_first() {
    let scene = Scene::new(json!({}));
    let events = ids(&scene.publish_many(5));
    assert_eq!(after(&scene.api, &events[1], "&wait=60"), events[2..]);
    assert_eq!(after(&scene.api, &events[0], "&limit=2"), events[1..3]);
    assert_eq!(after(&scene.api, &events[4], ""), [""; 0]);
}

#[test]
fn a_wait_ends_empty_when_its_time_is_up() {
    let scene = Scene::new(json!({}));
    let (last, start) = (scene.publish(), Instant::now());
    assert_eq!(after(&scene.api, id(&last), "&wait=0.5"), [""; 0]);
    assert!(start.elapsed() >= Duration::from_millis(490));
}

#[test]
fn a_wait_ends_only_for_its_own_tenant_and_type() {
    let scene = Scene::new(json!({}));
    let (last, other) = (scene.publish(), scene.api.new_tenant("other"));
    thread::scope(|scope| {
        let waiting = scope.spawn(|| after(&scene.api, id(&last), "&type=wanted&wait=60"));
        settle();
        other.publish("wanted", json!({}));
        scene.publish();
        settle();
        let wanted = scene.api.publish("wanted", json!({}));
        assert_eq!(waiting.join().unwrap(), [id(&wanted)]);
    });
}

#[test]
fn a_follower_misses_nothing_while_many_publish() {
    let server = Server::start();
    let api = server.api();
    let mut followed = vec![id(&api.publish("first", json!({}))).to_owned()];
    thread::scope(|scope| {
        scope.spawn(|| race(8, |_| (0..40).for_each(|n| drop(api.publish("a", json!(n))))));
        while followed.len() <= 8 * 40 {
            let more = after(&api, followed.last().unwrap(), "&wait=60");
            assert!(!more.is_empty(), "the feed ran dry after {}", followed.len());
            followed.extend(more);
        }
    });
    assert_eq!(followed, ids(&api.list("/v1/events?order=asc")));
}

#[test]
fn a_follower_who_fell_behind_retention_is_told() {
    let server = Server::build().flag("--retention", "200ms").start();
    let event = server.api().publish("a", json!({}));
    server.api().wait(&format!("/v1/events/{}", id(&event)), |answer| answer["status"] == 404);
    server.api().get(&format!("/v1/events?after={}", id(&event))).problem(410);
    assert_refused(server.api().get("/v1/events?after=nonsense"), "after");
}
