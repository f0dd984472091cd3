//! Which delivery goes next. A state machine: it is given the time and what has happened, and it says what
//! to do and when to ask again.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::lane::{Hold, Lane};
use super::pool::{Class, Pool};
use super::turn::{LOAD_WEIGHT, Turn};
use crate::model::attempt::Attempt;
use crate::model::delivery::LaneId;
use crate::model::id::Seq;
use crate::model::parcel::Parcel;
use crate::model::time::Tick;
use crate::model::webhook::Pace;
use crate::store::{Change, Load};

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
        let pools = Class::ALL.map(|class| Pool::new(class, budget, max_attempts));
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
        Turn { id, lane, pools: &mut self.pools, now }.line_up();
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
