//! Which delivery goes next. A state machine: it is given the time and what has happened, and it says what
//! to do and when to ask again.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::lane::{Hold, Lane, Loan};
use super::pool::{Class, Pool};
use crate::model::attempt::Attempt;
use crate::model::delivery::LaneId;
use crate::model::id::Seq;
use crate::model::limits;
use crate::model::parcel::Parcel;
use crate::model::time::Tick;
use crate::model::webhook::Pace;
use crate::store::{Change, Load, Next};

/// The most that one load may bring: enough for the largest message.
const LOAD_WEIGHT: usize = 2 * limits::MESSAGE_BYTES;
/// A lane that has to wait does so for this many parcels, since a load of one costs nearly as much.
const LOAD_PARCELS: usize = 16;
/// With less, a tenant's share of the smallest pool could not hold one load.
const LEAST_BUDGET: usize = 6 * LOAD_WEIGHT;

#[derive(Debug)]
pub enum Action {
    /// Make an attempt, then call [`Scheduler::finish`] and report it to the store.
    Send(Parcel),
    Load(Load),
}

pub struct Scheduler {
    lanes: HashMap<LaneId, Lane>,
    pools: [Pool; Class::ALL.len()],
    timers: BTreeSet<(Tick, LaneId)>,
    actions: Vec<Action>,
}

impl Scheduler {
    /// At most `max_attempts` parcels are ever held, and fewer if their bodies are large.
    pub fn new(max_attempts: usize) -> Self {
        let budget = (max_attempts * Parcel::OVERHEAD).max(LEAST_BUDGET);
        let pools = Class::ALL.map(|class| Pool::new(class, budget));
        Self { lanes: HashMap::default(), pools, timers: BTreeSet::new(), actions: Vec::new() }
    }

    /// Takes in one of the store's announcements, in their order. `pace` tells how a lane is set now.
    pub fn apply(&mut self, change: Change, now: Tick, pace: impl Fn(LaneId) -> Option<Pace>) {
        let id = change.lane();
        let lane = self.lanes.entry(id).or_insert_with(|| Lane { pace: pace(id), ..Lane::default() });
        let mut turn = Turn { id, lane, pools: &mut self.pools, now };
        match change {
            Change::Fresh(parcel) => turn.offer(parcel),
            Change::Loaded { parcels, next, .. } => turn.receive(parcels, next),
            Change::Moved { delivery, due, .. } => {
                turn.drop_ready(|parcel| parcel.delivery == delivery);
                turn.lane.note_moved(due, now);
            }
            Change::Settled { delivery, due, .. } => {
                turn.lane.held.remove(&delivery);
                turn.lane.note_moved(due, now);
            }
            Change::Reconfigured(_) => {
                turn.drop_ready(|_| true);
                (turn.lane.pace, turn.lane.on_disk) = (pace(id), None);
                turn.lane.pace.into_iter().for_each(|pace| turn.lane.manners.adopt(pace, now));
                turn.lane.note_due(now);
            }
        }
        turn.lane.last_active = now;
        self.serve(id, now);
    }

    /// Ends a [`Action::Send`]. Without an `attempt` none was made, and the delivery is as it was.
    pub fn finish(&mut self, id: LaneId, delivery: Seq, attempt: Option<&Attempt>, now: Tick) {
        let Some(lane) = self.lanes.get_mut(&id) else { return };
        let Some(Hold::Flying(loan)) = lane.held.remove(&delivery) else { return };
        self.pools[loan.class as usize].give_back(id.tenant, loan.weight);
        lane.flying -= 1;
        match attempt {
            Some(attempt) => {
                lane.held.insert(delivery, Hold::Settling);
                let demand = !lane.ready.is_empty() || lane.loading.is_some() || !lane.is_caught_up(now);
                lane.pace.into_iter().for_each(|pace| lane.manners.learn(attempt, pace, demand));
            }
            None => lane.note_due(now),
        }
        self.serve(id, now);
    }

    /// Runs the timers that are due, gives waiting lanes their turns, and returns all that is to be done.
    pub fn poll(&mut self, now: Tick) -> Vec<Action> {
        while let Some(&(_, id)) = self.timers.first().filter(|(at, _)| *at <= now) {
            self.timers.pop_first();
            let Some(lane) = self.lanes.get_mut(&id) else { continue };
            lane.timer = None;
            if lane.is_idle() && lane.forget_at() <= now {
                self.lanes.remove(&id);
                self.pools.iter_mut().for_each(|pool| pool.tidy(id.tenant));
            } else {
                self.serve(id, now);
            }
        }
        for class in Class::ALL {
            while let Some(id) = self.pools[class as usize].next_turn() {
                let lane = self.lanes.get_mut(&id).expect("a lane that is waiting is not forgotten");
                lane.waiting_for[class as usize] = false;
                self.actions
                    .extend(Turn { id, lane, pools: &mut self.pools, now }.load(class).map(Action::Load));
                self.serve(id, now);
            }
        }
        std::mem::take(&mut self.actions)
    }

    /// When to call [`Scheduler::poll`] again, if nothing happens before then.
    pub fn next_deadline(&self) -> Option<Tick> {
        self.timers.first().map(|(at, _)| *at)
    }

    /// Starts what the lane can, lines it up for more, and sets its timer.
    fn serve(&mut self, id: LaneId, now: Tick) {
        let Some(lane) = self.lanes.get_mut(&id) else { return };
        while let Some(pace) = lane.pace.filter(|pace| lane.flying < lane.manners.window(*pace))
            && let Some(parcel) = lane.ready.pop_front()
        {
            if let Some(hold) = lane.held.get_mut(&parcel.delivery)
                && let Hold::Ready(loan) = *hold
            {
                *hold = Hold::Flying(loan);
            }
            lane.flying += 1;
            lane.manners.spend_token(pace, now);
            self.actions.push(Action::Send(parcel));
        }
        if let Some(next) = lane.wants_load(now) {
            for class in Class::ALL {
                if lane.may_use(class)
                    && self.pools[class as usize].takes(next.weight)
                    && !std::mem::replace(&mut lane.waiting_for[class as usize], true)
                {
                    self.pools[class as usize].wait(id, ask(lane, class, next, LOAD_PARCELS, now).1);
                }
            }
        }
        // A timer that is too early is left as it is: waking once for nothing is cheaper than moving it.
        if let Some(at) = lane.deadline(now).filter(|at| lane.timer.is_none_or(|set| *at < set)) {
            if let Some(set) = lane.timer.replace(at) {
                self.timers.remove(&(set, id));
            }
            self.timers.insert((at, id));
        }
    }

    /// Lanes in memory, and the weight that they hold.
    #[cfg(test)]
    pub fn footprint(&self) -> (usize, usize) {
        (self.lanes.len(), self.pools.iter().map(Pool::used).sum())
    }
}

/// How many parcels, up to `most`, a lane would load from `class` now, and what they might weigh.
fn ask(lane: &Lane, class: Class, next: Next, most: usize, now: Tick) -> (usize, usize) {
    if class == Class::First {
        return (1, next.weight.max(Parcel::OVERHEAD + 4096));
    }
    let parcels = lane.room(now).min(most);
    (parcels, parcels.saturating_mul(next.weight.max(lane.usual_weight) + 512).min(LOAD_WEIGHT))
}

/// One lane, with the pools that it borrows from.
struct Turn<'a> {
    id: LaneId,
    lane: &'a mut Lane,
    pools: &'a mut [Pool; Class::ALL.len()],
    now: Tick,
}

impl Turn<'_> {
    /// Keeps a new delivery if it can go straight away, and otherwise leaves it on disk.
    fn offer(&mut self, parcel: Parcel) {
        if self.lane.loading.is_some() {
            // It was committed before that load will have run, so the load will see it.
            return;
        }
        let (lane, weight) = (&mut *self.lane, parcel.weight());
        let open = |class: &Class| {
            lane.may_use(*class) && self.pools[*class as usize].is_open(self.id.tenant, weight)
        };
        match Class::ALL
            .into_iter()
            .find(open)
            .filter(|_| lane.is_caught_up(self.now) && lane.room(self.now) > 0)
        {
            Some(class) => self.keep(parcel, class),
            None => {
                lane.usual_weight = weight;
                lane.note_on_disk(Next { due: self.now, weight });
            }
        }
    }

    /// Uses a turn at `class`, if the lane still has a use for it.
    fn load(&mut self, class: Class) -> Option<Load> {
        let pool = &mut self.pools[class as usize];
        let next = self
            .lane
            .wants_load(self.now)
            .filter(|next| self.lane.may_use(class) && pool.takes(next.weight))?;
        let (max_parcels, weight) = ask(self.lane, class, next, usize::MAX, self.now);
        let weight =
            Some(weight.min(pool.available(self.id.tenant))).filter(|weight| *weight >= next.weight)?;
        pool.take(self.id.tenant, weight);
        (self.lane.loading, self.lane.on_disk) = (Some(Loan { class, weight }), None);
        Some(Load {
            lane: self.id,
            held: self.lane.held.keys().copied().collect(),
            max_parcels,
            max_weight: weight,
        })
    }

    fn receive(&mut self, parcels: Vec<Parcel>, next: Option<Next>) {
        let Some(loan) = self.lane.loading.take() else { return };
        self.pools[loan.class as usize].give_back(self.id.tenant, loan.weight);
        for parcel in parcels {
            if self.lane.room(self.now) == 0 {
                // The window shrank, or the lane was closed, while the load was under way.
                self.lane.note_on_disk(Next { due: self.now, weight: parcel.weight() });
                return;
            }
            self.keep(parcel, loan.class);
        }
        // What was noted during the load is about deliveries that it passed over, and still stands.
        next.into_iter().for_each(|next| self.lane.note_on_disk(next));
    }

    fn keep(&mut self, parcel: Parcel, class: Class) {
        let weight = parcel.weight();
        self.pools[class as usize].take(self.id.tenant, weight);
        self.lane.held.insert(parcel.delivery, Hold::Ready(Loan { class, weight }));
        self.lane.usual_weight = weight;
        self.lane.ready.push_back(parcel);
    }

    fn drop_ready(&mut self, stale: impl Fn(&Parcel) -> bool) {
        self.lane.ready.retain(|parcel| {
            if stale(parcel)
                && let Some(Hold::Ready(loan)) = self.lane.held.remove(&parcel.delivery)
            {
                self.pools[loan.class as usize].give_back(self.id.tenant, loan.weight);
            }
            !stale(parcel)
        });
    }
}
