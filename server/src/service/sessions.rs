//! Ways into the console: sessions, portal links, and the one-time link that is printed at start-up.
//!
//! Sessions and portal links are not stored. They are signed with a key derived from the admin key, so
//! changing that ends them all, and each is checked against its API key and its tenant whenever it is used.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::Sha256;
use utoipa::ToSchema;

use super::access::ManagePortals;
use super::caller::{Credential, random_token};
use super::{Caller, Idempotency, Permit, Result, Service, fields};
use crate::model::answer::Answer;
use crate::model::key::{Key, Scope};
use crate::model::limits;
use crate::model::problem::{Code, Problem};
use crate::model::signing::Secret;
use crate::model::tenant::{Tenant, TenantNo};
use crate::model::time::{Seconds, Timestamp};

pub const SESSION_LIFE: Duration = Duration::from_secs(12 * 3600);
const PORTAL_LIFE: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PortalLinkInput {
    /// 3600 if absent.
    pub expires_in: Option<Seconds>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct PortalLink {
    pub object: &'static str,
    /// Whoever has it can manage the tenant's webhooks and deliveries.
    pub url: Secret,
    pub expires_at: Timestamp,
    pub created_at: Timestamp,
}

/// When it expires; the tenant and place of its key, unless that is the admin key; and for a portal link,
/// its tenant with that tenant's epoch.
#[derive(Serialize, Deserialize)]
struct Claims(i64, Option<(u32, u64)>, Option<(u32, u32)>);

impl Service {
    /// A link that signs one browser in as the admin. Making another voids it.
    pub fn sign_in_link(&self) -> Secret {
        let token = random_token("");
        *self.sign_in_link.lock() = Some(Credential::of(&token));
        Secret::new(format!("{}/sign-in/{token}", self.public_url))
    }

    /// Uses up the sign-in link, and returns a session.
    pub fn redeem_sign_in_link(&self, token: &str) -> Result<Secret> {
        let link = self.sign_in_link.lock().take_if(|link| link.matches(&Credential::of(token)));
        link.ok_or_else(|| Problem::new(Code::Unauthorized, "this link has been used; sign in with a key"))?;
        Ok(self.session(&self.caller(None, [0; 32])))
    }

    /// Exchanges a key for a session.
    pub fn sign_in(&self, key: &str) -> Result<Secret> {
        Ok(self.session(&self.authenticate(key)?))
    }

    /// Identifies the holder of a session, or of the token at the end of a portal link.
    pub fn resume(&self, token: &str) -> Result<Caller> {
        let caller = self.open_token(token).and_then(|Claims(expires, key, portal)| {
            let catalog = self.store.catalog();
            let live =
                |(tenant, seq)| catalog.at::<Key>(TenantNo(tenant), seq).filter(|key| !key.deleted).cloned();
            let key = if let Some(key) = key { Some(live(key)?) } else { None };
            let mut caller = self.caller(key, rand::random());
            if let Some((tenant, epoch)) = portal {
                let tenant = catalog
                    .tenant(TenantNo(tenant))
                    .filter(|it| it.portal_epoch == epoch && caller.holds(Scope::Webhooks))?;
                (caller.portal, caller.tenant, caller.tenant_named) = (true, tenant.number, true);
            }
            (self.now().millis() < expires).then_some(caller)
        });
        caller.ok_or_else(|| {
            Problem::new(Code::Unauthorized, "this link or session has expired, or has been revoked")
        })
    }

    fn session(&self, caller: &Caller) -> Secret {
        Secret::new(self.seal_token(caller, self.now() + SESSION_LIFE, None))
    }

    fn seal_token(&self, caller: &Caller, expires: Timestamp, portal: Option<&Tenant>) -> String {
        let key = caller.key.as_ref().map(|key| (key.tenant.0, key.id.seq));
        let claims =
            Claims(expires.millis(), key, portal.map(|tenant| (tenant.number.0, tenant.portal_epoch)));
        let claims = json!(claims).to_string();
        let tag = self.token_mac(claims.as_bytes()).finalize().into_bytes();
        URL_SAFE_NO_PAD.encode([claims.as_bytes(), &tag].concat())
    }

    fn open_token(&self, token: &str) -> Option<Claims> {
        let bytes = URL_SAFE_NO_PAD.decode(token).ok()?;
        let (claims, tag) = bytes.split_last_chunk::<32>()?;
        self.token_mac(claims).verify_slice(tag).ok()?;
        serde_json::from_slice(claims).ok()
    }

    fn token_mac(&self, claims: &[u8]) -> Hmac<Sha256> {
        Hmac::<Sha256>::new_from_slice(&self.token_key)
            .expect("HMAC takes a key of any length")
            .chain_update(claims)
    }
}

impl Permit<ManagePortals> {
    pub async fn create(
        &self,
        input: PortalLinkInput,
        idempotency: Option<Idempotency>,
    ) -> Result<Answer<PortalLink>> {
        let life = input
            .expires_in
            .map_or(Ok(PORTAL_LIFE), |it| fields::positive("expires_in", it, limits::HORIZON))?;
        let (once, caller) = (self.once(idempotency)?, (**self).clone());
        self.write(move |ledger, tenant| {
            ledger.once(once, |ledger| {
                let (service, created_at) = (&caller.service, ledger.now().wall);
                let expires_at = created_at + life;
                let token = service.seal_token(&caller, expires_at, Some(&*ledger.check_tenant(tenant)?));
                caller.auditor().record(
                    ledger,
                    "portal_link.created",
                    tenant,
                    json!({"expires_at": expires_at}),
                )?;
                let url = Secret::new(format!("{}/portal/{token}", service.public_url));
                Ok(PortalLink { object: "portal_link", url, expires_at, created_at })
            })
        })
        .await
    }

    pub async fn revoke_all(&self) -> Result<()> {
        let auditor = self.auditor();
        self.write(move |ledger, number| {
            let tenant = ledger.check_tenant(number)?;
            ledger.save_tenant(Tenant { portal_epoch: tenant.portal_epoch + 1, ..(*tenant).clone() })?;
            auditor.record(ledger, "portal_link.revoked", number, json!({}))
        })
        .await
    }
}
