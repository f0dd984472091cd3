//! What most tests start from, and small readers of answers.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use jiff::Timestamp;
use sealpost_tests::*;

pub const SECRET: &str = "whsec_dGhlLWZpcnN0LXNlY3JldC1vZi10aGUtdGVzdHMuLi4=";
pub const OTHER_SECRET: &str = "whsec_YW5vdGhlci1zZWNyZXQtZm9yLXRoZS10ZXN0cy4uLi4=";
pub const LONG_AGO: &str = "2020-01-01T00:00:00Z";

/// A server with one webhook, which points at a TLS receiver.
pub struct Scene {
    pub server: Server,
    pub api: Api,
    pub receiver: Receiver,
    pub webhook: Value,
}

impl Scene {
    /// With quick retries. `fields` are the webhook's, but for its URL.
    #[track_caller]
    pub fn new(fields: Value) -> Self {
        Self::with(Server::build().quick_retries(), fields)
    }

    #[track_caller]
    pub fn with(setup: Setup, fields: Value) -> Self {
        let (server, receiver) = (setup.start(), Receiver::tls());
        let api = server.api().tenant("default");
        let webhook = api.webhook(merged(json!({"url": receiver.url("/hook")}), fields));
        Self { server, api, receiver, webhook }
    }

    /// A route under the webhook.
    pub fn path(&self, rest: &str) -> String {
        format!("/v1/webhooks/{}{rest}", id(&self.webhook))
    }

    #[track_caller]
    pub fn change(&self, fields: Value) -> Value {
        self.api.patch(&self.path(""), fields).expect(200)
    }

    #[track_caller]
    pub fn publish(&self) -> Value {
        self.api.publish("invoice.paid", json!({"total": 12}))
    }

    #[track_caller]
    pub fn publish_many(&self, count: usize) -> Vec<Value> {
        let events: Vec<_> = (0..count).map(|n| json!({"type": "invoice.paid", "data": {"n": n}})).collect();
        items(&self.api.post("/v1/events/batch", json!({"events": events})).expect(202)["data"]).to_vec()
    }

    /// Publishes an event, and returns its delivery once that has this status.
    #[track_caller]
    pub fn outcome(&self, status: &str) -> Value {
        self.api.wait_for_delivery(&self.publish(), status)
    }

    /// An event's delivery, once so many attempts are on record.
    #[track_caller]
    pub fn attempted(&self, event: &Value, count: usize) -> Value {
        let path = format!("/v1/events/{}/deliveries", id(event));
        self.api.wait(&path, |page| !page["data"][0]["attempts"][count - 1].is_null())["data"][0].take()
    }

    /// Waits until no delivery of the tenant is pending.
    #[track_caller]
    pub fn drain(&self) {
        self.api.wait("/v1/deliveries?status=pending&limit=1", |page| page["data"] == json!([]));
    }
}

pub fn merged(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

#[track_caller]
pub fn items(list: &Value) -> &[Value] {
    let Some(items) = list.as_array() else { panic!("expected a list, found {list}") };
    items
}

/// The value at a JSON pointer in each item, as a JSON list.
pub fn each(items: &[Value], pointer: &str) -> Value {
    items.iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

pub fn ids(objects: &[Value]) -> Vec<String> {
    objects.iter().map(|object| id(object).to_owned()).collect()
}

pub fn message_ids(requests: &[Request]) -> Vec<String> {
    requests.iter().map(|request| request.id().to_owned()).collect()
}

pub fn sorted<T: Ord>(mut list: Vec<T>) -> Vec<T> {
    list.sort();
    list
}

#[track_caller]
pub fn time(value: &Value) -> Timestamp {
    text(value).parse().unwrap()
}

pub fn in_seconds(seconds: f64) -> String {
    format!("{:.3}", Timestamp::now() + Duration::from_secs_f64(seconds))
}

pub fn job_path(job: &Value, rest: &str) -> String {
    format!("/v1/jobs/{}{rest}", id(job))
}

/// The job, once its callback has this status.
#[track_caller]
pub fn called_back(api: &Api, job: &Value, status: &str) -> Value {
    api.wait(&job_path(job, ""), |job| job["callback"]["status"] == status)
}

/// Every field of `expected` has that value in `actual`.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(actual.get(name), Some(value), "`{name}` of {actual}");
    }
}

#[track_caller]
pub fn assert_says(message: &str, words: &[&str]) {
    for word in words {
        assert!(message.to_lowercase().contains(&word.to_lowercase()), "no {word:?} in {message:?}");
    }
}

/// A 422 that points at this field, or at something inside it.
#[track_caller]
pub fn assert_refused(answer: Response, field: &str) -> Value {
    let problem = answer.problem(422);
    assert!(
        problem["field"].as_str().is_some_and(|at| at.starts_with(field)),
        "not at `{field}`: {answer:?}"
    );
    problem
}

/// A field names what does not exist, or is another tenant's.
#[track_caller]
pub fn assert_unknown(answer: Response, field: &str) {
    assert_eq!(answer.problem(404)["field"], field);
}

/// Runs a server that must not start, and returns what it said.
#[track_caller]
pub fn refusal(setup: &Setup) -> String {
    let mut process = setup.spawn();
    let status = process.try_wait_for_line("listening on ", PATIENCE).expect_err("the server started");
    assert!(status.code().is_some_and(|code| code != 0 && code != 101), "{status}: {}", process.stderr());
    process.stderr()
}

/// A connection to the API on which `bytes` have been written.
pub fn raw(server: &Server, bytes: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.url().trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(2 * PATIENCE)).unwrap();
    stream.write_all(bytes.as_bytes()).unwrap();
    stream
}

/// The first line of what comes back; empty if the connection is closed instead.
pub fn status_line(stream: &mut TcpStream) -> String {
    let mut buffer = [0; 256];
    let length = stream.read(&mut buffer).expect("an answer, or the end of the connection");
    String::from_utf8_lossy(&buffer[..length]).lines().next().unwrap_or_default().to_owned()
}

/// Whether these bytes are anywhere in the server's data folder.
pub fn on_disk(server: &Server, needle: &str) -> bool {
    let search =
        std::process::Command::new("grep").args(["-rqaF", "--", needle]).arg(server.data_dir()).status();
    search.unwrap().code().filter(|code| *code < 2).expect("grep reads the folder") == 0
}
