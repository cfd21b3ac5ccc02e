//! The planner: which job goes to which worker. It has no database, runtime or clock.
//!
//! | Module | Holds |
//! |---|---|
//! | `model` | what goes in and what comes out |
//! | `fleet` | the workers, and the indexes that find the best one for a shape |
//! | `backlog` | the waiting classes, in the order in which they are taken |
//! | `rules` | limits, stickiness, gangs, reservations and daemons |
//! | `round` | one pass over the backlog, which yields a [`Plan`] |
//! | `explain` | why a class waits |
//!
//! [`PoolState`] is the way in.

mod backlog;
mod draft;
mod explain;
mod fleet;
mod ledger;
mod model;
mod pool_state;
mod round;
mod rules;
mod sizing;
#[cfg(test)]
mod tests;

pub use model::*;
pub use pool_state::PoolState;
pub use sizing::{Load, Packing, WorkerTemplate};

/// A plan stops at this many assignments, which bounds the round's transaction. It exceeds the largest gang.
pub const MAX_PLACEMENTS: usize = 1_250;

type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;

/// A name that is copied often.
type Name = std::sync::Arc<str>;
