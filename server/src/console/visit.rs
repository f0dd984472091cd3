//! One request for a page: who asks, in which tenant, and with what.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Path, Request};
use axum::response::{IntoResponse, Redirect, Response};
use http::Method;
use maud::Markup;

use super::Console;
use super::entrance::Door;
use super::form::{Form, Values};
use super::view::layout;
use crate::api::{self, Share};
use crate::model::limits;
use crate::model::paging::Window;
use crate::model::problem::{Code, Problem};
use crate::model::time::Timestamp;
use crate::service::access::Need;
use crate::service::{Caller, Permit, Result};

/// A form spells some bytes with three.
const FORM_BYTES: usize = 3 * limits::REQUEST_BYTES;

pub type Reply = Result<Response>;

pub struct Visit {
    pub caller: Caller,
    pub tenant: String,
    /// The path after the tenant, such as `/webhooks/wh_…/edit`.
    pub path: String,
    /// The path's `{id}`.
    pub id: String,
    pub query: Values,
    pub now: Timestamp,
    pub notice: Option<Markup>,
    base: String,
    posted: Option<(Values, Share)>,
    session: String,
    console: Arc<Console>,
}

impl Visit {
    /// Runs `handler` for whoever has a session, and shows them any problem that it returns.
    pub async fn serve<F: Future<Output = Reply>>(
        console: Arc<Console>,
        door: Door,
        request: Request,
        handler: fn(Arc<Self>) -> F,
    ) -> Response {
        match Self::begin(console, door, request).await.map(Arc::new) {
            Ok(visit) => handler(visit.clone()).await.unwrap_or_else(|problem| visit.refusal(&problem)),
            Err(response) => *response,
        }
    }

    pub fn permit<N: Need>(&self) -> Result<Permit<N>> {
        self.caller.permit()
    }

    pub fn may<N: Need>(&self) -> bool {
        self.caller.may::<N>()
    }

    /// The address of one of this tenant's pages.
    pub fn to(&self, path: impl AsRef<str>) -> String {
        format!("{}{}", self.base, path.as_ref())
    }

    /// The address of a page under this one.
    pub fn below(&self, step: &str) -> String {
        format!("{}{}/{step}", self.base, self.path)
    }

    /// The path that this one is under, such as a webhook's for its `/edit`.
    pub fn parent(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(parent, _)| parent)
    }

    /// The page's form, as it was posted, or else with its `initial` values.
    pub fn form<'a>(&self, initial: impl IntoIterator<Item = (&'a str, String)>) -> Form<'_> {
        Form::new(initial.into_iter().collect(), self.posted.as_ref().map(|(values, _)| values))
    }

    /// The stretch of a list that the query asks for.
    pub fn window(&self) -> Result<Window> {
        let cursor = self.query.text("cursor").map(|text| Window::parse_cursor(&text)).transpose()?;
        let (since, until) = (self.query.time("since")?, self.query.time("until")?);
        Ok(Window { cursor, since, until, ..Window::default() })
    }

    /// Goes on to `address`, where `notice` is shown once.
    pub fn finish(&self, address: &str, notice: Markup) -> Reply {
        self.console.notices.leave(&self.session, address, notice);
        redirect(address)
    }

    /// Goes back to the page that this one is under.
    pub fn finish_above(&self, notice: Markup) -> Reply {
        self.finish(&self.to(self.parent()), notice)
    }

    async fn begin(console: Arc<Console>, door: Door, request: Request) -> Result<Self, Box<Response>> {
        let (mut parts, body) = request.into_parts();
        let Some((caller, session)) = door.identify(&console, &parts.headers) else {
            api::discard(body);
            return Err(door.turn_away(&parts.uri).into());
        };
        let refuse = |problem| Box::new(layout::refusal(&problem));
        let posted = match parts.method {
            Method::POST => Some(console.read_form(&parts.headers, body, FORM_BYTES).await.map_err(refuse)?),
            _ => None,
        };
        let Path(mut names) = Path::<HashMap<String, String>>::from_request_parts(&mut parts, &())
            .await
            .map_err(|_| refuse(Problem::new(Code::NotFound, "this address is not UTF-8")))?;
        let caller = caller.in_tenant(&names["tenant"]).map_err(refuse)?;
        let (tenant, rest) = (caller.tenant_id(), parts.uri.path().splitn(4, '/').nth(3));
        // A page that refreshes itself must not use up what is meant for another.
        let is_looked_at = parts.method == Method::GET && !parts.headers.contains_key("sealpost-refresh");
        Ok(Self {
            base: door.base(&tenant),
            path: rest.filter(|rest| !rest.is_empty()).map(|rest| format!("/{rest}")).unwrap_or_default(),
            id: names.remove("id").unwrap_or_default(),
            query: Values::of_query(&parts.uri),
            now: console.service.now(),
            notice: is_looked_at.then(|| console.notices.take(&session, &parts.uri.to_string())).flatten(),
            caller,
            tenant,
            posted,
            session,
            console,
        })
    }
}

pub fn redirect(address: &str) -> Reply {
    Ok(Redirect::to(address).into_response())
}
