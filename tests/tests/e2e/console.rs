//! The console and the portal over plain HTTP: cookies, headers, and what a browser would never send.

use sealpost_tests::*;

use crate::scene::{Scene, assert_says};

#[test]
fn a_portal_link_leads_a_plain_client_to_its_webhooks() {
    let scene = Scene::new(json!({"description": "Billing & <tax>"}));
    let link = scene.api.post("/v1/portal-links", "{}").expect(201);
    let entered = Call::new("GET", text(&link["url"])).send();
    assert_eq!(entered.header("referrer-policy"), Some("no-referrer"));

    let page = open(&scene.server, entered.header("location").unwrap(), cookie(&entered));
    assert_eq!(page.status, 200);
    assert_says(&page.text(), &[text(&scene.webhook["url"]), "Billing &amp; &lt;tax&gt;"]);
}

#[test]
fn a_token_opens_only_its_own_door_and_tenant() {
    let server = Server::start();
    let link = server.api().new_tenant("acme").post("/v1/portal-links", "{}").expect(201);
    let (_, portal) = text(&link["url"]).rsplit_once('/').unwrap();
    let signed_in = sign_in(&server, "");
    let (_, session) = cookie(&signed_in).split_once('=').unwrap();

    let portal_cookie = format!("sealpost_portal={portal}");
    assert_eq!(open(&server, "/p/acme/webhooks", &portal_cookie).status, 200);
    for tenant in ["default", "system", "nobody"] {
        assert_eq!(open(&server, &format!("/p/{tenant}/webhooks"), &portal_cookie).status, 404);
    }
    for path in ["keys/new", "tenant/portal-link", "tenant/reveal", "tenants/new", "playground"] {
        let form =
            Call::new("POST", &format!("{}/p/acme/{path}", server.url())).body("name=x&scopes=webhooks");
        assert_eq!(form.header("cookie", &portal_cookie).send().status, 403, "{path}");
    }
    let as_session = open(&server, "/t/acme/webhooks", &format!("sealpost_session={portal}"));
    assert!(as_session.header("location").unwrap().starts_with("/sign-in"));
    assert_eq!(open(&server, "/p/acme/webhooks", &format!("sealpost_portal={session}")).status, 401);
    assert_eq!(open(&server, &format!("/portal/{session}"), "").status, 401);
    server.api().key(portal).get("/v1/webhooks").problem(401);
}

#[test]
fn pages_and_cookies_are_locked_down() {
    let server = Server::build().flag("--public-url", "https://localhost").start();
    let signed_in = sign_in(&server, "");
    assert_says(signed_in.header("set-cookie").unwrap(), &["HttpOnly", "SameSite=Lax", "Secure"]);
    for path in
        ["/", "/sign-in/used", "/portal/expired", "/t/default", "/t/default/nowhere", "/t/default/keys/%FF"]
    {
        let page = open(&server, path, cookie(&signed_in));
        let policy = page.header("content-security-policy").unwrap();
        assert_says(policy, &["default-src 'none'", "frame-ancestors 'none'"]);
        assert!(!policy.contains("unsafe") && page.status < 500, "{path}");
        assert_eq!(page.header("cache-control"), Some("no-store"), "{path}");
    }
    let test_page = open(&server, "/verify", "");
    assert_eq!(test_page.status, 200);
    assert_says(
        test_page.header("content-security-policy").unwrap(),
        &["default-src 'none'", "wasm-unsafe-eval"],
    );
}

#[test]
fn signing_in_never_leads_to_another_site() {
    let server = Server::start();
    for next in ["//localhost/t/", "http://localhost/t/", "/%5Clocalhost", "/t/%0D%0Ax:y"] {
        assert_eq!(sign_in(&server, next).header("location"), Some("/"), "{next}");
    }
    assert_eq!(sign_in(&server, "/t/system/events").header("location"), Some("/t/system/events"));
}

#[test]
fn a_form_is_read_only_from_our_own_origin_and_within_its_limit() {
    let server = Server::start();
    let signed_in = sign_in(&server, "");
    let form = || {
        let call = Call::new("POST", &format!("{}/t/default/pipelines/new", server.url()));
        call.header("cookie", cookie(&signed_in)).body("name=x")
    };
    for (name, value) in [
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("sec-fetch-site", "same-site"),
        ("sec-fetch-site", "cross-site"),
    ] {
        assert_eq!(form().header(name, value).send().status, 403, "{name}: {value}");
    }
    assert_eq!(form().body(format!("name=x&more={}", "x".repeat(4 << 20))).send().status, 413);
    assert!(server.api().list("/v1/pipelines").is_empty());

    assert_eq!(form().header("origin", server.url()).send().status, 303);
    assert_eq!(server.api().list("/v1/pipelines").len(), 1);
}

#[test]
fn a_new_secret_is_shown_once_and_only_to_the_session_that_made_it() {
    let server = Server::start();
    let (_, reader) = server.api().new_key(json!({"scopes": ["read"]}));
    let other = Call::new("POST", &format!("{}/sign-in", server.url()))
        .body(format!("key={}", text(&reader["key"])))
        .send();
    let own = sign_in(&server, "");
    let form = Call::new("POST", &format!("{}/t/default/keys/new", server.url())).body("name=x&scopes=jobs");
    let created = form.header("cookie", cookie(&own)).send();
    assert!(!format!("{:?}", created.headers).contains("whsec_"));

    let shows = |session| {
        open(&server, created.header("location").unwrap(), cookie(session)).text().contains("whsec_")
    };
    assert_eq!([shows(&other), shows(&own), shows(&own)], [false, true, false]);
}

fn sign_in(server: &Server, next: &str) -> Response {
    Call::new("POST", &format!("{}/sign-in", server.url()))
        .body(format!("key={ADMIN_KEY}&next={next}"))
        .send()
}

fn cookie(response: &Response) -> &str {
    response.header("set-cookie").unwrap().split(';').next().unwrap()
}

fn open(server: &Server, path: &str, cookie: &str) -> Response {
    Call::new("GET", &format!("{}{path}", server.url())).header("cookie", cookie).send()
}
