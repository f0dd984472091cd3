//! API keys and what they may do.

use serde::{Deserialize, Serialize};

use super::id::Id;
use super::signing::Secrets;
use super::tenant::TenantNo;
use super::time::Timestamp;

#[derive(Clone, Debug)]
pub struct Key {
    pub id: Id,
    /// [`TenantNo::NONE`] for an all-tenant key.
    pub tenant: TenantNo,
    pub created_at: Timestamp,
    pub name: String,
    pub scopes: Vec<Scope>,
    /// A SHA-256 hash derived from the key, which is not kept.
    pub hash: [u8; 32],
    /// The key's last characters, to tell it from others in a list.
    pub hint: String,
    /// `None` for an all-tenant key: no secret signs for two tenants.
    pub secrets: Option<Secrets>,
    pub pipeline: Option<Id>,
    pub default_webhook: Option<Id>,
    /// A deleted key opens nothing and is shown nowhere, but its secret still signs the jobs that it submitted.
    pub deleted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Jobs,
    Publish,
    Webhooks,
    Keys,
    Read,
}

impl Scope {
    pub const ALL: [Self; 5] = [Self::Jobs, Self::Publish, Self::Webhooks, Self::Keys, Self::Read];
}
