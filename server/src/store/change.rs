//! What the store tells the dispatcher, and what it is told back. Changes are announced only once synced.

use foldhash::HashSet;

use crate::model::attempt::Outcome;
use crate::model::delivery::LaneId;
use crate::model::id::Seq;
use crate::model::parcel::Parcel;
use crate::model::time::Tick;

#[derive(Clone, Debug)]
pub enum Change {
    /// A new delivery that is due now. The dispatcher may keep it, or load it later.
    Fresh(Parcel),
    /// A delivery is due at another time, or never. Any parcel of it that has not been sent is stale.
    Moved { lane: LaneId, delivery: Seq, due: Option<Tick> },
    /// The outcome of an attempt has been recorded.
    Settled { lane: LaneId, delivery: Seq, due: Option<Tick> },
    /// The lane's pace or status may have changed, and it may have deliveries on disk.
    Reconfigured(LaneId),
    /// The answer to a [`Load`], with the delivery that it stopped at.
    Loaded { lane: LaneId, parcels: Vec<Parcel>, next: Option<Next> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Next {
    pub due: Tick,
    pub weight: usize,
}

/// Asks for the deliveries at the head of a lane that are due.
#[derive(Clone, Debug)]
pub struct Load {
    pub lane: LaneId,
    /// Those that the dispatcher holds already.
    pub held: HashSet<Seq>,
    pub max_parcels: usize,
    pub max_weight: usize,
}

/// An attempt that has been made.
#[derive(Clone, Debug)]
pub struct Report {
    pub lane: LaneId,
    pub delivery: Seq,
    /// Which of the webhook's URLs it went to.
    pub url_version: Option<Seq>,
    pub outcome: Outcome,
}

impl Change {
    pub fn lane(&self) -> LaneId {
        match self {
            Self::Fresh(Parcel { lane, .. })
            | Self::Moved { lane, .. }
            | Self::Settled { lane, .. }
            | Self::Reconfigured(lane)
            | Self::Loaded { lane, .. } => *lane,
        }
    }
}
