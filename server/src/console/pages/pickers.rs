//! The choices for a field that names one of the tenant's objects, if the caller may list them.

use super::prelude::*;
use crate::console::view::fields::Choice;
use crate::model::limits;
use crate::model::problem::excerpt;

pub async fn webhooks(visit: &Visit) -> Result<Option<Vec<Choice>>> {
    let Ok(permit) = visit.permit::<ReadWebhooks>() else { return Ok(None) };
    let page = permit.list(window()).await?;
    Ok(Some(page.items.iter().map(|it| (it.id.to_string(), excerpt(&it.url).to_owned())).collect()))
}

/// `None` too if there are more than anyone would scroll through.
pub async fn pipelines(visit: &Visit) -> Result<Option<Vec<Choice>>> {
    let Ok(permit) = visit.permit::<ReadPipelines>() else { return Ok(None) };
    let page = permit.list(window()).await?;
    Ok(page.next.is_none().then(|| page.items.into_iter().map(|it| (it.id.to_string(), it.name)).collect()))
}

fn window() -> Window {
    Window { limit: limits::WEBHOOKS_PER_TENANT, ascending: true, ..Window::default() }
}
