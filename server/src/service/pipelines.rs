//! Pipelines: groups of keys that share a default webhook and event names.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::access::{ManagePipelines, ReadPipelines};
use super::fields::{self, Patch, present};
use super::keys::reference;
use super::{Idempotency, Permit, Result};
use crate::model::answer::Answer;
use crate::model::id::{Kind, PublicId};
use crate::model::job::EventNames;
use crate::model::limits;
use crate::model::paging::{Page, Window};
use crate::model::tenant::Pipeline;
use crate::model::time::Timestamp;
use crate::model::webhook::Webhook;
use crate::store::{self, Ledger};

/// In a change, a field that is absent keeps its value, and `null` clears it.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PipelineInput {
    /// Required at creation.
    pub name: Option<String>,
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<String>)]
    pub default_webhook_id: Patch<String>,
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<EventNames>)]
    pub event_types: Patch<EventNames>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Pipeline)]
pub struct PipelineView {
    pub id: PublicId,
    pub object: &'static str,
    pub name: String,
    pub default_webhook_id: Option<PublicId>,
    pub event_types: EventNames,
    pub created_at: Timestamp,
}

impl Permit<ReadPipelines> {
    pub async fn list(&self, window: Window) -> Result<Page<PipelineView>> {
        self.read(move |ledger, tenant| Ok(ledger.list(tenant, window).map(|it| PipelineView::of(&it)))).await
    }

    pub async fn get(&self, id: String) -> Result<PipelineView> {
        self.read(move |ledger, tenant| Ok(PipelineView::of(&*ledger.find(tenant, &id)?))).await
    }
}

impl Permit<ManagePipelines> {
    pub async fn create(
        &self,
        input: PipelineInput,
        idempotency: Option<Idempotency>,
    ) -> Result<Answer<PipelineView>> {
        let (name, once) = (fields::required("name", input.name.clone())?, self.once(idempotency)?);
        self.write(move |ledger, tenant| {
            ledger.once(once, |ledger| {
                ledger.check_count::<Pipeline>(tenant, limits::OBJECTS_PER_TENANT)?;
                let (id, created_at, event_names) =
                    (ledger.new_id(), ledger.now().wall, EventNames::default());
                input.save(
                    Pipeline { id, tenant, created_at, name, default_webhook: None, event_names },
                    ledger,
                )
            })
        })
        .await
    }

    pub async fn change(&self, id: String, input: PipelineInput) -> Result<PipelineView> {
        self.write(move |ledger, tenant| input.save(Pipeline::clone(&*ledger.find(tenant, &id)?), ledger))
            .await
    }

    /// Its keys stay, with no pipeline.
    pub async fn delete(&self, id: String) -> Result<()> {
        self.write(move |ledger, tenant| ledger.delete_pipeline(ledger.find(tenant, &id)?)).await
    }
}

impl PipelineInput {
    fn save(self, mut pipeline: Pipeline, ledger: &mut Ledger) -> store::Result<PipelineView> {
        let tenant = pipeline.tenant;
        pipeline.name = fields::name("name", self.name.as_ref().unwrap_or(&pipeline.name))?;
        fields::patch(&mut pipeline.default_webhook, self.default_webhook_id, |id| {
            reference::<Webhook>(ledger, tenant, "default_webhook_id", &id)
        })?;
        fields::patch(&mut pipeline.event_names, self.event_types, |names| {
            let check =
                |field, name: Option<String>| name.map(|name| fields::event_type(field, &name)).transpose();
            Ok(EventNames {
                succeeded: check("event_types.succeeded", names.succeeded)?,
                failed: check("event_types.failed", names.failed)?,
                finished: check("event_types.finished", names.finished)?,
            })
        })?;
        Ok(PipelineView::of(&*ledger.save(pipeline)?))
    }
}

impl PipelineView {
    fn of(pipeline: &Pipeline) -> Self {
        Self {
            id: Kind::Pipeline.show(pipeline.id),
            object: Kind::Pipeline.name(),
            name: pipeline.name.clone(),
            default_webhook_id: pipeline.default_webhook.map(|id| Kind::Webhook.show(id)),
            event_types: pipeline.event_names.clone(),
            created_at: pipeline.created_at,
        }
    }
}
