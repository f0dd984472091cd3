//! The harness that drives the real `sealpost` binary from outside: processes, an API client, and loopback
//! receivers that misbehave on request.
//!
//! Everything blocks, so a test is a plain `#[test]` and a race is a few threads. Sockets are served by one
//! shared [`runtime`].
//!
//! ```no_run
//! use sealpost_tests::{Receiver, Reply, Server, json};
//!
//! let (server, receiver) = (Server::build().quick_retries().start(), Receiver::tls());
//! receiver.script([Reply::status(500)]);
//! let webhook = server.api().webhook(json!({"url": receiver.url("/hook")}));
//! server.api().publish("invoice.paid", json!({"total": 12}));
//! assert!(receiver.wait(2)[1].signed_by(&webhook["signing_secret"]));
//! ```

mod api;
mod binary;
mod bodies;
mod client;
mod pki;
mod process;
mod receiver;
mod reply;
mod request;
mod server;
mod wait;

use std::sync::LazyLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use api::{Api, id, text};
pub use binary::{binary, repository, sealpost};
pub use bodies::Bodies;
pub use client::{Call, Response};
pub use pki::{Authority, Identity, client_config};
pub use process::{Process, Usage};
pub use receiver::{ClosedPort, Receiver, Transport};
pub use reply::{Gate, Reply};
pub use request::{Request, hex_hmac, hmac, standard_signature};
pub use serde_json::{Value, json};
pub use server::{ADMIN_KEY, Server, Setup};
pub use wait::{PATIENCE, race, settle, wait_for, wait_until, wait_within};

/// The runtime that serves every receiver and client of this process.
pub fn runtime() -> &'static tokio::runtime::Runtime {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
        // Receivers hold a socket for each of a server's attempts. Where this is refused, the old limit stays.
        let limit = getrlimit(Resource::Nofile);
        _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
        tokio::runtime::Runtime::new().expect("a tokio runtime")
    });
    &RUNTIME
}
