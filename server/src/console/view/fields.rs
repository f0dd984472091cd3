//! A form's controls. Each shows what was typed into it, and the problem with that.

use maud::{Markup, Render, html};

use super::parts::{self, Tone};
use super::text;
use crate::console::form::Form;
use crate::model::id::PublicId;
use crate::model::wire::Json;

/// A value and its label.
pub type Choice = (String, String);

pub struct Field<'a> {
    form: &'a Form<'a>,
    name: &'a str,
    label: &'a str,
    control: Control,
    help: &'a str,
    example: Option<&'a str>,
    is_required: bool,
}

enum Control {
    /// An `input` of this type.
    Line(&'static str),
    Lines(u8),
    Select(Vec<Choice>),
    Check,
    /// Boxes that share a name, each with a value and what it means.
    Checks(Vec<Choice>),
}

pub fn choices(choices: &[(&str, &str)]) -> Vec<Choice> {
    choices.iter().map(|(value, label)| (value.to_string(), label.to_string())).collect()
}

pub fn json_text(json: Option<Json>) -> String {
    json.map(|json| json.text().to_owned()).unwrap_or_default()
}

pub fn id_text(id: Option<PublicId>) -> String {
    id.map(|id| id.to_string()).unwrap_or_default()
}

impl Form<'_> {
    pub fn field<'a>(&'a self, name: &'a str, label: &'a str) -> Field<'a> {
        Field {
            form: self,
            name,
            label,
            control: Control::Line("text"),
            help: "",
            example: None,
            is_required: false,
        }
    }

    /// The form itself. A problem that none of its `fields` has shown comes first.
    pub fn around(&self, fields: Markup, buttons: Markup) -> Markup {
        html! {
            form.fields method="post" autocomplete="off" {
                @if let Some(problem) = self.unclaimed_problem() {
                    div role="alert" {
                        (parts::callout(Tone::Bad, "Nothing was changed", text::sentence(&problem.detail)))
                    }
                }
                (fields)
                .actions { (buttons) }
            }
        }
    }

    /// Fields that are folded away, unless the problem is with one of them.
    pub fn folded(&self, title: &str, fields: impl FnOnce() -> Markup) -> Markup {
        let was_unclaimed = self.unclaimed_problem().is_some();
        let fields = fields();
        let is_open = was_unclaimed && self.unclaimed_problem().is_none();
        html! { details.folded open[is_open] { summary { (title) } .fields { (fields) } } }
    }
}

impl<'a> Field<'a> {
    pub fn help(self, help: &'a str) -> Self {
        Self { help, ..self }
    }

    pub fn example(self, example: &'a str) -> Self {
        Self { example: Some(example), ..self }
    }

    pub fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub fn time(self) -> Self {
        Self { control: Control::Line("datetime-local"), ..self }
    }

    pub fn lines(self, rows: u8) -> Self {
        Self { control: Control::Lines(rows), ..self }
    }

    pub fn select(self, choices: Vec<Choice>) -> Self {
        Self { control: Control::Select(choices), ..self }
    }

    /// A choice among objects, or a box for an id if the caller may not list them.
    pub fn pick(self, choices: Option<Vec<Choice>>) -> Self {
        let Some(choices) = choices else { return self };
        self.select([(String::new(), "None".to_owned())].into_iter().chain(choices).collect())
    }

    pub fn check(self) -> Self {
        Self { control: Control::Check, ..self }
    }

    pub fn checks(self, choices: Vec<Choice>) -> Self {
        Self { control: Control::Checks(choices), ..self }
    }
}

impl Render for Field<'_> {
    fn render(&self) -> Markup {
        let Self { form, name, label, example, is_required, .. } = *self;
        let (value, problem, notes) = (form.get(name), form.claim_problem(name), format!("{name}-notes"));
        let is_wrong = problem.is_some();
        let heading = html! { label for=(name) { (label) } };
        html! {
            .field {
                @match &self.control {
                    Control::Line(kind) => {
                        (heading)
                        input id=(name) name=(name) type=(kind) value=(value) placeholder=[example] spellcheck="false"
                            autocapitalize="off" required[is_required] autofocus[is_wrong] aria-invalid=(is_wrong)
                            aria-describedby=(notes);
                    }
                    Control::Lines(rows) => {
                        (heading)
                        textarea id=(name) name=(name) rows=(rows) placeholder=[example] spellcheck="false"
                            autocapitalize="off" required[is_required] autofocus[is_wrong] aria-invalid=(is_wrong)
                            aria-describedby=(notes) { (value) }
                    }
                    Control::Select(choices) => {
                        (heading)
                        select id=(name) name=(name) autofocus[is_wrong] aria-invalid=(is_wrong)
                            aria-describedby=(notes) {
                            @for (choice, label) in choices {
                                option value=(choice) selected[choice == value] { (label) }
                            }
                            @if !value.is_empty() && choices.iter().all(|(choice, _)| choice != value) {
                                option value=(value) selected { (value) }
                            }
                        }
                    }
                    Control::Check => label.check {
                        input id=(name) name=(name) type="checkbox" checked[form.has(name)] autofocus[is_wrong]
                            aria-describedby=(notes);
                        (label)
                    },
                    Control::Checks(choices) => fieldset aria-describedby=(notes) {
                        legend { (label) }
                        @for (choice, meaning) in choices {
                            label.check {
                                input name=(name) type="checkbox" value=(choice)
                                    checked[form.all(name).any(|it| it == choice)];
                                code.tag { (choice) } span.muted { (meaning) }
                            }
                        }
                    },
                }
                .notes id=(notes) {
                    @if let Some(problem) = problem {
                        p.error role="alert" {
                            (text::sentence(&problem.detail.replacen(&format!("`{name}`"), label, 1)))
                        }
                    }
                    @if !self.help.is_empty() { p.help { (text::sentence(self.help)) } }
                }
            }
        }
    }
}
