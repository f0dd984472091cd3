//! A server that keeps its address across restarts, with receivers that keep the books.
//!
//! A message that is delivered at once proves little: it has arrived before the fault can lose it. So part of
//! the load goes to a *held* webhook, which stays paused until the faults are over.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rand::RngExt;
use sealpost_tests::*;
use tokio::net::TcpSocket;

use crate::audit::{Audit, Size};
use crate::{load, seeded};

pub struct Rig {
    pub server: Server,
    pub api: Api,
    pub audit: Arc<Mutex<Audit>>,
    pub destinations: Destinations,
    receivers: [Receiver; 2],
    secrets: [Value; 3],
    /// Bound and not listening, so that no other server takes the port while this one is down.
    _port: TcpSocket,
}

#[derive(Clone)]
pub struct Destinations {
    pub prompt_id: String,
    pub held_id: String,
    pub callback_url: String,
}

/// A server that prunes all the time, and retries quickly and for long enough.
pub fn setup() -> Setup {
    let gaps = ["200ms", "2s"].map(|gap| [gap; 25].join(",")).join(",");
    let setup = Server::build().flag("--event-retries", &gaps).flag("--job-retries", &gaps);
    setup.flag("--retention", "1s").flag("--timeout", "2s").flag("--min-free-disk", "64MiB")
}

impl Rig {
    pub fn start(setup: Setup) -> Self {
        let port = TcpSocket::new_v4().unwrap();
        port.set_reuseaddr(true).unwrap();
        port.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let server = setup.flag("--listen", port.local_addr().unwrap().to_string()).start();

        let (api, receivers) = (server.api(), [Receiver::tls(), Receiver::http2()]);
        let webhook = |receiver: &Receiver, name: &str, status: &str| {
            api.webhook(json!({"url": receiver.url(&format!("/{name}")), "events": [name, "job.*"], "status": status}))
        };
        let (prompt, held) =
            (webhook(&receivers[0], "prompt", "active"), webhook(&receivers[1], "held", "paused"));
        let tenant = api.get("/v1/tenants/default/secret").expect(200);
        let rig = Self {
            destinations: Destinations {
                prompt_id: id(&prompt).to_owned(),
                held_id: id(&held).to_owned(),
                callback_url: receivers[0].url("/callback"),
            },
            secrets: [prompt, held, tenant].map(|object| object["signing_secret"].clone()),
            audit: Arc::default(),
            _port: port,
            server,
            api,
            receivers,
        };
        rig.misbehave(0.002);
        rig
    }

    /// From now on, the receivers treat this share of requests badly.
    pub fn misbehave(&self, share: f64) {
        for receiver in &self.receivers {
            let (audit, secrets, mut random) = (self.audit.clone(), self.secrets.clone(), seeded(0));
            receiver.stop_recording();
            receiver.respond(move |request| {
                let (reply, accepts) = match random.random_bool(share).then(|| random.random_range(0..8)) {
                    None => (Reply::ok(), true),
                    Some(0) => (Reply::ok().trickle(), true),
                    Some(1) => (Reply::ok().endless(), true),
                    Some(2) => (Reply::status(500).trickle(), false),
                    Some(3) => (Reply::status(500).endless(), false),
                    Some(4) => (Reply::hang(), false),
                    Some(5) => (Reply::reset(), false),
                    Some(6) => (Reply::close(), false),
                    Some(_) => (Reply::status(503), false),
                };
                let place = ["/prompt", "/held", "/callback"].iter().position(|path| *path == request.path);
                audit.lock().inspect(request, &secrets[place.unwrap()], accepts);
                reply
            });
        }
    }

    /// Publishes one event to the held webhook, and returns the status of the answer.
    pub fn offer(&self, size: Size) -> u16 {
        let serial = self.audit.lock().enter(size, 1).start;
        let answer = self.api.post("/v1/events", load::event(true, serial, size));
        if answer.status == 202 {
            self.audit.lock().acknowledge(serial, id(&answer.json()));
        }
        answer.status
    }

    /// Writes more than one 8 MiB segment of sled's log. A power cut must follow this at once to show a missing
    /// sync: sled fills its open segment with zeroes as it starts, so writes there need no new blocks and reach the
    /// device anyway, and its flusher syncs twice a second.
    #[track_caller]
    pub fn cross_a_segment(&self) {
        (0..16).for_each(|_| assert_eq!(self.offer(Size::HUGE), 202));
    }

    /// Waits until `count` more messages have been acknowledged.
    #[track_caller]
    pub fn take_in(&self, count: usize) {
        let goal = self.audit.lock().acknowledged + count;
        wait_until("the server to take messages", || self.audit.lock().acknowledged >= goal);
        self.audit.lock().assert_no_fault();
    }

    /// Kills the server, starts it, and returns how long it took to be ready.
    #[track_caller]
    pub fn restart(&mut self) -> Duration {
        self.server.kill();
        let started = Instant::now();
        self.server.restart();
        started.elapsed()
    }

    /// Kills a server that must still be running.
    #[track_caller]
    pub fn kill(&mut self) {
        assert_eq!(self.server.process.exited(), None, "the server ended by itself");
        self.server.kill();
    }

    #[track_caller]
    pub fn hold(&self, held: bool) {
        let status = if held { "paused" } else { "active" };
        self.api
            .patch(&format!("/v1/webhooks/{}", self.destinations.held_id), json!({"status": status}))
            .expect(200);
    }

    #[track_caller]
    pub fn metric(&self, name: &str) -> f64 {
        let all = self.api.get("/metrics").text();
        all.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok()).expect(name)
    }

    /// Releases the held webhook, and waits for the backlog to go, for as long as it keeps shrinking.
    #[track_caller]
    pub fn drain(&self) {
        self.misbehave(0.0);
        self.hold(false);
        let mut backlog = f64::INFINITY;
        while backlog > 0.0 {
            backlog = wait_for(&format!("a backlog of {backlog} to shrink"), || {
                std::thread::sleep(Duration::from_millis(100));
                Some(self.metric("sealpost_backlog_deliveries")).filter(|now| *now < backlog)
            });
        }
    }

    /// The end of every test: all that was acknowledged has arrived, intact and signed.
    #[track_caller]
    pub fn settle_up(&self) {
        self.drain();
        self.audit.lock().assert_balanced();
        assert_eq!(self.api.list("/v1/deliveries?status=pending"), [] as [Value; 0]);
        self.assert_no_blobs();
    }

    /// sled moves a large page to a file of its own, and never syncs that file.
    #[track_caller]
    pub fn assert_no_blobs(&self) {
        assert_eq!(
            self.server.data_dir().join("db/blobs").read_dir().unwrap().count(),
            0,
            "sled wrote blobs"
        );
    }
}
