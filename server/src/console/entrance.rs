//! Signing in and out, portal links, and the cookies that they leave.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use http::header::{COOKIE, REFERRER_POLICY, SET_COOKIE};
use http::{HeaderMap, StatusCode, Uri};
use maud::html;

use super::Console;
use super::form::{Values, with_query};
use super::view::{layout, status_of, text};
use crate::model::problem::{Code, Problem};
use crate::service::Caller;
use crate::service::sessions::SESSION_LIFE;

const FORM_BYTES: usize = 16 << 10;

/// The two ways to the same pages. Each has its own cookie, so neither signs the other out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Door {
    Console,
    Portal,
}

type Shared = State<Arc<Console>>;

pub fn router() -> Router<Arc<Console>> {
    Router::new()
        .route("/", get(home))
        .route("/sign-in", get(home).post(sign_in))
        .route("/sign-in/{token}", get(follow_sign_in_link))
        .route("/sign-out", post(sign_out))
        .route("/portal/{token}", get(follow_portal_link))
}

impl Door {
    /// Where a tenant's pages are. A tenant's id is safe in a path.
    pub fn base(self, tenant: &str) -> String {
        format!("/{}/{tenant}", if self == Self::Portal { "p" } else { "t" })
    }

    /// Who is behind this door's cookie, and the token in it.
    pub fn identify(self, console: &Console, headers: &HeaderMap) -> Option<(Caller, String)> {
        let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        lines.collect::<Vec<_>>().join(";").split(';').find_map(|pair| {
            let token = pair.trim().strip_prefix(self.cookie_name())?.strip_prefix('=')?;
            Some((self.admit(console, token)?, token.to_owned()))
        })
    }

    /// The answer to someone who asks for `uri` with no session.
    pub fn turn_away(self, uri: &Uri) -> Response {
        if self == Self::Console {
            return Redirect::to(&with_query("/sign-in", [("next", &*uri.to_string())])).into_response();
        }
        let content = html! {
            h1 { "This link has expired" }
            p.muted { "Go back to where you found it, and open a new one." }
        };
        (StatusCode::UNAUTHORIZED, layout::doorstep("Link expired", content)).into_response()
    }

    fn admit(self, console: &Console, token: &str) -> Option<Caller> {
        console.service.resume(token).ok().filter(|caller| caller.is_portal() == (self == Self::Portal))
    }

    fn cookie_name(self) -> &'static str {
        if self == Self::Portal { "sealpost_portal" } else { "sealpost_session" }
    }

    /// Leaves `token` in the cookie for the pages under `path`, or with an empty one clears it.
    fn enter(self, console: &Console, token: &str, path: &str, destination: &str) -> Response {
        let secure = if console.service.public_url.starts_with("https:") { "; Secure" } else { "" };
        let (name, life) = (self.cookie_name(), if token.is_empty() { 0 } else { SESSION_LIFE.as_secs() });
        // Not `Strict`, or a link from another site, which is how a portal is reached, would arrive without it.
        let cookie = format!("{name}={token}; Path={path}; Max-Age={life}; HttpOnly; SameSite=Lax{secure}");
        ([(SET_COOKIE, &*cookie), (REFERRER_POLICY, "no-referrer")], Redirect::to(destination))
            .into_response()
    }
}

async fn home(State(console): Shared, headers: HeaderMap, uri: Uri) -> Response {
    match Door::Console.identify(&console, &headers) {
        Some((caller, _)) => Redirect::to(&Door::Console.base(&caller.tenant_id())).into_response(),
        None => sign_in_page(Values::of_query(&uri).get("next"), None),
    }
}

async fn sign_in(State(console): Shared, headers: HeaderMap, body: Body) -> Response {
    let form = match console.read_form(&headers, body, FORM_BYTES).await {
        Ok((form, _)) => form,
        Err(problem) => return sign_in_page("", Some(problem)),
    };
    let next = form.get("next");
    let is_ours = next.starts_with("/t/") && next.bytes().all(|byte| byte.is_ascii_graphic());
    match console.service.sign_in(form.get("key")) {
        Ok(session) => Door::Console.enter(&console, session.expose(), "/", if is_ours { next } else { "/" }),
        Err(problem) => sign_in_page(next, Some(problem)),
    }
}

async fn follow_sign_in_link(
    State(console): Shared,
    Path(token): Path<String>,
    headers: HeaderMap,
) -> Response {
    match console.service.redeem_sign_in_link(&token) {
        Ok(session) => Door::Console.enter(&console, session.expose(), "/", "/"),
        Err(_) if Door::Console.identify(&console, &headers).is_some() => Redirect::to("/").into_response(),
        Err(problem) => sign_in_page("", Some(problem)),
    }
}

async fn follow_portal_link(State(console): Shared, Path(token): Path<String>, uri: Uri) -> Response {
    let Some(caller) = Door::Portal.admit(&console, &token) else { return Door::Portal.turn_away(&uri) };
    let base = Door::Portal.base(&caller.tenant_id());
    Door::Portal.enter(&console, &token, &base, &format!("{base}/webhooks"))
}

async fn sign_out(State(console): Shared, headers: HeaderMap, body: Body) -> Response {
    match console.read_form(&headers, body, FORM_BYTES).await {
        Ok(_) => Door::Console.enter(&console, "", "/", "/"),
        Err(problem) => layout::refusal(&problem),
    }
}

fn sign_in_page(next: &str, problem: Option<Problem>) -> Response {
    let is_wrong = problem.as_ref().is_some_and(|problem| problem.code == Code::Unauthorized);
    let content = html! {
        h1 { "Sign in" }
        form.fields method="post" action="/sign-in" {
            input type="hidden" name="next" value=(next);
            // So that a password manager has a name to keep the key under.
            input autocomplete="username" value="sealpost" aria-label="User name" hidden;
            .field {
                label for="key" { "Admin key or API key" }
                input id="key" type="password" name="key" required autofocus autocomplete="current-password"
                    aria-invalid=(is_wrong) aria-describedby="key-help";
                @if let Some(problem) = &problem {
                    p.error role="alert" { (text::sentence(&problem.detail)) }
                }
                p.help id="key-help" {
                    "The admin key is in " code { "admin.key" } " in the server’s data folder, unless "
                    code { "SEALPOST_ADMIN_KEY" } " is set."
                }
            }
            button.button.primary { "Sign in" }
        }
    };
    (problem.as_ref().map_or(StatusCode::OK, status_of), layout::doorstep("Sign in", content)).into_response()
}
