//! The reference planner's choice of workers for a job that has room.

use std::cmp::Reverse;

use super::{Count, Round, size};
use crate::{
    ids::{JobId, WorkerId},
    placement::{
        tests::invariants::{meets, share_a_rack},
        *,
    },
};

impl Round<'_> {
    /// The worker of each member. The first is one of `homes`, if there are any.
    pub(super) fn seat(&mut self, job: JobId, shape: &Shape, homes: Vec<WorkerSpec>) -> Vec<WorkerSpec> {
        let failed_on = self.database.failed_on.get(&job).and_then(|name| self.database.live(name)).map(|it| it.id);
        let mut workers = self.database.workers.clone();
        let others =
            |workers: &[WorkerSpec]| Vec::from_iter(workers.iter().map(|it| it.id).filter(|id| Some(*id) != failed_on));
        let all = |workers: &[WorkerSpec]| Vec::from_iter(workers.iter().map(|it| it.id));
        let mut next = match &homes[..] {
            [home] => home.clone(),
            [] if shape.gang_within.is_some() => {
                let (allowed, preferred) =
                    (self.in_racks(shape, &all(&workers)), self.in_racks(shape, &others(&workers)));
                self.choose(shape, &workers, &allowed, &preferred, None)
            }
            [] => self.choose(shape, &workers, &all(&workers), &others(&workers), None),
            _ => self.choose(shape, &homes, &all(&homes), &others(&homes), None),
        };
        let mut members = Vec::new();
        loop {
            let seats = self.seats(&next, shape, Count::Everything).min(size(shape) - members.len());
            members.extend(vec![next.clone(); seats]);
            if members.len() == size(shape) {
                return members;
            }
            workers.retain(|worker| worker.id != next.id && share_a_rack(worker, &next, shape));
            next = self.choose(shape, &workers, &all(&workers), &others(&workers), Some(&next.name));
        }
    }

    /// Those of the workers that have room for the gang together with those in their rack.
    fn in_racks(&self, shape: &Shape, workers: &[WorkerId]) -> Vec<WorkerId> {
        let seats =
            |it: &WorkerSpec| if workers.contains(&it.id) { self.seats(it, shape, Count::Everything) } else { 0 };
        workers.iter().copied().filter(|&id| self.has_rack(shape, Some(self.database.worker(id)), seats)).collect()
    }

    /// The best worker that is allowed or, if that is not preferred, the best preferred one that scores as well.
    fn choose(
        &mut self,
        shape: &Shape,
        among: &[WorkerSpec],
        allowed: &[WorkerId],
        preferred: &[WorkerId],
        previous: Option<&String>,
    ) -> WorkerSpec {
        // One by one, so that the strategy `random` draws as often as it does in the planner.
        let mut best_of = |wanted: &[WorkerId]| {
            let mut left = among.to_vec();
            loop {
                let best = self.best(shape, &left, previous)?;
                if wanted.contains(&best.id) {
                    return Some(best);
                }
                left.retain(|worker| worker.id != best.id);
            }
        };
        let best = best_of(allowed).unwrap();
        let other = if preferred.contains(&best.id) { None } else { best_of(preferred) };
        other.filter(|other| self.merit(other, shape) == self.merit(&best, shape)).unwrap_or(best)
    }

    /// The best of those of the workers that have room.
    pub(super) fn best(
        &mut self,
        shape: &Shape,
        among: &[WorkerSpec],
        previous: Option<&String>,
    ) -> Option<WorkerSpec> {
        let strategy = self.database.settings.queue(&shape.queue).strategy;
        let cost = |worker: &WorkerSpec| {
            let free = |resource| self.left(worker, resource, Count::Everything);
            let recency = worker.last_assignment.map_or(0, |assignment| i64::from(assignment).into());
            let by_strategy = match strategy {
                Strategy::MostFreeSlots => (-free(None), 0),
                Strategy::Pack => (free(None), 0),
                Strategy::LeastLoaded => (self.running(worker), 0),
                Strategy::MostAvailable => (-free(Some("cpu")), -free(Some("memory"))),
                Strategy::LeastRecentlyUsed => (recency, 0),
                Strategy::MostRecentlyUsed => (-recency, 0),
                Strategy::RoundRobin | Strategy::Random => (0, 0),
                Strategy::BestFit => (0, self.left_over(worker, shape)),
                Strategy::LeastFragmenting => (self.newly_stranded(worker, shape), self.left_over(worker, shape)),
            };
            (Reverse(self.merit(worker, shape)), by_strategy)
        };
        let mut tied = among.to_vec();
        tied.retain(|worker| self.seats(worker, shape, Count::Everything) > 0);
        let least = tied.iter().map(cost).min()?;
        tied.retain(|worker| cost(worker) == least);
        tied.sort_by(|left, right| left.name.cmp(&right.name));
        let previous = previous.or(self.memory.cursors.get(&shape.queue));
        let index = match strategy {
            Strategy::Random => self.rng.u32(..tied.len() as u32) as usize,
            Strategy::RoundRobin => tied.iter().position(|worker| Some(&worker.name) > previous).unwrap_or(0),
            _ => 0,
        };
        Some(tied.swap_remove(index))
    }

    pub(super) fn merit(&self, worker: &WorkerSpec, shape: &Shape) -> (bool, i64) {
        let met = shape.prefers.iter().filter(|it| meets(&it.selector, worker));
        (self.has_free_slot(worker), met.map(|it| it.weight).sum())
    }
}
