//! Plain types and pure rules. Nothing here does I/O or reads a clock: `now` is an argument.

pub mod alert;
pub mod answer;
pub mod attempt;
pub mod delivery;
pub mod display;
pub mod event;
pub mod health;
pub mod id;
pub mod job;
pub mod key;
pub mod limits;
pub mod matching;
pub mod paging;
pub mod parcel;
pub mod policy;
pub mod problem;
pub mod replay;
pub mod signing;
pub mod source;
pub mod stats;
pub mod tenant;
pub mod time;
pub mod webhook;
pub mod wire;
