//! What holds on every route: ids, times, errors and lists.

use std::time::Duration;

use sealpost_tests::*;

use crate::scene::*;

#[test]
fn objects_have_a_prefixed_ulid_a_kind_and_a_time_in_milliseconds() {
    let scene = Scene::new(json!({}));
    scene.outcome("delivered");
    scene.api.submit(json!({}));
    scene.api.new_key(json!({}));
    scene.api.post("/v1/pipelines", json!({"name": "p"})).expect(201);
    scene.api.post("/v1/sources", json!({"name": "s", "scheme": "github", "secret": "s"})).expect(201);
    for (collection, prefix, kind) in [
        ("events", "evt_", "event"),
        ("jobs", "job_", "job"),
        ("webhooks", "wh_", "webhook"),
        ("deliveries", "dlv_", "delivery"),
        ("keys", "key_", "key"),
        ("pipelines", "pipe_", "pipeline"),
        ("sources", "src_", "source"),
    ] {
        let listed = scene.api.list(&format!("/v1/{collection}")).remove(0);
        let object = scene.api.get(&format!("/v1/{collection}/{}", id(&listed))).expect(200);
        assert_has(&object, listed);
        let ulid = id(&object).strip_prefix(prefix).unwrap();
        assert!(
            ulid.len() == 26 && ulid.chars().all(|c| "0123456789ABCDEFGHJKMNPQRSTVWXYZ".contains(c)),
            "{ulid}"
        );
        assert_eq!(object["object"], kind);
        assert_eq!(object["created_at"], format!("{:.3}", time(&object["created_at"])));

        let last = if ulid.ends_with('0') { '1' } else { '0' };
        for absent in [&format!("{prefix}{}{last}", &ulid[..25]), "nothing", "%00", &"x".repeat(2000)] {
            scene.api.get(&format!("/v1/{collection}/{absent}")).problem(404);
        }
    }
}

#[test]
fn a_time_may_have_any_offset() {
    let server = Server::start();
    let event = json!({"type": "a", "data": 1, "timestamp": "2024-03-01T01:30:00.25+02:00"});
    assert_eq!(server.api().post("/v1/events", event).expect(202)["timestamp"], "2024-02-29T23:30:00.250Z");
}

#[test]
fn a_body_is_json_whatever_its_type_and_however_it_was_saved() {
    let server = Server::start();
    let post = || server.api().call("POST", "/v1/events");
    let event = r#"{"type":"a","data":1}"#;
    post().body(event).send().expect(202);
    for content_type in ["text/plain", "application/x-www-form-urlencoded", "application/json; charset=utf-8"]
    {
        post().header("content-type", content_type).body(event).send().expect(202);
    }
    post().body("\u{feff}{\r\n  \"type\": \"a\",\r\n  \"data\": 1\r\n}\r\n\r\n").send().expect(202);
}

#[test]
fn bad_input_names_its_cause_and_stores_nothing() {
    let (server, receiver) = (Server::start(), Receiver::tls());
    let api = server.api();
    for (path, good) in [
        ("/v1/events", json!({"type": "a", "data": 1})),
        ("/v1/webhooks", json!({"url": receiver.url("/")})),
        ("/v1/jobs", json!({"kind": "a"})),
        ("/v1/keys", json!({"name": "a"})),
        ("/v1/pipelines", json!({"name": "a"})),
        ("/v1/sources", json!({"name": "a", "scheme": "github", "secret": "s"})),
    ] {
        let whole = good.to_string();
        for not_json in ["type=a", &whole[..whole.len() - 1], &format!("{whole} trailing"), "{'a': 1}"] {
            api.post(path, not_json).problem(400);
        }
        api.call("POST", path).body(&b"{\"name\":\"\xff\"}"[..]).send().problem(400);
        for not_an_object in ["[]", "7", r#"["a", 1]"#] {
            api.post(path, not_an_object).problem(422);
        }
        let unknown = assert_refused(api.post(path, merged(good.clone(), json!({"colour": 1}))), "colour");
        assert_says(text(&unknown["detail"]), &["colour"]);
        for field in good.as_object().unwrap().keys().filter(|field| *field != "data") {
            assert_refused(api.post(path, merged(good.clone(), json!({field: {"an": "object"}}))), field);
            if path != "/v1/jobs" {
                let mut lacking = good.clone();
                lacking.as_object_mut().unwrap().remove(field);
                assert_refused(api.post(path, lacking), field);
            }
        }
        assert_eq!(api.list(path), [] as [Value; 0], "{path}");
    }
}

#[test]
fn deep_nesting_does_not_bring_the_server_down() {
    let scene = Scene::new(json!({"filter": {"data.0.0": 1}}));
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    for (path, body) in [
        ("/v1/events", format!(r#"{{"type":"a","data":{deep}}}"#)),
        ("/v1/jobs", format!(r#"{{"result":{deep}}}"#)),
        ("/v1/webhooks", format!(r#"{{"url":"{}","filter":{{"a":{deep}}}}}"#, scene.receiver.url("/"))),
    ] {
        assert!(scene.api.post(path, body).status < 500);
        assert_eq!(scene.api.get(path).status, 200);
    }
}

#[test]
fn unknown_routes_and_methods_are_problems_too() {
    let server = Server::start();
    server.api().get("/v1/nothing").problem(404);
    server.api().put("/v1/events", "{}").problem(405);
}

#[test]
fn a_few_pages_need_no_key() {
    let server = Server::start();
    let anyone = server.api().anonymous();
    assert_eq!(["/healthz", "/verify"].map(|path| anyone.get(path).status), [200; 2]);
    assert!(text(&anyone.get("/openapi.json").expect(200)["openapi"]).starts_with("3."));
    for wrong in ["Bearer", "Bearer wrong", &format!("Basic {ADMIN_KEY}"), &format!("Bearer {ADMIN_KEY}x")] {
        anyone.call("GET", "/v1/events").header("authorization", wrong).send().problem(401);
    }
    anyone
        .call("GET", "/v1/events")
        .header("authorization", format!("bearer  {ADMIN_KEY}"))
        .send()
        .expect(200);
}

#[test]
fn lists_page_newest_first_and_do_not_shift_as_they_grow() {
    let scene = Scene::new(json!({"status": "paused"}));
    let oldest_first = ids(&scene.publish_many(120));
    let newest_first: Vec<_> = oldest_first.iter().rev().cloned().collect();
    assert_eq!(sorted(oldest_first.clone()), oldest_first);
    assert_eq!(ids(&scene.api.list("/v1/events?order=asc")), oldest_first);

    let (mut seen, mut sizes, mut path) = (Vec::new(), Vec::new(), "/v1/events".to_owned());
    loop {
        let page = scene.api.get(&path).expect(200);
        seen.extend(ids(items(&page["data"])));
        sizes.push(items(&page["data"]).len());
        scene.publish();
        let Some(cursor) = page["next_cursor"].as_str() else { break };
        path = format!("/v1/events?cursor={cursor}");
    }
    assert_eq!((sizes, seen), (vec![50, 50, 20], newest_first));
}

#[test]
fn every_list_takes_limit_cursor_order_since_and_until() {
    let scene = Scene::new(json!({"status": "paused", "events": ["a"]}));
    let api = &scene.api;
    for n in 0..4 {
        api.publish("a", json!(n));
        api.submit(json!({}));
        api.new_key(json!({}));
        api.new_tenant(&format!("tenant-{}", 9 - n));
        api.webhook(json!({"url": scene.receiver.url("/"), "events": ["b"]}));
        api.post("/v1/pipelines", json!({"name": "p"})).expect(201);
        api.post("/v1/sources", json!({"name": "s", "scheme": "github", "secret": "s"})).expect(201);
        std::thread::sleep(Duration::from_millis(5));
    }
    let collections = ["events", "jobs", "keys", "tenants", "webhooks", "pipelines", "sources", "deliveries"];
    for path in collections.map(|name| format!("/v1/{name}")).into_iter().chain([scene.path("/deliveries")]) {
        let all = api.list(&path);
        let page = |query: String| api.get(&format!("{path}?{query}")).expect(200);
        let found = |query| ids(items(&page(query)["data"]));
        assert!(
            all.len() >= 4 && all.is_sorted_by(|a, b| time(&a["created_at"]) >= time(&b["created_at"])),
            "{path}"
        );
        assert_eq!(found("order=asc".into()), ids(&all).into_iter().rev().collect::<Vec<_>>(), "{path}");

        let cursor = page("limit=2".into())["next_cursor"].take();
        assert_eq!(found(format!("limit=1&cursor={}", text(&cursor))), ids(&all[2..3]), "{path}");
        assert_eq!(page(format!("limit={}", all.len()))["next_cursor"], Value::Null, "{path}");

        let (second, fourth) = (text(&all[1]["created_at"]), text(&all[3]["created_at"]));
        assert_eq!(found(format!("since={second}")), ids(&all[..2]), "{path}");
        assert_eq!(found(format!("since={fourth}&until={second}")), ids(&all[2..4]), "{path}");
        assert_eq!(found(format!("since={second}&until={fourth}")), [""; 0], "{path}");

        for bad in
            ["limit=0", "limit=251", "limit=many", "order=up", "since=yesterday", "cursor=%21", "colour=1"]
        {
            assert_refused(api.get(&format!("{path}?{bad}")), bad.split('=').next().unwrap());
        }
    }
}
