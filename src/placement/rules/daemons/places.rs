//! Where the replicas go that a daemon lacks.

use std::{cmp::Reverse, sync::Arc};

use super::{copy::DaemonCopy, pass::Fit, review::Review};
use crate::placement::{
    DaemonReason, Strategy,
    fleet::{Ranking, WorkerKey, WorkerSet},
};

/// How far the search for places has come.
struct Search {
    /// How many copies still have none.
    left: usize,
    /// The workers that are wanted for a copy and have none.
    vacant: Vec<(Fit, WorkerKey)>,
    /// The best of the places that were looked at, apart from those where a copy has started.
    soonest: Option<Fit>,
}

impl Search {
    fn workers_with(&self, wanted: Fit) -> impl Iterator<Item = WorkerKey> {
        self.vacant.iter().filter(move |(fit, _)| *fit == wanted).map(|&(_, worker)| worker)
    }

    fn consider(&mut self, fit: Fit) {
        self.soonest = Some(self.soonest.map_or(fit, |soonest| soonest.min(fit)));
    }

    fn reason_for_no_place(&self) -> DaemonReason {
        let reasons = [
            (Fit::Contested, DaemonReason::Busy),
            (Fit::OnceReady, DaemonReason::NotReady),
            (Fit::Never, DaemonReason::TooLarge),
        ];
        let occurs = |fit| self.soonest == Some(fit) || self.workers_with(fit).next().is_some();
        reasons.into_iter().find(|&(fit, _)| occurs(fit)).map_or(DaemonReason::NoWorker, |(_, reason)| reason)
    }
}

impl Review<'_, '_> {
    /// Starts copies or makes room for them, in the best places first. Says whether any is on its way.
    pub(super) fn find_places(
        &mut self,
        lacking: usize,
        replicas: usize,
        copies: &mut [DaemonCopy],
        leaving: &[DaemonCopy],
        taken: &WorkerSet,
    ) -> bool {
        let mut search = self.begin_search(lacking, taken);
        search.left -= self.start_on_best(lacking, search.workers_with(Fit::Now).collect());
        self.keep_places_of(leaving, &mut search);
        if search.left == 0 {
            return true;
        }
        self.findings.unplaced = search.left as u32;
        self.awaits_room |= search.soonest.is_some_and(|fit| fit <= Fit::Contested);

        // A copy that was missing from the start holds up a roll-out only while some worker could take it.
        let has_no_place = leaving.is_empty() && search.soonest.is_none_or(|fit| fit == Fit::Never);
        let may_replace = search.left == lacking && (copies.len() >= replicas || has_no_place);
        if may_replace && self.replace_in_place(replicas, copies, &mut search) {
            return true;
        }
        self.keep_room_where_jobs_end(&search) || search.left < lacking
    }

    fn begin_search(&self, lacking: usize, taken: &WorkerSet) -> Search {
        let vacant = self.pass.fleet.catalog().matching(&self.daemon.shape) - taken;
        let vacant = vacant.iter().filter(|&worker| self.daemon.is_wanted_on(&self.pass.fleet[worker].spec));
        let vacant: Vec<_> = vacant.map(|worker| (self.pass.fit(worker, &self.terms.need), worker)).collect();
        let soonest = vacant.iter().map(|&(fit, _)| fit).filter(|&fit| fit != Fit::Now).min();
        Search { left: lacking, vacant, soonest }
    }

    /// Keeps the room of copies that are stopping for those that are lacking.
    fn keep_places_of(&mut self, leaving: &[DaemonCopy], search: &mut Search) {
        for copy in leaving {
            if search.left == 0 || !self.belongs(copy) {
                continue;
            }
            let fit = self.pass.fit_in_place(copy, &self.terms.need);
            search.consider(fit);
            if fit <= Fit::OnceJobsEnd {
                self.keep_place(copy);
                self.findings.hosts.insert(copy.worker);
                search.left -= 1;
            }
        }
    }

    /// Begins to replace an outdated copy where it is, if the service can spare it. Says whether it did.
    fn replace_in_place(&mut self, replicas: usize, copies: &mut [DaemonCopy], search: &mut Search) -> bool {
        if copies.iter().any(|copy| self.is_on_trial(copy)) {
            return false;
        }
        let Some((fit, next)) = self.next_to_replace(copies) else { return false };
        let is_moving = copies.iter().any(|copy| self.must_move(copy));
        // The new version may be what took its worker away.
        let has_lost_one = copies.len() < replicas.min(self.daemon.copies_before as usize);
        if (is_moving || has_lost_one) && copies[next].is_up() {
            return false;
        }
        search.consider(fit);
        if !self.replace(&mut copies[next], fit) {
            return false;
        }
        self.findings.unplaced -= u32::from(fit == Fit::Now && copies.len() >= replicas);
        if fit != Fit::Now {
            self.note_fit(fit, copies[next].worker);
        }
        true
    }

    /// Withholds room on the best workers that have it once jobs end, and says whether there are any.
    fn keep_room_where_jobs_end(&mut self, search: &Search) -> bool {
        let mut later: Vec<_> = search.workers_with(Fit::OnceJobsEnd).collect();
        later.sort_by_cached_key(|&worker| (Reverse(self.score(worker)), self.pass.fleet.rank(worker)));
        for &worker in later.iter().take(search.left) {
            self.kept.push(self.pass.keep_room(worker, &self.terms.need));
            self.note(DaemonReason::Busy, Some(worker));
        }
        if later.len() < search.left {
            self.note(search.reason_for_no_place(), None);
        }
        !later.is_empty()
    }

    /// Chooses as for jobs of the daemon's queue, and says how many copies it started.
    fn start_on_best(&mut self, most: usize, with_room: WorkerSet) -> usize {
        let (count, queue) = (most.min(with_room.len() as usize), &self.terms.queue);
        if count == 0 {
            return 0;
        }
        let strategy = match self.pass.settings.queue(queue).strategy {
            // It weighs by the jobs that wait, and a copy outlasts those.
            Strategy::LeastFragmenting => Strategy::BestFit,
            strategy => strategy,
        };
        let mut ranking = Ranking::new(Arc::new(self.daemon.shape.clone()), strategy, with_room, self.pass.fleet);
        self.pass.packer.appraise(&mut ranking, self.pass.fleet);
        for _ in 0..count {
            let best = ranking.best(self.pass.cursors.previous(queue), self.pass.rng, self.pass.fleet);
            let worker = best.expect("each of the workers has room");
            ranking.set_aside(worker, self.pass.fleet);
            if strategy == Strategy::RoundRobin {
                self.pass.cursors.advance(queue, &self.pass.fleet[worker].name);
            }
            self.pass.start(self.daemon, self.terms, worker);
            self.findings.hosts.insert(worker);
            self.note(DaemonReason::Starting, Some(worker));
        }
        count
    }
}
