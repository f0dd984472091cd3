//! Tenants, and the pipelines that group their keys.

use super::id::Id;
use super::job::EventNames;
use super::signing::Secrets;
use super::time::Timestamp;
use super::wire::Json;

/// The store's own name for a tenant. Never reused, so a tenant made again under an old id starts empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TenantNo(pub u32);

impl TenantNo {
    /// Owns what belongs to the server as a whole, such as all-tenant keys.
    pub const NONE: Self = Self(0);
    pub const DEFAULT: Self = Self(1);
    pub const SYSTEM: Self = Self(2);

    pub fn is_built_in(self) -> bool {
        self <= Self::SYSTEM
    }
}

#[derive(Clone, Debug)]
pub struct Tenant {
    pub number: TenantNo,
    pub id: String,
    pub name: Option<String>,
    pub metadata: Option<Json>,
    pub created_at: Timestamp,
    /// Signs `callback_url` jobs that have no tenant key behind them.
    pub secrets: Secrets,
    /// Portal links carry the value they were made under; raising it revokes them all.
    pub portal_epoch: u32,
}

impl Tenant {
    pub fn new(number: TenantNo, id: &str, secrets: Secrets, created_at: Timestamp) -> Self {
        Self { number, id: id.to_owned(), name: None, metadata: None, created_at, secrets, portal_epoch: 0 }
    }
}

#[derive(Clone, Debug)]
pub struct Pipeline {
    pub id: Id,
    pub tenant: TenantNo,
    pub created_at: Timestamp,
    pub name: String,
    pub default_webhook: Option<Id>,
    pub event_names: EventNames,
}
