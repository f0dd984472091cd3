//! Publishers that go on whatever happens to the server, as a careful backend would.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rand::RngExt;
use rand::rngs::StdRng;
use sealpost_tests::*;
use tokio::task::JoinSet;
use tokio::time::{sleep, sleep_until};

use crate::audit::{Audit, Size, content};
use crate::rig::{Destinations, Rig};
use crate::seeded;

/// Stops when dropped.
pub struct Load {
    shared: Arc<Shared>,
    publishers: JoinSet<()>,
}

#[derive(Clone, Copy)]
pub struct Mix {
    pub publishers: u64,
    /// Messages a second, at most.
    pub rate: u64,
    /// Whether time that was lost, as while the server is down, is made up for.
    pub catches_up: bool,
    /// The share of requests that carry an idempotency key, and are repeated until they are answered.
    pub keyed: f64,
    /// The share that goes to the held webhook.
    pub held: f64,
    pub largest_batch: usize,
}

struct Shared {
    api: Api,
    audit: Arc<Mutex<Audit>>,
    destinations: Destinations,
    mix: Mix,
    next_turn: Mutex<Instant>,
    stopping: AtomicBool,
    refusals: AtomicU64,
}

struct Publisher {
    shared: Arc<Shared>,
    random: StdRng,
}

impl Default for Mix {
    fn default() -> Self {
        let rate = crate::setting("RATE", 400);
        Self { publishers: 8, rate, catches_up: false, keyed: 0.4, held: 0.5, largest_batch: 40 }
    }
}

impl Load {
    pub fn start(rig: &Rig, mix: Mix) -> Self {
        let shared = Arc::new(Shared {
            api: rig.api.clone(),
            audit: rig.audit.clone(),
            destinations: rig.destinations.clone(),
            mix,
            next_turn: Mutex::new(Instant::now()),
            stopping: AtomicBool::new(false),
            refusals: AtomicU64::new(0),
        });
        let mut publishers = JoinSet::new();
        for number in 0..mix.publishers {
            let publisher = Publisher { shared: shared.clone(), random: seeded(1000 + number) };
            publishers.spawn_on(publisher.run(), runtime().handle());
        }
        Self { shared, publishers }
    }

    /// How many requests have been answered with 507.
    pub fn refusals(&self) -> u64 {
        self.shared.refusals.load(Relaxed)
    }

    /// Lets each publisher finish what it is doing, which needs a server that answers.
    pub fn finish(mut self) {
        self.shared.stopping.store(true, Relaxed);
        wait_until("the publishers to finish", || {
            self.publishers.try_join_next().transpose().expect("a publisher failed");
            self.publishers.is_empty()
        });
    }
}

impl Publisher {
    async fn run(mut self) {
        let mix = self.shared.mix;
        while !self.shared.stopping.load(Relaxed) {
            let (held, keyed) = (self.random.random_bool(mix.held), self.random.random_bool(mix.keyed));
            match self.random.random_range(0..100) {
                0..5 => self.batch(held, keyed).await,
                5..20 => self.job(held, keyed).await,
                _ => self.event(held, keyed).await,
            }
        }
    }

    async fn event(&mut self, held: bool, keyed: bool) {
        let size = Size::mixed(&mut self.random);
        let serial = self.take_turn(size, 1).await.start;
        if let Some(event) =
            self.create("/v1/events", event(held, serial, size), keyed.then_some(serial)).await
        {
            self.shared.audit.lock().acknowledge(serial, id(&event));
        }
    }

    async fn batch(&mut self, held: bool, keyed: bool) {
        let count = self.random.random_range(2..=self.shared.mix.largest_batch);
        let serials = self.take_turn(Size::TINY, count).await;
        let key = keyed.then_some(serials.start);
        if let Some(answer) = self.create("/v1/events/batch", batch(held, serials.clone()), key).await {
            let mut audit = self.shared.audit.lock();
            serials
                .enumerate()
                .for_each(|(place, serial)| audit.acknowledge(serial, id(&answer["data"][place])));
        }
    }

    async fn job(&mut self, held: bool, keyed: bool) {
        let size = Size::mixed(&mut self.random);
        let serial = self.take_turn(size, 1).await.start;
        let to = &self.shared.destinations;
        let fields = match (held, self.random.random()) {
            (true, _) => json!({"webhook_id": to.held_id}),
            (false, true) => json!({"webhook_id": to.prompt_id}),
            (false, false) => json!({"callback_url": to.callback_url}),
        };
        let Some(job) = self.create("/v1/jobs", fields.to_string(), keyed.then_some(serial)).await else {
            return;
        };
        let (path, ending) =
            (format!("/v1/jobs/{}/succeed", id(&job)), format!(r#"{{"result":{}}}"#, content(serial, size)));
        // A 404 is right if an ending that got no answer has been delivered and pruned. The audit will tell.
        while self.post(&path, &ending, None, &[200, 404]).await.is_none() {}
        self.shared.audit.lock().acknowledge(serial, id(&job));
    }

    async fn take_turn(&self, size: Size, count: usize) -> Range<usize> {
        let Shared { mix, next_turn, audit, .. } = &*self.shared;
        let turn = {
            let mut next = next_turn.lock();
            let turn = if mix.catches_up { *next } else { Instant::now().max(*next) };
            *next = turn + Duration::from_secs(count as u64) / mix.rate as u32;
            turn
        };
        sleep_until(turn.into()).await;
        audit.lock().enter(size, count)
    }

    async fn create(&self, path: &str, body: String, key: Option<usize>) -> Option<Value> {
        loop {
            let answer = self.post(path, &body, key, &[201, 202]).await;
            if answer.is_some() || key.is_none() {
                return answer;
            }
        }
    }

    /// `None` if the server is down, overloaded or out of room.
    async fn post(&self, path: &str, body: &str, key: Option<usize>, good: &[u16]) -> Option<Value> {
        let call = self.shared.api.call("POST", path).json(body);
        let call = key.into_iter().fold(call, |call, key| call.header("idempotency-key", key.to_string()));
        match call.future().await {
            Ok(answer) if good.contains(&answer.status) => return Some(answer.json()),
            Ok(answer) if answer.status == 507 => _ = self.shared.refusals.fetch_add(1, Relaxed),
            Ok(answer) if answer.status != 503 => self.shared.audit.lock().fault(format!("{answer:?}")),
            _ => {}
        }
        sleep(Duration::from_millis(50)).await;
        None
    }
}

pub fn event(held: bool, serial: usize, size: Size) -> String {
    format!(r#"{{"type":"{}","data":{}}}"#, if held { "held" } else { "prompt" }, content(serial, size))
}

pub fn batch(held: bool, serials: Range<usize>) -> String {
    let events: Vec<_> = serials.map(|serial| event(held, serial, Size::TINY)).collect();
    format!(r#"{{"events":[{}]}}"#, events.join(","))
}
