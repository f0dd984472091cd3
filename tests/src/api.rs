//! The server's API as one caller sees it, with shorthands for what most tests set up.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::client::{Call, Response};
use crate::wait::wait_for;

#[derive(Clone)]
pub struct Api {
    base: Arc<Mutex<String>>,
    key: Option<String>,
    tenant: Option<String>,
}

/// An object's `id`.
#[track_caller]
pub fn id(object: &Value) -> &str {
    text(&object["id"])
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    let Some(text) = value.as_str() else { panic!("expected a string, found {value}") };
    text
}

impl Api {
    pub fn new(base: String) -> Self {
        Self { base: Arc::new(Mutex::new(base)), key: None, tenant: None }
    }

    pub fn base(&self) -> String {
        self.base.lock().clone()
    }

    /// Another caller, who names no tenant.
    pub fn key(&self, key: &str) -> Self {
        Self { key: Some(key.to_owned()), ..self.anonymous() }
    }

    pub fn anonymous(&self) -> Self {
        Self { base: self.base.clone(), key: None, tenant: None }
    }

    /// The same caller, sending `Sealpost-Tenant`.
    pub fn tenant(&self, tenant: &str) -> Self {
        Self { tenant: Some(tenant.to_owned()), ..self.clone() }
    }

    pub fn call(&self, method: &str, path: &str) -> Call {
        let mut call = Call::new(method, &(self.base() + path));
        if let Some(key) = &self.key {
            call = call.header("authorization", format!("Bearer {key}"));
        }
        if let Some(tenant) = &self.tenant {
            call = call.header("sealpost-tenant", tenant);
        }
        call
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Response {
        self.call("GET", path).send()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: impl ToString) -> Response {
        self.call("POST", path).json(body).send()
    }

    #[track_caller]
    pub fn put(&self, path: &str, body: impl ToString) -> Response {
        self.call("PUT", path).json(body).send()
    }

    #[track_caller]
    pub fn patch(&self, path: &str, body: impl ToString) -> Response {
        self.call("PATCH", path).json(body).send()
    }

    #[track_caller]
    pub fn delete(&self, path: &str) -> Response {
        self.call("DELETE", path).send()
    }

    /// Every item of a list, through all of its pages.
    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        let first = format!("{path}{}limit=250", if path.contains('?') { '&' } else { '?' });
        let (mut items, mut next) = (Vec::new(), first.clone());
        loop {
            let mut page = self.get(&next).expect(200);
            items.append(page["data"].as_array_mut().expect("a list has `data`"));
            let Some(cursor) = page["next_cursor"].as_str() else { return items };
            next = format!("{first}&cursor={cursor}");
        }
    }

    /// Polls `path` until its answer satisfies `holds`.
    #[track_caller]
    pub fn wait(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let mut last = Shown(Value::Null);
        wait_for(path, || {
            last.0 = self.get(path).json();
            holds(&last.0).then(|| last.0.clone())
        })
    }

    /// Creates a tenant, and returns this caller inside it.
    #[track_caller]
    pub fn new_tenant(&self, tenant: &str) -> Self {
        self.put(&format!("/v1/tenants/{tenant}"), json!({})).expect(201);
        self.tenant(tenant)
    }

    /// Creates a key, and returns a caller who holds it, and the key's object.
    #[track_caller]
    pub fn new_key(&self, mut fields: Value) -> (Self, Value) {
        fields.as_object_mut().expect("an object").entry("name").or_insert(json!("test"));
        let key = self.post("/v1/keys", fields).expect(201);
        (self.key(text(&key["key"])), key)
    }

    #[track_caller]
    pub fn webhook(&self, fields: Value) -> Value {
        self.post("/v1/webhooks", fields).expect(201)
    }

    #[track_caller]
    pub fn publish(&self, event_type: &str, data: Value) -> Value {
        self.post("/v1/events", json!({"type": event_type, "data": data})).expect(202)
    }

    #[track_caller]
    pub fn submit(&self, fields: Value) -> Value {
        self.post("/v1/jobs", fields).expect(201)
    }

    /// An event's first delivery, once it has this status.
    #[track_caller]
    pub fn wait_for_delivery(&self, event: &Value, status: &str) -> Value {
        let path = format!("/v1/events/{}/deliveries", id(event));
        self.wait(&path, |page| page["data"][0]["status"] == status)["data"][0].take()
    }

    pub(crate) fn move_to(&self, base: String) {
        *self.base.lock() = base;
    }
}

/// Printed if the test fails while it is alive.
struct Shown(Value);

impl Drop for Shown {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- the last answer\n{:.3000}", self.0.to_string());
        }
    }
}
