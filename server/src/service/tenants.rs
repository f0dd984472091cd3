//! Tenants and their secrets.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::access::{ManageTenants, ReadTenants};
use super::fields::{self, Patch, present};
use super::rotation::{Rotation, SecretView};
use super::{Idempotency, Permit, Result};
use crate::model::answer::Answer;
use crate::model::limits;
use crate::model::paging::{Page, Window};
use crate::model::problem::{Code, Problem};
use crate::model::signing::{Scheme, Secrets};
use crate::model::tenant::{Tenant, TenantNo};
use crate::model::time::Timestamp;
use crate::model::wire::Json;
use crate::outbound::secret;
use crate::store::{self, Ledger};

/// A field that is absent keeps its value.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TenantInput {
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<String>)]
    pub name: Patch<String>,
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<Json>)]
    pub metadata: Patch<Json>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Tenant)]
pub struct TenantView {
    pub id: String,
    pub object: &'static str,
    pub name: Option<String>,
    pub metadata: Option<Json>,
    pub created_at: Timestamp,
}

impl Permit<ReadTenants> {
    pub async fn list(&self, window: Window) -> Result<Page<TenantView>> {
        let permit = self.permit::<ReadTenants>()?;
        self.read(move |_, _| Ok(permit.search("", window))).await
    }

    /// The tenants with `text` in their id or name, in any letter case. It may see one that is not yet synced.
    pub fn search(&self, text: &str, window: Window) -> Page<TenantView> {
        let (text, catalog) = (text.trim().to_lowercase(), self.service.store.catalog());
        let has_text = |name: &String| text.is_empty() || name.to_lowercase().contains(&text);
        let found = catalog
            .tenants()
            .filter(|tenant| self.spans_tenants() || tenant.number == self.tenant)
            .filter(|tenant| has_text(&tenant.id) || tenant.name.as_ref().is_some_and(has_text));
        window.select(found.map(|it| (it.number.0.into(), it.created_at, it))).map(|it| TenantView::of(it))
    }

    pub async fn get(&self, id: String) -> Result<TenantView> {
        (**self).clone().in_tenant(&id)?;
        self.read(move |ledger, _| Ok(TenantView::of(ledger.catalog().tenant_by_id(id.trim())?))).await
    }
}

impl Permit<ManageTenants> {
    /// Creates or changes a tenant, and says whether it is new.
    pub async fn put(&self, id: String, input: TenantInput) -> Result<(TenantView, bool)> {
        let id = fields::own_id("id", &id, "_-.:@", 128)?;
        self.write(move |ledger, _| {
            let old = ledger.catalog().tenant_by_id(&id).ok().cloned();
            let mut tenant = old.as_deref().cloned().unwrap_or_else(|| blank(&id, ledger.now().wall));
            fields::patch(&mut tenant.name, input.name, |it| {
                fields::text("name", &it, limits::NAME_BYTES).map(Some)
            })?;
            fields::patch(&mut tenant.metadata, input.metadata, fields::metadata)?;
            if old.is_none() {
                tenant.number = ledger.new_tenant_number();
            }
            Ok((TenantView::of(&*ledger.save_tenant(tenant)?), old.is_none()))
        })
        .await
    }

    /// Erases the tenant and everything in it.
    pub async fn delete(&self, id: String) -> Result<()> {
        let auditor = self.auditor();
        self.write(move |ledger, _| {
            let tenant = ledger.catalog().tenant_by_id(&id)?.number;
            if tenant.is_built_in() {
                return Err(Problem::new(
                    Code::Conflict,
                    format!("tenant `{id}` is built in, and cannot be deleted"),
                )
                .into());
            }
            auditor.record(ledger, "tenant.deleted", tenant, json!({}))?;
            ledger.erase_tenant(tenant)
        })
        .await
    }

    pub async fn secret(&self, id: String) -> Result<SecretView> {
        let auditor = self.auditor();
        self.write(move |ledger, _| {
            let tenant = ledger.catalog().tenant_by_id(&id)?.clone();
            auditor.record(ledger, "tenant.secret_viewed", tenant.number, json!({}))?;
            Ok(SecretView::of(&tenant.secrets, Scheme::Standard, ledger.now().wall))
        })
        .await
    }

    pub async fn rotate_secret(
        &self,
        id: String,
        rotation: Rotation,
        idempotency: Option<Idempotency>,
    ) -> Result<Answer<SecretView>> {
        // A repeat must not show the secret of a tenant that has since been made again under the same id.
        let caller = (**self).clone().in_tenant(&id)?;
        let (once, auditor) = (caller.once(idempotency)?, self.auditor());
        caller
            .write(move |ledger, _| {
                ledger.once(once, |ledger| {
                    let (now, scheme) = (ledger.now().wall, ledger.policy().style.scheme.for_shared_secret());
                    let tenant = ledger.catalog().tenant_by_id(id.trim())?.clone();
                    let secrets = rotation.apply(&tenant.secrets, scheme, now)?;
                    let tenant = ledger.save_tenant(Tenant { secrets, ..(*tenant).clone() })?;
                    auditor.record(ledger, "tenant.secret_rotated", tenant.number, json!({}))?;
                    Ok(SecretView::of(&tenant.secrets, scheme, now))
                })
            })
            .await
    }
}

pub(crate) fn create_built_ins(ledger: &mut Ledger) -> store::Result<()> {
    if ledger.catalog().tenant(TenantNo::DEFAULT).is_none() {
        for id in ["default", "system"] {
            let tenant = Tenant { number: ledger.new_tenant_number(), ..blank(id, ledger.now().wall) };
            ledger.save_tenant(tenant)?;
        }
    }
    Ok(())
}

fn blank(id: &str, created_at: Timestamp) -> Tenant {
    Tenant::new(TenantNo::NONE, id, Secrets::new(secret::generate(Scheme::Standard)), created_at)
}

impl TenantView {
    fn of(tenant: &Tenant) -> Self {
        let Tenant { id, name, metadata, created_at, .. } = tenant.clone();
        Self { id, object: "tenant", name, metadata, created_at }
    }
}
