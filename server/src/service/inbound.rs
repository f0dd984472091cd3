//! Receiving another sender's webhook at a source.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use sealpost_core::{CHALLENGE_HEADER, Key, Scheme, Webhook};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::sources::scheme_named;
use super::{Result, Service};
use crate::model::event::{EventHead, Form, NewEvent, Receipt};
use crate::model::id::Kind;
use crate::model::limits;
use crate::model::matching::{is_event_type, to_event_type};
use crate::model::problem::{Code, Problem};
use crate::model::source::Source;
use crate::store::Submission;

pub enum Received {
    Stored(Receipt),
    /// The sender has sent this message before.
    Repeat(Receipt),
    /// The answer to the Standard Webhooks challenge.
    Challenge(String),
    /// What Slack or Discord expects in reply to its check of a new URL. `None` is an empty reply.
    Handshake(Option<Value>),
}

impl Service {
    /// Needs no key: a source's id is in its URL, and its senders prove themselves by their signatures.
    pub fn source(&self, id: &str) -> Result<Arc<Source>> {
        let source = Kind::Source.parse(id).and_then(|id| self.store.catalog().source(id).cloned());
        source.ok_or_else(|| Problem::not_found("source", id))
    }

    pub async fn receive<'h>(
        &self,
        source: &Source,
        header: impl Fn(&str) -> Option<&'h str>,
        body: Bytes,
    ) -> Result<Received> {
        let now = self.now();
        let verdict = with_verifier(source, |verifier, scheme| {
            match header(CHALLENGE_HEADER).and_then(|challenge| verifier.challenge_response(challenge).ok()) {
                Some(answer) => Err(answer.to_string()),
                None => Ok((
                    scheme,
                    verifier.verify(&header, &*body, now.seconds() as u64).map(|verified| verified.id),
                )),
            }
        })?;
        let (scheme, id) = match verdict {
            Err(answer) => return Ok(Received::Challenge(answer)),
            Ok((scheme, Ok(id))) => (scheme, id),
            Ok((scheme, Err(error))) => {
                let detail = format!("the request does not verify as `{}`: {error}", scheme.name());
                return Err(Problem::new(Code::InvalidSignature, detail));
            }
        };

        let fields: HashMap<String, &RawValue> = serde_json::from_slice(&body).unwrap_or_default();
        if let Some(reply) = handshake(scheme, &fields) {
            return Ok(reply);
        }
        let text =
            |name: &str| fields.get(name).and_then(|value| serde_json::from_str::<String>(value.get()).ok());
        let sender_id =
            id.map(str::to_owned).or_else(|| text(scheme.id_field()?)).filter(|id| !id.is_empty());
        let named = [
            scheme.type_header().and_then(&header).map(str::to_owned),
            text(scheme.type_field()),
            text("type"),
        ];
        let event_type = named
            .into_iter()
            .flatten()
            .find(|name| is_event_type(name))
            .unwrap_or_else(|| to_event_type(&source.name));
        let content_type = header("content-type").map(str::to_owned);
        limits::check_bytes(
            "Content-Type",
            content_type.as_ref().map_or(0, String::len),
            limits::NAME_BYTES,
        )?;

        let head = EventHead {
            form: Form::Inbound { source: source.id, content_type },
            ..EventHead::plain(&event_type, now)
        };
        let (event, tenant) = (Submission::new(NewEvent { head, body }, None), source.tenant);
        let stored = self.store.write(move |ledger| {
            ledger.check_tenant(tenant)?;
            ledger.accept_inbound(tenant, event, sender_id.as_deref())
        });
        stored
            .await
            .map(|(receipt, new)| if new { Received::Stored(receipt) } else { Received::Repeat(receipt) })
    }
}

/// Runs `task` with the source's verifier, or names the setting that is wrong.
pub(super) fn with_verifier<T>(source: &Source, task: impl FnOnce(Webhook<'_>, Scheme) -> T) -> Result<T> {
    let scheme = scheme_named(&source.scheme)?;
    let key =
        |text: &str| if source.raw_secret { Key::raw(text.as_bytes()) } else { Key::parse(scheme, text) };
    let keys = source.secrets.iter().map(|secret| key(secret.expose())).collect::<Result<Vec<_>, _>>();
    let keys = keys.map_err(|cause| Problem::invalid("secret", format_args!("is not usable: {cause}")))?;
    let mut verifier = Webhook::new(scheme, &keys)
        .with_tolerance(source.tolerance_s.map_or(Webhook::DEFAULT_TOLERANCE, u64::from));
    if let Some(name) = &source.header {
        verifier = verifier
            .with_header(name)
            .map_err(|cause| Problem::invalid("header", format_args!("is not usable: {cause}")))?;
    }
    if let Some(id) = &source.endpoint_id {
        verifier = verifier
            .with_endpoint_id(id)
            .map_err(|cause| Problem::invalid("endpoint_id", format_args!("is not usable: {cause}")))?;
    }
    Ok(task(verifier, scheme))
}

/// Slack and Discord accept a URL only if it answers a signed check in their own way.
fn handshake(scheme: Scheme, fields: &HashMap<String, &RawValue>) -> Option<Received> {
    Some(Received::Handshake(match (scheme, fields.get("type")?.get()) {
        (Scheme::Slack, "\"url_verification\"") => {
            Some(json!({"challenge": serde_json::from_str::<String>(fields.get("challenge")?.get()).ok()?}))
        }
        (Scheme::Discord, "0") => None,
        (Scheme::Discord, "1") if !fields.contains_key("event") => Some(json!({"type": 1})),
        _ => return None,
    }))
}
