//! Submitting, ending and following jobs.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::access::{Publishing, ReadJobs, SubmitJobs};
use super::fields;
use super::rotation::SecretView;
use super::{Caller, Idempotency, Permit, Result};
use crate::model::answer::Answer;
use crate::model::attempt::Attempt;
use crate::model::delivery::{DeliveryStatus, DeliveryView};
use crate::model::id::{Id, Kind};
use crate::model::job::{Brief, Callback, Destination, Ending, JobStatus, JobView, NewJob, OneOff, Signer};
use crate::model::key::{Key, Scope};
use crate::model::limits;
use crate::model::paging::{Page, Window};
use crate::model::problem::{Code, Problem};
use crate::model::signing::{Scheme, Secret, Secrets};
use crate::model::tenant::TenantNo;
use crate::model::time::Seconds;
use crate::model::wire::Json;
use crate::outbound::secret;
use crate::store::{self, Topic};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(86_400);

/// Of `webhook_id`, `webhook_url` and `callback_url`, the first that is present decides the destination.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JobInput {
    /// The backend's own id: 1 to 64 letters, digits, `_` and `-`. Needs `publish`.
    pub id: Option<String>,
    pub kind: Option<String>,
    pub input: Option<Json>,
    pub metadata: Option<Json>,
    /// After this long the job fails as lost. 86400 if absent.
    pub timeout: Option<Seconds>,
    pub webhook_id: Option<String>,
    /// Signed with a fresh secret, which is returned once.
    pub webhook_url: Option<String>,
    /// Signed with the submitting key's secret. Also spelt `callbackUrl`.
    #[serde(alias = "callbackUrl")]
    pub callback_url: Option<String>,
    /// For `webhook_url` and `callback_url`.
    pub scheme: Option<Scheme>,
    pub signature_header: Option<String>,
    /// Submits as one of the tenant's keys. For the admin key and all-tenant keys.
    pub key_id: Option<String>,
    /// Ends the job at once, as succeeded. Needs `publish`.
    pub result: Option<Json>,
    /// Ends the job at once, as failed. Needs `publish`.
    pub error: Option<Json>,
    /// With `result` or `error`: the callback's whole body.
    pub payload: Option<Json>,
}

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Success {
    pub result: Option<Json>,
    /// The callback's whole body, byte for byte.
    pub payload: Option<Json>,
}

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = JobFailure)]
pub struct Failure {
    pub error: Option<Json>,
    /// The callback's whole body, byte for byte.
    pub payload: Option<Json>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SubmittedJob {
    #[serde(flatten)]
    pub job: JobView,
    /// For `webhook_url`. Shown only here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook_signing_secret: Option<Secret>,
    /// For `webhook_url` with `ed25519`. The endpoint id is the job's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook_public_key: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct JobFilter {
    #[param(inline)]
    pub status: Option<JobStatus>,
    #[param(inline)]
    pub callback_status: Option<DeliveryStatus>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// Holds the request for up to this many seconds, until the job ends.
    #[param(value_type = Option<f64>)]
    pub wait: Option<Seconds>,
}

impl Permit<SubmitJobs> {
    pub async fn submit(
        &self,
        mut input: JobInput,
        idempotency: Option<Idempotency>,
    ) -> Result<Answer<SubmittedJob>> {
        self.check_not_system()?;
        let ending = self.ending_of(&mut input)?;
        let key = self.submitter(input.key_id.as_deref())?;
        let destination = self.destination(&input, key.as_deref())?;
        let fresh = match &destination {
            Destination::OneOff(OneOff { signer: Signer::Fresh(secret), style, .. }) => {
                Some(SecretView::of(&Secrets::new(secret.clone()), style.scheme, self.service.now()))
            }
            _ => None,
        };
        let (webhook_signing_secret, webhook_public_key) =
            fresh.map(|it| (it.signing_secret, it.public_key)).unwrap_or_default();
        let (key, own) = (key.map(|key| key.id), self.key.as_ref().map(|key| key.id));
        let kind = input.kind.map(|kind| fields::text("kind", &kind, limits::NAME_BYTES)).transpose()?;
        let job = NewJob {
            name: input.id.map(|id| fields::own_id("id", &id, "_-", 64)).transpose()?,
            key,
            proxy: own.filter(|_| own != key),
            timeout: input
                .timeout
                .map_or(Ok(DEFAULT_TIMEOUT), |it| fields::positive("timeout", it, limits::HORIZON))?,
            brief: Brief { kind, input: input.input, metadata: input.metadata },
            destination,
            ending,
        };
        let once = self.once(idempotency)?;
        self.write(move |ledger, tenant| {
            ledger.once(once, |ledger| {
                Ok(SubmittedJob {
                    job: ledger.submit_job(tenant, job)?,
                    webhook_signing_secret,
                    webhook_public_key,
                })
            })
        })
        .await
    }

    pub async fn cancel(&self, id: String) -> Result<JobView> {
        let owner = self.owner_unless(&[Scope::Publish]);
        self.end(owner, id, Ending { status: JobStatus::Cancelled, value: None, payload: None }).await
    }

    fn ending_of(&self, input: &mut JobInput) -> Result<Option<Ending>> {
        let chosen = [
            ("id", input.id.is_some()),
            ("result", input.result.is_some()),
            ("error", input.error.is_some()),
        ];
        if let Some((field, _)) = chosen.into_iter().find(|(_, given)| *given && !self.holds(Scope::Publish))
        {
            return Err(Problem::new(
                Code::Forbidden,
                format!("choosing a job's `{field}` needs the scope `publish`"),
            )
            .at(field));
        }
        let (status, value) = match (input.result.take(), input.error.take()) {
            (Some(_), Some(_)) => {
                return Err(Problem::invalid(
                    "error",
                    "cannot go with `result`: a job either succeeds or fails",
                ));
            }
            (None, Some(error)) => (JobStatus::Failed, error),
            (Some(result), None) => (JobStatus::Succeeded, result),
            (None, None) if input.payload.is_some() => {
                return Err(Problem::invalid("payload", "needs `result` or `error`"));
            }
            (None, None) => return Ok(None),
        };
        Ok(Some(Ending { status, value: Some(value), payload: input.payload.take() }))
    }

    /// The tenant's key that the job is submitted as, if there is one.
    fn submitter(&self, key_id: Option<&str>) -> Result<Option<Arc<Key>>> {
        let own = self.key.clone().filter(|key| key.tenant != TenantNo::NONE);
        let Some(id) = key_id else { return Ok(own) };
        if own.as_ref().is_some_and(|own| Kind::Key.parse(id) != Some(own.id)) {
            return Err(Problem::new(
                Code::Forbidden,
                "only the admin key and all-tenant keys may pass `key_id`",
            )
            .at("key_id"));
        }
        let key = self
            .service
            .store
            .catalog()
            .find::<Key>(self.tenant, id)
            .ok()
            .filter(|key| !key.deleted)
            .cloned();
        key.map(Some).ok_or_else(|| Problem::not_found("key", id).at("key_id"))
    }

    fn destination(&self, input: &JobInput, key: Option<&Key>) -> Result<Destination> {
        let (field, url) = match (&input.webhook_id, &input.webhook_url, &input.callback_url) {
            (Some(id), ..) => return Ok(Destination::Webhook(id.clone())),
            (None, Some(url), _) => ("webhook_url", url.trim().to_owned()),
            (None, None, Some(url)) => ("callback_url", url.trim().to_owned()),
            (None, None, None) => return Ok(Destination::Default),
        };
        self.service.outbound.check_url(field, &url)?;
        let (default, header) = (&self.service.policy.style, input.signature_header.as_deref());
        if input.webhook_url.is_some() {
            let style = fields::style(default, input.scheme, header)?;
            return Ok(Destination::OneOff(OneOff {
                url,
                signer: Signer::Fresh(secret::generate(style.scheme)),
                style,
            }));
        }
        let style =
            fields::style(default, input.scheme.or(Some(default.scheme.for_shared_secret())), header)?;
        let catalog = self.service.store.catalog();
        let secrets =
            key.map_or(catalog.tenant(self.tenant).map(|it| &it.secrets), |key| key.secrets.as_ref());
        for secret in secrets.iter().flat_map(|secrets| secrets.active(self.service.now())) {
            secret::check(style.scheme, secret).map_err(|cause| {
                Problem::invalid(
                    "scheme",
                    format_args!("does not suit the secret behind `callback_url`, which {cause}"),
                )
            })?;
        }
        Ok(Destination::OneOff(OneOff {
            url,
            style,
            signer: key.map_or(Signer::Tenant, |key| Signer::Key(key.id)),
        }))
    }
}

impl Permit<Publishing> {
    pub async fn succeed(&self, id: String, Success { result, payload }: Success) -> Result<JobView> {
        self.end(None, id, Ending { status: JobStatus::Succeeded, value: result, payload }).await
    }

    pub async fn fail(&self, id: String, Failure { error, payload }: Failure) -> Result<JobView> {
        self.end(None, id, Ending { status: JobStatus::Failed, value: error, payload }).await
    }

    /// Erases the job, with its callback.
    pub async fn erase_job(&self, id: String) -> Result<()> {
        self.write(move |ledger, tenant| ledger.job(tenant, None, &id).and_then(|job| ledger.erase_job(&job)))
            .await
    }
}

impl Permit<ReadJobs> {
    pub async fn get(&self, id: String, Wait { wait }: Wait) -> Result<JobView> {
        let owner = self.owner();
        self.wait_for(wait, move |ledger, tenant| {
            let job = ledger.job(tenant, owner, &id)?;
            Ok((ledger.job_view(&job)?, (job.status == JobStatus::Running).then_some(Topic::Job(job.id.seq))))
        })
        .await
    }

    pub async fn list(
        &self,
        JobFilter { status, callback_status }: JobFilter,
        window: Window,
    ) -> Result<Page<JobView>> {
        let filter = store::JobFilter { key: self.owner(), status, callback_status };
        self.read(move |ledger, tenant| ledger.jobs(tenant, filter, window)).await
    }

    /// The attempts of the job's callback.
    pub async fn logs(&self, id: String, window: Window) -> Result<Page<Attempt>> {
        let owner = self.owner();
        self.read(move |ledger, tenant| {
            let attempts = match ledger.job(tenant, owner, &id)?.callback {
                Callback::Queued { delivery, .. } => ledger.attempts(delivery.seq)?,
                Callback::Expected | Callback::Skipped(_) => Vec::new(),
            };
            Ok(window.select(attempts.into_iter().map(|(number, attempt)| (number, attempt.at, attempt))))
        })
        .await
    }

    /// The job, and its callback's delivery if it has one.
    pub async fn timeline(&self, id: String) -> Result<(JobView, Option<DeliveryView>)> {
        let owner = self.owner();
        self.read(move |ledger, tenant| {
            let job = ledger.job(tenant, owner, &id).and_then(|job| ledger.job_view(&job))?;
            let delivery = job.callback.as_ref().and_then(|callback| callback.delivery);
            let delivery = delivery.map(|id| ledger.delivery(tenant, &Kind::Delivery.show(id).to_string()));
            Ok((job, delivery.transpose()?))
        })
        .await
    }

    fn owner(&self) -> Option<Id> {
        self.owner_unless(&[Scope::Publish, Scope::Read])
    }
}

impl Caller {
    /// The key whose jobs alone the caller may touch, unless it holds one of `scopes`.
    fn owner_unless(&self, scopes: &[Scope]) -> Option<Id> {
        self.key.as_ref().map(|key| key.id).filter(|_| !scopes.iter().any(|scope| self.holds(*scope)))
    }

    async fn end(&self, owner: Option<Id>, id: String, ending: Ending) -> Result<JobView> {
        self.write(move |ledger, tenant| {
            ledger.job(tenant, owner, &id).and_then(|job| ledger.end_job(&job, ending))
        })
        .await
    }
}
