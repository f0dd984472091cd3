//! One page of a list.

use super::id::Seq;
use super::limits;
use super::problem::{Problem, excerpt};
use super::time::Timestamp;

#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub limit: usize,
    /// The last item of the page before.
    pub cursor: Option<Seq>,
    pub ascending: bool,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<Seq>,
}

impl Default for Window {
    fn default() -> Self {
        Self { limit: limits::PAGE_DEFAULT, cursor: None, ascending: false, since: None, until: None }
    }
}

impl Window {
    /// Reads what [`Page::next_cursor`] wrote.
    pub fn parse_cursor(text: &str) -> Result<Seq, Problem> {
        let seq = Seq::from_str_radix(text, 16).ok().filter(|_| text.len() == 16);
        seq.ok_or_else(|| {
            Problem::invalid(
                "cursor",
                format_args!("is {:?}; use the `next_cursor` of a page", excerpt(text)),
            )
        })
    }

    pub fn covers(&self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| since <= time) && self.until.is_none_or(|until| time < until)
    }

    /// Pages a collection that is in memory, given oldest first with each item's place and time.
    pub fn select<T>(&self, items: impl DoubleEndedIterator<Item = (Seq, Timestamp, T)>) -> Page<T> {
        let past_cursor = |seq| self.cursor.is_none_or(|at| if self.ascending { seq > at } else { seq < at });
        let wanted = items.filter(|(seq, time, _)| past_cursor(*seq) && self.covers(*time));
        let mut found: Vec<_> = match self.ascending {
            true => wanted.take(self.limit + 1).collect(),
            false => wanted.rev().take(self.limit + 1).collect(),
        };
        let more = found.len() > self.limit;
        found.truncate(self.limit);
        let next = found.last().filter(|_| more).map(|(seq, ..)| *seq);
        Page { items: found.into_iter().map(|(.., item)| item).collect(), next }
    }
}

impl<T> Page<T> {
    pub fn next_cursor(&self) -> Option<String> {
        self.next.map(|seq| format!("{seq:016x}"))
    }

    pub fn try_map<U, E>(self, convert: impl FnMut(T) -> Result<U, E>) -> Result<Page<U>, E> {
        Ok(Page { items: self.items.into_iter().map(convert).collect::<Result<_, E>>()?, next: self.next })
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next: self.next }
    }
}
