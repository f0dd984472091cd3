//! Where a parcel goes and what signs it, as the settings stand when its attempt starts.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use crate::model::attempt::Outcome;
use crate::model::id::Kind;
use crate::model::job::Signer;
use crate::model::key::Key;
use crate::model::parcel::{Letter, Parcel};
use crate::model::signing::{Scheme, Secrets};
use crate::model::webhook::Webhook;
use crate::outbound::{Outbound, Shipment};
use crate::store::Catalog;

pub enum Target {
    Webhook(Arc<Webhook>),
    /// The URL is in the letter.
    OneOff(Secrets),
}

impl Target {
    /// `None` if the webhook or the tenant has just been deleted. A key stays for as long as it has jobs.
    pub fn of(parcel: &Parcel, catalog: &Catalog) -> Option<Self> {
        let tenant = parcel.lane.tenant;
        let Some(one_off) = &parcel.letter.one_off else {
            return catalog.at(tenant, parcel.lane.webhook()?).cloned().map(Self::Webhook);
        };
        Some(Self::OneOff(match &one_off.signer {
            Signer::Fresh(secret) => Secrets::new(secret.clone()),
            Signer::Key(id) => catalog.get::<Key>(tenant, *id)?.secrets.clone()?,
            Signer::Tenant => catalog.tenant(tenant)?.secrets.clone(),
        }))
    }

    pub fn webhook(&self) -> Option<&Webhook> {
        if let Self::Webhook(webhook) = self { Some(webhook) } else { None }
    }

    pub async fn send(&self, letter: &Letter, outbound: &Outbound, timeout: Duration) -> Outcome {
        let endpoint_id;
        let shipment = match (self, &letter.one_off) {
            (Self::Webhook(webhook), _) => {
                let signs_id = webhook.style.scheme == Scheme::Ed25519;
                endpoint_id =
                    if signs_id { Kind::Webhook.show(webhook.id).to_string() } else { String::new() };
                Shipment {
                    message_id: &letter.message_id,
                    body: letter.body.clone(),
                    content_type: letter.content_type.as_deref(),
                    ..shipment_to(webhook, &endpoint_id, timeout)
                }
            }
            (Self::OneOff(secrets), Some(one_off)) => Shipment {
                url: &one_off.url,
                message_id: &letter.message_id,
                body: letter.body.clone(),
                content_type: None,
                style: &one_off.style,
                secrets,
                endpoint_id: &letter.message_id,
                headers: &[],
                timeout,
            },
            (Self::OneOff(_), None) => {
                unreachable!("a one-off target is made from a letter with a one-off URL")
            }
        };
        outbound.send(shipment).await
    }
}

/// A request to a webhook, with no message in it yet. `timeout` applies if the webhook has none of its own.
pub fn shipment_to<'a>(webhook: &'a Webhook, endpoint_id: &'a str, timeout: Duration) -> Shipment<'a> {
    Shipment {
        url: &webhook.url,
        message_id: "",
        body: Bytes::new(),
        content_type: None,
        style: &webhook.style,
        secrets: &webhook.secrets,
        endpoint_id,
        headers: &webhook.headers,
        timeout: webhook.timeout.unwrap_or(timeout),
    }
}
