//! Submitting jobs, ending them with their one callback, and reading them back.

use std::sync::Arc;

use bytes::Bytes;

use super::retention::STEP;
use super::{Ledger, Topic};
use crate::model::delivery::{Delivery, DeliveryStatus, FailureReason, MessageRef, State};
use crate::model::id::{Id, Kind};
use crate::model::job::{
    self, Brief, Callback, CallbackView, Destination, Ending, Job, JobStatus, JobView, NewJob, OneOff, Route,
    SkipReason,
};
use crate::model::key::Key;
use crate::model::paging::{Page, Window};
use crate::model::parcel::Letter;
use crate::model::problem::{Code, Problem};
use crate::model::tenant::{Pipeline, TenantNo};
use crate::model::time::Tick;
use crate::model::webhook::{Webhook, origin};
use crate::model::wire::{self, Json, name_of};
use crate::store::engine::{Direction, codec};
use crate::store::lists::{List, hash};
use crate::store::records::JobRow;
use crate::store::{Error, Result};

#[derive(Clone, Copy, Debug, Default)]
pub struct JobFilter {
    /// Only the jobs that this key submitted.
    pub key: Option<Id>,
    pub status: Option<JobStatus>,
    pub callback_status: Option<DeliveryStatus>,
}

impl Ledger {
    pub fn submit_job(&mut self, tenant: TenantNo, new: NewJob) -> Result<JobView> {
        if let Some(name) = &new.name
            && self.lookup_job(tenant, name)?.is_some()
        {
            let detail = format!("this tenant already has a job {name:?}; choose another `id`");
            return Err(Problem::new(Code::Conflict, detail).at("id").into());
        }
        job::check_size(&new.brief, new.ending.as_ref())?;
        let (pipeline, route) = self.choose_route(tenant, &new)?;
        self.check_room()?;

        let now = self.now();
        let job = Job {
            id: self.new_id(),
            name: new.name,
            tenant,
            created_at: now.wall,
            key: new.key,
            proxy: new.proxy,
            pipeline,
            deadline: now.tick + new.timeout,
            status: JobStatus::Running,
            finished_at: None,
            route,
            callback: if route == Route::None {
                Callback::Skipped(SkipReason::NoDestination)
            } else {
                Callback::Expected
            },
        };
        let one_off = match &new.destination {
            Destination::OneOff(one_off) => Some(self.tables.heap.put_as_is(&self.vault.seal(one_off))?),
            Destination::Webhook(_) | Destination::Default => None,
        };
        let brief = self.tables.heap.put(codec::encode(&new.brief))?;
        let row = JobRow { job, brief, one_off, value: None, body: None, ended: None };
        self.count_message();
        if let Some(ending) = new.ending {
            return self.finish(row, new.brief, ending);
        }
        let view = row.job.view(new.brief, None, self.callback_view(&row)?);
        self.want_upkeep(row.job.deadline);
        self.tables.set(row.job.id.seq, Some(row))?;
        Ok(view)
    }

    /// Ends the job and queues its callback, in one commit. Ending it the same way again changes nothing.
    pub fn end_job(&mut self, job: &Job, ending: Ending) -> Result<JobView> {
        let row: JobRow = self.tables.fetch(job.id.seq)?;
        if row.job.status == JobStatus::Running {
            let brief = self.brief(&row)?;
            job::check_size(&brief, Some(&ending))?;
            self.check_last_room()?;
            return self.finish(row, brief, ending);
        }
        let view = self.view_of(&row)?;
        let lost = view.error.as_ref().map(Json::text) == Ending::lost().value.as_ref().map(Json::text);
        if view.status == ending.status && !lost {
            return Ok(view);
        }
        let how = if lost { "lost, past its timeout".to_owned() } else { name_of(&view.status) };
        Err(Problem::new(Code::Conflict, format!("job {:?} has already ended, as {how}", view.id)).into())
    }

    /// Finds a job by either kind of id. With `key`, only that key's jobs exist.
    pub fn job(&mut self, tenant: TenantNo, key: Option<Id>, id: &str) -> Result<Job> {
        let job =
            self.lookup_job(tenant, id)?.filter(|job| key.is_none() || job.key == key || job.proxy == key);
        Ok(job.ok_or_else(|| Problem::not_found("job", id))?)
    }

    pub fn job_view(&mut self, job: &Job) -> Result<JobView> {
        let row = self.tables.fetch(job.id.seq)?;
        self.view_of(&row)
    }

    pub fn jobs(&mut self, tenant: TenantNo, filter: JobFilter, window: Window) -> Result<Page<JobView>> {
        let mut lists = Vec::new();
        for status in JobStatus::ALL.into_iter().filter(|status| filter.status.is_none_or(|it| it == *status))
        {
            let callbacks = DeliveryStatus::ALL.map(Some).into_iter().chain([None]);
            let callbacks =
                callbacks.filter(|it| filter.callback_status.is_none() || filter.callback_status == *it);
            lists.extend(callbacks.map(|it| List::jobs(tenant, filter.key.map(|key| key.seq), status, it)));
        }
        self.page(&lists, window, |ledger, seq| {
            let row: JobRow = ledger.tables.fetch(seq)?;
            let view = window.covers(row.job.created_at).then(|| ledger.view_of(&row)).transpose()?;
            Ok(view.map(|view| (view.bytes(), view)))
        })
    }

    pub fn erase_job(&mut self, job: &Job) -> Result<()> {
        let row = self.tables.fetch(job.id.seq)?;
        self.remove_job(row)
    }

    pub(super) fn remove_job(&mut self, mut row: JobRow) -> Result<()> {
        let Job { id, tenant, key, .. } = row.job;
        self.remove_deliveries_of(id.seq)?;
        for blob in row.blobs() {
            self.tables.heap.free(*blob)?;
        }
        self.tables.set::<JobRow>(id.seq, None)?;
        self.tables.counters.messages -= 1;
        self.watchers.touch(Topic::Job(id.seq));
        key.map_or(Ok(()), |key| self.drop_key_if_unused(tenant, key))
    }

    pub(super) fn lose_overdue_jobs(&mut self) -> Result<()> {
        for (done, [.., deadline, seq]) in
            self.tables.index.scan(List::DEADLINES.all(), Direction::Up, STEP + 1)?.into_iter().enumerate()
        {
            if Tick(deadline) > self.now().tick || done == STEP || self.is_full() {
                self.want_upkeep(Tick(deadline));
                break;
            }
            let row = self.tables.fetch(seq)?;
            let brief = self.brief(&row)?;
            self.finish(row, brief, Ending::lost())?;
        }
        Ok(())
    }

    pub(super) fn letter_of_job(&self, row: &JobRow, body: Bytes) -> Result<Letter> {
        Ok(Letter { message_id: row.job.public_id(), body, content_type: None, one_off: self.one_off(row)? })
    }

    pub(super) fn one_off(&self, row: &JobRow) -> Result<Option<OneOff>> {
        row.one_off.map(|blob| self.vault.open(&self.tables.heap.get(blob)?)).transpose()
    }

    fn choose_route(&self, tenant: TenantNo, new: &NewJob) -> Result<(Option<Id>, Route)> {
        let catalog = self.catalog();
        let key = new.key.and_then(|id| catalog.get::<Key>(tenant, id)).map(Arc::as_ref);
        if new.key.is_some() && key.is_none_or(|key| key.deleted) {
            // It went after the request was authenticated, and with it the secret that would sign.
            return Err(Problem::new(Code::Unauthorized, "the job's key has been deleted").into());
        }
        let pipeline = key.and_then(|key| catalog.get::<Pipeline>(tenant, key.pipeline?)).map(Arc::as_ref);
        let route = match &new.destination {
            Destination::Webhook(id) => {
                catalog.find::<Webhook>(tenant, id).map_err(|it| it.at("webhook_id"))?.route()
            }
            Destination::OneOff(one_off) => Route::OneOff { origin: hash(origin(&one_off.url))[0] },
            Destination::Default => {
                let webhook =
                    job::default_webhook(key, pipeline).and_then(|id| catalog.get::<Webhook>(tenant, id));
                webhook.map_or(Route::None, |webhook| webhook.route())
            }
        };
        Ok((pipeline.map(|pipeline| pipeline.id), route))
    }

    fn finish(&mut self, mut row: JobRow, brief: Brief, ending: Ending) -> Result<JobView> {
        let (now, seq, tenant) = (self.now(), row.job.id.seq, row.job.tenant);
        (row.job.status, row.job.finished_at) = (ending.status, Some(now.wall));
        row.value =
            ending.value.as_ref().map(|value| self.tables.heap.put(value.text().to_owned())).transpose()?;
        self.watchers.touch(Topic::Job(seq));

        let (event_type, dead_end) = match self.plan_callback(&row.job) {
            Ok(plan) => plan,
            Err(reason) => {
                (row.job.callback, row.ended) = (Callback::Skipped(reason), self.ended_if(true));
                let view = row.job.view(brief, ending.value, None);
                self.tables.set(seq, Some(row))?;
                return Ok(view);
            }
        };
        let status = if dead_end.is_some() { DeliveryStatus::Failed } else { DeliveryStatus::Pending };
        let callback = self.callback_view(&row)?.map(|callback| CallbackView { status, ..callback });
        let view = row.job.view(brief, ending.value, callback);
        let body = Bytes::from(match ending.payload {
            Some(payload) => payload.text().into(),
            None => wire::envelope(&event_type, now.wall, &view, view.bytes() + 512),
        });
        row.body = Some(self.tables.heap.put(body.clone())?);
        let (message, route) = (MessageRef::Job(seq), row.job.route);
        let delivery = match dead_end {
            Some(reason) => self.add_delivery(tenant, message, route, State::Failed(reason))?.id,
            None => {
                let letter = Arc::new(self.letter_of_job(&row, body)?);
                self.enqueue(tenant, message, route, now.tick, Some(&letter))?
            }
        };
        (row.job.callback, row.ended) =
            (Callback::Queued { delivery, event_type, status }, self.ended_if(dead_end.is_some()));
        self.tables.set(seq, Some(row))?;
        Ok(view)
    }

    /// The callback's type, and why it fails at once if it does; or why there is none.
    fn plan_callback(&self, job: &Job) -> Result<(String, Option<FailureReason>), SkipReason> {
        let catalog = self.catalog();
        let (webhook, dead_end) = match job.route {
            Route::None if job.status != JobStatus::Cancelled => return Err(SkipReason::NoDestination),
            Route::None | Route::OneOff { .. } => (None, None),
            Route::Webhook { id, .. } => {
                let webhook = catalog.get::<Webhook>(job.tenant, id);
                (webhook, FailureReason::of(webhook.map(Arc::as_ref)))
            }
        };
        let pipeline = job.pipeline.and_then(|id| catalog.get::<Pipeline>(job.tenant, id));
        let names: Vec<_> =
            pipeline.map(|it| &it.event_names).into_iter().chain([&self.policy.job_event_names]).collect();
        Ok((job::callback_type(job.status, &names, webhook.map(|webhook| &webhook.subscription))?, dead_end))
    }

    fn lookup_job(&mut self, tenant: TenantNo, text: &str) -> Result<Option<Job>> {
        let named = self.tables.index.scan(List::job_named(tenant, text).all(), Direction::Up, usize::MAX)?;
        let id = Kind::Job.parse(text);
        for seq in named.into_iter().map(|entry| entry[3]).chain(id.map(|id| id.seq)) {
            if let Some(JobRow { job, .. }) = self.tables.get(seq)?
                && job.tenant == tenant
                && job.name.as_ref().map_or(Some(job.id) == id, |name| name == text)
            {
                return Ok(Some(job));
            }
        }
        Ok(None)
    }

    fn view_of(&mut self, row: &JobRow) -> Result<JobView> {
        let value = row
            .value
            .map(|blob| serde_json::from_slice(&self.tables.heap.get(blob)?).map_err(Error::damaged));
        Ok(row.job.view(self.brief(row)?, value.transpose()?, self.callback_view(row)?))
    }

    fn callback_view(&mut self, row: &JobRow) -> Result<Option<CallbackView>> {
        let Some(status) = row.job.callback_status() else { return Ok(None) };
        let (delivery, route, attempts) = match row.job.callback {
            Callback::Queued { delivery: id, .. } => {
                let delivery: Delivery = self.tables.fetch(id.seq)?;
                (Some(id), delivery.route, delivery.attempts)
            }
            _ => (None, row.job.route, 0),
        };
        let url = self.url_of(row.job.tenant, route, status, Some(row))?;
        Ok(Some(CallbackView { url, status, attempts, delivery }))
    }

    fn brief(&self, row: &JobRow) -> Result<Brief> {
        codec::decode(&self.tables.heap.get(row.brief)?)
    }
}
