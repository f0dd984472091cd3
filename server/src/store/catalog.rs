//! Tenants and their keys, webhooks, pipelines and sources, all held in memory.
//!
//! Only the writer thread changes it. Authentication and dispatch read it directly, and so can see a change
//! a moment before it is synced; nothing that they do with one depends on its lasting.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::records::Setting;
use crate::model::delivery::LaneId;
use crate::model::id::{Id, Kind, Seq};
use crate::model::key::Key;
use crate::model::problem::Problem;
use crate::model::source::Source;
use crate::model::tenant::{Pipeline, Tenant, TenantNo};
use crate::model::time::Timestamp;
use crate::model::webhook::{Pace, Webhook, WebhookStatus};

type Shelf<T> = BTreeMap<(TenantNo, Seq), Arc<T>>;

#[derive(Default)]
pub struct Catalog {
    tenants: BTreeMap<TenantNo, Arc<Tenant>>,
    keys: Shelf<Key>,
    webhooks: Shelf<Webhook>,
    pipelines: Shelf<Pipeline>,
    sources: Shelf<Source>,
    tenants_by_id: HashMap<String, Arc<Tenant>>,
    keys_by_hash: HashMap<[u8; 32], Arc<Key>>,
    sources_by_id: HashMap<Id, Arc<Source>>,
    /// Whether there has ever been a tenant besides the built-in ones.
    pub(super) multi_tenant: bool,
}

/// Something that a tenant has a collection of.
pub trait Item: Clone + Send + Sync + 'static {
    const KIND: Kind;

    fn id(&self) -> Id;
    fn tenant(&self) -> TenantNo;
    fn created_at(&self) -> Timestamp;
    #[doc(hidden)]
    fn shelf(catalog: &Catalog) -> &Shelf<Self>;
    #[doc(hidden)]
    fn setting(this: Arc<Self>) -> Setting;
}

macro_rules! items {
    ($($name:ident in $shelf:ident),*) => {$(
        impl Item for $name {
            const KIND: Kind = Kind::$name;

            fn id(&self) -> Id { self.id }
            fn tenant(&self) -> TenantNo { self.tenant }
            fn created_at(&self) -> Timestamp { self.created_at }
            fn shelf(catalog: &Catalog) -> &Shelf<Self> { &catalog.$shelf }
            fn setting(this: Arc<Self>) -> Setting { Setting::$name(this) }
        }
    )*};
}

items!(Key in keys, Webhook in webhooks, Pipeline in pipelines, Source in sources);

impl Catalog {
    pub fn tenant(&self, number: TenantNo) -> Option<&Arc<Tenant>> {
        self.tenants.get(&number)
    }

    pub fn tenant_by_id(&self, id: &str) -> Result<&Arc<Tenant>, Problem> {
        self.tenants_by_id.get(id).ok_or_else(|| Problem::not_found("tenant", id))
    }

    /// Oldest first.
    pub fn tenants(&self) -> impl DoubleEndedIterator<Item = &Arc<Tenant>> {
        self.tenants.values()
    }

    pub fn is_multi_tenant(&self) -> bool {
        self.multi_tenant
    }

    pub fn at<T: Item>(&self, tenant: TenantNo, seq: Seq) -> Option<&Arc<T>> {
        T::shelf(self).get(&(tenant, seq))
    }

    pub fn get<T: Item>(&self, tenant: TenantNo, id: Id) -> Option<&Arc<T>> {
        self.at::<T>(tenant, id.seq).filter(|item| item.id() == id)
    }

    /// Looks up an id as a user wrote it.
    pub fn find<T: Item>(&self, tenant: TenantNo, id: &str) -> Result<&Arc<T>, Problem> {
        T::KIND
            .parse(id)
            .and_then(|id| self.get(tenant, id))
            .ok_or_else(|| Problem::not_found(T::KIND.name(), id))
    }

    /// Oldest first.
    pub fn all<T: Item>(&self, tenant: TenantNo) -> impl DoubleEndedIterator<Item = &Arc<T>> {
        T::shelf(self).range((tenant, 0)..=(tenant, Seq::MAX)).map(|(_, item)| item)
    }

    /// Those of every tenant.
    pub fn everywhere<T: Item>(&self) -> impl Iterator<Item = &Arc<T>> {
        T::shelf(self).values()
    }

    pub fn key_by_hash(&self, hash: &[u8; 32]) -> Option<&Arc<Key>> {
        self.keys_by_hash.get(hash).filter(|key| !key.deleted)
    }

    pub fn source(&self, id: Id) -> Option<&Arc<Source>> {
        self.sources_by_id.get(&id)
    }

    /// How a lane is sent to, or `None` while nothing may go out on it.
    pub fn pace(&self, lane: LaneId) -> Option<Pace> {
        match lane.webhook() {
            Some(seq) => {
                let webhook = self.at::<Webhook>(lane.tenant, seq)?;
                (webhook.status == WebhookStatus::Active).then_some(webhook.pace)
            }
            None => self.tenant(lane.tenant).map(|_| Pace::default()),
        }
    }

    pub(super) fn settings_of(&self, tenant: TenantNo) -> Vec<Setting> {
        fn of<T: Item>(catalog: &Catalog, tenant: TenantNo) -> impl Iterator<Item = Setting> {
            catalog.all(tenant).cloned().map(T::setting)
        }
        let own = self.tenant(tenant).cloned().map(Setting::Tenant);
        let items = of::<Key>(self, tenant).chain(of::<Webhook>(self, tenant));
        items.chain(of::<Pipeline>(self, tenant)).chain(of::<Source>(self, tenant)).chain(own).collect()
    }

    pub(super) fn insert(&mut self, setting: Setting) {
        match setting {
            Setting::Tenant(tenant) => {
                self.multi_tenant |= !tenant.number.is_built_in();
                self.tenants_by_id.insert(tenant.id.clone(), tenant.clone());
                self.tenants.insert(tenant.number, tenant);
            }
            Setting::Key(key) => {
                self.keys_by_hash.insert(key.hash, key.clone());
                self.keys.insert(place(&*key), key);
            }
            Setting::Source(source) => {
                self.sources_by_id.insert(source.id, source.clone());
                self.sources.insert(place(&*source), source);
            }
            Setting::Webhook(webhook) => drop(self.webhooks.insert(place(&*webhook), webhook)),
            Setting::Pipeline(pipeline) => drop(self.pipelines.insert(place(&*pipeline), pipeline)),
        }
    }

    pub(super) fn remove(&mut self, setting: &Setting) {
        match setting {
            Setting::Tenant(tenant) => {
                self.tenants_by_id.remove(&tenant.id);
                self.tenants.remove(&tenant.number);
            }
            Setting::Key(key) => {
                self.keys_by_hash.remove(&key.hash);
                self.keys.remove(&place(&**key));
            }
            Setting::Source(source) => {
                self.sources_by_id.remove(&source.id);
                self.sources.remove(&place(&**source));
            }
            Setting::Webhook(webhook) => drop(self.webhooks.remove(&place(&**webhook))),
            Setting::Pipeline(pipeline) => drop(self.pipelines.remove(&place(&**pipeline))),
        }
    }
}

fn place(item: &impl Item) -> (TenantNo, Seq) {
    (item.tenant(), item.id().seq)
}

impl Setting {
    /// Its key in the settings table. Tenant numbers are far below any sequence number.
    pub(super) fn key(&self) -> [u64; 1] {
        [match self {
            Self::Tenant(tenant) => tenant.number.0.into(),
            Self::Key(key) => key.id.seq,
            Self::Webhook(webhook) => webhook.id.seq,
            Self::Pipeline(pipeline) => pipeline.id.seq,
            Self::Source(source) => source.id.seq,
        }]
    }
}
