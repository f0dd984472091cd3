//! Ways to other pages: the sections that a caller may open, the tenant switcher, and the box that finds ids.

use maud::{Markup, html};

use crate::console::assets;
use crate::console::entrance::Door;
use crate::console::visit::Visit;
use crate::model::paging::Window;
use crate::service::Caller;
use crate::service::access::*;

/// How many tenants the switcher offers before any is searched for.
const SHORTCUTS: usize = 8;

struct Section {
    path: &'static str,
    name: &'static str,
    is_open_to: fn(&Caller) -> bool,
    /// A path on a 16 by 16 grid.
    icon: &'static str,
}

#[rustfmt::skip]
const GROUPS: [&[Section]; 3] = [
    &[
        Section { path: "", name: "Overview", is_open_to: Caller::may::<ReadWebhooks>, icon: "M3 13.5V9M8 13.5v-11M13 13.5V6" },
        Section { path: "/webhooks", name: "Webhooks", is_open_to: Caller::may::<ReadWebhooks>, icon: "M6.5 9.5l3-3M7 4.5l1-1a3.2 3.2 0 0 1 4.5 4.5l-1 1M9 11.5l-1 1A3.2 3.2 0 0 1 3.5 8l1-1" },
        Section { path: "/deliveries", name: "Deliveries", is_open_to: Caller::may::<ReadWebhooks>, icon: "M14 2 7 9M14 2 9.5 14 7 9 2 6.5z" },
        Section { path: "/events", name: "Events", is_open_to: Caller::may::<ReadEvents>, icon: "M9 1.5 3 9h4.5L7 14.5 13 7H8.5z" },
        Section { path: "/jobs", name: "Jobs", is_open_to: Caller::may::<ReadJobs>, icon: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 5v3l2 1.5" },
    ],
    &[
        Section { path: "/sources", name: "Sources", is_open_to: Caller::may::<ReadSources>, icon: "M8 2v7.5M5 6.5l3 3 3-3M2.5 10v3.5h11V10" },
        Section { path: "/pipelines", name: "Pipelines", is_open_to: Caller::may::<ReadPipelines>, icon: "M2 4h3l4 4h5M2 12h3l4-4M11.5 5.5 14 8l-2.5 2.5" },
        Section { path: "/keys", name: "API keys", is_open_to: Caller::may::<ReadKeys>, icon: "M5 8a3 3 0 1 0 0 6 3 3 0 0 0 0-6M7.2 8.8 13.5 2.5M11 5l2 2" },
        Section { path: "/tenant", name: "Tenant", is_open_to: |it| it.may::<ReadTenants>() || it.may::<ManagePortals>(), icon: "M2 14h12M4 14V2.5h8V14M6.5 5.5h3M6.5 8.5h3" },
    ],
    &[Section { path: "/playground", name: "Playground", is_open_to: Caller::may::<SubmitJobs>, icon: "M4.5 2.5v11l9-5.5z" }],
];

impl Visit {
    /// The first section that the caller may open. Every scope opens at least one.
    pub fn first_section(&self) -> &'static str {
        sections().find(|section| (section.is_open_to)(&self.caller)).map_or("", |section| section.path)
    }

    fn section(&self) -> Option<&'static Section> {
        let first = self.path.split('/').nth(1).unwrap_or_default();
        sections().find(|section| section.path.trim_start_matches('/') == first)
    }
}

pub fn brand() -> Markup {
    html! { span.brand { img src=(assets::address("icon.svg")) alt="" width="22" height="22"; "Sealpost" } }
}

pub fn sidebar(visit: &Visit) -> Markup {
    let current = visit.section().map(|section| section.path);
    html! {
        aside.sidebar {
            (brand())
            (switcher(visit))
            nav aria-label="Sections" {
                @for group in GROUPS {
                    .group {
                        @for section in group.iter().filter(|section| (section.is_open_to)(&visit.caller)) {
                            a href=(visit.to(section.path))
                                aria-current=[(current == Some(section.path)).then_some("page")] {
                                (icon(section.icon)) (section.name)
                            }
                        }
                    }
                }
                a href="/verify" {
                    (icon("M8 1.5 2.5 3.5V8c0 3 2.5 5.5 5.5 6.5 3-1 5.5-3.5 5.5-6.5V3.5zM5.8 8l1.5 1.5 3-3"))
                    "Test a signature"
                }
            }
        }
    }
}

pub fn top_bar(visit: &Visit) -> Markup {
    html! {
        .top {
            form.find role="search" action=(visit.to("/find")) {
                (icon("M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5 14 14"))
                input id="find" type="search" name="q" placeholder="Find by id" aria-label="Find by id" required
                    autocomplete="off" spellcheck="false" aria-keyshortcuts="/";
                kbd data-scripted hidden { "/" }
            }
            @if !visit.caller.is_portal() {
                form.account method="post" action="/sign-out" {
                    span.muted.clip { (visit.caller.key_name().unwrap_or("Admin key")) }
                    button.quiet { "Sign out" }
                }
            }
        }
    }
}

/// Links to the pages that this one is under.
pub fn trail(visit: &Visit) -> Markup {
    let section = visit.section().filter(|section| {
        section.path != visit.path && section.path != "/playground" && (section.is_open_to)(&visit.caller)
    });
    html! {
        @if let Some(section) = section {
            nav.trail aria-label="Breadcrumb" {
                a href=(visit.to(section.path)) { (section.name) }
                @if !visit.id.is_empty() && visit.parent() != section.path {
                    a.clip href=(visit.to(visit.parent())) { (visit.id) }
                }
            }
        }
    }
}

fn switcher(visit: &Visit) -> Markup {
    let label = html! { span.clip { small { "Tenant" } (visit.tenant) } };
    if !visit.caller.spans_tenants() {
        return html! { .tenant { (label) } };
    }
    let window = Window { limit: SHORTCUTS, ascending: true, ..Window::default() };
    let shortcuts = visit.permit::<ReadTenants>().ok().map(|permit| permit.search("", window).items);
    let section = visit.section().map_or("", |section| section.path);
    html! {
        details.switcher data-menu {
            summary.tenant { (label) (icon("M5 6l3-3 3 3M5 10l3 3 3-3")) }
            .menu {
                form action=(visit.to("/switch")) {
                    input type="search" name="q" placeholder="Tenant id or name" aria-label="Switch to a tenant"
                        required autocomplete="off" spellcheck="false";
                }
                @if let Some(tenants) = shortcuts {
                    @for tenant in tenants {
                        a.clip href={ (Door::Console.base(&tenant.id)) (section) } {
                            (tenant.id) " " span.muted { (tenant.name.unwrap_or_default()) }
                        }
                    }
                    a.all href=(visit.to("/tenants")) { "All tenants" }
                }
            }
        }
    }
}

fn sections() -> impl Iterator<Item = &'static Section> {
    GROUPS.into_iter().flatten()
}

fn icon(path: &str) -> Markup {
    html! { svg.icon viewBox="0 0 16 16" aria-hidden="true" { path d=(path) {} } }
}
