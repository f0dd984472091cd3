//! The memory that attempts may use, split so that slow destinations cannot take what healthy ones need.

use std::collections::VecDeque;

use foldhash::HashMap;

use crate::model::delivery::LaneId;
use crate::model::parcel::Parcel;
use crate::model::tenant::TenantNo;

const SMALL_WEIGHT: usize = Parcel::OVERHEAD + (64 << 10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// For lanes whose last attempt was answered quickly. What it lends comes back soon.
    Quick,
    /// One parcel for any lane that holds none, unless its last attempt timed out.
    First,
    /// For everything else: new lanes beyond their first parcel, slow ones and dead ones.
    Slow,
}

impl Class {
    pub const ALL: [Self; 3] = [Self::Quick, Self::First, Self::Slow];

    /// Its share of the whole, in twelfths.
    fn twelfths(self) -> usize {
        match self {
            Self::Quick => 4,
            Self::First => 5,
            Self::Slow => 3,
        }
    }
}

/// One class's budget, in bytes of parcel weight. Lanes that wait for it take turns, tenant by tenant.
#[derive(Debug)]
pub struct Pool {
    class: Class,
    capacity: usize,
    /// The least that a parcel is charged, which is what bounds their number.
    least_cost: usize,
    used: usize,
    tenants: HashMap<TenantNo, Share>,
    /// The tenants that have lanes waiting.
    turns: VecDeque<TenantNo>,
    /// The lane whose turn it is does not fit yet, so nobody may slip past it.
    blocked: bool,
}

#[derive(Debug, Default)]
struct Share {
    used: usize,
    /// Each with the least that is worth giving it.
    waiting: VecDeque<(LaneId, usize)>,
}

impl Pool {
    pub fn new(class: Class, total: usize, total_parcels: usize) -> Self {
        let capacity = total / 12 * class.twelfths();
        Self {
            class,
            capacity,
            least_cost: total / total_parcels,
            used: 0,
            tenants: HashMap::default(),
            turns: VecDeque::new(),
            blocked: false,
        }
    }

    /// What a parcel of this weight is charged.
    pub fn cost(&self, weight: usize) -> usize {
        weight.max(self.least_cost)
    }

    /// Whether a parcel of this weight may ask here at all. Large bodies get only half of [`Class::First`].
    pub fn takes(&self, weight: usize) -> bool {
        self.class != Class::First || weight <= SMALL_WEIGHT || self.used + weight <= self.capacity / 2
    }

    /// The most that one tenant can ever hold, which leaves a quarter for the others.
    pub fn tenant_capacity(&self) -> usize {
        self.capacity / 4 * 3
    }

    /// What the tenant could take now.
    pub fn available(&self, tenant: TenantNo) -> usize {
        let used = self.tenants.get(&tenant).map_or(0, |share| share.used);
        (self.capacity - self.used).min(self.tenant_capacity() - used)
    }

    /// Whether a lane may take `weight` without waiting for a turn.
    pub fn is_open(&self, tenant: TenantNo, weight: usize) -> bool {
        let queued = self.tenants.get(&tenant).is_some_and(|share| !share.waiting.is_empty());
        !self.blocked && !queued && self.cost(weight) <= self.available(tenant)
    }

    pub fn take(&mut self, tenant: TenantNo, weight: usize) {
        self.used += weight;
        self.tenants.entry(tenant).or_default().used += weight;
    }

    pub fn give_back(&mut self, tenant: TenantNo, weight: usize) {
        self.used -= weight;
        self.tenants.entry(tenant).or_default().used -= weight;
    }

    pub fn wait(&mut self, lane: LaneId, least: usize) {
        let waiting = &mut self.tenants.entry(lane.tenant).or_default().waiting;
        if waiting.is_empty() {
            self.turns.push_back(lane.tenant);
        }
        waiting.push_back((lane, least));
    }

    /// The next waiting lane, if there is room for it.
    pub fn next_turn(&mut self) -> Option<LaneId> {
        self.blocked = false;
        let (free, tenant_capacity) = (self.capacity - self.used, self.tenant_capacity());
        for _ in 0..self.turns.len() {
            let share = self.tenants.get_mut(self.turns.front()?)?;
            let (lane, least) = *share.waiting.front()?;
            if share.used + least > tenant_capacity {
                self.turns.rotate_left(1);
                continue;
            }
            self.blocked = least > free;
            if self.blocked {
                return None;
            }
            share.waiting.pop_front();
            self.turns.pop_front();
            if !share.waiting.is_empty() {
                self.turns.push_back(lane.tenant);
            }
            return Some(lane);
        }
        None
    }

    /// Drops the tenant's entry if it holds nothing.
    pub fn tidy(&mut self, tenant: TenantNo) {
        if self.tenants.get(&tenant).is_some_and(|share| share.used == 0 && share.waiting.is_empty()) {
            self.tenants.remove(&tenant);
        }
    }

    #[cfg(test)]
    pub fn used(&self) -> usize {
        self.used
    }
}
