//! The reference planner's claims and reservations.

use std::cmp::Reverse;

use super::{Count, Round, by_amount, needs, size};
use crate::{
    ids::JobId,
    placement::{
        tests::invariants::{is_plain, share_a_rack},
        *,
    },
};

impl Round<'_> {
    pub(super) fn claim(&mut self, job: JobId, shape: &Shape, home: Option<WorkerSpec>, has_waited_long: bool) {
        let (workers, home_id) = (self.database.workers.clone(), home.as_ref().map(|home| home.id));
        let may_claim = match workers.iter().any(|worker| worker.holds_name() && worker.prefetch > 0) {
            true => !is_plain(shape),
            false => has_waited_long && (size(shape) > 1 || shape.slots > 1 || !shape.resources.is_empty()),
        };
        if !may_claim
            || !self.has_rack(shape, home.as_ref(), |worker| self.seats(worker, shape, Count::Nothing))
            || self.claims.iter().any(|(claimed, on)| claimed == shape && (on.is_none() || *on == home_id))
        {
            return;
        }
        self.claims.push((shape.clone(), home_id));
        for worker in workers.iter().filter(|worker| size(shape) > 1 || home_id.is_none_or(|home| home == worker.id)) {
            if self.lacks_only_slots(worker, shape) {
                self.closed.push(worker.id);
            }
        }
        if !has_waited_long {
            return;
        }
        let in_rack_of = |first| Vec::from_iter(workers.iter().filter(|it| share_a_rack(first, it, shape)));
        let mut racks = Vec::from_iter(home.as_ref().map_or(&workers[..], std::slice::from_ref).iter().map(in_rack_of));
        racks.dedup();
        let choices = racks.iter().filter_map(|rack| self.reserve_among(rack, shape, home.as_ref()));
        let nearest = choices.min_by_key(|(distance, members)| {
            (*distance, members.iter().any(|it| self.is_overloaded(it)), members[0].name.clone())
        });
        self.claimants.insert(job, self.database.queued[&job].clone());
        nearest.into_iter().flat_map(|(_, members)| members).for_each(|worker| self.reserve(job, shape, worker.id));
    }

    /// The sum of the members' distances from having room, and the worker of each.
    fn reserve_among(
        &self,
        workers: &[&WorkerSpec],
        shape: &Shape,
        home: Option<&WorkerSpec>,
    ) -> Option<(i128, Vec<WorkerSpec>)> {
        let (mut total, mut members, mut next) = (0, Vec::new(), home);
        while members.len() < size(shape) {
            let offer =
                |worker: &WorkerSpec| self.seats(worker, shape, Count::Reserved).min(size(shape) - members.len());
            let distance = |worker: &WorkerSpec| -> i128 {
                let share = |(resource, need): (Option<&str>, i128)| {
                    let need = need * offer(worker) as i128;
                    let missing = need - self.usable(worker, shape, resource, offer(worker)).max(0);
                    if missing > 0 { 1 + missing * 1_000_000 / need } else { 0 }
                };
                needs(shape).map(share).sum()
            };
            let unused = workers.iter().copied().filter(|worker| !members.contains(*worker));
            let nearest = unused.min_by_key(|it| (Reverse(offer(it)), distance(it), self.is_overloaded(it), &it.name));
            let worker = next.take().or(nearest).filter(|worker| offer(worker) > 0)?;
            total += distance(worker) * offer(worker) as i128;
            members.extend(vec![worker.clone(); offer(worker)]);
        }
        Some((total, members))
    }

    fn lacks_only_slots(&self, worker: &WorkerSpec, shape: &Shape) -> bool {
        let unheld = |resource| {
            self.left(worker, resource, Count::Everything) + self.left(worker, resource, Count::Nothing)
                - self.left(worker, resource, Count::Reserved)
        };
        self.seats(worker, shape, Count::Nothing) > 0
            && self.database.load_on(worker).seats(shape) > 0
            && by_amount(shape, worker).skip(1).all(|(resource, need)| unheld(resource) >= need)
    }
}
