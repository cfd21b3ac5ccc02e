//! What workers have free, as rows of plain numbers, since a choice may weigh every worker against every kind of request.
//!
//! These numbers only rank the workers that have room, so they may be rounded.

use std::ops::Range;

use indexmap::IndexSet;

use crate::placement::{
    Map,
    fleet::{Device, Room, Size, UnitSize, WorkerKey, WorkerState, WorkerStateManager},
};

/// One unit of a device. What is free of it is rounded up and a share down, so that what fits seems to.
pub const WHOLE: u64 = 1_000_000;

/// What the columns of a row stand for: slots, then each resource, then each unit of each device.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub resources: Vec<String>,
    pub devices: Vec<Device>,
}

/// An amount that is taken from a column.
pub type Amount = (usize, u64);

/// What a request takes of one device.
#[derive(Debug, PartialEq)]
pub struct Shares {
    pub units: u32,
    /// What it would take of each unit: more than [`WHOLE`] of one that it cannot have.
    pub of_unit: Vec<u32>,
}

impl Layout {
    pub const SLOTS: usize = 0;

    fn of(size: &Size) -> Self {
        Self { resources: size.room.resources.keys().cloned().collect(), devices: size.devices.clone() }
    }

    pub fn column(&self, resource: &str) -> Option<usize> {
        self.resources.iter().position(|name| name == resource).map(|position| 1 + position)
    }

    /// The columns of a device's units.
    pub fn units(&self, device: usize) -> Range<usize> {
        let earlier: usize = self.devices[..device].iter().map(|earlier| earlier.sizes.len()).sum();
        let first = 1 + self.resources.len() + earlier;
        first..first + self.devices[device].sizes.len()
    }

    /// `None` if `need` names a resource that such a worker lacks.
    pub fn amounts(&self, need: &Room) -> Option<Vec<Amount>> {
        let ordinary = need.resources.iter().filter(|(name, _)| !self.devices.iter().any(|it| it.has_as_memory(name)));
        let resources = ordinary.map(|(name, amount)| Some((self.column(name)?, clamped(amount.0))));
        resources.chain([Some((Self::SLOTS, clamped(need.slots.into())))]).collect()
    }

    /// `None` if `need` takes no unit of the device.
    pub fn shares(&self, device: usize, need: &Room) -> Option<Shares> {
        let request = self.devices[device].request(need)?;
        let share =
            |&size| request.parts_of(size).map_or(u32::MAX, |parts| millionths(parts, size, false).max(1) as u32);
        Some(Shares { units: request.units.max(1), of_unit: self.devices[device].sizes.iter().map(share).collect() })
    }

    fn row(&self, worker: &WorkerState) -> Box<[u64]> {
        let mut row = vec![clamped(worker.free.slots.into())];
        row.extend(self.resources.iter().map(|name| clamped(worker.free.amount(name))));
        for (position, device) in self.devices.iter().enumerate() {
            row.extend(
                worker.free_parts(position).zip(&device.sizes).map(|(free, &size)| millionths(free, size, true)),
            );
        }
        row.into()
    }
}

fn clamped(amount: i128) -> u64 {
    amount.clamp(0, u64::MAX.into()) as u64
}

fn millionths(parts: i128, of: UnitSize, round_up: bool) -> u64 {
    // A unit has at most 1e31 parts, so the product fits.
    let scaled = parts * i128::from(WHOLE);
    clamped((scaled + if round_up { of.parts() - 1 } else { 0 }) / of.parts())
}

/// The distinct rows of a fleet, so that workers that are alike are weighed once.
#[derive(Debug, Default)]
pub struct Rows {
    pub layouts: IndexSet<Layout, foldhash::fast::RandomState>,
    /// The position of each row that there is for a layout.
    positions: Map<(usize, Box<[u64]>), u32>,
    /// By position: the layout, and where the row is in `columns`.
    spans: Vec<(usize, Range<usize>)>,
    /// All rows end to end, which spares a cache miss for each.
    columns: Vec<u64>,
    /// Positions, by key.
    of_worker: Vec<Option<u32>>,
    /// How far the fleet's change log has been read.
    seen: u64,
}

impl Rows {
    /// Forgets what has changed.
    pub fn catch_up(&mut self, fleet: &WorkerStateManager) {
        match fleet.changes().since(self.seen) {
            Some(changed) => {
                for &worker in changed {
                    self.of_worker.get_mut(worker as usize).into_iter().for_each(|position| *position = None);
                }
            }
            None => self.of_worker.clear(),
        }
        self.seen = fleet.changes().end();
    }

    /// Whether most rows are those that workers once had.
    pub fn is_cluttered(&self) -> bool {
        self.spans.len() > 4 * self.of_worker.len() + 1_024
    }

    /// The position of a worker's row.
    pub fn of(&mut self, worker: WorkerKey, fleet: &WorkerStateManager) -> usize {
        self.of_worker.resize(self.of_worker.len().max(worker as usize + 1), None);
        *self.of_worker[worker as usize].get_or_insert_with(|| {
            let (layout, _) = self.layouts.insert_full(Layout::of(&fleet[worker].size));
            *self.positions.entry((layout, self.layouts[layout].row(&fleet[worker]))).or_insert_with_key(|(_, row)| {
                self.spans.push((layout, self.columns.len()..self.columns.len() + row.len()));
                self.columns.extend(row);
                self.spans.len() as u32 - 1
            })
        }) as usize
    }

    pub fn layout(&self, position: usize) -> usize {
        self.spans[position].0
    }

    pub fn row(&self, position: usize) -> &[u64] {
        &self.columns[self.spans[position].1.clone()]
    }
}
