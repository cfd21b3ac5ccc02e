//! The workers of a pool, and the indexes that find the best one for a shape.
//!
//! | Module | Holds |
//! |---|---|
//! | `worker_state_manager`, `change_log` | all workers; every change to one passes through here |
//! | `worker_state` | one worker, and whether a job fits on it |
//! | `room`, `size` | slots and resources; what a worker has when it is empty |
//! | `request`, `device_units` | what a job asks of a device, and what is taken of each unit |
//! | `catalog`, `racks` | which workers match a shape, and which of those a gang may combine |
//! | `ranking`, `strategy` | the best matching worker with room |

mod catalog;
mod change_log;
mod device_units;
pub mod racks;
mod ranking;
mod request;
mod room;
mod size;
mod strategy;
mod worker_state;
mod worker_state_manager;

pub use ranking::Ranking;
pub use request::{Device, UnitSize};
pub use room::Room;
pub use size::Size;
pub use strategy::Cost;
pub use worker_state::{Horizon, WorkerState, seat_all};
pub use worker_state_manager::{News, WorkerStateManager};

/// A worker's place in the [`WorkerStateManager`]. It is used again once the worker is forgotten.
pub type WorkerKey = u32;

/// A set of [`WorkerKey`]s.
pub type WorkerSet = roaring::RoaringBitmap;
