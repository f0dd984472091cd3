//! What is known of one busy destination. Its backlog stays on disk.

use std::collections::VecDeque;
use std::time::Duration;

use foldhash::HashMap;

use super::manners::{Manners, Standing};
use super::pool::Class;
use crate::model::id::Seq;
use crate::model::parcel::Parcel;
use crate::model::time::Tick;
use crate::model::webhook::Pace;
use crate::store::Next;

/// How long an idle lane keeps what it has learnt of its destination.
const REMEMBER: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub struct Lane {
    /// `None` while nothing may go out.
    pub pace: Option<Pace>,
    pub manners: Manners,
    /// Parcels waiting for a place in the window.
    pub ready: VecDeque<Parcel>,
    pub flying: usize,
    /// Every delivery that is ready, in flight, or waiting for its outcome to be synced. None of them can be
    /// taken up again, which is why a delivery never has two attempts at once.
    pub held: HashMap<Seq, Hold>,
    /// The soonest that something on disk may be due. Never later than the truth.
    pub on_disk: Option<Next>,
    /// What is set aside for the load under way.
    pub loading: Option<Loan>,
    /// The weight of the last parcel, as a guess at the next ones.
    pub usual_weight: usize,
    pub waiting_for: [bool; Class::ALL.len()],
    pub timer: Option<Tick>,
    pub last_active: Tick,
}

#[derive(Clone, Copy, Debug)]
pub enum Hold {
    Ready(Loan),
    Flying(Loan),
    Settling,
}

/// Weight taken from a pool.
#[derive(Clone, Copy, Debug)]
pub struct Loan {
    pub class: Class,
    pub weight: usize,
}

impl Lane {
    /// How many more parcels the lane has a use for now.
    pub fn room(&self, now: Tick) -> usize {
        let Some(pace) = self.pace else { return 0 };
        let window = self.manners.window(pace);
        let room = match self.manners.standing {
            // The next starts only once the last outcome is synced.
            _ if pace.ordered => usize::from(self.held.is_empty()),
            // A quick lane reads ahead, so that its window does not drain while it waits for the store.
            Standing::Quick => (4 * window).saturating_sub(self.ready.len() + self.flying),
            Standing::Unproven | Standing::TimedOut => window.saturating_sub(self.ready.len() + self.flying),
        };
        room.min(self.manners.tokens(pace, now).saturating_sub(self.ready.len()))
    }

    /// Whether the lane may draw on `class`.
    pub fn may_use(&self, class: Class) -> bool {
        let (standing, empty) = (self.manners.standing, self.ready.is_empty() && self.flying == 0);
        match class {
            Class::Quick => standing == Standing::Quick,
            Class::First => standing != Standing::TimedOut && empty,
            Class::Slow => standing != Standing::Quick,
        }
    }

    /// Whether a new delivery would be next in line, with nothing on disk to go before it.
    pub fn is_caught_up(&self, now: Tick) -> bool {
        self.on_disk.is_none_or(|next| next.due > now && !self.is_ordered())
    }

    /// The delivery at the head of the disk's line, if it is time to load it.
    pub fn wants_load(&self, now: Tick) -> Option<Next> {
        let low = self.pace.is_some_and(|pace| self.ready.len() <= self.manners.window(pace));
        self.on_disk.filter(|next| next.due <= now && low && self.loading.is_none() && self.room(now) > 0)
    }

    pub fn note_on_disk(&mut self, next: Next) {
        if self.pace.is_some() && self.on_disk.is_none_or(|known| next.due < known.due) {
            self.on_disk = Some(next);
        }
    }

    pub fn note_due(&mut self, due: Tick) {
        self.note_on_disk(Next { due, weight: Parcel::OVERHEAD });
    }

    /// Takes in a delivery's new due time. In an ordered lane, it may also have been holding others back.
    pub fn note_moved(&mut self, due: Option<Tick>, now: Tick) {
        if let Some(due) = if self.is_ordered() { Some(now) } else { due } {
            self.note_due(due);
        }
    }

    fn is_ordered(&self) -> bool {
        self.pace.is_some_and(|pace| pace.ordered)
    }

    pub fn is_idle(&self) -> bool {
        self.held.is_empty()
            && self.on_disk.is_none()
            && self.loading.is_none()
            && !self.waiting_for.contains(&true)
    }

    /// When the lane must be looked at again, if nothing else happens first.
    pub fn deadline(&self, now: Tick) -> Option<Tick> {
        match (self.on_disk, self.pace) {
            (Some(next), _) if next.due > now => Some(next.due),
            (Some(_), Some(pace)) if self.manners.tokens(pace, now) == 0 => {
                Some(self.manners.next_token(pace, now))
            }
            _ => self.is_idle().then(|| self.forget_at()),
        }
    }

    pub fn forget_at(&self) -> Tick {
        (self.last_active + REMEMBER).max(self.manners.paid_at())
    }
}
