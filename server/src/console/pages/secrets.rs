//! Showing and rotating a signing secret, whoever owns it.

use super::first;
use super::prelude::*;
use crate::model::answer::Answer;
use crate::model::signing::Secret;
use crate::service::rotation::{Rotation, SecretView};

const OVERLAPS: [(&str, &str); 4] =
    [("24h", "For 24 hours"), ("1h", "For 1 hour"), ("7d", "For 7 days"), ("0", "No, end it now")];

/// A webhook's new secret or public key, if there is one.
pub fn shown(secret: Option<&Secret>, public_key: Option<&str>) -> Markup {
    html! {
        @if let Some(secret) = secret {
            p { "Give this to the receiver now. It is not shown again." }
            (parts::revealed("Signing secret", secret.expose()))
        }
        @if let Some(key) = public_key { (parts::revealed("Public key", key)) }
    }
}

/// Goes back to the owner's page, and shows its secret there once.
pub fn reveal(visit: &Visit, headline: &str, view: &SecretView) -> Reply {
    visit.finish_above(parts::callout(Tone::Good, headline, html! {
        @if let Some(until) = view.previous_secret_expires_at {
            p { "The previous one signs as well until " (visit.moment(until)) "." }
        }
        @if let Some(secret) = &view.signing_secret { (parts::revealed("Signing secret", secret.expose())) }
        (shown(None, view.public_key.as_deref()))
    }))
}

pub async fn rotate<F>(visit: &Visit, owner: &str, rotate: impl FnOnce(Rotation) -> F) -> Reply
where
    F: Future<Output = Result<Answer<SecretView>>>,
{
    let form = visit.form([]);
    let rotated = form.submit(async {
        let rotation = Rotation { secret: form.secret("secret"), overlap: form.duration("overlap")? };
        rotate(rotation).await.map(first)
    });
    if let Some(view) = rotated.await {
        return reveal(visit, "Secret rotated. Give the new one to the receiver now", &view);
    }
    let controls = html! {
        (form.field("overlap", "Keep signing with the old secret too").select(fields::choices(&OVERLAPS))
            .help("Meanwhile every message carries both signatures, so the receiver can switch when it likes"))
        (form.field("secret", "New secret")
            .help("If the receiver has been given one already. Leave it empty to have one made"))
    };
    visit.screen("Rotate the signing secret?").lead(owner).confirm(&form, controls, "Rotate secret")
}

/// What a secret is for, with buttons for those who meet the need `N`.
pub fn card<N: Need>(visit: &Visit, title: &str, purpose: &str) -> Markup {
    let actions =
        html! { (visit.action::<N>("reveal", "Reveal")) (visit.offer::<N>("rotate", "Rotate", "")) };
    parts::card(title, actions, html! { p.padded.muted { (text::sentence(purpose)) } })
}
