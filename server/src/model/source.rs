//! An inbound URL that verifies another sender's webhooks and turns them into events.

use super::id::Id;
use super::signing::Secret;
use super::tenant::TenantNo;
use super::time::Timestamp;

#[derive(Clone, Debug)]
pub struct Source {
    pub id: Id,
    pub tenant: TenantNo,
    pub created_at: Timestamp,
    pub name: String,
    /// One of the verifier's scheme names.
    pub scheme: String,
    /// A signature by any of them passes.
    pub secrets: Vec<Secret>,
    pub header: Option<String>,
    pub endpoint_id: Option<String>,
    pub tolerance_s: Option<u32>,
    /// Key with the secret's text even where the scheme would decode it.
    pub raw_secret: bool,
}
