//! Moving parcels into and out of a lane, with what it borrows from the pools kept in step.

use super::lane::{Hold, Lane, Loan};
use super::pool::{Class, Pool};
use crate::model::delivery::LaneId;
use crate::model::limits;
use crate::model::parcel::Parcel;
use crate::model::time::Tick;
use crate::store::{Load, Next};

/// The most that one load may bring: enough for the largest message.
pub const LOAD_WEIGHT: usize = 2 * limits::MESSAGE_BYTES;
/// A lane that has to wait does so for this many parcels, since a load of one costs nearly as much.
const LOAD_PARCELS: usize = 16;
/// Asked for on top of a guess at a parcel's weight, so that a slightly larger one still fits.
const LEEWAY: usize = 2048;

pub struct Turn<'a> {
    pub id: LaneId,
    pub lane: &'a mut Lane,
    pub pools: &'a mut [Pool; Class::ALL.len()],
    pub now: Tick,
}

impl Turn<'_> {
    /// Keeps a new delivery if it can go straight away, and otherwise leaves it on disk.
    pub fn offer(&mut self, parcel: Parcel) {
        if self.lane.loading.is_some() {
            // It was committed before that load will have run, so the load will see it.
            return;
        }
        let weight = parcel.weight();
        let open =
            |class: &Class| self.may_ask(*class, weight) && self.pool(*class).is_open(self.id.tenant, weight);
        let wanted = self.lane.is_caught_up(self.now) && self.lane.room(self.now) > 0;
        match Class::ALL.into_iter().filter(|_| wanted).find(open) {
            Some(class) => self.keep(parcel, class),
            None => {
                self.lane.usual_weight = weight;
                self.lane.note_on_disk(Next { due: self.now, weight });
            }
        }
    }

    /// If the lane has something to load, it waits at every pool that it may use.
    pub fn line_up(&mut self) {
        let Some(next) = self.lane.wants_load(self.now) else { return };
        for class in Class::ALL {
            if self.may_ask(class, next.weight) && !self.lane.waiting_for[class as usize] {
                self.lane.waiting_for[class as usize] = true;
                let (_, least) = self.wish(class, next, LOAD_PARCELS);
                self.pools[class as usize].wait(self.id, least);
            }
        }
    }

    /// Uses a turn at `class`, if the lane still has a use for it.
    pub fn load(&mut self, class: Class) -> Option<Load> {
        let next = self.lane.wants_load(self.now).filter(|next| self.may_ask(class, next.weight))?;
        let ((parcels, wish), pool) = (self.wish(class, next, usize::MAX), &mut self.pools[class as usize]);
        let weight =
            Some(wish.min(pool.available(self.id.tenant))).filter(|it| *it >= pool.cost(next.weight))?;
        pool.take(self.id.tenant, weight);
        (self.lane.loading, self.lane.on_disk) = (Some(Loan { class, weight }), None);
        let (held, max_parcels) =
            (self.lane.held.keys().copied().collect(), parcels.min(weight / pool.cost(0)));
        Some(Load { lane: self.id, held, max_parcels, max_weight: weight })
    }

    pub fn receive(&mut self, parcels: Vec<Parcel>, next: Option<Next>) {
        let Some(Loan { class, weight }) = self.lane.loading.take() else { return };
        self.pools[class as usize].give_back(self.id.tenant, weight);
        for parcel in parcels {
            let (pool, weight) = (self.pool(class), parcel.weight());
            // The window may have shrunk, or the lane closed, while the load was under way.
            if self.lane.room(self.now) == 0 || pool.cost(weight) > pool.available(self.id.tenant) {
                return self.lane.note_on_disk(Next { due: self.now, weight });
            }
            self.keep(parcel, class);
        }
        // What was noted during the load is about deliveries that it passed over, and still stands.
        next.into_iter().for_each(|next| self.lane.note_on_disk(next));
    }

    pub fn drop_ready(&mut self, stale: impl Fn(&Parcel) -> bool) {
        self.lane.ready.retain(|parcel| {
            if stale(parcel)
                && let Some(Hold::Ready(loan)) = self.lane.held.remove(&parcel.delivery)
            {
                self.pools[loan.class as usize].give_back(self.id.tenant, loan.weight);
            }
            !stale(parcel)
        });
    }

    fn keep(&mut self, parcel: Parcel, class: Class) {
        let weight = self.pool(class).cost(parcel.weight());
        self.pools[class as usize].take(self.id.tenant, weight);
        self.lane.held.insert(parcel.delivery, Hold::Ready(Loan { class, weight }));
        self.lane.usual_weight = parcel.weight();
        self.lane.ready.push_back(parcel);
    }

    /// How many parcels, up to `most`, the lane would load from `class` now, and what they might cost.
    fn wish(&self, class: Class, next: Next, most: usize) -> (usize, usize) {
        let (parcels, each) = match class {
            Class::First => (1, next.weight),
            _ => (self.lane.room(self.now).min(most), next.weight.max(self.lane.usual_weight)),
        };
        (parcels, (parcels * self.pool(class).cost(each + LEEWAY)).min(LOAD_WEIGHT))
    }

    fn may_ask(&self, class: Class, weight: usize) -> bool {
        self.lane.may_use(class) && self.pool(class).takes(weight)
    }

    fn pool(&self, class: Class) -> &Pool {
        &self.pools[class as usize]
    }
}
