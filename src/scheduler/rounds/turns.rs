//! Which pools get a round before the feed is read again, so that many busy pools keep no other waiting.
//!
//! Pools that keep up with their jobs stand in one line, and those with a backlog in another. Both lines move in every
//! pass, so a job that arrives in a quiet pool waits for a few rounds, and not for one in every pool.

use crate::{
    placement::{Micros, Plan},
    scheduler::mirror::Pools,
};

/// Of each line.
pub(super) const COMMITS_PER_PASS: usize = 4;

/// What a pool's last committed round says about its next.
#[derive(Default)]
pub(crate) struct Turn {
    planned_at: Micros,
    /// It placed a job that the round before it had left.
    has_backlog: bool,
}

impl Turn {
    pub(super) fn taken(&mut self, plan: &Plan, planned_at: Micros) {
        *self = Self { planned_at, has_backlog: plan.jobs().any(|job| job.ready_at < self.planned_at) };
    }
}

/// The pools that are due a round. In each line, the one that has gone longest without comes first.
pub(super) fn lines(pools: &Pools, now: Micros) -> [Vec<String>; 2] {
    let is_due = |revisit_at: Option<Micros>| revisit_at.is_some_and(|at| at <= now);
    let mut due = Vec::from_iter(pools.0.iter().filter(|(_, pool)| !pool.is_planned || is_due(pool.revisit_at)));
    due.sort_by_key(|(_, pool)| pool.turn.planned_at);
    [false, true].map(|has_backlog| {
        due.iter().filter(|(_, pool)| pool.turn.has_backlog == has_backlog).map(|(name, _)| (*name).clone()).collect()
    })
}
