//! Setting up sources.

use sealpost_core::Scheme;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::access::{ManageSources, ReadSources};
use super::caller::Auditor;
use super::fields::{self, Patch, present};
use super::inbound::with_verifier;
use super::{Idempotency, Permit, Result, Service};
use crate::model::answer::Answer;
use crate::model::id::{Kind, PublicId};
use crate::model::limits;
use crate::model::paging::{Page, Window};
use crate::model::problem::{Problem, excerpt};
use crate::model::signing::Secret;
use crate::model::source::Source;
use crate::model::time::{Seconds, Timestamp};
use crate::store::{self, Ledger};

const SECRETS: usize = 4;

/// In a change, a field that is absent keeps its value, and `null` clears it.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SourceInput {
    /// Required at creation. It is the type of events that have none of their own.
    pub name: Option<String>,
    /// Required at creation: standard, ed25519, timestamped, stripe, github, shopify, slack, paddle or discord.
    pub scheme: Option<String>,
    /// Required at creation. A list lets the sender rotate.
    pub secret: Option<SourceSecrets>,
    /// The signature header of `timestamped`. Also spelt `signature_header`.
    #[serde(alias = "signature_header", deserialize_with = "present")]
    #[schema(value_type = Option<String>)]
    pub header: Patch<String>,
    /// For Ed25519 (`v2a`): the id that the sender knows this endpoint by.
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<String>)]
    pub endpoint_id: Patch<String>,
    /// How far a timestamp may be from now. 300 by default.
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<Seconds>)]
    pub tolerance: Patch<Seconds>,
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<SecretFormat>)]
    pub format: Patch<SecretFormat>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a secret, or a list of secrets")]
pub enum SourceSecrets {
    One(Secret),
    Several(Vec<Secret>),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SecretFormat {
    /// The secret's text is the key, even where the scheme would decode it.
    Raw,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Source)]
pub struct SourceView {
    pub id: PublicId,
    pub object: &'static str,
    pub name: String,
    /// Give this to the sender.
    pub url: String,
    pub scheme: String,
    pub header: Option<String>,
    pub endpoint_id: Option<String>,
    pub tolerance: Option<u32>,
    pub format: Option<SecretFormat>,
    pub created_at: Timestamp,
}

impl Permit<ReadSources> {
    pub async fn list(&self, window: Window) -> Result<Page<SourceView>> {
        let page = self.read(move |ledger, tenant| Ok(ledger.list(tenant, window))).await?;
        Ok(page.map(|source| SourceView::of(&source, &self.service)))
    }

    pub async fn get(&self, id: String) -> Result<SourceView> {
        let source = self.read(move |ledger, tenant| Ok(ledger.find(tenant, &id)?)).await?;
        Ok(SourceView::of(&source, &self.service))
    }
}

impl Permit<ManageSources> {
    pub async fn create(
        &self,
        input: SourceInput,
        idempotency: Option<Idempotency>,
    ) -> Result<Answer<SourceView>> {
        self.check_not_system()?;
        let name = fields::required("name", input.name.clone())?;
        let scheme = fields::required("scheme", input.scheme.clone())?;
        fields::required("secret", input.secret.as_ref())?;
        let (once, auditor, service) = (self.once(idempotency)?, self.auditor(), self.service.clone());
        self.write(move |ledger, tenant| {
            ledger.once(once, |ledger| {
                ledger.check_count::<Source>(tenant, limits::OBJECTS_PER_TENANT)?;
                let source = input.apply(Source {
                    id: ledger.new_id(),
                    tenant,
                    created_at: ledger.now().wall,
                    name,
                    scheme,
                    secrets: Vec::new(),
                    header: None,
                    endpoint_id: None,
                    tolerance_s: None,
                    raw_secret: false,
                })?;
                audit(auditor, ledger, "source.created", &source)?;
                Ok(SourceView::of(&*ledger.save(source)?, &service))
            })
        })
        .await
    }

    pub async fn change(&self, id: String, input: SourceInput) -> Result<SourceView> {
        let auditor = self.auditor();
        let changed = self.write(move |ledger, tenant| {
            let source = input.apply(Source::clone(&*ledger.find(tenant, &id)?))?;
            audit(auditor, ledger, "source.updated", &source)?;
            ledger.save(source)
        });
        Ok(SourceView::of(&*changed.await?, &self.service))
    }

    pub async fn delete(&self, id: String) -> Result<()> {
        let auditor = self.auditor();
        self.write(move |ledger, tenant| {
            let source = ledger.find(tenant, &id)?;
            audit(auditor, ledger, "source.deleted", &source)?;
            ledger.delete_source(source)
        })
        .await
    }
}

impl SourceInput {
    fn apply(self, mut source: Source) -> Result<Source> {
        source.name = fields::name("name", self.name.as_ref().unwrap_or(&source.name))?;
        source.scheme = self.scheme.map_or(source.scheme, |scheme| scheme.trim().to_ascii_lowercase());
        match self.secret {
            Some(SourceSecrets::One(secret)) => source.secrets = vec![secret],
            Some(SourceSecrets::Several(secrets)) => source.secrets = secrets,
            None => {}
        }
        limits::check_count("secret", source.secrets.len(), SECRETS)?;
        fields::required("secret", source.secrets.first())?;
        source
            .secrets
            .iter()
            .try_for_each(|it| fields::text("secret", it.expose(), limits::SECRET_BYTES).map(drop))?;
        fields::patch(&mut source.header, self.header, |name| fields::name("header", &name).map(Some))?;
        fields::patch(&mut source.endpoint_id, self.endpoint_id, |id| {
            fields::name("endpoint_id", &id).map(Some)
        })?;
        fields::patch(&mut source.tolerance_s, self.tolerance, |it| {
            Ok(Some(fields::positive("tolerance", it, limits::HORIZON)?.as_secs_f64().ceil() as u32))
        })?;
        fields::patch(&mut source.raw_secret, self.format, |SecretFormat::Raw| Ok(true))?;
        with_verifier(&source, |_, _| ()).map(|()| source)
    }
}

/// Sealpost's own name for Standard Webhooks with an Ed25519 key.
const ED25519: &str = "ed25519";

pub fn scheme_names() -> Vec<&'static str> {
    Scheme::ALL.map(Scheme::name).into_iter().chain([ED25519]).collect()
}

pub fn scheme_named(name: &str) -> Result<Scheme> {
    if name == ED25519 {
        return Ok(Scheme::Standard);
    }
    name.parse().map_err(|_| {
        let names = scheme_names().join(", ");
        Problem::invalid("scheme", format_args!("is {:?}; use one of {names}", excerpt(name)))
    })
}

fn audit(auditor: Auditor, ledger: &mut Ledger, action: &str, source: &Source) -> store::Result<()> {
    auditor.record(
        ledger,
        action,
        source.tenant,
        json!({"source_id": Kind::Source.show(source.id), "name": source.name}),
    )
}

impl SourceView {
    fn of(source: &Source, service: &Service) -> Self {
        let id = Kind::Source.show(source.id);
        Self {
            id,
            object: Kind::Source.name(),
            name: source.name.clone(),
            url: format!("{}/in/{id}", service.public_url),
            scheme: source.scheme.clone(),
            header: source.header.clone(),
            endpoint_id: source.endpoint_id.clone(),
            tolerance: source.tolerance_s,
            format: source.raw_secret.then_some(SecretFormat::Raw),
            created_at: source.created_at,
        }
    }
}
