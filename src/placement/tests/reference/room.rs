//! The reference planner's count of what a worker has room for.

use super::{Count, Round, by_amount, size};
use crate::placement::{
    tests::invariants::{is_plain, may_run, share_a_rack},
    *,
};

impl Round<'_> {
    /// The slots, or the thousandths of a resource, that a worker has left.
    pub(super) fn left(&self, worker: &WorkerSpec, resource: Option<&str>, count: Count) -> i128 {
        let amount = |slots: u32, resources: &Resources| match resource {
            None => i128::from(slots),
            Some(name) => resources.get(name).map_or(0, |amount| amount.0),
        };
        let held = self.database.charged_to(worker).filter(|_| count == Count::Everything);
        let reserved = self.reserved.iter().filter(|(on, ..)| *on == worker.id && count != Count::Nothing);
        let reserved = reserved.map(|(_, job, _)| &self.claimants[job].spec.shape);
        let reserved = reserved.chain(self.held_on(worker.id).filter(|_| count != Count::Nothing));
        amount(worker.slots, &worker.resources)
            - held.map(|held| amount(held.slots, &held.resources)).sum::<i128>()
            - reserved.map(|shape| amount(shape.slots, &shape.resources)).sum::<i128>()
    }

    pub(super) fn running(&self, worker: &WorkerSpec) -> i128 {
        self.database.charged_to(worker).count() as i128
    }

    pub(super) fn is_overloaded(&self, worker: &WorkerSpec) -> bool {
        worker.overloaded && self.running(worker) > 0
    }

    pub(super) fn seats(&self, worker: &WorkerSpec, shape: &Shape, count: Count) -> usize {
        let may_wait = count == Count::Everything && is_plain(shape) && may_run(worker, shape);
        if may_wait && !self.is_overloaded(worker) && self.has_extra_slot(worker) {
            return 1;
        }
        self.own_seats(worker, shape, count)
    }

    pub(super) fn own_seats(&self, worker: &WorkerSpec, shape: &Shape, count: Count) -> usize {
        if !may_run(worker, shape) || (count == Count::Everything && self.is_overloaded(worker)) {
            return 0;
        }
        let seats = by_amount(shape, worker).map(|(resource, need)| self.left(worker, resource, count).max(0) / need);
        (seats.min().unwrap() as usize).min(self.load(worker, count).seats(shape)).min(if shape.gang_spread {
            1
        } else {
            size(shape)
        })
    }

    pub(super) fn has_free_slot(&self, worker: &WorkerSpec) -> bool {
        self.left(worker, None, Count::Everything) > 0
    }

    fn has_extra_slot(&self, worker: &WorkerSpec) -> bool {
        self.left(worker, None, Count::Everything) + i128::from(worker.prefetch) > 0
            && self.held_on(worker.id).next().is_none()
            && !self.closed.contains(&worker.id)
            && self.reserved.iter().all(|(on, ..)| *on != worker.id)
            && self.database.charged_to(worker).all(|held| held.slots == 1 && held.worker == worker.id)
    }

    /// Whether the rack of this worker, or else any rack, has a seat for every member.
    pub(super) fn has_rack(
        &self,
        shape: &Shape,
        around: Option<&WorkerSpec>,
        seats: impl Fn(&WorkerSpec) -> usize,
    ) -> bool {
        let workers = &self.database.workers;
        let holds = |first| {
            workers.iter().filter(|it| share_a_rack(first, it, shape)).map(&seats).sum::<usize>() >= size(shape)
        };
        match (around, &shape.gang_within) {
            (None, Some(_)) => workers.iter().any(holds),
            _ => around.or(workers.first()).is_some_and(holds),
        }
    }
}
