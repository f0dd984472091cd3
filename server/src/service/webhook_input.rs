//! A webhook's settings as a caller writes them, and their validation.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::Result;
use super::fields::{self, Patch, present};
use crate::model::limits;
use crate::model::matching::{Filter, choices, is_pattern};
use crate::model::problem::{Problem, excerpt};
use crate::model::signing::{Scheme, Secret, Secrets, Style};
use crate::model::tenant::TenantNo;
use crate::model::time::Seconds;
use crate::model::webhook::{DisabledReason, Webhook, WebhookStatus, origin};
use crate::model::wire::Json;
use crate::outbound::{self, secret};

/// In a change, a field that is absent keeps its value, and `null` restores its default.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WebhookInput {
    /// Required at creation.
    pub url: Option<String>,
    /// Exact types, `invoice.*` or `*`. All by default.
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<Vec<String>>)]
    pub events: Patch<Vec<String>>,
    /// If any are set, an event must share one.
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<Vec<String>>)]
    pub channels: Patch<Vec<String>>,
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<Filter>)]
    pub filter: Patch<Filter>,
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<String>)]
    pub description: Patch<String>,
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<Json>)]
    pub metadata: Patch<Json>,
    /// Replaces all of them. A value of `null` keeps the stored one, unless the URL's origin changes.
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<BTreeMap<String, Option<String>>>)]
    pub headers: Patch<BTreeMap<String, Option<Secret>>>,
    pub scheme: Option<Scheme>,
    /// For the scheme `timestamped`.
    pub signature_header: Option<String>,
    /// To import one, at creation or with a change of scheme.
    pub secret: Option<Secret>,
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<Seconds>)]
    pub timeout: Patch<Seconds>,
    /// The gaps between attempts, for events and callbacks alike.
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<Vec<Seconds>>)]
    pub retries: Patch<Vec<Seconds>>,
    /// One at a time; a failing delivery holds back the rest.
    pub ordered: Option<bool>,
    /// Attempts per second.
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<f64>)]
    pub rate_limit: Patch<f64>,
    #[serde(deserialize_with = "present")]
    #[schema(value_type = Option<u32>)]
    pub max_concurrency: Patch<u32>,
    /// Has the URL pass the Standard Webhooks challenge before it is saved.
    pub verify_endpoint: Option<bool>,
    pub status: Option<WebhookStatus>,
}

impl WebhookInput {
    /// A webhook made from these settings alone, with no id yet.
    pub(super) fn create(mut self, tenant: TenantNo, default_style: &Style) -> Result<Webhook> {
        let style = fields::style(default_style, self.scheme, None)?;
        let url = fields::required("url", self.url.clone())?;
        let secrets = Secrets::new(fields::secret("secret", style.scheme, self.secret.take())?);
        self.apply(Webhook::new(tenant, url, style, secrets))
    }

    /// Checks everything but the URL, which is the destination guard's to judge.
    pub(super) fn apply(self, mut webhook: Webhook) -> Result<Webhook> {
        if let Some(url) = self.url {
            // Custom headers are often credentials, which must not follow the URL to another server.
            if origin(&url) != origin(&webhook.url) {
                webhook.headers.clear();
            }
            webhook.url = url.trim().to_owned();
        }
        let style = fields::style(&webhook.style, self.scheme, self.signature_header.as_deref())?;
        webhook.secrets = secrets_for(&webhook, style.scheme, self.secret)?;
        webhook.style = style;
        let stored = webhook.headers.clone();
        fields::patch(&mut webhook.headers, self.headers, |given| headers(given, &stored))?;
        for (name, value) in &webhook.headers {
            outbound::check_header(name, value.expose(), &webhook.style)
                .map_err(|cause| Problem::invalid("headers", cause))?;
        }

        fields::patch(&mut webhook.subscription.events, self.events, patterns)?;
        fields::patch(&mut webhook.subscription.channels, self.channels, fields::channels)?;
        fields::patch(&mut webhook.subscription.filter, self.filter, filter)?;
        fields::patch(&mut webhook.description, self.description, |text| {
            fields::text("description", &text, limits::DESCRIPTION_BYTES).map(Some)
        })?;
        fields::patch(&mut webhook.metadata, self.metadata, fields::metadata)?;
        fields::patch(&mut webhook.timeout, self.timeout, |it| {
            fields::positive("timeout", it, limits::ATTEMPT_TIMEOUT).map(Some)
        })?;
        fields::patch(&mut webhook.retries, self.retries, retries)?;
        fields::patch(&mut webhook.pace.rate_limit, self.rate_limit, rate_limit)?;
        if let Some(most) = self.max_concurrency {
            webhook.pace.max_concurrency = most.map_or(Ok(limits::DEFAULT_CONCURRENCY), max_concurrency)?;
        }
        webhook.pace.ordered = self.ordered.unwrap_or(webhook.pace.ordered);
        webhook.verify_endpoint = self.verify_endpoint.unwrap_or(webhook.verify_endpoint);
        webhook.status = self.status.unwrap_or(webhook.status);
        if webhook.is_disabled() {
            webhook.disabled_reason.get_or_insert(DisabledReason::Manual);
        }
        Ok(webhook)
    }
}

/// The webhook's secrets under `scheme`: the old ones if they suit it, and otherwise a new one.
fn secrets_for(webhook: &Webhook, scheme: Scheme, imported: Option<Secret>) -> Result<Secrets> {
    let (old, secrets) = (webhook.style.scheme, &webhook.secrets);
    if scheme == old && imported.is_some() {
        return Err(Problem::invalid("secret", "is changed with POST /v1/webhooks/{id}/rotate-secret"));
    }
    let same_kind = (scheme == Scheme::Ed25519) == (old == Scheme::Ed25519);
    let suits = |secret: &Secret| scheme == old || same_kind && secret::check(scheme, secret).is_ok();
    if imported.is_some() || !suits(&secrets.current) {
        return fields::secret("secret", scheme, imported).map(Secrets::new);
    }
    Ok(Secrets {
        current: secrets.current.clone(),
        previous: secrets.previous.clone().filter(|(it, _)| suits(it)),
    })
}

fn headers(
    given: BTreeMap<String, Option<Secret>>,
    stored: &[(String, Secret)],
) -> Result<Vec<(String, Secret)>> {
    limits::check_count("headers", given.len(), limits::CUSTOM_HEADERS)?;
    let find = |headers: &[(String, Secret)], name: &str| {
        headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value.clone())
    };
    let mut headers = Vec::new();
    for (name, value) in given {
        let name = name.trim();
        if find(&headers, name).is_some() {
            return Err(Problem::invalid("headers", format_args!("has {:?} twice", excerpt(name))));
        }
        let value = value.map(|value| Secret::new(value.expose().trim())).or_else(|| find(stored, name));
        let missing = || {
            Problem::invalid(
                "headers",
                format_args!("needs a value for {:?}; none is stored for this URL", excerpt(name)),
            )
        };
        headers.push((name.to_owned(), value.ok_or_else(missing)?));
    }
    let bytes = headers.iter().map(|(name, value)| name.len() + value.expose().len()).sum();
    limits::check_bytes("headers", bytes, limits::SETTING_BYTES).map(|()| headers)
}

fn patterns(patterns: Vec<String>) -> Result<Option<Vec<String>>> {
    limits::check_count("events", patterns.len(), limits::SUBSCRIPTIONS)?;
    if patterns.is_empty() {
        return Err(Problem::invalid(
            "events",
            "is empty, so nothing would be sent; leave it out to get all events",
        ));
    }
    let patterns: Vec<String> = patterns.iter().map(|pattern| pattern.trim().to_owned()).collect();
    match patterns.iter().find(|pattern| !is_pattern(pattern)) {
        None => Ok(Some(patterns)),
        Some(bad) => Err(Problem::invalid(
            "events",
            format_args!(
                "has {:?}; use an exact type such as \"invoice.paid\", or \"invoice.*\", or \"*\"",
                excerpt(bad)
            ),
        )),
    }
}

fn filter(filter: Filter) -> Result<Filter> {
    limits::check_count("filter", filter.0.len(), limits::FILTER_PATHS)?;
    let values = filter.0.values().map(|wanted| choices(wanted).len()).sum();
    limits::check_count("filter", values, limits::FILTER_VALUES)?;
    limits::check_bytes("filter", Json::of(&filter).text().len(), limits::SETTING_BYTES)?;
    let scalar = |value: &Value| !value.is_array() && !value.is_object();
    for (path, wanted) in &filter.0 {
        let fault = if path.split('.').any(str::is_empty) || path.split('.').count() > limits::FILTER_DEPTH {
            "is not a dotted path of at most 16 steps, such as \"data.customer.country\""
        } else if choices(wanted).is_empty() || !choices(wanted).iter().all(scalar) {
            "needs a string, number, boolean or null, or a list of those; reach into objects with dots in the path"
        } else {
            continue;
        };
        return Err(Problem::invalid("filter", format_args!("at {:?} {fault}", excerpt(path))));
    }
    Ok(filter)
}

fn retries(gaps: Vec<Seconds>) -> Result<Option<Vec<Duration>>> {
    limits::check_count("retries", gaps.len(), limits::RETRY_GAPS)?;
    gaps.into_iter()
        .map(|Seconds(gap)| limits::check_duration("retries", gap, limits::HORIZON))
        .collect::<Result<_>>()
        .map(Some)
}

fn rate_limit(rate: f64) -> Result<Option<f64>> {
    match (0.0001..=1e6).contains(&rate) {
        true => Ok(Some(rate)),
        false => Err(Problem::invalid(
            "rate_limit",
            "must be from 0.0001 to 1000000 attempts a second, or null for none",
        )),
    }
}

fn max_concurrency(most: u32) -> Result<u32> {
    match most {
        1..=limits::MAX_CONCURRENCY => Ok(most),
        _ => Err(Problem::invalid(
            "max_concurrency",
            format_args!("must be from 1 to {}", limits::MAX_CONCURRENCY),
        )),
    }
}
