//! One worker, the account of its room, and whether a job fits on it.

mod units;

use std::sync::Arc;

pub use self::units::seat_all;
use super::{
    Room, Size,
    device_units::{Taker, UnitsInUse},
};
use crate::placement::{Condition, Devices, Name, Shape, WorkerSpec};

/// A worker as it stands after the decisions made so far.
#[derive(Clone, Debug)]
pub struct WorkerState {
    pub spec: Arc<WorkerSpec>,
    pub name: Name,
    pub size: Size,
    /// What is neither held nor withheld. Jobs in extra slots take it below zero. Only the units tell what is free
    /// of a device that is shared.
    pub free: Room,
    /// What is kept for daemons and for reservations.
    pub withheld: Room,
    /// How many attempts hold its room.
    pub running: u32,
    /// The number of its latest assignment.
    pub recency: Option<i64>,
    /// How many of those attempts are on the lives that it took over.
    pub(super) inherited: u32,
    /// Set for the rest of a round by a job that waits for its slots.
    pub(super) extra_slots_are_closed: bool,
    /// How many of its attempts take several slots.
    wide_attempts: u32,
    held_by_daemons: Room,
    // Copies from `spec`, which spare a scan of the fleet one cache miss per worker.
    extra_slots: u32,
    ready: bool,
    reports_overload: bool,
    units_in_use: UnitsInUse,
}

/// Which of a worker's room is asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Horizon {
    /// What is free, if the worker takes work.
    Now,
    NowIfNothingWithheld,
    /// What will be free when only daemons run, whatever the worker's condition.
    OnceJobsEnd,
    OnceJobsEndIfNothingWithheld,
    /// All that it declared.
    Empty,
}

impl WorkerState {
    /// A worker that holds nothing.
    pub fn new(spec: WorkerSpec) -> Self {
        let size = Size::of(&spec);
        Self {
            name: spec.name.as_str().into(),
            free: size.room.clone(),
            units_in_use: UnitsInUse::new(&size),
            size,
            withheld: Room::default(),
            running: 0,
            recency: spec.last_assignment.map(i64::from),
            inherited: 0,
            extra_slots_are_closed: false,
            wide_attempts: 0,
            held_by_daemons: Room::default(),
            extra_slots: spec.prefetch,
            ready: spec.condition == Condition::Ready && !spec.taken_over,
            reports_overload: spec.overloaded,
            spec: Arc::new(spec),
        }
    }

    /// Takes on a new description, and keeps what is held and withheld.
    pub fn update(&mut self, spec: WorkerSpec) {
        let before = std::mem::replace(self, Self::new(spec));
        self.take_all_held_by(&before, 1);
        self.withhold(&before.withheld, &Devices::new(), 1);
        self.units_in_use.add_all(&before.units_in_use, &[Taker::Withheld], 1, (&self.spec.devices, &self.size));
        self.recency = self.recency.max(before.recency);
        self.inherited = before.inherited;
    }

    pub fn is_live(&self) -> bool {
        self.spec.condition != Condition::Offline
    }

    pub fn is_ready(&self) -> bool {
        self.ready
    }

    /// Whether its measured use keeps it from taking work.
    pub fn is_overloaded(&self) -> bool {
        self.reports_overload && self.running > 0
    }

    fn takes_work(&self) -> bool {
        self.ready && !self.is_overloaded()
    }

    /// How many times `need` fits. Placing, reserving, explaining and provisioning all ask here.
    pub fn seats(&self, need: &Room, horizon: Horizon) -> u32 {
        let seats_in = |room: &Room| self.size.seats_by_amount(room, need);
        let beside_daemons = || self.size.room.plus(&self.held_by_daemons, -1);
        let seats = match horizon {
            Horizon::Now | Horizon::NowIfNothingWithheld if !self.takes_work() => 0,
            Horizon::Now => seats_in(&self.free),
            Horizon::NowIfNothingWithheld => seats_in(&self.free.plus(&self.withheld, 1)),
            // The usual case, which needs no sums.
            _ if self.held_by_daemons.is_empty() && self.withheld.is_empty() => seats_in(&self.size.room),
            Horizon::OnceJobsEnd => seats_in(&beside_daemons().plus(&self.withheld, -1)),
            Horizon::OnceJobsEndIfNothingWithheld => seats_in(&beside_daemons()),
            Horizon::Empty => seats_in(&self.size.room),
        };
        if seats == 0 || need.resources.is_empty() { seats } else { self.seats_on_units(seats, need, horizon) }
    }

    pub fn fits(&self, need: &Room, horizon: Horizon) -> bool {
        self.seats(need, horizon) > 0
    }

    /// How many members of a queued job it can take now, in its own slots or in an extra one.
    pub fn seats_for(&self, shape: &Shape, need: &Room) -> u32 {
        match self.seats(need, Horizon::Now) {
            0 => (self.has_extra_slot() && shape.may_be_prefetched()).into(),
            seats => shape.usable(seats),
        }
    }

    /// Whether a job would start here at once, and not wait in an extra slot.
    pub fn has_free_slot(&self) -> bool {
        self.free.slots > 0
    }

    /// Its own free slots and the extra ones, whatever keeps jobs from them.
    pub fn unheld_slots(&self) -> i64 {
        (self.free.slots + i64::from(self.extra_slots)).max(0)
    }

    /// A worker starts a prefetched job when it runs fewer jobs than it has slots. So it gets none while anything else
    /// has a part of them, or waits for one.
    fn has_extra_slot(&self) -> bool {
        self.unheld_slots() > 0
            && self.takes_work()
            && !self.extra_slots_are_closed
            && (self.withheld.slots, self.wide_attempts, self.inherited) == (0, 0, 0)
    }

    /// Whether `need` would fit if the jobs here gave up their slots, and kept their resources.
    pub fn lacks_only_slots_for(&self, need: &Room) -> bool {
        let room = Room { slots: need.slots, ..self.free.plus(&self.withheld, 1) };
        self.seats_on_units(self.size.seats_by_amount(&room, need), need, Horizon::NowIfNothingWithheld) > 0
            && self.fits(need, Horizon::OnceJobsEndIfNothingWithheld)
    }

    /// Takes the room of one attempt, or gives it back if `times` is -1.
    pub fn take(&mut self, need: &Room, devices: &Devices, is_daemon: bool, times: i32) {
        self.running = self.running.strict_add_signed(times);
        self.wide_attempts = self.wide_attempts.strict_add_signed(if need.slots > 1 { times } else { 0 });
        self.free.add(need, (-times).into());
        if is_daemon {
            self.held_by_daemons.add(need, times.into());
        }
        if !devices.is_empty() {
            let taker = if is_daemon { Taker::Daemon } else { Taker::Job };
            self.units_in_use.add(need, devices, taker, times, (&self.spec.devices, &self.size));
        }
    }

    fn held(&self) -> Room {
        self.size.room.plus(&self.free, -1).plus(&self.withheld, -1)
    }

    /// Takes the room of all that `other` holds, or gives it back if `times` is -1.
    pub fn take_all_held_by(&mut self, other: &Self, times: i32) {
        self.running = self.running.strict_add_signed(other.running.cast_signed() * times);
        self.wide_attempts = self.wide_attempts.strict_add_signed(other.wide_attempts.cast_signed() * times);
        self.free.add(&other.held(), (-times).into());
        self.held_by_daemons.add(&other.held_by_daemons, times.into());
        let own = (&self.spec.devices, &self.size);
        self.units_in_use.add_all(&other.units_in_use, &[Taker::Job, Taker::Daemon], times, own);
    }

    /// Keeps `need` from queued jobs so many times, or lets go of it if `times` is negative. `devices` lists the units of all
    /// those times.
    pub fn withhold(&mut self, need: &Room, devices: &Devices, times: i64) {
        self.free.add(need, -times);
        self.withheld.add(need, times);
        let own = (&self.spec.devices, &self.size);
        self.units_in_use.add(need, devices, Taker::Withheld, times.signum() as i32, own);
    }

    /// Withholds room for so many members on the units that are nearest to having it, and lists those.
    pub fn reserve(&mut self, need: &Room, members: u32) -> Devices {
        let mut all = Devices::new();
        if self.size.requests(need).next().is_none() {
            self.withhold(need, &all, members.into());
            return all;
        }
        for _ in 0..members {
            let devices = self.pick_to_withhold(need);
            self.withhold(need, &devices, 1);
            devices.into_iter().for_each(|(device, units)| all.entry(device).or_default().extend(units));
        }
        all
    }

    /// Counts the room of its daemons as free.
    pub fn disregard_daemons(&mut self) {
        self.free.add(&std::mem::take(&mut self.held_by_daemons), 1);
        let before = self.units_in_use.clone();
        self.units_in_use.add_all(&before, &[Taker::Daemon], -1, (&self.spec.devices, &self.size));
    }
}
