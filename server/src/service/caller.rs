//! Who is asking, and in which tenant.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Result, Service};
use crate::model::answer::Once;
use crate::model::id::{Kind, PublicId};
use crate::model::key::{Key, Scope};
use crate::model::limits;
use crate::model::problem::{Code, Problem};
use crate::model::tenant::TenantNo;
use crate::store::{self, Ledger};

#[derive(Clone)]
pub struct Caller {
    pub(super) service: Service,
    /// `None` for the admin key.
    pub(super) key: Option<Arc<Key>>,
    /// Whether it came through a portal link that `key` made.
    pub(super) portal: bool,
    pub(super) tenant: TenantNo,
    /// Whether the tenant was named, rather than being `default` by omission.
    pub(super) tenant_named: bool,
    /// Something that only the holder of the key can produce.
    pub(super) proof: [u8; 32],
}

/// What is derived from an API key. Only `hash` is ever stored.
#[derive(Clone, Copy)]
pub(super) struct Credential {
    pub hash: [u8; 32],
    pub proof: [u8; 32],
}

/// A request's `Idempotency-Key`, and what it is a key to.
#[derive(Clone, Debug)]
pub struct Idempotency {
    pub key: String,
    pub path: String,
    pub body: Bytes,
}

impl Service {
    /// Identifies the holder of an API key or of the admin key.
    pub fn authenticate(&self, token: &str) -> Result<Caller> {
        let credential = Credential::of(token);
        if credential.matches(&self.admin) {
            return Ok(self.caller(None, credential.proof));
        }
        match self.store.catalog().key_by_hash(&credential.hash) {
            Some(key) => Ok(self.caller(Some(key.clone()), credential.proof)),
            None => Err(Problem::new(
                Code::Unauthorized,
                "this key is not valid here; it is mistyped, or has been deleted",
            )),
        }
    }

    pub(super) fn caller(&self, key: Option<Arc<Key>>, proof: [u8; 32]) -> Caller {
        let own = key.as_ref().map(|key| key.tenant).filter(|tenant| *tenant != TenantNo::NONE);
        let tenant = own.unwrap_or(TenantNo::DEFAULT);
        Caller { service: self.clone(), key, portal: false, tenant, tenant_named: own.is_some(), proof }
    }
}

impl Caller {
    /// Chooses the tenant. A caller that is bound to one can name only that one.
    pub fn in_tenant(mut self, id: &str) -> Result<Self> {
        let id = id.trim();
        let tenant = self.service.store.catalog().tenant_by_id(id)?.number;
        if tenant != self.tenant && !self.spans_tenants() {
            return Err(Problem::not_found("tenant", id));
        }
        (self.tenant, self.tenant_named) = (tenant, true);
        Ok(self)
    }

    /// Moves to the tenant that has this object, if the caller spans tenants and any of them has it.
    pub async fn in_tenant_of(mut self, id: PublicId) -> Result<Self> {
        if self.spans_tenants()
            && let Some(tenant) = self.read(move |ledger, _| ledger.tenant_of(id)).await?
            && self.service.store.catalog().tenant(tenant).is_some()
        {
            (self.tenant, self.tenant_named) = (tenant, true);
        }
        Ok(self)
    }

    /// `None` for the admin key, and for a portal link, whose holder is not told who made it.
    pub fn key_name(&self) -> Option<&str> {
        self.key.as_ref().filter(|_| !self.portal).map(|key| key.name.as_str())
    }

    pub fn service(&self) -> &Service {
        &self.service
    }

    /// The id of the tenant that it acts in.
    pub fn tenant_id(&self) -> String {
        self.service.store.catalog().tenant(self.tenant).map(|tenant| tenant.id.clone()).unwrap_or_default()
    }

    pub fn is_portal(&self) -> bool {
        self.portal
    }

    pub fn is_admin(&self) -> bool {
        self.key.is_none() && !self.portal
    }

    /// Whether it is the admin key or an all-tenant key.
    pub fn spans_tenants(&self) -> bool {
        !self.portal && self.key.as_ref().is_none_or(|key| key.tenant == TenantNo::NONE)
    }

    pub fn holds(&self, scope: Scope) -> bool {
        match &self.key {
            _ if self.portal => scope == Scope::Webhooks,
            Some(key) => key.scopes.contains(&scope),
            None => true,
        }
    }

    /// Refuses a write in `default` by omission, once there are other tenants that it might be meant for.
    pub(super) fn check_tenant_named(&self) -> Result<()> {
        if self.tenant_named || !self.service.store.catalog().is_multi_tenant() {
            return Ok(());
        }
        let detail = "this server has several tenants, so a write must name one: send the header `Sealpost-Tenant`, \
                      with `default` for the default tenant";
        Err(Problem::new(Code::TenantRequired, detail).at("Sealpost-Tenant"))
    }

    pub(super) fn check_not_system(&self) -> Result<()> {
        match self.tenant {
            TenantNo::SYSTEM => {
                Err(Problem::new(Code::Forbidden, "only Sealpost itself publishes in tenant `system`"))
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn read<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&mut Ledger, TenantNo) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        let tenant = self.tenant;
        self.service.store.read(move |ledger| operation(ledger, tenant)).await
    }

    pub(super) async fn write<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&mut Ledger, TenantNo) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        let tenant = self.tenant;
        self.service
            .store
            .write(move |ledger| {
                ledger.check_tenant(tenant)?;
                operation(ledger, tenant)
            })
            .await
    }

    pub(super) fn once(&self, idempotency: Option<Idempotency>) -> Result<Option<Once>> {
        idempotency.map(|it| self.once_for("Idempotency-Key", &it.key, &it.path, &[&it.body])).transpose()
    }

    /// Each API key has idempotency keys of its own, so that none can draw out another's answer.
    pub(super) fn once_for(&self, field: &str, key: &str, path: &str, request: &[&[u8]]) -> Result<Once> {
        let key = key.trim();
        if key.is_empty() || key.len() > limits::NAME_BYTES {
            return Err(Problem::invalid(
                field,
                format_args!("must be 1 to {} bytes long", limits::NAME_BYTES),
            ));
        }
        let words = digest(request);
        let words = words.as_chunks().0;
        Ok(Once {
            key: digest(&[&self.proof, &self.tenant.0.to_be_bytes(), path.as_bytes(), key.as_bytes()]),
            request: [words[0], words[1]].map(u64::from_be_bytes),
        })
    }

    /// A record for the audit trail, to be completed in the operation that it is about.
    pub(super) fn auditor(&self) -> Auditor {
        let key =
            self.key.as_ref().map_or_else(|| "admin".to_owned(), |key| Kind::Key.show(key.id).to_string());
        Auditor(json!({"actor": key, "through_portal": self.portal}))
    }
}

pub(super) struct Auditor(Value);

impl Auditor {
    /// `details` is an object that holds no secret.
    pub fn record(
        self,
        ledger: &mut Ledger,
        action: &str,
        tenant: TenantNo,
        mut details: Value,
    ) -> store::Result<()> {
        for (name, value) in self.0.as_object().into_iter().flatten() {
            details[name] = value.clone();
        }
        ledger.audit(action, tenant, details)
    }
}

impl Credential {
    pub fn of(token: &str) -> Self {
        let proof = digest(&[b"sealpost key", token.trim().as_bytes()]);
        Self { hash: Sha256::digest(proof).into(), proof }
    }

    pub fn matches(&self, other: &Self) -> bool {
        self.hash.ct_eq(&other.hash).into()
    }
}

/// SHA-256 of the parts, each after its length.
pub(super) fn digest(parts: &[&[u8]]) -> [u8; 32] {
    let framed =
        |hash: Sha256, part: &&[u8]| hash.chain_update((part.len() as u32).to_be_bytes()).chain_update(part);
    parts.iter().fold(Sha256::new(), framed).finalize().into()
}

/// 192 random bits as text that is safe in a URL and selected whole by a double click.
pub fn random_token(prefix: &str) -> String {
    use rand::distr::{Alphanumeric, SampleString};
    format!("{prefix}{}", Alphanumeric.sample_string(&mut rand::rng(), 33))
}
