//! Whether something arrived and, if not, why not and what to do, in plain words.

use http::StatusCode;
use maud::{Markup, html};

use super::parts::{self, Tone};
use super::text;
use crate::console::visit::Visit;
use crate::model::attempt::{Attempt, Failure};
use crate::model::delivery::{DeliveryStatus, DeliveryView, FailureReason};
use crate::model::webhook::{DisabledReason, WebhookStatus};
use crate::service::webhooks::WebhookView;

/// An attempt in a word or two, such as `503 Service Unavailable` or `Timed out`.
pub fn outcome(attempt: &Attempt) -> String {
    match (attempt.status_code, attempt.failure()) {
        (Some(code), _) => {
            let reason = StatusCode::from_u16(code).ok().and_then(|status| status.canonical_reason());
            format!("{code} {}", reason.unwrap_or_default()).trim_end().to_owned()
        }
        (None, Some(Failure::Timeout)) => "Timed out".to_owned(),
        (None, Some(Failure::Dns)) => "Host not found".to_owned(),
        (None, Some(Failure::Tls)) => "TLS failed".to_owned(),
        (None, Some(Failure::DestinationRefused)) => "Address not allowed".to_owned(),
        (None, _) => "Connection failed".to_owned(),
    }
}

/// What went wrong with an attempt, and its likely cure. Nothing for one that succeeded.
pub fn cause(attempt: &Attempt) -> Markup {
    let Some(error) = &attempt.error else { return html! {} };
    let advice = match (error.code, attempt.status_code.unwrap_or_default()) {
        (Failure::Timeout, _) => "A receiver should answer first, and do slow work afterwards.",
        (Failure::Dns, _) => "Check the spelling of the host, and that it has a public DNS record.",
        (Failure::Connect, _) => "Check that the receiver is running, and that no firewall is in the way.",
        (Failure::Tls, _) => {
            "Check that its certificate is current, names this host and comes with its chain."
        }
        (Failure::DestinationRefused, _) => "Use a public https address.",
        (Failure::Redirect, _) => {
            "Use the final address as the URL; a missing slash or “www” is the usual cause."
        }
        (_, 400 | 422) => {
            "It rejected the request. A signature checked against a re-serialised body often does this."
        }
        (_, 401 | 403) => {
            "Check that it has the current signing secret, and that no login or CSRF check guards the path."
        }
        (_, 404) => "Nothing is at this path. Check the URL, and that the route is deployed.",
        (_, 405) => "This path does not take POST requests.",
        (_, 410) => "That means it wants nothing more at this address.",
        (_, 413) => "The body is larger than it accepts. Raise its limit.",
        (_, 429) => "It is getting more than it can take. A rate limit on the webhook would help.",
        (_, 502..=504) => "It is down or overloaded, or a proxy in front of it cannot reach it.",
        (_, 500..) => "Its own code failed. Its logs for that time should say where.",
        _ => "Only a 2xx status counts as delivered.",
    };
    html! { p { (text::sentence(&error.detail)) " " (advice) } }
}

impl Visit {
    /// The answer to "did it arrive?". `webhook` is the delivery's own, if it still has one.
    pub fn verdict(&self, delivery: &DeliveryView, webhook: Option<&WebhookView>) -> Markup {
        let (last, tries) = (delivery.attempts.last(), delivery.attempts.len() as u64);
        let why = parts::maybe(last.map(cause));
        let subject = if delivery.is_callback { "The callback" } else { "It" };
        if let (DeliveryStatus::Delivered, Some(last)) = (delivery.status, last) {
            let took = text::milliseconds(last.duration_ms.into());
            let details = html! {
                "The receiver answered " (outcome(last)) " in " (took) ", on " (self.moment(last.at)) "."
            };
            return parts::callout(Tone::Good, format!("{subject} arrived"), details);
        }
        if let Some(reason) = delivery.failure_reason {
            let ending = match reason {
                FailureReason::Exhausted => {
                    format!("Sealpost gave up after {}.", text::counted(tries, "attempt", "attempts"))
                }
                FailureReason::DestinationRefused => {
                    "An address that is not allowed is not tried again.".to_owned()
                }
                FailureReason::WebhookDisabled => {
                    "Its webhook was disabled. Once that is enabled, retry or replay sends it.".to_owned()
                }
                FailureReason::WebhookDeleted => "Its webhook was deleted.".to_owned(),
            };
            return parts::callout(
                Tone::Bad,
                format!("{subject} did not arrive"),
                html! { (why) p { (ending) } },
            );
        }
        let next = html! {
            @if self.caller.service().policy.hold_deliveries {
                "This server is holding all deliveries, and sends nothing."
            } @else if webhook.is_some_and(|webhook| webhook.status == WebhookStatus::Paused) {
                "Its webhook is paused. It goes out when that is resumed."
            } @else if let Some(next) = delivery.next_attempt_at.filter(|next| *next > self.now) {
                "The next attempt is on " (self.moment(next)) "."
            } @else if webhook.is_some_and(|webhook| webhook.ordered && webhook.pending_deliveries > 1) {
                "Its webhook sends in order, so it waits for any that came before it."
            } @else {
                "It is being sent, or is in line to be."
            }
        };
        let tone = if why.0.is_empty() { Tone::Busy } else { Tone::Warn };
        parts::callout(tone, format!("{subject} has not arrived yet"), html! { (why) p { (next) } })
    }

    /// What is wrong with a webhook, if anything. `failed` is its latest failed attempt.
    pub fn health(&self, webhook: &WebhookView, failed: Option<&Attempt>) -> Markup {
        let why = parts::maybe(failed.map(cause));
        match (webhook.status, webhook.failing_since) {
            (WebhookStatus::Disabled, _) => {
                let headline = match webhook.disabled_reason {
                    Some(DisabledReason::Gone) => "Disabled, because the receiver answered 410 Gone",
                    Some(DisabledReason::Failing) => "Disabled, because every attempt failed for too long",
                    Some(DisabledReason::Manual) | None => "Disabled",
                };
                parts::callout(
                    Tone::Bad,
                    headline,
                    "Nothing is sent to it. Enable it, then replay what it missed.",
                )
            }
            (WebhookStatus::Paused, _) => {
                let waiting = text::counted(webhook.pending_deliveries, "delivery is", "deliveries are");
                parts::callout(
                    Tone::Plain,
                    "Paused",
                    format!("{waiting} waiting, to go out when it is resumed."),
                )
            }
            (WebhookStatus::Active, Some(since)) => {
                let headline =
                    format!("Every attempt has failed for {}", text::roughly(self.now.since(since)));
                parts::callout(Tone::Warn, headline, why)
            }
            (WebhookStatus::Active, None) => html! {},
        }
    }
}
