//! Background work: lost jobs, replays, erasure and retention. It sleeps until the store says there is some.

use tokio::sync::watch;

use super::Service;
use crate::model::time::Tick;
use crate::store::Ledger;

impl Service {
    /// Runs until shutdown. Each step is one bounded operation, so requests are served in between.
    pub async fn run_upkeep(self, mut due: watch::Receiver<Option<Tick>>) {
        loop {
            let wait = due.borrow_and_update().map(|at| self.store.clock().until(at));
            let elapsed = async {
                match wait {
                    Some(wait) if wait.is_zero() => {}
                    Some(wait) => tokio::time::sleep(wait).await,
                    None => std::future::pending().await,
                }
            };
            let go_on = tokio::select! {
                biased;
                () = self.shutdown.cancelled() => false,
                () = elapsed => self.store.write(Ledger::upkeep).await.is_ok(),
                changed = due.changed() => changed.is_ok(),
            };
            if !go_on {
                return;
            }
        }
    }
}
