//! The planner: which job goes to which worker. It has no database, runtime or clock.
//!
//! | Module | Holds |
//! |---|---|
//! | `model` | what goes in and what comes out |
//! | `fleet` | the workers, whether a job fits on one, and the indexes that find the best |
//! | `running` | the open attempts, and what each holds |
//! | `backlog` | the waiting classes, in the order in which they are taken |
//! | `rules` | limits, quotas, stickiness, gangs, reservations, preemption and daemons |
//! | `state` | all of those for one pool: [`PoolState`], the way in |
//! | `round` | one pass over the backlog, which yields a [`Plan`] |
//! | `explain` | why a class waits |
//! | `sizing` | how many workers a provisioner needs |
//!
//! Each imports only from those above it. `docs/planner.md` follows a job through them.

mod backlog;
mod draft;
mod explain;
mod fleet;
mod model;
mod round;
mod rules;
mod running;
mod sizing;
mod state;
#[cfg(test)]
mod tests;

pub use explain::Explainer;
pub use model::*;
pub use sizing::{FleetOutline, PoolSnapshot, WaitingClass, WorkerTemplate};
pub use state::PoolState;

/// A plan stops at this many assignments, which bounds the round's transaction. It exceeds the largest gang.
pub const MAX_PLACEMENTS: usize = 1_250;

type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;

/// A name that is copied often.
type Name = std::sync::Arc<str>;
