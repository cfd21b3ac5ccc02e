//! One worker, and the account of its room.

use std::collections::BTreeSet;

use super::{Room, Size};
use crate::{
    ids::WorkerId,
    placement::{Condition, Devices, Map, Name, Quantity, WorkerSpec},
};

/// A worker as it stands after the decisions made so far.
#[derive(Debug)]
pub struct WorkerState {
    pub spec: Box<WorkerSpec>,
    pub name: Name,
    pub size: Size,
    /// What is neither held nor withheld.
    pub free: Room,
    /// What would be free if only daemons ran.
    pub beside_daemons: Room,
    /// What is kept for daemons and for reservations.
    pub withheld: Room,
    /// Its open assignments.
    pub running: u32,
    /// The number of its latest assignment.
    pub recency: Option<i64>,
    // Copies from `spec`, which spare a scan of the fleet one cache miss per worker.
    ready: bool,
    overloaded: bool,
    units_in_use: Map<String, BTreeSet<String>>,
}

impl WorkerState {
    /// A worker of which only the id is known. It counts as offline.
    pub fn unknown(id: WorkerId) -> Self {
        let spec = WorkerSpec {
            id,
            name: String::new(),
            kinds: Vec::new(),
            queues: None,
            slots: 0,
            labels: Default::default(),
            resources: Default::default(),
            devices: Default::default(),
            condition: Condition::Offline,
            overloaded: false,
            last_assignment: None,
            daemons: Vec::new(),
        };
        Self {
            spec: Box::new(spec),
            name: Name::default(),
            size: Size::default(),
            free: Room::default(),
            beside_daemons: Room::default(),
            withheld: Room::default(),
            running: 0,
            recency: None,
            ready: false,
            overloaded: false,
            units_in_use: Map::default(),
        }
    }

    /// Takes on a new description, and keeps what is held.
    pub fn update(&mut self, spec: WorkerSpec) {
        let size = Size::new(spec.slots, &spec.resources, &spec.devices);
        let growth = size.room.plus(&self.size.room, -1);
        self.free.add(&growth, 1);
        self.beside_daemons.add(&growth, 1);
        self.size = size;
        self.name = spec.name.as_str().into();
        self.recency = self.recency.max(spec.last_assignment.map(i64::from));
        self.ready = spec.condition == Condition::Ready;
        self.overloaded = spec.overloaded;
        *self.spec = spec;
    }

    pub fn is_live(&self) -> bool {
        self.spec.condition != Condition::Offline
    }

    pub fn is_ready(&self) -> bool {
        self.ready
    }

    /// Whether its measured use keeps it from taking work.
    pub fn is_strained(&self) -> bool {
        self.overloaded && self.running > 0
    }

    /// How many times it can take `need` now.
    pub fn seats(&self, need: &Room) -> u32 {
        self.seats_in(&self.free, need)
    }

    /// How many times it could take `need` now if nothing were withheld.
    pub fn seats_with_withheld(&self, need: &Room) -> u32 {
        if self.withheld.is_empty() {
            self.seats(need)
        } else {
            self.seats_in(&self.free.plus(&self.withheld, 1), need)
        }
    }

    /// How many times it could take `need` once every queued job on it has ended, beside what is withheld.
    pub fn seats_in_time(&self, need: &Room) -> u32 {
        if self.withheld.is_empty() {
            self.size.seats_in(&self.beside_daemons, need)
        } else {
            self.size.seats_in(&self.beside_daemons.plus(&self.withheld, -1), need)
        }
    }

    fn seats_in(&self, room: &Room, need: &Room) -> u32 {
        if self.ready && !self.is_strained() { self.size.seats_in(room, need) } else { 0 }
    }

    /// The units that `need` would get: the first free ones, in the order of declaration.
    pub fn pick_devices(&self, need: &Room) -> Devices {
        let mut picked = Devices::new();
        for (device, amount) in &need.resources {
            let Some(units) = self.spec.devices.get(device) else { continue };
            let in_use = self.units_in_use.get(device);
            let free = units.iter().filter(|unit| in_use.is_none_or(|in_use| !in_use.contains(*unit)));
            picked.insert(device.clone(), free.take((amount.0 / Quantity::UNIT) as usize).cloned().collect());
        }
        picked
    }

    /// Opens an assignment.
    pub fn take(&mut self, need: &Room, devices: &Devices, is_daemon: bool) {
        self.running += 1;
        self.free.add(need, -1);
        if is_daemon {
            self.beside_daemons.add(need, -1);
        }
        for (device, units) in devices {
            self.units_in_use.entry(device.clone()).or_default().extend(units.iter().cloned());
        }
    }

    /// Closes an assignment.
    pub fn give_back(&mut self, need: &Room, devices: &Devices, is_daemon: bool) {
        self.running -= 1;
        self.free.add(need, 1);
        if is_daemon {
            self.beside_daemons.add(need, 1);
        }
        for (device, units) in devices {
            if let Some(in_use) = self.units_in_use.get_mut(device) {
                in_use.retain(|unit| !units.contains(unit));
            }
        }
    }
}
