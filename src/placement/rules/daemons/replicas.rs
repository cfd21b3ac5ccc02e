//! Keeps so many copies of a daemon, and moves or replaces them without taking the service down.
//!
//! A copy is *old* if it is outdated or has to leave its worker. Its successor runs beside it as a *spare* until it can be
//! relied on. Then there is one copy too many, and the old one goes.

use std::cmp::Reverse;

use super::{
    copy::{DaemonCopy, Stage},
    pass::Fit,
    review::Review,
};
use crate::placement::{
    Condition, DaemonReason,
    fleet::{WorkerKey, WorkerSet},
};

impl Review<'_, '_> {
    pub fn keep_replicas(&mut self, replicas: usize, with_runs: &WorkerSet) {
        self.findings.wanted = replicas as u32;
        let all = self.copies(with_runs);
        let mut taken = WorkerSet::from_iter(all.iter().filter(|copy| copy.stage != Stage::Vacant).map(|it| it.worker));
        let (mut copies, mut leaving) = (Vec::new(), Vec::new());
        for mut copy in all {
            if copy.is_running() && !copy.is_up() && self.must_move(&copy) {
                self.pass.stop_copy(&mut copy);
            }
            match copy.stage {
                Stage::Leaving => leaving.push(copy),
                _ if self.counts(&copy) => copies.push(copy),
                Stage::Resting(_, until) if until <= self.pass.now => _ = taken.remove(copy.worker),
                _ => {}
            }
        }
        for mut copy in self.take_surplus(replicas, &mut copies).into_iter().filter(DaemonCopy::is_running) {
            self.pass.stop_copy(&mut copy);
            leaving.push(copy);
        }
        leaving.sort_unstable_by_key(|copy| self.pass.fleet.rank(copy.worker));
        leaving.iter().for_each(|copy| self.note(DaemonReason::Stopping, Some(copy.worker)));
        copies.iter().for_each(|copy| self.restart_or_keep_place(copy));

        let lacking = self.lacking(replicas, &copies);
        let is_stuck = lacking > 0 && !self.find_places(lacking, replicas, &mut copies, &leaving, &taken);
        if is_stuck || copies.iter().any(|copy| self.is_on_trial(copy) && copy.keeps_failing()) {
            self.give_up_moves(&mut copies);
        }
    }

    /// Whether a copy runs, has run for good, or will start again where it is.
    fn counts(&self, copy: &DaemonCopy) -> bool {
        let fit = || if self.belongs(copy) { self.pass.fit(copy.worker, &self.terms.need) } else { Fit::Never };
        match copy.stage {
            Stage::Leaving | Stage::Vacant => false,
            Stage::Finished | Stage::GivenUp => self.belongs(copy),
            Stage::Resting(_, until) if until <= self.pass.now => fit() == Fit::Now,
            Stage::Resting(..) | Stage::Ending => fit() <= Fit::OnceJobsEnd,
            _ => true,
        }
    }

    pub(super) fn must_move(&self, copy: &DaemonCopy) -> bool {
        self.pass.fleet[copy.worker].spec.condition == Condition::Draining || !(copy.is_outdated || self.belongs(copy))
    }

    fn is_old(&self, copy: &DaemonCopy) -> bool {
        copy.is_outdated || !self.belongs(copy)
    }

    /// Whether it is a new copy that cannot be relied on yet.
    pub(super) fn is_on_trial(&self, copy: &DaemonCopy) -> bool {
        !self.is_old(copy) && copy.doubt().is_some()
    }

    /// Takes out the copies beyond the count and the spares: first those that are not up, then old ones.
    fn take_surplus(&self, replicas: usize, copies: &mut Vec<DaemonCopy>) -> Vec<DaemonCopy> {
        if copies.len() <= replicas {
            return Vec::new();
        }
        let count = |test: &dyn Fn(&DaemonCopy) -> bool| copies.iter().filter(|copy| test(copy)).count();
        let proven = count(&|copy| !self.is_old(copy) && copy.doubt().is_none());
        let allowed = count(&|copy| self.must_move(copy)).max(count(&|copy| self.is_old(copy)).min(1));
        let mut spares = allowed.min(replicas.saturating_sub(proven));
        copies.sort_by_cached_key(|copy| Reverse(self.worth(copy)));
        let mut places = replicas;
        let has_place = |copy: &DaemonCopy| {
            let left = if spares > 0 && self.is_on_trial(copy) { &mut spares } else { &mut places };
            left.checked_sub(1).map(|fewer| *left = fewer).is_some()
        };
        let (mut staying, surplus): (Vec<_>, _) = copies.iter().copied().partition(has_place);
        staying.sort_unstable_by_key(|copy| self.pass.fleet.rank(copy.worker));
        *copies = staying;
        surplus
    }

    /// Of two copies, the one with the greater worth stays.
    fn worth(&self, copy: &DaemonCopy) -> (bool, bool, bool, bool, bool, i64) {
        let is_proven = copy.doubt().is_none();
        let standing = if is_proven { !self.must_move(copy) } else { copy.is_up() };
        // A drained worker that falls silent no longer shows its drain, and its copy must not oust the successor.
        let is_heard = self.pass.fleet[copy.worker].spec.condition != Condition::Unhealthy;
        (is_proven, standing, !copy.is_outdated, copy.is_running(), is_heard, self.score(copy.worker))
    }

    pub(super) fn score(&self, worker: WorkerKey) -> i64 {
        let labels = &self.pass.fleet[worker].spec.labels;
        let met = self.daemon.shape.prefers.iter().filter(|preference| preference.selector.holds(labels));
        met.fold(0, |score, preference| score.saturating_add(preference.weight))
    }

    /// Restarts a copy that has ended, or keeps its room until then.
    fn restart_or_keep_place(&mut self, copy: &DaemonCopy) {
        if copy.stage != Stage::Finished && copy.stage != Stage::GivenUp {
            self.findings.hosts.insert(copy.worker);
        }
        match copy.stage {
            Stage::Resting(_, until) if until <= self.pass.now => self.pass.start(self.daemon, self.terms, copy.worker),
            Stage::Resting(..) | Stage::Ending => self.keep_place(copy),
            _ => {}
        }
        if let Some(doubt) = copy.doubt().filter(|_| !copy.is_outdated) {
            self.note(doubt, Some(copy.worker));
        }
    }

    /// How many more copies to start: those that are missing, a spare for each that must move, and one for a roll-out.
    fn lacking(&self, replicas: usize, copies: &[DaemonCopy]) -> usize {
        let moving = copies.iter().filter(|copy| self.must_move(copy)).count();
        let spares = moving.max(usize::from(copies.len() >= replicas && !copies.iter().any(|it| self.is_on_trial(it))));
        let new = copies.iter().filter(|copy| !self.is_old(copy)).count();
        (replicas + spares).saturating_sub(copies.len()).min(replicas.saturating_sub(new))
    }

    /// Lets drains finish for which no successor can be had, but keeps the last copy that is up.
    fn give_up_moves(&mut self, copies: &mut [DaemonCopy]) {
        let mut reliable = copies.iter().filter(|copy| copy.stage == Stage::Up).count();
        for copy in copies.iter_mut().filter(|copy| copy.is_up()) {
            let others = reliable - usize::from(copy.stage == Stage::Up);
            if self.must_move(copy) && others > 0 {
                self.pass.stop_copy(copy);
                reliable = others;
            }
        }
    }
}
