//! The workers of a pool, and the indexes that find the best one for a shape.

mod catalog;
mod change_log;
mod device_units;
mod ranking;
mod room;
mod strategy;
mod worker_state;
mod worker_state_manager;

pub use ranking::Ranking;
pub use room::{Room, Size};
pub use worker_state::{Horizon, WorkerState};
pub use worker_state_manager::{News, WorkerStateManager};

/// A worker's place in the [`WorkerStateManager`]. It is used again once the worker is forgotten.
pub type WorkerKey = u32;

/// A set of [`WorkerKey`]s.
pub type WorkerSet = roaring::RoaringBitmap;
