//! Long polling.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::{Caller, Result};
use crate::model::limits;
use crate::model::tenant::TenantNo;
use crate::model::time::Seconds;
use crate::store::{self, Ledger, Topic};

impl Caller {
    /// Reads until `look` names no topic to wait on, `wait` has passed, or the server is stopping.
    pub(super) async fn wait_for<T: Send + 'static>(
        &self,
        wait: Option<Seconds>,
        look: impl Fn(&mut Ledger, TenantNo) -> store::Result<(T, Option<Topic>)> + Clone + Send + 'static,
    ) -> Result<T> {
        let wait = limits::check_duration("wait", wait.map_or(Duration::ZERO, |wait| wait.0), limits::WAIT)?;
        let (deadline, mut patient) = (Instant::now() + wait, !wait.is_zero());
        loop {
            let look = look.clone();
            let read = self.read(move |ledger, tenant| {
                let (found, topic) = look(ledger, tenant)?;
                Ok(match topic.filter(|_| patient) {
                    Some(topic) => Err(ledger.watch(topic)),
                    None => Ok(found),
                })
            });
            let mut changed = match read.await? {
                Ok(found) => return Ok(found),
                Err(changed) => changed,
            };
            patient = tokio::select! {
                _ = changed.changed() => Instant::now() < deadline,
                () = sleep_until(deadline) => false,
                () = self.service.shutdown.cancelled() => false,
            };
        }
    }
}
