//! Long polls: requests that wait for something to be committed.

use foldhash::HashMap;
use tokio::sync::watch;

use super::Ledger;
use crate::model::id::Seq;
use crate::model::tenant::TenantNo;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    /// The tenant has a new event.
    Events(TenantNo),
    /// The job has ended, or was erased.
    Job(Seq),
}

#[derive(Default)]
pub(super) struct Watchers {
    waiting: HashMap<Topic, watch::Sender<()>>,
    touched: Vec<watch::Sender<()>>,
}

impl Ledger {
    /// A channel that closes once something on `topic` is synced. Called in the operation that found nothing,
    /// it cannot miss what comes next.
    pub fn watch(&mut self, topic: Topic) -> watch::Receiver<()> {
        let waiting = &mut self.watchers.waiting;
        if waiting.len() == waiting.capacity() {
            waiting.retain(|_, sender| !sender.is_closed());
            waiting.reserve(waiting.len());
        }
        waiting.entry(topic).or_default().subscribe()
    }
}

impl Watchers {
    pub(super) fn touch(&mut self, topic: Topic) {
        self.touched.extend(self.waiting.remove(&topic));
    }

    pub(super) fn wake(&mut self) {
        self.touched.clear();
    }
}
