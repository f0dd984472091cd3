//! Connections kept for reuse, by origin.
//!
//! hyper-util's pool has no overall bound, and does not tell whether a failed request was on a reused
//! connection, which decides whether it is sent again.

use std::sync::{Arc, Weak};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};
use url::{Position, Url};

use super::connection::Connection;

const DEFAULT_CONNECTIONS: usize = 1024;
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// A busy connection is replaced this often, so that a change in DNS takes effect.
const LIFETIME: Duration = Duration::from_secs(300);
const SWEEP_GAP: Duration = Duration::from_secs(5);

pub struct Pool {
    places: Arc<Semaphore>,
    /// Many webhooks can share an origin, so this is far above any one's concurrency.
    places_per_origin: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The last of each list is the most recently used, and the first to be used again.
    origins: HashMap<String, Vec<Kept>>,
    sweeping: bool,
}

struct Kept {
    connection: Connection,
    used: Instant,
}

impl Pool {
    pub fn new(connections: usize) -> Arc<Self> {
        let places = if connections == 0 { DEFAULT_CONNECTIONS } else { connections };
        let places_per_origin = places - places / 4;
        let places = Arc::new(Semaphore::new(places.min(Semaphore::MAX_PERMITS)));
        Arc::new(Self { places, places_per_origin, state: Mutex::default() })
    }

    pub fn take(&self, url: &Url) -> Option<Connection> {
        let now = Instant::now();
        let mut state = self.state.lock();
        let list = state.origins.get_mut(origin(url))?;
        let kept = std::iter::from_fn(|| list.pop()).find(|kept| kept.is_usable(now))?;
        list.extend(kept.connection.share().map(|connection| Kept { connection, used: now }));
        Some(kept.connection)
    }

    /// Keeps a connection that has just served a request, if there is room.
    pub fn keep(self: &Arc<Self>, url: &Url, mut connection: Connection) {
        if connection.is_shared() && connection.place.is_some() {
            // It never left the pool, unless it was meant to.
            return;
        }
        if connection.place.is_none() {
            let Ok(place) = self.places.clone().try_acquire_owned() else { return };
            connection.place = Some(Arc::new(place));
        }
        let kept = Kept { connection, used: Instant::now() };
        let mut state = self.state.lock();
        match state.origins.get_mut(origin(url)) {
            Some(list) if kept.connection.is_shared() => *list = vec![kept],
            Some(list) if list.len() < self.places_per_origin => list.push(kept),
            Some(_) => {}
            None => drop(state.origins.insert(origin(url).to_owned(), vec![kept])),
        }
        if !std::mem::replace(&mut state.sweeping, true) {
            tokio::spawn(sweep(Arc::downgrade(self)));
        }
    }

    /// Starts no more requests on the origin's shared connection. Those under way go on.
    pub fn stop_sharing(&self, url: &Url) {
        if let Some(list) = self.state.lock().origins.get_mut(origin(url)) {
            list.retain(|kept| !kept.connection.is_shared());
        }
    }
}

impl Kept {
    fn is_usable(&self, now: Instant) -> bool {
        now - self.used < IDLE_TIMEOUT
            && now - self.connection.opened < LIFETIME
            && !self.connection.is_closed()
    }
}

/// Closes idle connections. It ends when none is left, so an idle server has no timer.
async fn sweep(pool: Weak<Pool>) {
    loop {
        sleep(SWEEP_GAP).await;
        let Some(pool) = pool.upgrade() else { return };
        let (mut state, now) = (pool.state.lock(), Instant::now());
        state.origins.retain(|_, list| {
            list.retain(|kept| kept.is_usable(now));
            !list.is_empty()
        });
        if state.origins.is_empty() {
            *state = State::default();
            return;
        }
    }
}

fn origin(url: &Url) -> &str {
    &url[..Position::BeforePath]
}
