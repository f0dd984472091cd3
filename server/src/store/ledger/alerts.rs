//! Publishing alerts and audit events in tenant `system`, in the same commit as their cause.

use serde_json::Value;

use super::{Ledger, Submission};
use crate::model::event::{EventHead, NewEvent};
use crate::model::tenant::TenantNo;
use crate::model::wire;
use crate::store::Result;

impl Ledger {
    /// Records who did something. `data` is an object that holds no secret.
    pub fn audit(&mut self, action: &str, tenant: TenantNo, data: Value) -> Result<()> {
        self.raise(&format!("audit.{action}"), tenant, |_| Ok(data))
    }

    /// Raises an alert about `tenant`, unless that is `system`: an alert's own failure raises none.
    pub(super) fn alert(
        &mut self,
        event_type: &str,
        tenant: TenantNo,
        data: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<()> {
        if tenant == TenantNo::SYSTEM { Ok(()) } else { self.raise(event_type, tenant, data) }
    }

    fn raise(
        &mut self,
        event_type: &str,
        tenant: TenantNo,
        data: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<()> {
        let now = self.now();
        let Some(suppressed) = self.throttle.admit(event_type, now.tick) else { return Ok(()) };
        let mut data = data(self)?;
        data["tenant"] = self.catalog().tenant(tenant).map(|tenant| tenant.id.clone()).into();
        if suppressed > 0 {
            data["suppressed"] = suppressed.into();
        }
        if !event_type.starts_with("audit.") {
            tracing::warn!(%data, "{event_type}");
        }
        let body = wire::envelope(event_type, now.wall, &data, 256).into();
        let event = NewEvent { head: EventHead::plain(event_type, now.wall), body };
        self.publish(TenantNo::SYSTEM, Submission::new(event, None), None).map(drop)
    }
}
