//! What happened to a delivery or a job, oldest first.

use maud::{Markup, Render, html};

use super::parts::{self, Tone};
use super::{diagnosis, text};
use crate::console::visit::Visit;
use crate::model::attempt::Attempt;
use crate::model::delivery::DeliveryView;
use crate::model::job::{JobStatus, JobView, SkipReason};
use crate::model::time::Timestamp;

/// What the receiver said when it refused.
pub fn reply(attempt: &Attempt) -> Markup {
    html! {
        @if let Some(response) = attempt.response.as_ref().filter(|text| !text.is_empty()) {
            pre.reply tabindex="0" aria-label="The receiver’s reply" { (response) }
        }
    }
}

impl Visit {
    pub fn delivery_timeline(&self, delivery: &DeliveryView) -> Markup {
        html! {
            ol.timeline {
                (step(Tone::Plain, "Queued", Some(delivery.created_at), html! { p.muted { (delivery.url) } }))
                (self.attempts(delivery))
            }
        }
    }

    pub fn job_timeline(&self, job: &JobView, delivery: Option<&DeliveryView>) -> Markup {
        let (tone, ending) = match job.status {
            JobStatus::Running => (Tone::Busy, "Running"),
            JobStatus::Succeeded => (Tone::Good, "Job succeeded"),
            JobStatus::Failed => (Tone::Bad, "Job failed"),
            JobStatus::Cancelled => (Tone::Plain, "Job cancelled"),
        };
        let callback = html! {
            p.muted {
                @match (&job.callback, delivery, job.callback_skipped) {
                    (_, Some(delivery), _) => { "Callback " code { (delivery.r#type) } " to " (delivery.url) }
                    (Some(callback), ..) => { "When it ends, a callback goes to " (callback.url) }
                    (.., Some(SkipReason::Cancelled)) => "No callback: a cancelled job sends none.",
                    (.., Some(SkipReason::NotSubscribed)) => "No callback: its webhook is not subscribed to this ending.",
                    _ => "No callback: it has no destination, so its client polls.",
                }
            }
        };
        html! {
            ol.timeline {
                (step(Tone::Plain, "Submitted", Some(job.created_at), html! {}))
                (step(tone, ending, job.finished_at, callback))
                @if let Some(delivery) = delivery { (self.attempts(delivery)) }
            }
        }
    }

    fn attempts(&self, delivery: &DeliveryView) -> Markup {
        html! {
            @for (at, attempt) in delivery.attempts.iter().enumerate() {
                @let title = html! {
                    "Attempt " (at + 1) " "
                    (parts::badge(tone_of(attempt), diagnosis::outcome(attempt)))
                    " " span.muted { (text::milliseconds(attempt.duration_ms.into())) }
                };
                @let unanswered = attempt.error.as_ref().filter(|_| attempt.status_code.is_none());
                (step(tone_of(attempt), title, Some(attempt.at), html! {
                    @if let Some(error) = unanswered { p.muted { (text::sentence(&error.detail)) } }
                    (reply(attempt))
                }))
            }
            @if let Some(next) = delivery.next_attempt_at {
                @let when = if next > self.now { text::relative(next, self.now) } else {
                    "is due".to_owned()
                };
                (step(Tone::Busy, format!("Next attempt {when}"), Some(next), html! {}))
            }
        }
    }
}

fn tone_of(attempt: &Attempt) -> Tone {
    if attempt.succeeded() { Tone::Good } else { Tone::Bad }
}

fn step(tone: Tone, title: impl Render, at: Option<Timestamp>, details: Markup) -> Markup {
    html! { li.(tone) { .step { span { (title) } (parts::maybe(at.map(text::time))) } (details) } }
}
