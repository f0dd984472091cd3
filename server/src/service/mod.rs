//! The use cases, with their validation and permission checks, written once for the API and the console.
//!
//! A request starts as a [`Caller`], which asks for the [`Permit`] that it needs. The use cases are the
//! methods of the permits, so none can be reached without its check.

pub mod access;
mod caller;
pub mod deliveries;
pub mod events;
mod fields;
mod inbound;
pub mod jobs;
pub mod keys;
mod monitoring;
pub mod pipelines;
mod probes;
pub mod rotation;
pub mod sessions;
pub mod sources;
pub mod tenants;
mod upkeep;
mod waiting;
pub mod webhook_input;
pub mod webhooks;

use std::ops::Deref;
use std::sync::Arc;

use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use tokio_util::sync::CancellationToken;

pub use self::access::Permit;
pub use self::caller::{Caller, Idempotency, random_token};
pub use self::inbound::Received;
pub use self::monitoring::Metrics;
use crate::model::policy::Policy;
use crate::model::problem::Problem;
use crate::model::signing::Secret;
use crate::model::time::Timestamp;
use crate::outbound::Outbound;
use crate::store::Store;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// Cheap to clone.
#[derive(Clone)]
pub struct Service(Arc<Context>);

pub struct Parts {
    pub store: Store,
    pub outbound: Arc<Outbound>,
    pub policy: Arc<Policy>,
    pub admin_key: Secret,
    /// The base of links, with no slash at its end.
    pub public_url: String,
    /// Metrics that other parts keep.
    pub registry: Registry,
    /// Ends long polls and background work.
    pub shutdown: CancellationToken,
}

pub struct Context {
    store: Store,
    outbound: Arc<Outbound>,
    pub policy: Arc<Policy>,
    pub public_url: String,
    pub metrics: Metrics,
    pub shutdown: CancellationToken,
    admin: caller::Credential,
    /// Signs sessions and portal links.
    token_key: [u8; 32],
    /// The one sign-in link that has been printed and not yet used.
    sign_in_link: Mutex<Option<caller::Credential>>,
    probes: probes::Probes,
}

impl Service {
    /// Makes the built-in tenants if this is a first start.
    pub async fn start(parts: Parts) -> Result<Self> {
        let admin = caller::Credential::of(parts.admin_key.expose());
        let salt =
            parts.store.write(|ledger| tenants::create_built_ins(ledger).map(|()| ledger.salt())).await?;
        Ok(Self(Arc::new(Context {
            store: parts.store,
            outbound: parts.outbound,
            policy: parts.policy,
            public_url: parts.public_url,
            metrics: Metrics::new(parts.registry),
            shutdown: parts.shutdown,
            admin,
            // Salted, so that a portal link gives its holder nothing to guess the admin key against.
            token_key: caller::digest(&[b"sealpost tokens", &admin.proof, &salt]),
            sign_in_link: Mutex::new(None),
            probes: probes::Probes::default(),
        })))
    }

    pub fn now(&self) -> Timestamp {
        std::time::SystemTime::now().into()
    }
}

impl Deref for Service {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.0
    }
}
