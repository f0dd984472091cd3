//! Every route of the OpenAPI document, tried by every kind of caller.

use std::collections::BTreeSet;

use sealpost_tests::*;

use crate::scene::*;

const SCOPES: [&str; 5] = ["jobs", "publish", "webhooks", "keys", "read"];

/// Who may call each route: any of the sets split by `|`, each holding all that is joined by `+`. `all` is
/// being an all-tenant key. The admin key may call everything.
const ROUTES: &[(&str, &str)] = &[
    ("GET /healthz", "anyone"),
    ("GET /openapi.json", "anyone"),
    ("POST /in/{}", "anyone"),
    ("GET /metrics", "all+read"),
    ("GET /v1/backup", "admin"),
    ("GET /v1/tenants", "keys|read"),
    ("GET /v1/tenants/{}", "keys|read"),
    ("PUT /v1/tenants/{}", "all+keys"),
    ("DELETE /v1/tenants/{}", "all+keys"),
    ("GET /v1/tenants/{}/secret", "all+keys"),
    ("POST /v1/tenants/{}/rotate-secret", "all+keys"),
    ("POST /v1/keys", "keys"),
    ("GET /v1/keys", "keys|read"),
    ("GET /v1/keys/{}", "keys|read"),
    ("PATCH /v1/keys/{}", "keys"),
    ("DELETE /v1/keys/{}", "keys"),
    ("GET /v1/keys/{}/secret", "keys"),
    ("POST /v1/keys/{}/rotate-secret", "keys"),
    ("POST /v1/webhooks", "webhooks"),
    ("GET /v1/webhooks", "webhooks|read"),
    ("GET /v1/webhooks/{}", "webhooks|read"),
    ("PATCH /v1/webhooks/{}", "webhooks"),
    ("DELETE /v1/webhooks/{}", "webhooks"),
    ("POST /v1/webhooks/{}/rotate-secret", "webhooks"),
    ("POST /v1/webhooks/{}/test", "webhooks"),
    ("POST /v1/webhooks/{}/replay", "webhooks"),
    ("GET /v1/webhooks/{}/deliveries", "webhooks|read"),
    ("GET /v1/deliveries", "webhooks|read"),
    ("GET /v1/deliveries/{}", "webhooks|read"),
    ("POST /v1/deliveries/{}/retry", "webhooks"),
    ("POST /v1/events", "publish"),
    ("POST /v1/events/batch", "publish"),
    ("GET /v1/events", "webhooks|read"),
    ("GET /v1/events/{}", "webhooks|read"),
    ("DELETE /v1/events/{}", "publish"),
    ("GET /v1/events/{}/deliveries", "webhooks|read"),
    ("POST /v1/jobs", "jobs|publish"),
    ("GET /v1/jobs", "jobs|publish|read"),
    ("GET /v1/jobs/{}", "jobs|publish|read"),
    ("DELETE /v1/jobs/{}", "publish"),
    ("POST /v1/jobs/{}/succeed", "publish"),
    ("POST /v1/jobs/{}/fail", "publish"),
    ("POST /v1/jobs/{}/cancel", "jobs|publish"),
    ("GET /v1/jobs/{}/webhook-logs", "jobs|publish|read"),
    ("POST /v1/pipelines", "webhooks"),
    ("GET /v1/pipelines", "webhooks|read"),
    ("GET /v1/pipelines/{}", "webhooks|read"),
    ("PATCH /v1/pipelines/{}", "webhooks"),
    ("DELETE /v1/pipelines/{}", "webhooks"),
    ("POST /v1/sources", "webhooks+publish"),
    ("GET /v1/sources", "webhooks+publish|read"),
    ("GET /v1/sources/{}", "webhooks+publish|read"),
    ("PATCH /v1/sources/{}", "webhooks+publish"),
    ("DELETE /v1/sources/{}", "webhooks+publish"),
    ("POST /v1/portal-links", "webhooks"),
    ("DELETE /v1/portal-links", "webhooks"),
];

/// Tenant `acme`, in which a new object is made for every call.
struct World {
    scene: Scene,
    acme: Api,
}

impl World {
    fn new() -> Self {
        let scene = Scene::new(json!({}));
        let acme = scene.api.new_tenant("acme");
        acme.webhook(json!({"url": scene.receiver.url("/"), "events": ["wanted"]}));
        Self { scene, acme }
    }

    /// A request for this route that is valid but for who sends it. `key` submitted the job, if there is one.
    fn call(&self, caller: &Api, route: &str, key: &Value) -> Response {
        let (method, template) = route.split_once(' ').unwrap();
        let path = match template.split_once("/{}") {
            Some(("/v1/tenants", _)) if method != "DELETE" && !template.ends_with("rotate-secret") => {
                template.replace("{}", "acme")
            }
            Some((collection, rest)) => format!("{collection}/{}{rest}", self.object(collection, key)),
            None => template.to_owned(),
        };
        let call = caller.call(method, &path);
        if ["GET", "DELETE"].contains(&method) { call.send() } else { call.json(self.body(template)).send() }
    }

    fn object(&self, collection: &str, key: &Value) -> String {
        let object = match collection {
            "/v1/tenants" => {
                self.acme.put(&format!("/v1/tenants/t{}", rand::random::<u64>()), "{}").expect(201)
            }
            "/v1/jobs" => self.acme.submit(json!({"key_id": key["id"]})),
            "/v1/deliveries" => {
                self.acme.wait_for_delivery(&self.acme.publish("wanted", json!(1)), "delivered")
            }
            _ => self.acme.post(collection, self.body(collection)).json(),
        };
        id(&object).to_owned()
    }

    fn body(&self, template: &str) -> Value {
        match template {
            "/v1/keys" => json!({"name": "k", "scopes": ["keys"]}),
            "/v1/webhooks" => json!({"url": self.scene.receiver.url("/"), "events": ["none"]}),
            "/v1/webhooks/{}/replay" => json!({"since": LONG_AGO}),
            "/v1/events" => json!({"type": "a", "data": 1}),
            "/v1/events/batch" => json!({"events": [{"type": "a", "data": 1}]}),
            "/v1/pipelines" => json!({"name": "p"}),
            "/v1/sources" => json!({"name": "s", "scheme": "github", "secret": "s"}),
            _ => json!({}),
        }
    }
}

fn guarded() -> impl Iterator<Item = (&'static str, &'static str)> {
    ROUTES.iter().copied().filter(|(_, rule)| *rule != "anyone")
}

#[track_caller]
fn assert_none(wrong: Vec<String>) {
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn the_table_has_every_route_of_the_document() {
    let server = Server::start();
    let document = server.api().get("/openapi.json").expect(200);
    let mut documented = BTreeSet::from(["GET /openapi.json".to_owned()]);
    for (path, methods) in document["paths"].as_object().unwrap() {
        let path: Vec<_> =
            path.split('/').map(|part| if part.starts_with('{') { "{}" } else { part }).collect();
        documented.extend(
            methods
                .as_object()
                .unwrap()
                .keys()
                .map(|method| format!("{} {}", method.to_uppercase(), path.join("/"))),
        );
    }
    let listed: BTreeSet<_> = ROUTES.iter().map(|(route, _)| route.to_string()).collect();
    assert_none(documented.symmetric_difference(&listed).cloned().collect());
}

#[test]
fn the_admin_key_opens_every_route_and_no_key_opens_none() {
    let world = World::new();
    let (deleted, key) = world.acme.new_key(json!({"scopes": SCOPES}));
    world.acme.delete(&format!("/v1/keys/{}", id(&key))).expect(204);
    for (route, _) in guarded() {
        let answer = world.call(&world.acme, route, &Value::Null);
        assert!(answer.is_success(), "{answer:?}");
        for caller in [world.acme.anonymous(), world.acme.key("wrong"), deleted.clone()] {
            world.call(&caller.tenant("acme"), route, &Value::Null).problem(401);
        }
    }
}

#[test]
fn each_scope_opens_its_routes_and_no_others() {
    let (world, mut wrong) = (World::new(), Vec::new());
    let sets =
        SCOPES.map(|scope| vec![scope]).into_iter().chain([vec!["webhooks", "publish"], SCOPES.to_vec()]);
    for (scopes, all_tenants) in sets.flat_map(|scopes| [(scopes.clone(), false), (scopes, true)]) {
        let (caller, key) = world.acme.new_key(json!({"scopes": scopes, "all_tenants": all_tenants}));
        let holds = |need| scopes.contains(&need) || need == "all" && all_tenants;
        let submitter = if all_tenants { Value::Null } else { key };
        for (route, rule) in guarded() {
            let allowed = rule.split('|').any(|needs| needs.split('+').all(holds));
            let answer = world.call(&caller.tenant("acme"), route, &submitter);
            let as_it_should = match allowed {
                // It did not submit this job.
                true if all_tenants && scopes == ["jobs"] && route.contains("{}") => answer.status == 404,
                true => answer.is_success(),
                false => answer.status == 403,
            };
            if !as_it_should {
                wrong.push(format!("{scopes:?}, all tenants {all_tenants}: {answer:?}"));
            }
        }
    }
    assert_none(wrong);
}

#[test]
fn another_tenants_key_finds_nothing_and_changes_nothing() {
    let (world, mut wrong) = (World::new(), Vec::new());
    let (outsider, own) = world.scene.api.new_tenant("other").new_key(json!({"scopes": SCOPES}));
    let inside_a_tenant = || guarded().filter(|(_, rule)| !rule.starts_with('a')).map(|(route, _)| route);
    for route in inside_a_tenant() {
        let mut answers = vec![world.call(&outsider.tenant("acme"), route, &Value::Null)];
        answers.extend(route.contains("{}").then(|| world.call(&outsider, route, &Value::Null)));
        wrong
            .extend(answers.iter().filter(|answer| answer.status != 404).map(|answer| format!("{answer:?}")));
    }
    assert_none(wrong);
    for path in
        inside_a_tenant().filter_map(|route| route.strip_prefix("GET ")).filter(|path| !path.contains("{}"))
    {
        assert!(!world.acme.list(path).is_empty());
        assert!(outsider.list(path).iter().all(|object| [id(&own), "other"].contains(&id(object))), "{path}");
    }
    assert_eq!(world.acme.list("/v1/jobs?status=running").len(), world.acme.list("/v1/jobs").len());
}

#[test]
fn no_field_reaches_into_another_tenant() {
    let world = World::new();
    let (outsider, own) = world.scene.api.new_tenant("other").new_key(json!({"scopes": SCOPES}));
    let [webhook, pipeline, event] =
        ["/v1/webhooks", "/v1/pipelines", "/v1/events"].map(|path| world.object(path, &Value::Null));
    assert_unknown(outsider.post("/v1/jobs", json!({"webhook_id": webhook})), "webhook_id");
    assert_unknown(
        outsider.post("/v1/pipelines", json!({"name": "p", "default_webhook_id": webhook})),
        "default_webhook_id",
    );
    for (field, value) in [("default_webhook_id", &webhook), ("pipeline_id", &pipeline)] {
        assert_unknown(outsider.post("/v1/keys", json!({"name": "k", field: value})), field);
        assert_unknown(outsider.patch(&format!("/v1/keys/{}", id(&own)), json!({field: value})), field);
    }
    outsider.post("/v1/keys", json!({"name": "k", "all_tenants": true})).problem(403);
    let later = world.acme.publish("private", json!(1));
    assert!(!outsider.get(&format!("/v1/events?after={event}")).text().contains(id(&later)));
}

#[test]
fn no_answer_to_a_reader_holds_a_secret() {
    let world = World::new();
    let (reader, _) = world.scene.api.new_key(json!({"scopes": ["read"], "all_tenants": true}));
    world.acme.submit(json!({"webhook_url": world.scene.receiver.url("/"), "result": 1}));
    world.acme.webhook(json!({"url": world.scene.receiver.url("/"), "scheme": "ed25519"}));
    world.acme.post("/v1/sources", json!({"name": "s", "scheme": "standard", "secret": SECRET})).expect(201);
    for (route, _) in guarded().filter(|(_, rule)| rule.ends_with("read")) {
        let answer = world.call(&reader.tenant("acme"), route, &Value::Null);
        assert!(
            answer.is_success() && !answer.text().contains("whsec_") && !answer.text().contains("whsk_"),
            "{answer:?}"
        );
    }
}
