//! Changing the catalog: tenants, keys, pipelines and sources.

use std::sync::Arc;

use super::Ledger;
use super::chores::Chore;
use crate::model::delivery::DeliveryStatus;
use crate::model::id::Id;
use crate::model::job::JobStatus;
use crate::model::key::Key;
use crate::model::paging::{Page, Window};
use crate::model::problem::{Code, Problem};
use crate::model::source::Source;
use crate::model::tenant::{Pipeline, Tenant, TenantNo};
use crate::store::engine::{Blob, Direction};
use crate::store::lists::List;
use crate::store::records::Setting;
use crate::store::{Item, Result};

impl Ledger {
    pub fn new_tenant_number(&mut self) -> TenantNo {
        let progress = &mut self.tables.counters.progress;
        progress.last_tenant += 1;
        TenantNo(progress.last_tenant)
    }

    /// Refuses a write in a tenant that was erased after the request was authenticated.
    pub fn check_tenant(&self, tenant: TenantNo) -> Result<Arc<Tenant>, Problem> {
        self.catalog()
            .tenant(tenant)
            .cloned()
            .ok_or_else(|| Problem::new(Code::NotFound, "the tenant has been deleted"))
    }

    /// Looks up an id as a user wrote it.
    pub fn find<T: Item>(&self, tenant: TenantNo, id: &str) -> Result<Arc<T>, Problem> {
        self.catalog().find(tenant, id).cloned()
    }

    /// Refuses one more of something that the tenant has `limit` of.
    pub fn check_count<T: Item>(&self, tenant: TenantNo, limit: usize) -> Result<(), Problem> {
        if self.catalog().all::<T>(tenant).nth(limit - 1).is_none() {
            return Ok(());
        }
        let detail = format!("a tenant may have {limit} {}s; delete one first", T::KIND.name());
        Err(Problem::new(Code::LimitExceeded, detail))
    }

    pub fn list<T: Item>(&self, tenant: TenantNo, window: Window) -> Page<Arc<T>> {
        window
            .select(self.catalog().all::<T>(tenant).map(|it| (it.id().seq, it.created_at(), it)))
            .map(Arc::clone)
    }

    pub fn save_tenant(&mut self, tenant: Tenant) -> Result<Arc<Tenant>> {
        let tenant = Arc::new(tenant);
        self.put_setting(Setting::Tenant(tenant.clone()))?;
        Ok(tenant)
    }

    /// Removes the tenant and its settings now, and its messages in the background.
    pub fn erase_tenant(&mut self, tenant: TenantNo) -> Result<()> {
        let settings = self.catalog().settings_of(tenant);
        for setting in &settings {
            self.remove_setting(setting)?;
        }
        self.add_chore(Chore::EraseTenant, tenant, 0)
    }

    /// Stores an item as it is. A change to a webhook's URL, status or pace needs [`Ledger::save_webhook`].
    pub fn save<T: Item>(&mut self, item: T) -> Result<Arc<T>> {
        let item = Arc::new(item);
        self.put_setting(T::setting(item.clone()))?;
        Ok(item)
    }

    pub fn delete_key(&mut self, key: &Key) -> Result<()> {
        self.save(Key { deleted: true, ..key.clone() })?;
        self.drop_key_if_unused(key.tenant, key.id)
    }

    pub fn delete_pipeline(&mut self, pipeline: Arc<Pipeline>) -> Result<()> {
        let id = Some(pipeline.id);
        self.revise(pipeline.tenant, |key: &Key| {
            (key.pipeline == id).then(|| Key { pipeline: None, ..key.clone() })
        })?;
        self.remove_setting(&Setting::Pipeline(pipeline))
    }

    pub fn delete_source(&mut self, source: Arc<Source>) -> Result<()> {
        self.remove_setting(&Setting::Source(source))
    }

    /// Forgets a deleted key once no job is left that its secret might have to sign.
    pub(super) fn drop_key_if_unused(&mut self, tenant: TenantNo, id: Id) -> Result<()> {
        let Some(key) = self.catalog().get::<Key>(tenant, id).filter(|key| key.deleted).cloned() else {
            return Ok(());
        };
        for status in JobStatus::ALL {
            for callback in DeliveryStatus::ALL {
                let jobs = List::jobs(tenant, Some(id.seq), status, Some(callback));
                if !self.tables.index.scan(jobs.all(), Direction::Up, 1)?.is_empty() {
                    return Ok(());
                }
            }
        }
        self.remove_setting(&Setting::Key(key))
    }

    /// Saves each of the tenant's items for which `change` has a new version.
    pub(super) fn revise<T: Item>(
        &mut self,
        tenant: TenantNo,
        change: impl Fn(&T) -> Option<T>,
    ) -> Result<()> {
        let revised: Vec<T> = self.catalog().all::<T>(tenant).filter_map(|item| change(item)).collect();
        revised.into_iter().try_for_each(|item| self.save(item).map(drop))
    }

    pub(super) fn put_setting(&mut self, setting: Setting) -> Result<()> {
        let blob = self.tables.heap.put_as_is(&self.vault.seal(&setting))?;
        self.replace_setting(&setting, Some(blob))?;
        self.catalog.write().insert(setting);
        Ok(())
    }

    pub(super) fn remove_setting(&mut self, setting: &Setting) -> Result<()> {
        self.replace_setting(setting, None)?;
        self.catalog.write().remove(setting);
        Ok(())
    }

    fn replace_setting(&mut self, setting: &Setting, blob: Option<Blob>) -> Result<()> {
        if let Setting::Webhook(webhook) = setting {
            self.subscribers.forget(webhook.tenant);
        }
        let old = self.tables.settings.set(setting.key(), blob)?;
        old.map_or(Ok(()), |old| self.tables.heap.free(old))
    }

    /// Reads the catalog, and seals again whatever an older data key sealed.
    pub(super) fn load_catalog(&mut self) -> Result<()> {
        self.catalog.write().multi_tenant =
            !TenantNo(self.tables.counters.progress.last_tenant).is_built_in();
        for (_, blob) in self.tables.settings.everything()? {
            let sealed = self.tables.heap.get(blob)?;
            let setting = self.vault.open(&sealed)?;
            match self.vault.is_current(&sealed) {
                true => self.catalog.write().insert(setting),
                false => self.put_setting(setting)?,
            }
            if self.tables.is_full() {
                self.tables.commit()?;
            }
        }
        Ok(())
    }
}
