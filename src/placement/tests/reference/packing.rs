//! The reference planner's `best_fit` and `least_fragmenting`.

use std::{cmp::Reverse, collections::BTreeSet};

use super::{Count, Round, needs};
use crate::placement::{
    tests::{
        harness::database::Database,
        invariants::meets,
        plain_rules::units::{self, Load, ONE},
    },
    *,
};

/// Units are weighed in millionths.
const WHOLE: i128 = 1_000_000;

/// Requests with their weights. Histories have too few jobs for the planner to need a sample of those that run.
pub type Mix = Vec<(Shape, i128)>;

pub fn mix(database: &Database) -> Mix {
    let live = || database.workers.iter().filter(|worker| worker.holds_name());
    let taken = |shape: &Shape| {
        let devices = BTreeSet::from_iter(live().flat_map(|worker| worker.devices.keys()));
        let of_device = |device: &String| {
            let largest = live().filter_map(|worker| worker.device_memory.get(device)).flatten().max();
            let share = units::share(&shape.resources, device, largest.copied());
            units::amount(&shape.resources, device).max((share * 1000 + ONE - 1) / ONE)
        };
        Some(devices.into_iter().map(of_device).sum::<i128>()).filter(|&taken| taken > 0).map(|taken| taken.max(100))
    };
    let running = database.holdings.iter().filter(|held| held.daemon.is_none());
    let running = running.map(|held| &database.started[&held.job].spec.shape);
    let running = Vec::from_iter(running.filter_map(|shape| Some((shape, taken(shape)?))));
    assert!(running.len() <= 64, "the planner takes a sample of so many");
    let held: i128 = running.iter().map(|(_, taken)| taken).sum();
    let running = running.iter().map(|&(shape, _)| (shape.clone(), 1_000_000 * running.len() as i128 / held));

    let mut classes = BTreeSet::new();
    let mut firsts = Vec::from_iter(database.queued.values().filter(|queued| classes.insert(queued.class)));
    firsts.sort_by_key(|queued| Reverse(queued.spec.priority));
    let waiting = firsts.iter().filter_map(|it| Some((it.spec.shape.clone(), 1_000_000 / taken(&it.spec.shape)?)));
    running.chain(waiting.take(32)).collect()
}

fn free_units(load: &Load, device: &str) -> Vec<i128> {
    load.free(device).into_iter().map(|free| (free * WHOLE + ONE - 1) / ONE).collect()
}

fn share_on(shape: &Shape, worker: &WorkerSpec, device: &str, unit: usize) -> Option<i128> {
    units::share_on(shape, worker, device, unit).map(|share| share * WHOLE / ONE)
}

fn units_asked(shape: &Shape, worker: &WorkerSpec, device: &str) -> usize {
    units::asked(&shape.resources, worker).find(|(asked, _)| *asked == device).map_or(0, |(_, count)| count)
}

/// What is left of each unit once a job has those that `devices` names.
fn units_after(load: &Load, device: &str, shape: &Shape, devices: &Devices) -> Vec<i128> {
    let is_taken = |unit: usize| devices.get(device).is_some_and(|it| it.contains(&load.worker.devices[device][unit]));
    let after =
        |(unit, free)| free - if is_taken(unit) { share_on(shape, load.worker, device, unit).unwrap() } else { 0 };
    free_units(load, device).into_iter().enumerate().map(after).collect()
}

impl Round<'_> {
    /// Over the product of the most `cpu` and units that workers have.
    pub(super) fn left_over(&self, worker: &WorkerSpec, shape: &Shape) -> i128 {
        let live = || self.database.workers.iter().filter(|worker| worker.holds_name());
        let most_cpu = live().map(|it| units::amount(&it.resources, "cpu")).fold(1, i128::max);
        let most_gpus = live().filter_map(|it| it.devices.get("gpu")).map(Vec::len).fold(1, usize::max) as i128;
        let cpu = self.left(worker, Some("cpu"), Count::Everything) - units::amount(&shape.resources, "cpu");
        let load = self.load(worker, Count::Everything);
        let gpus = worker.devices.keys().flat_map(|device| units_after(&load, device, shape, &load.pick(shape)));
        cpu.max(0) * most_gpus * WHOLE + gpus.sum::<i128>() * most_cpu
    }

    /// How much more is stranded on a worker with one member of a job.
    pub(super) fn newly_stranded(&self, worker: &WorkerSpec, shape: &Shape) -> i128 {
        let load = self.load(worker, Count::Everything);
        let picked = self.least_stranding_units(&load, shape, 0);
        let growth = |device: &String| {
            self.stranded(worker, device, &units_after(&load, device, shape, &picked), shape, 1)
                - self.stranded(worker, device, &free_units(&load, device), shape, 0)
        };
        worker.devices.keys().map(growth).sum()
    }

    /// For a member that follows so many others on its worker. `load` has their units already.
    pub(super) fn least_stranding_units(&self, load: &Load, shape: &Shape, earlier: usize) -> Devices {
        load.pick_by(shape, |device, unit, free, share| {
            let stranded = || {
                let mut after = free_units(load, device);
                after[unit] -= share * WHOLE / ONE;
                self.stranded(load.worker, device, &after, shape, earlier + 1)
            };
            (share <= free).then(|| ((units_asked(shape, load.worker, device) == 1).then(stranded), free))
        })
    }

    /// Of a device with these free units, on a worker that has taken so many members of `placed`.
    fn stranded(&self, worker: &WorkerSpec, device: &str, free: &[i128], placed: &Shape, members: usize) -> i128 {
        let left = |resource: Option<&str>| {
            let taken = needs(placed).find(|(name, _)| *name == resource).map_or(0, |(_, need)| need);
            (self.left(worker, resource, Count::Everything) - taken * members as i128).max(0)
        };
        let of_kind = |shape: &Shape| {
            let (all, count) = (free.iter().sum::<i128>(), units_asked(shape, worker, device));
            let matches = worker.kinds.contains(&shape.kind)
                && worker.queues.as_ref().is_none_or(|queues| queues.contains(&shape.queue))
                && meets(&shape.requires, worker);
            if !matches || count == 0 {
                return 2 * all;
            }
            let shares = (0..free.len()).filter_map(|unit| Some((free[unit], share_on(shape, worker, device, unit)?)));
            let is_of_units = |name: &str| name == device || units::is_share(name, i128::MAX, worker);
            let ordinary = needs(shape).filter(|(name, _)| !name.is_some_and(is_of_units));
            let on_units = shares.clone().map(|(free, share)| free / share).sum::<i128>() / count as i128;
            let jobs = ordinary.map(|(name, need)| left(name) / need).fold(on_units, i128::min);
            if jobs == 0 {
                return 2 * all;
            }
            let in_reach: i128 = shares.clone().filter(|(free, share)| share <= free).map(|(free, _)| free).sum();
            let used = jobs * count as i128 * shares.map(|(_, share)| share).max().unwrap();
            (all - in_reach) + (all - used.min(in_reach))
        };
        self.mix.iter().map(|(shape, weight)| weight * of_kind(shape)).sum()
    }
}
