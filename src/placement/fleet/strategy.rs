//! How each strategy chooses among workers with the same score.

use std::cmp::Ordering;

use super::WorkerState;
use crate::placement::Strategy;

impl Strategy {
    /// Orders two workers, the better one first. `round_robin` and `random` hold all equal, and the ranking picks one.
    pub(super) fn compare(self, left: &WorkerState, right: &WorkerState) -> Ordering {
        let available = |worker: &WorkerState| (worker.free.amount("cpu"), worker.free.amount("memory"));
        match self {
            Self::MostFreeSlots => right.free.slots.cmp(&left.free.slots),
            Self::Pack => left.free.slots.cmp(&right.free.slots),
            Self::LeastLoaded => left.running.cmp(&right.running),
            Self::MostAvailable => available(right).cmp(&available(left)),
            Self::LeastRecentlyUsed => left.recency.cmp(&right.recency),
            Self::MostRecentlyUsed => right.recency.cmp(&left.recency),
            Self::RoundRobin | Self::Random => Ordering::Equal,
        }
    }
}
