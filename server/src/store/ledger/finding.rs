//! Finding the tenant that an id belongs to.

use super::Ledger;
use crate::model::delivery::Delivery;
use crate::model::id::{Id, Kind, PublicId};
use crate::model::key::Key;
use crate::model::source::Source;
use crate::model::tenant::{Pipeline, TenantNo};
use crate::model::webhook::Webhook;
use crate::store::records::{EventRow, JobRow};
use crate::store::{Item, Result};

impl Ledger {
    pub fn tenant_of(&mut self, PublicId { kind, id }: PublicId) -> Result<Option<TenantNo>> {
        let found = match kind {
            Kind::Event => self.tables.get::<EventRow>(id.seq)?.map(|row| (row.event.id, row.event.tenant)),
            Kind::Job => self.tables.get::<JobRow>(id.seq)?.map(|row| (row.job.id, row.job.tenant)),
            Kind::Delivery => self.tables.get::<Delivery>(id.seq)?.map(|it| (it.id, it.tenant)),
            Kind::Webhook => self.shelved::<Webhook>(id),
            Kind::Key => self.shelved::<Key>(id),
            Kind::Pipeline => self.shelved::<Pipeline>(id),
            Kind::Source => self.shelved::<Source>(id),
        };
        Ok(found.filter(|(found, _)| *found == id).map(|(_, tenant)| tenant))
    }

    fn shelved<T: Item>(&self, id: Id) -> Option<(Id, TenantNo)> {
        self.catalog().everywhere::<T>().find(|item| item.id() == id).map(|item| (id, item.tenant()))
    }
}
