//! Charts of attempts over time. The SVG stretches to fit; its labels are HTML, so they do not.

use std::time::Duration;

use maud::{Markup, html};

use super::{parts, text};
use crate::model::stats::Tally;
use crate::model::time::Timestamp;

/// The drawing's own units: each column is this wide, and the plot this high.
const COLUMN: f64 = 10.0;
const HEIGHT: f64 = 100.0;
/// So that one failure among a million can be seen.
const THINNEST: f64 = 1.5;

/// Equal stretches of time, the last of which is still going on.
pub struct Series {
    start: Timestamp,
    step: Duration,
    columns: Vec<Tally>,
}

impl Series {
    pub fn until(now: Timestamp, step: Duration, columns: u32) -> Self {
        let latest = Timestamp::from_millis(now.millis() - now.millis() % step.as_millis() as i64);
        Self { start: latest - step * (columns - 1), step, columns: vec![Tally::default(); columns as usize] }
    }

    pub fn start(&self) -> Timestamp {
        self.start
    }

    /// Adds the tallies, and returns their sum.
    pub fn fill(&mut self, tallies: &[(Timestamp, Tally)]) -> Tally {
        let (mut sum, last) = (Tally::default(), self.columns.len() - 1);
        for (time, tally) in tallies {
            let at = (time.since(self.start).as_secs() / self.step.as_secs()) as usize;
            self.columns[at.min(last)].add(*tally);
            sum.add(*tally);
        }
        sum
    }

    pub fn deliveries(&self) -> Markup {
        let top = ceiling(self.columns.iter().map(attempts));
        let marks = html! {
            @for (at, tally) in self.columns.iter().enumerate() {
                @let (failed, succeeded) = (scale(tally.failed, top), scale(tally.succeeded, top));
                (bar("bad", at, 0.0, failed)) (bar("accent", at, failed, succeeded.min(HEIGHT - failed)))
            }
        };
        let legend = html! { span.legend.accent { "Delivered" } span.legend.bad { "Failed attempts" } };
        let describe = |it: &Tally| {
            format!("{} delivered, {} failed", text::count(it.succeeded), text::count(it.failed))
        };
        parts::card("Deliveries", legend, self.plot(top, text::count, marks, describe))
    }

    pub fn failures(&self) -> Markup {
        let percent = |tally: &Tally| (tally.failed * 100).div_ceil(attempts(tally).max(1));
        let top = ceiling(self.columns.iter().map(percent));
        let marks = html! {
            @for (at, tally) in self.columns.iter().enumerate() {
                (bar("bad", at, 0.0, scale(percent(tally), top)))
            }
        };
        let describe =
            |it: &Tally| format!("{} of {} failed", text::count(it.failed), text::count(attempts(it)));
        parts::card("Failure rate", html! {}, self.plot(top, |it| format!("{it}%"), marks, describe))
    }

    pub fn latency(&self) -> Markup {
        let top = ceiling(self.columns.iter().filter_map(mean_ms));
        let (mut line, mut is_drawing) = (String::new(), false);
        for (at, mean) in self.columns.iter().map(mean_ms).enumerate() {
            if let Some(mean) = mean {
                let (x, y) = ((at as f64 + 0.5) * COLUMN, HEIGHT - scale(mean, top));
                line += &format!("{}{x} {y:.1}h0", if is_drawing { 'L' } else { 'M' });
            }
            is_drawing = mean.is_some();
        }
        let describe = |tally: &Tally| {
            let [mean, slowest] =
                [mean_ms(tally).unwrap_or(0), tally.slowest_ms.into()].map(text::milliseconds);
            format!("mean {mean}, slowest {slowest}")
        };
        let plot = self.plot(top, text::milliseconds, html! { path.line d=(line) {} }, describe);
        parts::card("Mean response time", html! {}, plot)
    }

    fn plot(
        &self,
        top: u64,
        label: fn(u64) -> String,
        marks: Markup,
        describe: fn(&Tally) -> String,
    ) -> Markup {
        let count = self.columns.len() as u32;
        let format = if (self.step * count).as_secs() > 86_400 { "%b %-d" } else { "%H:%M" };
        let width = f64::from(count) * COLUMN;
        html! {
            .chart {
                .scale aria-hidden="true" { @for value in [top, top / 2, 0] { span { (label(value)) } } }
                svg viewBox={ "0 0 " (width) " " (HEIGHT) } preserveAspectRatio="none" role="group" {
                    path.grid d={ @for y in [0.0, HEIGHT / 2.0, HEIGHT] { "M0 " (y) "H" (width) } } {}
                    (marks)
                    @for (at, tally) in (0..).zip(&self.columns).filter(|(_, tally)| attempts(tally) > 0) {
                        rect.column role="img" x=(f64::from(at) * COLUMN) width=(COLUMN) height=(HEIGHT) {
                            title {
                                (text::formatted(self.start + self.step * at, "%b %-d, %H:%M UTC: "))
                                (describe(tally))
                            }
                        }
                    }
                }
                .axis aria-hidden="true" {
                    @for quarter in 0..4 {
                        span { (text::formatted(self.start + self.step * count * quarter / 4, format)) }
                    }
                }
            }
        }
    }
}

pub fn attempts(tally: &Tally) -> u64 {
    tally.succeeded + tally.failed
}

pub fn mean_ms(tally: &Tally) -> Option<u64> {
    tally.total_ms.checked_div(attempts(tally))
}

/// A round number, with a whole half, that none of the values is above.
fn ceiling(values: impl Iterator<Item = u64>) -> u64 {
    let most = values.max().unwrap_or(0).max(1);
    let unit = 10u64.pow(most.ilog10());
    let round = [1, 2, 3, 4, 6, 8, 10].map(|times| times * unit);
    round.into_iter().find(|top| *top >= most && top.is_multiple_of(2)).unwrap_or(most)
}

fn scale(value: u64, top: u64) -> f64 {
    if value == 0 { 0.0 } else { (value as f64 / top as f64 * HEIGHT).max(THINNEST) }
}

fn bar(class: &str, at: usize, base: f64, height: f64) -> Markup {
    html! {
        @if height > 0.0 {
            rect class=(class) x=(at as f64 * COLUMN + 1.5) y=(format!("{:.1}", HEIGHT - base - height))
                width=(COLUMN - 3.0) height=(format!("{height:.1}")) {}
        }
    }
}
