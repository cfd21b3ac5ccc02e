//! The rules for the units of a device.

use std::collections::BTreeSet;

use crate::placement::{tests::harness::database::Database, *};

/// One unit. The sizes that the tests use divide it, so their shares are exact.
pub const ONE: i128 = 1000 * 720_720;

pub fn amount(resources: &Resources, name: &str) -> i128 {
    resources.get(name).map_or(0, |amount| amount.0)
}

fn memory(resources: &Resources, device: &str) -> i128 {
    amount(resources, &format!("{device}.memory"))
}

fn divide_up(dividend: i128, divisor: i128) -> i128 {
    (dividend + divisor - 1) / divisor
}

pub fn size(worker: &WorkerSpec, device: &str, unit: usize) -> Option<Quantity> {
    worker.device_memory.get(device).map(|sizes| sizes[unit])
}

/// What a job takes of each of its units, if those have this size.
pub fn share(resources: &Resources, device: &str, size: Option<Quantity>) -> i128 {
    let by_memory =
        size.filter(|&size| size != NO_UNIT).map_or(0, |size| divide_up(memory(resources, device) * ONE, size.0));
    (amount(resources, device).min(1000) * ONE / 1000).max(by_memory)
}

/// What a shape takes of a unit, if it may go there.
pub fn share_on(shape: &Shape, worker: &WorkerSpec, device: &str, unit: usize) -> Option<i128> {
    let size = size(worker, device, unit);
    let is_too_small = size.is_some() && size < shape.unit_memory.get(device).copied();
    Some(share(&shape.resources, device, size)).filter(|&share| share <= ONE && !is_too_small)
}

/// The devices of which a job takes units on a worker, each with how many. None will do for 1.5.
pub fn asked<'a>(resources: &'a Resources, worker: &'a WorkerSpec) -> impl Iterator<Item = (&'a String, usize)> {
    worker.devices.keys().filter_map(|device| match amount(resources, device) {
        0 if memory(resources, device) == 0 || !worker.device_memory.contains_key(device) => None,
        ..=1000 => Some((device, 1)),
        more => Some((device, if more % 1000 == 0 { more as usize / 1000 } else { usize::MAX })),
    })
}

/// Whether only the units can tell if there is room for this amount.
pub fn is_share(name: &str, amount: i128, worker: &WorkerSpec) -> bool {
    worker.devices.contains_key(name) && amount < 1000
        || name.strip_suffix(".memory").is_some_and(|device| worker.device_memory.contains_key(device))
}

/// The size of the smallest of these units, for each device whose memory a job asks for.
pub fn unit_memory(resources: &Resources, worker: &WorkerSpec, devices: &Devices) -> Resources {
    let smallest = |(device, held): (&String, &Vec<String>)| {
        let units = worker.devices[device].iter().enumerate().filter(|(_, unit)| held.contains(unit));
        let size = units.filter_map(|(unit, _)| size(worker, device, unit)).min()?;
        (memory(resources, device) > 0).then(|| (device.clone(), size))
    };
    devices.iter().filter_map(smallest).collect()
}

/// A worker, with what counts as taken on it.
#[derive(Clone)]
pub struct Load<'a> {
    pub worker: &'a WorkerSpec,
    pub held: Vec<&'a Holding>,
    /// For each member.
    pub withheld: Vec<(&'a Resources, Devices)>,
}

impl Load<'_> {
    /// What is left of each unit. It is below 0 where too much is taken.
    pub fn left(&self, device: &str) -> Vec<i128> {
        let names = &self.worker.devices[device];
        let left_of = |(unit, name): (usize, &String)| {
            let is_on = |devices: &Devices| devices.get(device).is_some_and(|units| units.contains(name));
            let here = |resources| share(resources, device, size(self.worker, device, unit));
            let held = self.held.iter().filter(|held| is_on(&held.devices)).map(|held| {
                here(&held.resources).max(share(&held.resources, device, held.unit_memory.get(device).copied()))
            });
            let withheld = self.withheld.iter().filter(|(_, on)| is_on(on)).map(|(resources, _)| here(resources));
            ONE - held.chain(withheld).sum::<i128>()
        };
        names.iter().enumerate().map(left_of).collect()
    }

    /// What a job may have of each unit. The last untouched ones stand for those that only earlier lives have names for.
    pub fn free(&self, device: &str) -> Vec<i128> {
        let mut free: Vec<_> = self.left(device).into_iter().map(|left| left.max(0)).collect();
        for _ in 0..self.unnamed(device) {
            match free.iter().rposition(|&free| free == ONE) {
                Some(unit) => free[unit] = 0,
                None => free.fill(0),
            }
        }
        free
    }

    fn unnamed(&self, device: &str) -> i128 {
        let held = || self.held.iter().filter(|held| held.worker != self.worker.id);
        let units = held().filter_map(|held| held.devices.get(device)).flatten();
        let renamed = BTreeSet::from_iter(units.filter(|unit| !self.worker.devices[device].contains(unit)));
        let ordinary = || held().filter(|held| !held.devices.contains_key(device)).map(|held| &held.resources);
        let smallest = self.worker.device_memory.get(device).and_then(|sizes| sizes.iter().min());
        let by_memory = smallest.map_or(0, |size| divide_up(ordinary().map(|it| memory(it, device)).sum(), size.0));
        renamed.len() as i128 + divide_up(ordinary().map(|it| amount(it, device)).sum(), 1000).max(by_memory)
    }

    /// How many members the units have room for.
    pub fn seats(&self, shape: &Shape) -> usize {
        let on_device = |(device, units): (&String, usize)| {
            let on_unit = |(unit, free)| share_on(shape, self.worker, device, unit).map_or(0, |share| free / share);
            self.free(device).into_iter().enumerate().map(on_unit).sum::<i128>() as usize / units
        };
        asked(&shape.resources, self.worker).map(on_device).min().unwrap_or(usize::MAX)
    }

    /// The fullest units with room.
    pub fn pick(&self, shape: &Shape) -> Devices {
        self.pick_by(shape, |_, _, free, share| (share <= free).then_some(free))
    }

    /// The units with the least keys, given device, unit, what is free of it and what the shape would take.
    pub fn pick_by<K: Ord>(&self, shape: &Shape, key: impl Fn(&str, usize, i128, i128) -> Option<K>) -> Devices {
        let on_device = |(device, count): (&String, usize)| {
            let keyed =
                |(unit, free)| Some((key(device, unit, free, share_on(shape, self.worker, device, unit)?)?, unit));
            let units = BTreeSet::from_iter(self.free(device).into_iter().enumerate().filter_map(keyed));
            (
                device.clone(),
                units.iter().take(count).map(|(_, unit)| self.worker.devices[device][*unit].clone()).collect(),
            )
        };
        asked(&shape.resources, self.worker).map(on_device).collect()
    }

    /// Whether a member has room on these very units.
    pub fn has_room_on(&self, shape: &Shape, devices: &Devices) -> bool {
        let is_named = |device: &str, unit: usize| {
            devices.get(device).is_some_and(|it| it.contains(&self.worker.devices[device][unit]))
        };
        self.seats(shape) > 0
            && self.pick_by(shape, |device, unit, free, share| (share <= free).then(|| !is_named(device, unit)))
                == *devices
    }
}

/// The sizes by which quotas may count a shape's share by memory: of each unit that it could get, and none on a worker where the
/// memory is an ordinary resource. The tests share only `gpu` so.
pub fn ways(shape: &Shape, database: &Database) -> Vec<Shape> {
    let queue = database.settings.queue(&shape.queue);
    let quotas = [&queue.max_resources, &queue.tenant_max_resources, &queue.guarantee];
    let is_counted = quotas.iter().flat_map(|it| it.iter()).any(|(measure, _)| measure.name() == "gpu");
    let plain = Shape { unit_memory: Resources::new(), ..shape.clone() };
    if !is_counted || memory(&shape.resources, "gpu") == 0 || amount(&shape.resources, "gpu") >= 1000 {
        return vec![plain];
    }
    let fits = |worker: &&WorkerSpec| {
        let mut amounts = shape.resources.iter().filter(|(name, need)| !is_share(name, need.0, worker));
        worker.slots >= shape.slots
            && amounts.all(|(name, need)| amount(&worker.resources, name) >= need.0)
            && Load { worker, held: Vec::new(), withheld: Vec::new() }.seats(&plain) > 0
    };
    let workers = database.workers.iter().filter(|it| it.holds_name() && it.matches(shape)).filter(fits);
    let sizes = workers.flat_map(|it| it.device_memory.get("gpu").cloned().unwrap_or(vec![NO_UNIT]));
    let sizes = BTreeSet::from_iter(sizes.filter(|size| size.0 >= memory(&shape.resources, "gpu")));
    let ways = Vec::from_iter(
        sizes.into_iter().map(|size| Shape { unit_memory: [("gpu".into(), size)].into(), ..plain.clone() }),
    );
    if ways.is_empty() { vec![plain] } else { ways }
}

/// Larger than any unit, and no share is counted by it.
pub const NO_UNIT: Quantity = Quantity(i128::MAX);
