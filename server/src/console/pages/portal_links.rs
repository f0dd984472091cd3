//! Making and revoking links to the portal.

use super::first;
use super::prelude::*;
use crate::service::sessions::PortalLinkInput;

const LIVES: [(&str, &str); 4] =
    [("1h", "1 hour"), ("24h", "24 hours"), ("7d", "7 days"), ("30d", "30 days")];

pub async fn create(visit: Arc<Visit>) -> Reply {
    let (permit, form) = (visit.permit::<ManagePortals>()?, visit.form([]));
    let created = form.submit(async {
        permit.create(PortalLinkInput { expires_in: form.duration("expires_in")? }, None).await
    });
    if let Some(link) = created.await.map(first) {
        return visit.finish_above(parts::callout(
            Tone::Good,
            "Portal link created",
            html! {
                p { "It works until " (visit.moment(link.expires_at)) ", and is not shown again." }
                (parts::revealed("Link", link.url.expose()))
            },
        ));
    }
    let life = form.field("expires_in", "It works for").select(fields::choices(&LIVES));
    let life =
        life.help("Whoever has the link can manage this tenant’s webhooks, and read what was sent to them");
    visit.screen("Create a portal link").lead(&visit.tenant).ask(&form, html! { (life) }, "Create link")
}

pub async fn revoke(visit: Arc<Visit>) -> Reply {
    let (permit, form) = (visit.permit::<ManagePortals>()?, visit.form([]));
    if form.submit(permit.revoke_all()).await.is_some() {
        return visit.finish_above(parts::done("Portal links revoked"));
    }
    let consequences = "Every link to this tenant stops working at once, even in a browser that has it open.";
    visit.screen("Revoke all portal links?").lead(&visit.tenant).confirm(&form, consequences, "Revoke links")
}
