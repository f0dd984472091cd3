//! Other people's libraries and runtimes verify what the server sends. They live in `tests/receivers`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use sealpost_tests::*;

use crate::scene::*;

fn install(arguments: &[&str]) -> PathBuf {
    let folder = repository().join("tests/receivers");
    let output = Command::new(folder.join("install")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    folder
}

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| install(&[]));

/// A receiver in another language, and a server to send to it.
struct Foreign {
    _process: Process,
    port: String,
    server: Server,
}

impl Foreign {
    fn start(command: &mut Command) -> Self {
        let server = Server::build().flag("--job-retries", "1ms").flag("--event-retries", "1ms").start();
        let identity = Authority::trusted().issue_for_loopback();
        server.setup.file("cert.pem", identity.certificate_pem());
        server.setup.file("key.pem", identity.key_pem());
        command.current_dir(server.setup.path(".")).env("PYTHONPATH", FOLDER.join("python_packages"));
        let mut process = Process::spawn(command);
        let port = process.wait_for_line(r#""port":"#).trim_end_matches('}').to_owned();
        Self { _process: process, port, server }
    }

    fn url(&self) -> String {
        format!("https://127.0.0.1:{}/", self.port)
    }

    fn hold(&self, keys: Value) {
        self.server.setup.file("keys.json", keys.to_string());
    }

    /// The receiver's answer to the callback of a job with these fields.
    #[track_caller]
    fn answer(&self, fields: &Value) -> Value {
        let api = self.server.api();
        let job = api.submit(merged(json!({"result": {"text": "grüße 😀 \u{2028}"}}), fields.clone()));
        api.wait(&job_path(&job, "/webhook-logs"), |page| page["data"] != json!([]))["data"][0]["status_code"]
            .take()
    }
}

fn verifies_standard_webhooks(receiver: Foreign) {
    let api = receiver.server.api();
    let fields = json!({"url": receiver.url(), "secret": SECRET, "verify_endpoint": true});
    receiver.hold(json!({"secrets": [SECRET]}));
    let webhook = api.webhook(fields);
    let (path, to_webhook) = (format!("/v1/webhooks/{}", id(&webhook)), json!({"webhook_id": webhook["id"]}));
    for bytes in [300, 20 << 10, 1 << 20] {
        let event =
            api.post("/v1/events", format!(r#"{{"type":"a","data":{}}}"#, Bodies::new(1).object(bytes)));
        api.wait_for_delivery(&event.expect(202), "delivered");
    }
    let (_, key) = api.new_key(json!({"signing_secret": SECRET}));
    assert_eq!(receiver.answer(&json!({"callback_url": receiver.url(), "key_id": key["id"]})), 204);
    assert_eq!(receiver.answer(&json!({"callback_url": receiver.url()})), 401);

    api.post(&format!("{path}/rotate-secret"), json!({"secret": OTHER_SECRET})).expect(200);
    for secret in [SECRET, OTHER_SECRET] {
        receiver.hold(json!({"secrets": [secret]}));
        assert_eq!(receiver.answer(&to_webhook), 204);
    }
    api.post(&format!("{path}/rotate-secret"), json!({"overlap": 0})).expect(200);
    assert_eq!(receiver.answer(&to_webhook), 401);

    let webhook = api.webhook(json!({"url": receiver.url(), "scheme": "ed25519"}));
    let (path, to_webhook) = (format!("/v1/webhooks/{}", id(&webhook)), json!({"webhook_id": webhook["id"]}));
    let rotated = api.post(&format!("{path}/rotate-secret"), "{}").expect(200);
    for (owner, endpoint, status) in
        [(&webhook, id(&webhook), 204), (&rotated, id(&webhook), 204), (&rotated, "another", 401)]
    {
        receiver.hold(json!({"secrets": [owner["public_key"]], "endpoint_id": endpoint}));
        assert_eq!(receiver.answer(&to_webhook), status);
    }
    receiver.hold(json!({"secrets": [rotated["public_key"]], "endpoint_id": webhook["id"]}));
    api.patch(&path, json!({"url": receiver.url() + "?moved", "verify_endpoint": true})).expect(200);
}

#[test]
fn express_verifies_with_the_official_library() {
    verifies_standard_webhooks(Foreign::start(Command::new("node").arg(FOLDER.join("express.js"))));
}

#[test]
fn python_verifies_with_the_official_library() {
    verifies_standard_webhooks(Foreign::start(Command::new("python3").arg(FOLDER.join("standard.py"))));
}

#[test]
fn our_own_package_verifies_in_workerd() {
    install(&["package"]);
    let mut workerd = Command::new(FOLDER.join("node_modules/.bin/workerd"));
    workerd.arg("serve").arg(FOLDER.join("workerd.capnp")).arg("--control-fd=1").env("SECRET", SECRET);
    let receiver = Foreign::start(&mut workerd);
    for scheme in ["standard", "timestamped"] {
        for (secret, status) in [(SECRET, 204), (OTHER_SECRET, 401)] {
            let url = format!("http://127.0.0.1:{}/{scheme}", receiver.port);
            let webhook =
                receiver.server.api().webhook(json!({"url": url, "scheme": scheme, "secret": secret}));
            assert_eq!(receiver.answer(&json!({"webhook_id": webhook["id"]})), status, "{scheme}");
        }
    }
}

#[test]
fn the_manuals_python_verifies_timestamped_through_a_rotation() {
    let manual = fs::read_to_string(repository().join("docs/receiving.md")).unwrap();
    let mut snippets = manual.split("```python\n").skip(1).filter_map(|rest| rest.split("```").next());
    let snippet =
        snippets.find(|code| code.contains("import") && code.contains("hmac")).expect("the snippet");
    let receiver = Foreign::start(Command::new("python3").arg(FOLDER.join("timestamped.py")).arg(snippet));
    let api = receiver.server.api();
    let webhook = api.webhook(json!({"url": receiver.url(), "scheme": "timestamped", "secret": "old"}));
    let answers = || {
        json!([json!(["old"]), json!(["new", "old"]), json!(["wrong"])].map(|secrets| {
            receiver.hold(json!({"secrets": secrets}));
            receiver.answer(&json!({"webhook_id": webhook["id"]}))
        }))
    };
    let rotate =
        |fields| api.post(&format!("/v1/webhooks/{}/rotate-secret", id(&webhook)), fields).expect(200);
    assert_eq!(answers(), json!([204, 204, 401]));
    rotate(json!({"secret": "new"}));
    assert_eq!(answers(), json!([204, 204, 401]));
    rotate(json!({"secret": "new", "overlap": 0}));
    assert_eq!(answers(), json!([401, 204, 401]));
}
