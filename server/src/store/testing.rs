//! A ledger on a real database with a clock that tests move, and no writer thread.

use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::{Change, Ledger, Result, Submission};
use crate::model::attempt::{Attempt, AttemptError, Failure, Outcome};
use crate::model::event::{EventHead, NewEvent, Receipt};
use crate::model::policy::Policy;
use crate::model::signing::{Secret, Secrets, Style};
use crate::model::tenant::{Tenant, TenantNo};
use crate::model::time::{Now, Tick, Timestamp};
use crate::model::webhook::Webhook;

pub struct Desk {
    pub ledger: Ledger,
    pub now: Now,
    policy: Arc<Policy>,
    folder: TempDir,
}

impl Desk {
    /// With the tenants `default`, `system` and one more.
    pub fn new(policy: Policy) -> Self {
        let (folder, policy) = (TempDir::new().unwrap(), Arc::new(Policy { min_free_disk: 0, ..policy }));
        Ledger::create(folder.path()).unwrap();
        let ledger = Ledger::open(folder.path(), policy.clone(), &[]).unwrap();
        let wall = Timestamp::from_millis(1_800_000_000_000);
        let now = Now { wall, tick: Tick(wall.millis() as u64 * 1000), skew_ms: 0 };
        let mut desk = Self { ledger, now, policy, folder };
        for id in ["default", "system", "other"] {
            desk.write(|ledger| {
                let tenant = Tenant::new(ledger.new_tenant_number(), id, secrets(), wall);
                ledger.save_tenant(tenant)
            });
        }
        desk
    }

    /// Drops whatever was only in memory, as a crash would.
    pub fn reopen(self) -> Self {
        let Self { ledger, now, policy, folder } = self;
        drop(ledger);
        Self { ledger: Ledger::open(folder.path(), policy.clone(), &[]).unwrap(), now, policy, folder }
    }

    pub fn write<T>(&mut self, operation: impl FnOnce(&mut Ledger) -> Result<T>) -> (T, Vec<Change>) {
        self.ledger.begin(self.now);
        (operation(&mut self.ledger).unwrap(), self.ledger.commit().unwrap())
    }

    pub fn advance(&mut self, time: Duration) {
        self.now.tick = self.now.tick + time;
        self.now.wall = self.now.wall_at(self.now.tick);
    }

    pub fn set_wall_clock(&mut self, by_ms: i64) {
        self.now.skew_ms -= by_ms;
        self.advance(Duration::ZERO);
    }

    /// Does all the background work that is due.
    pub fn keep_up(&mut self) -> Vec<Change> {
        let mut changes = Vec::new();
        while self.ledger.upkeep_due().is_some_and(|due| due <= self.now.tick) {
            changes.extend(self.write(Ledger::upkeep).1);
        }
        changes
    }

    pub fn add_webhook(&mut self, tenant: TenantNo, change: impl FnOnce(&mut Webhook)) -> Arc<Webhook> {
        let mut webhook = Webhook::new(tenant, "https://127.0.0.1/".into(), Style::default(), secrets());
        change(&mut webhook);
        self.write(|ledger| {
            webhook.id = ledger.new_id();
            ledger.save_webhook(webhook)
        })
        .0
    }
}

fn secrets() -> Secrets {
    Secrets::new(Secret::new("whsec_c2VjcmV0"))
}

pub fn publish(ledger: &mut Ledger, tenant: TenantNo, event_type: &str, bytes: usize) -> Result<Receipt> {
    let event =
        NewEvent { head: EventHead::plain(event_type, ledger.now().wall), body: vec![b'1'; bytes].into() };
    Ok(ledger.accept_event(tenant, Submission::new(event, None))?.first().unwrap())
}

/// An attempt that got `status`, or timed out without one.
pub fn outcome(status_code: Option<u16>, took: Duration, at: Timestamp) -> Outcome {
    let code = if status_code.is_some() { Failure::Status } else { Failure::Timeout };
    let error = (status_code != Some(200)).then(|| AttemptError { code, detail: String::new() });
    let attempt = Attempt { at, status_code, duration_ms: took.as_millis() as u32, error, response: None };
    Outcome { attempt, retry_after: None }
}
