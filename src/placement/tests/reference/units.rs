//! The reference planner's choice of units, and of the size that quotas count a share by.

use std::cmp::Reverse;

use super::{Count, Round, needs};
use crate::{
    ids::{JobId, WorkerId},
    placement::{
        tests::{
            harness::database::Queued,
            plain_rules::units::{self, Load, ONE},
        },
        *,
    },
};

impl Round<'_> {
    pub(super) fn load<'a>(&'a self, worker: &'a WorkerSpec, count: Count) -> Load<'a> {
        let reserved = self.reserved.iter().filter(|(on, ..)| *on == worker.id);
        let reserved = reserved.map(|(_, job, units)| (&self.claimants[job].spec.shape.resources, units.clone()));
        Load {
            worker,
            held: self.database.charged_to(worker).filter(|_| count == Count::Everything).collect(),
            withheld: reserved.chain(self.units_held_on(worker.id)).filter(|_| count != Count::Nothing).collect(),
        }
    }

    /// The units of each member in turn. Empty if none takes any.
    pub(super) fn pick_units(&self, shape: &Shape, workers: &[WorkerId]) -> Vec<Devices> {
        self.pick_units_by(Strategy::default(), shape, workers)
    }

    pub(super) fn pick_units_by(&self, strategy: Strategy, shape: &Shape, workers: &[WorkerId]) -> Vec<Devices> {
        let mut all = Vec::new();
        for members in workers.chunk_by(|left, right| left == right) {
            let mut load = self.load(self.database.worker(members[0]), Count::Everything);
            for earlier in 0..members.len() {
                let units = match strategy {
                    Strategy::LeastFragmenting => self.least_stranding_units(&load, shape, earlier),
                    _ => load.pick(shape),
                };
                all.push(units.clone());
                load.withheld.push((&shape.resources, units));
            }
        }
        if all.iter().all(Devices::is_empty) { Vec::new() } else { all }
    }

    pub(super) fn has_units(&self, shape: &Shape, workers: &[WorkerId], devices: &[Devices]) -> bool {
        let named = |member: usize| devices.get(member).cloned().unwrap_or_default();
        workers.iter().enumerate().all(|(member, &worker)| {
            let mut load = self.load(self.database.worker(worker), Count::Everything);
            let before = (0..member).filter(|&earlier| workers[earlier] == worker);
            load.withheld.extend(before.map(|earlier| (&shape.resources, named(earlier))));
            load.has_room_on(shape, &named(member))
        })
    }

    /// Reserves one member's room: on the units that lack the least, then the fullest, then the last.
    pub(super) fn reserve(&mut self, job: JobId, shape: &Shape, id: WorkerId) {
        let worker = self.database.worker(id);
        let units = self.load(worker, Count::Everything).pick_by(shape, |device, unit, free, share| {
            let nearness = ((share - free).max(0) * ONE * ONE / share, free, Reverse(unit));
            (share <= self.load(worker, Count::Reserved).free(device)[unit]).then_some(nearness)
        });
        self.reserved.push((id, job, units));
    }

    /// How much of an amount so many members could use now.
    pub(super) fn usable(&self, worker: &WorkerSpec, shape: &Shape, resource: Option<&str>, members: usize) -> i128 {
        let left = self.left(worker, resource, Count::Everything);
        let is_of = |device: &str| {
            resource == Some(device)
                || resource == Some(&format!("{device}.memory")) && worker.device_memory.contains_key(device)
        };
        let Some((device, count)) = units::asked(&shape.resources, worker).find(|(device, _)| is_of(device)) else {
            return left;
        };
        let (is_memory, need) = (resource != Some(device), needs(shape).find(|(name, _)| *name == resource).unwrap().1);
        let free = self.load(worker, Count::Everything).free(device).into_iter().enumerate();
        let free = free.filter_map(|(unit, free)| Some((unit, free, units::share_on(shape, worker, device, unit)?)));
        let mut free: Vec<_> = free.collect();
        if units::amount(&shape.resources, device) >= 1000 {
            free.sort_by_key(|&(_, free, _)| Reverse(free));
            let emptiest = free.iter().take(count * members).map(|(_, free, _)| free * 1000 / ONE);
            return if is_memory { need * members as i128 } else { left.min(emptiest.sum()) };
        }
        let seats: i128 = free.iter().map(|(_, free, share)| free / share).sum();
        let nearest = free.iter().min_by_key(|(_, free, share)| Reverse(free % share * ONE * ONE / share));
        let whole = |unit| if is_memory { units::size(worker, device, unit).unwrap().0 } else { 1000 };
        seats * need + nearest.map_or(0, |&(unit, free, share)| free % share * whole(unit) / ONE)
    }

    pub(super) fn ways(&self, queued: &Queued) -> Vec<Queued> {
        let ways = units::ways(&queued.spec.shape, &self.database).into_iter();
        ways.map(|shape| Queued { spec: ClassSpec { shape, ..queued.spec.clone() }, ..queued.clone() }).collect()
    }

    /// A job, kept to the smallest units on which it passes no quota.
    pub(super) fn in_allowed_way(&self, job: JobId, queued: &Queued) -> Queued {
        let ways = self.ways(queued);
        ways.iter().find(|way| !self.lacks_quota(job, &way.spec)).unwrap_or(&ways[0]).clone()
    }
}
