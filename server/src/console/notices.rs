//! What an action has to say on the page that it leads to. Each notice is shown once.
//!
//! They wait here, in memory, so that a new secret is never in a URL or a cookie, and so that reloading a page
//! neither repeats the action nor shows the secret again.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use maud::Markup;
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

const LIFE: Duration = Duration::from_secs(60);
const KEPT: usize = 1024;

#[derive(Default)]
pub struct Notices(Mutex<VecDeque<Notice>>);

struct Notice {
    session: String,
    address: String,
    left_at: Instant,
    content: Markup,
}

impl Notices {
    pub fn leave(&self, session: &str, address: &str, content: Markup) {
        let (session, address) = (session.to_owned(), address.to_owned());
        let mut notices = self.0.lock();
        if notices.len() == KEPT {
            notices.pop_front();
        }
        notices.push_back(Notice { session, address, left_at: Instant::now(), content });
    }

    pub fn take(&self, session: &str, address: &str) -> Option<Markup> {
        let mut notices = self.0.lock();
        notices.retain(|notice| notice.left_at.elapsed() < LIFE);
        let is_for =
            |it: &Notice| it.address == address && it.session.as_bytes().ct_eq(session.as_bytes()).into();
        let at = notices.iter().position(is_for)?;
        notices.remove(at).map(|notice| notice.content)
    }
}
