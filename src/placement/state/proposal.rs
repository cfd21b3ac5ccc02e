//! Keeping or taking back what a round decided.

use super::PoolState;
use crate::{
    ids::AssignmentId,
    placement::{Micros, Plan, QueueItem, backlog::ClassKey},
};

/// The jobs that a round took from the backlog, in order.
pub type Proposal = Vec<(ClassKey, QueueItem)>;

impl PoolState {
    /// Keeps a plan that the database accepted at `at`, numbering its placements from `first`.
    ///
    /// Its daemons' starts and stops come back through [`put_worker`](Self::put_worker) and [`hold`](Self::hold).
    ///
    /// # Panics
    ///
    /// If the call before this one was not the one that returned `plan`.
    pub fn apply(&mut self, plan: &Plan, first: AssignmentId, at: Micros) {
        let jobs = self.proposal.take().filter(|jobs| jobs.len() == plan.jobs().count());
        let jobs = jobs.expect("a plan is applied right after it was made");
        for daemon in self.running.keep_planned(first, at, &mut self.fleet) {
            self.wake_after(&daemon);
        }
        self.limits.keep(at);
        self.homes.keep();
        self.cursors.keep();
        self.precedence.keep();
        self.held_rooms.keep();
        self.backlog.turns.keep();
        if !jobs.is_empty() {
            for class in self.backlog.record_taken(jobs.into_iter().map(|(class, _)| class)) {
                self.forget_class(class);
            }
        }
    }

    /// Takes back the latest plan, unless it was applied.
    pub(in crate::placement) fn withdraw(&mut self) {
        let Some(jobs) = self.proposal.take() else { return };
        for ended in self.running.withdraw_planned(&mut self.fleet) {
            self.wake_after(&ended);
        }
        for (class, item) in jobs.into_iter().rev() {
            self.backlog.put_back(class, item);
        }
        self.homes.undo(&mut self.backlog);
        self.limits.undo();
        self.cursors.undo();
        self.precedence.undo();
        self.held_rooms.undo();
        self.backlog.turns.undo(&mut self.backlog.order);
    }
}
