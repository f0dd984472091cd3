//! API keys and their signing secrets.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::access::{ManageKeys, ReadKeys};
use super::caller::{Credential, random_token};
use super::fields::{self, Patch, present};
use super::rotation::{Rotation, SecretView};
use super::{Caller, Idempotency, Permit, Result};
use crate::model::answer::Answer;
use crate::model::id::{Id, Kind, PublicId};
use crate::model::key::{Key, Scope};
use crate::model::limits;
use crate::model::paging::{Page, Window};
use crate::model::problem::{Code, Problem};
use crate::model::signing::{Scheme, Secret, Secrets};
use crate::model::tenant::{Pipeline, TenantNo};
use crate::model::time::Timestamp;
use crate::model::webhook::Webhook;
use crate::model::wire::name_of;
use crate::store::{Item, Ledger};

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    pub name: String,
    /// `["jobs"]` if absent.
    pub scopes: Option<Vec<Scope>>,
    /// The key then belongs to no tenant, and chooses one with each request.
    pub all_tenants: Option<bool>,
    pub pipeline_id: Option<String>,
    pub default_webhook_id: Option<String>,
    /// To import one. Generated if absent.
    pub signing_secret: Option<Secret>,
}

/// A field that is absent keeps its value, and `null` clears it.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KeyChange {
    pub name: Option<String>,
    pub scopes: Option<Vec<Scope>>,
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<String>)]
    pub pipeline_id: Patch<String>,
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<String>)]
    pub default_webhook_id: Patch<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct KeyFilter {
    /// Only all-tenant keys, or none of them. If absent, they are listed when no tenant is named.
    pub all_tenants: Option<bool>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Key)]
pub struct KeyView {
    pub id: PublicId,
    pub object: &'static str,
    pub name: String,
    pub scopes: Vec<Scope>,
    pub all_tenants: bool,
    /// The key's last four characters.
    pub hint: String,
    pub pipeline_id: Option<PublicId>,
    pub default_webhook_id: Option<PublicId>,
    pub created_at: Timestamp,
    /// Shown only at creation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<Secret>,
    /// Shown at creation. An all-tenant key has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signing_secret: Option<Secret>,
}

impl Permit<ReadKeys> {
    pub async fn list(&self, filter: KeyFilter, window: Window) -> Result<Page<KeyView>> {
        let caller = (**self).clone();
        let shared = caller.spans_tenants() && filter.all_tenants.unwrap_or(!caller.tenant_named);
        self.read(move |ledger, tenant| {
            let catalog = ledger.catalog();
            let owners = [(tenant, filter.all_tenants != Some(true)), (TenantNo::NONE, shared)];
            let keys = owners
                .into_iter()
                .filter(|(_, wanted)| *wanted)
                .flat_map(|(owner, _)| catalog.all::<Key>(owner));
            let mut keys: Vec<_> =
                keys.filter(|key| !key.deleted && caller.check_sees(key).is_ok()).collect();
            keys.sort_by_key(|key| key.id);
            Ok(window
                .select(keys.into_iter().map(|key| (key.id.seq, key.created_at, key)))
                .map(|key| KeyView::of(key)))
        })
        .await
    }

    pub async fn get(&self, id: String) -> Result<KeyView> {
        let caller = (**self).clone();
        self.read(move |ledger, _| {
            let key = caller.find_key(ledger, &id)?;
            caller.check_sees(&key)?;
            Ok(KeyView::of(&key))
        })
        .await
    }
}

impl Permit<ManageKeys> {
    pub async fn create(&self, new: NewKey, idempotency: Option<Idempotency>) -> Result<Answer<KeyView>> {
        let all_tenants = new.all_tenants.unwrap_or(false);
        if !all_tenants {
            self.check_tenant_named()?;
        } else if !self.spans_tenants() {
            return Err(Problem::new(Code::Forbidden, "a tenant's key cannot create an all-tenant key")
                .at("all_tenants"));
        } else if new.signing_secret.is_some() {
            return Err(no_secret().at("signing_secret"));
        }
        let scheme = self.service.policy.style.scheme.for_shared_secret();
        let secret = (!all_tenants)
            .then(|| fields::secret("signing_secret", scheme, new.signing_secret))
            .transpose()?;
        let token = random_token("sk_");
        let blank = Key {
            id: Id::default(),
            tenant: if all_tenants { TenantNo::NONE } else { self.tenant },
            created_at: Timestamp::default(),
            name: String::new(),
            scopes: Vec::new(),
            hash: Credential::of(&token).hash,
            hint: token[token.len() - 4..].to_owned(),
            secrets: secret.clone().map(Secrets::new),
            pipeline: None,
            default_webhook: None,
            deleted: false,
        };
        let change = KeyChange {
            name: Some(new.name),
            scopes: Some(new.scopes.unwrap_or_else(|| vec![Scope::Jobs])),
            pipeline_id: Some(new.pipeline_id),
            default_webhook_id: Some(new.default_webhook_id),
        };
        let (caller, once) = ((**self).clone(), self.once(idempotency)?);
        self.write(move |ledger, _| {
            ledger.once(once, |ledger| {
                let key = change.apply(blank, &caller, ledger)?;
                ledger.check_count::<Key>(key.tenant, limits::OBJECTS_PER_TENANT)?;
                let key = Key { id: ledger.new_id(), created_at: ledger.now().wall, ..key };
                let key = ledger.save(key)?;
                caller.auditor().record(ledger, "key.created", key.tenant, details(&key))?;
                Ok(KeyView { key: Some(Secret::new(token)), signing_secret: secret, ..KeyView::of(&key) })
            })
        })
        .await
    }

    pub async fn change(&self, id: String, change: KeyChange) -> Result<KeyView> {
        let caller = (**self).clone();
        self.write(move |ledger, _| {
            let key = change.apply((*caller.key_to_change(ledger, &id)?).clone(), &caller, ledger)?;
            let key = ledger.save(key)?;
            caller.auditor().record(ledger, "key.updated", key.tenant, details(&key))?;
            Ok(KeyView::of(&key))
        })
        .await
    }

    pub async fn delete(&self, id: String) -> Result<()> {
        let caller = (**self).clone();
        self.write(move |ledger, _| {
            let key = caller.key_to_change(ledger, &id)?;
            ledger.delete_key(&key)?;
            caller.auditor().record(ledger, "key.deleted", key.tenant, details(&key))
        })
        .await
    }

    pub async fn secret(&self, id: String) -> Result<SecretView> {
        let caller = (**self).clone();
        self.write(move |ledger, _| {
            let key = caller.find_key(ledger, &id)?;
            caller.check_holds(&key.scopes)?;
            let view = SecretView::of(
                key.secrets.as_ref().ok_or_else(no_secret)?,
                Scheme::Standard,
                ledger.now().wall,
            );
            caller.auditor().record(ledger, "key.secret_viewed", key.tenant, details(&key))?;
            Ok(view)
        })
        .await
    }

    pub async fn rotate_secret(
        &self,
        id: String,
        rotation: Rotation,
        idempotency: Option<Idempotency>,
    ) -> Result<Answer<SecretView>> {
        let (caller, once) = ((**self).clone(), self.once(idempotency)?);
        self.write(move |ledger, _| {
            let key = caller.key_to_change(ledger, &id)?;
            ledger.once(once, |ledger| {
                let (now, scheme) = (ledger.now().wall, ledger.policy().style.scheme.for_shared_secret());
                let secrets = rotation.apply(key.secrets.as_ref().ok_or_else(no_secret)?, scheme, now)?;
                let view = SecretView::of(&secrets, scheme, now);
                ledger.save(Key { secrets: Some(secrets), ..(*key).clone() })?;
                caller.auditor().record(ledger, "key.secret_rotated", key.tenant, details(&key))?;
                Ok(view)
            })
        })
        .await
    }
}

impl Caller {
    fn find_key(&self, ledger: &Ledger, id: &str) -> Result<Arc<Key>> {
        let owners = [self.tenant].into_iter().chain(self.spans_tenants().then_some(TenantNo::NONE));
        let mut found = owners.filter_map(|owner| ledger.find::<Key>(owner, id).ok());
        found.find(|key| !key.deleted).ok_or_else(|| Problem::not_found("key", id))
    }

    fn key_to_change(&self, ledger: &Ledger, id: &str) -> Result<Arc<Key>> {
        let key = self.find_key(ledger, id);
        if !key.as_ref().is_ok_and(|key| key.tenant == TenantNo::NONE) {
            self.check_tenant_named()?;
        }
        key.and_then(|key| self.check_holds(&key.scopes).map(|()| key))
    }

    fn check_sees(&self, key: &Key) -> Result<()> {
        if self.holds(Scope::Read) { Ok(()) } else { self.check_holds(&key.scopes) }
    }

    fn check_holds(&self, scopes: &[Scope]) -> Result<()> {
        let Some(missing) = scopes.iter().find(|scope| !self.holds(**scope)) else { return Ok(()) };
        let detail = format!(
            "a key manages only keys whose scopes it holds, and this one lacks `{}`",
            name_of(missing)
        );
        Err(Problem::new(Code::Forbidden, detail))
    }
}

impl KeyChange {
    fn apply(self, mut key: Key, caller: &Caller, ledger: &Ledger) -> Result<Key> {
        if let Some(name) = self.name {
            key.name = fields::name("name", &name)?;
        }
        if let Some(scopes) = self.scopes {
            key.scopes = Scope::ALL.into_iter().filter(|scope| scopes.contains(scope)).collect();
            caller.check_holds(&key.scopes).map_err(|problem| problem.at("scopes"))?;
        }
        if key.scopes.is_empty() {
            return Err(Problem::invalid(
                "scopes",
                "needs at least one of jobs, publish, webhooks, keys and read",
            ));
        }
        let tenant = key.tenant;
        fields::patch(&mut key.pipeline, self.pipeline_id, |id| {
            reference::<Pipeline>(ledger, tenant, "pipeline_id", &id)
        })?;
        fields::patch(&mut key.default_webhook, self.default_webhook_id, |id| {
            reference::<Webhook>(ledger, tenant, "default_webhook_id", &id)
        })?;
        Ok(key)
    }
}

/// Resolves a field that names one of the tenant's objects.
pub(super) fn reference<T: Item>(
    ledger: &Ledger,
    tenant: TenantNo,
    field: &str,
    id: &str,
) -> Result<Option<Id>> {
    if tenant == TenantNo::NONE {
        return Err(Problem::invalid(
            field,
            "cannot be set on an all-tenant key, which belongs to no tenant",
        ));
    }
    Ok(Some(ledger.find::<T>(tenant, id).map_err(|problem| problem.at(field))?.id()))
}

fn no_secret() -> Problem {
    Problem::new(
        Code::InvalidField,
        "an all-tenant key has no signing secret, since no secret signs for two tenants",
    )
}

fn details(key: &Key) -> Value {
    json!({"key_id": Kind::Key.show(key.id), "name": key.name, "scopes": key.scopes})
}

impl KeyView {
    fn of(key: &Key) -> Self {
        Self {
            id: Kind::Key.show(key.id),
            object: Kind::Key.name(),
            name: key.name.clone(),
            scopes: key.scopes.clone(),
            all_tenants: key.tenant == TenantNo::NONE,
            hint: key.hint.clone(),
            pipeline_id: key.pipeline.map(|id| Kind::Pipeline.show(id)),
            default_webhook_id: key.default_webhook.map(|id| Kind::Webhook.show(id)),
            created_at: key.created_at,
            key: None,
            signing_secret: None,
        }
    }
}
