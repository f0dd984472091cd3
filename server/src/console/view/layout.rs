//! The frame around every page.

use axum::response::{Html, IntoResponse, Response};
use http::StatusCode;
use maud::{DOCTYPE, Markup, Render, html};

use super::{navigation, parts, status_of, text};
use crate::console::assets;
use crate::console::form::Form;
use crate::console::visit::{Reply, Visit};
use crate::model::problem::{Code, Problem};

/// A page that is being put together.
pub struct Screen<'a> {
    visit: &'a Visit,
    title: String,
    badge: Markup,
    lead: Markup,
    actions: Markup,
    status: StatusCode,
}

impl Visit {
    pub fn screen(&self, title: impl Into<String>) -> Screen<'_> {
        let (badge, lead, actions) = Default::default();
        Screen { visit: self, title: title.into(), badge, lead, actions, status: StatusCode::OK }
    }

    pub fn refusal(&self, problem: &Problem) -> Response {
        let content = parts::empty(
            text::sentence(&problem.detail),
            html! {
                a.button href=(self.to("")) { "Go to the start" }
            },
        );
        self.screen(headline(problem)).refused(Some(problem)).respond(html! { .card { (content) } })
    }
}

impl Screen<'_> {
    pub fn badge(self, badge: Markup) -> Self {
        Self { badge, ..self }
    }

    pub fn lead(self, lead: impl Render) -> Self {
        Self { lead: lead.render(), ..self }
    }

    pub fn actions(self, actions: Markup) -> Self {
        Self { actions, ..self }
    }

    pub fn refused(self, problem: Option<&Problem>) -> Self {
        Self { status: problem.map_or(self.status, status_of), ..self }
    }

    pub fn show(self, content: Markup) -> Reply {
        Ok(self.respond(content))
    }

    /// A page that is one form.
    pub fn ask(self, form: &Form, fields: Markup, verb: &str) -> Reply {
        self.form(form, fields, html! { button.button.primary { (verb) } })
    }

    /// A page that asks before something is done for good.
    pub fn confirm(self, form: &Form, consequences: impl Render, verb: &str) -> Reply {
        self.form(form, html! { .fields { (consequences) } }, html! { button.button.danger { (verb) } })
    }

    fn form(self, form: &Form, fields: Markup, button: Markup) -> Reply {
        let cancel = self.visit.to(self.visit.parent());
        let buttons = html! { (button) a.button href=(cancel) { "Cancel" } };
        self.refused(form.problem()).show(html! { .card.padded.narrow { (form.around(fields, buttons)) } })
    }

    fn respond(self, content: Markup) -> Response {
        let visit = self.visit;
        let body = html! {
            a.skip href="#content" { "Skip to the content" }
            .frame {
                (navigation::sidebar(visit))
                .sheet {
                    (navigation::top_bar(visit))
                    main id="content" {
                        (navigation::trail(visit))
                        header.heading {
                            .titles {
                                .title { h1 { (self.title) } span id="badge" data-live { (self.badge) } }
                                .lead { (self.lead) }
                            }
                            #actions .actions data-live { (self.actions) }
                        }
                        @if let Some(notice) = &visit.notice { #notice role="status" { (notice) } }
                        (content)
                    }
                }
            }
        };
        (self.status, document(&self.title, body)).into_response()
    }
}

/// A page for someone who is not inside yet.
pub fn doorstep(title: &str, content: Markup) -> Html<String> {
    document(title, html! { main.doorstep { (navigation::brand()) .card.padded.fields { (content) } } })
}

/// A refusal that came before it was known whose pages to frame it with.
pub fn refusal(problem: &Problem) -> Response {
    let content = html! { h1 { (headline(problem)) } p.muted { (text::sentence(&problem.detail)) } };
    (status_of(problem), doorstep(headline(problem), content)).into_response()
}

fn headline(problem: &Problem) -> &'static str {
    match problem.code {
        Code::NotFound => "Not found",
        Code::Forbidden => "Not allowed",
        _ => "That did not work",
    }
}

fn document(title: &str, body: Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (title) " · Sealpost" }
                link rel="icon" href=(assets::address("icon.svg"));
                link rel="stylesheet" href=(assets::address("console.css"));
                script type="module" src=(assets::address("console.js")) {}
            }
            body { (body) }
        }
    };
    Html(page.into_string())
}
