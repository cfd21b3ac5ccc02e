//! Racks: the workers with one value of a gang's `gang_within`. For any other job, all workers are one rack.

use std::borrow::Cow;

use super::{Room, WorkerKey, WorkerSet, WorkerState, WorkerStateManager};
use crate::placement::{Map, Shape};

/// Those of some matching workers that are in one rack.
pub struct Rack<'a> {
    /// Empty for a job without `gang_within`.
    pub value: &'a str,
    pub workers: Cow<'a, WorkerSet>,
}

/// The racks of the matching `workers`, in no order. A job with a home has only the rack of that.
pub fn of<'a>(
    shape: &Shape,
    workers: &'a WorkerSet,
    home: Option<WorkerKey>,
    fleet: &'a WorkerStateManager,
) -> Vec<Rack<'a>> {
    let Some(label) = &shape.gang_within else { return vec![Rack { value: "", workers: Cow::Borrowed(workers) }] };
    let all = fleet.catalog().by_value(label).into_iter().flatten();
    all.filter(|(_, with)| home.map_or_else(|| !with.is_disjoint(workers), |home| with.contains(home)))
        .map(|(value, with)| Rack { value, workers: Cow::Owned(with & workers) })
        .collect()
}

/// The workers in the rack of a live one, matching or not. `None` for a job without `gang_within`.
pub fn around<'a>(worker: WorkerKey, shape: &Shape, fleet: &'a WorkerStateManager) -> Option<&'a WorkerSet> {
    fleet.catalog().by_value(shape.gang_within.as_ref()?)?.get(shape.rack_of(&fleet[worker].spec.labels)?)
}

/// Whether workers that each have so many seats have one for every member of a job.
pub fn can_seat(shape: &Shape, seats: impl IntoIterator<Item = u32>) -> bool {
    let mut total = 0;
    seats.into_iter().any(|seats| {
        total += shape.usable(seats);
        total >= shape.members()
    })
}

/// Whether the matching workers in the rack of this one have a seat for every member. True without `gang_within`.
pub fn can_seat_around(
    worker: WorkerKey,
    shape: &Shape,
    fleet: &WorkerStateManager,
    seats: impl Fn(&WorkerState) -> u32,
) -> bool {
    around(worker, shape, fleet).is_none_or(|rack| {
        can_seat(shape, rack.iter().map(|key| &fleet[key]).filter(|worker| worker.spec.matches(shape)).map(seats))
    })
}

/// How many members of one job the largest rack of the matching `workers` could hold if it were empty.
pub fn members_when_empty(shape: &Shape, need: &Room, workers: &WorkerSet, fleet: &WorkerStateManager) -> u32 {
    let racks = of(shape, workers, None, fleet);
    racks.iter().map(|rack| fleet.catalog().members_when_empty(shape, need, &rack.workers)).max().unwrap_or(0)
}

/// Finds out whether a rack has room for a shape. The one that had room last is tried first, since it mostly still has.
#[derive(Debug, Default)]
pub struct RackWithRoom(String);

impl RackWithRoom {
    /// True without `gang_within`.
    pub fn exists(&mut self, shape: &Shape, need: &Room, workers: &WorkerSet, fleet: &WorkerStateManager) -> bool {
        let Some(label) = &shape.gang_within else { return true };
        let Some(racks) = fleet.catalog().by_value(label) else { return false };
        let has_room = |rack: &WorkerSet| {
            can_seat(
                shape,
                rack.iter().filter(|&key| workers.contains(key)).map(|key| fleet[key].seats_for(shape, need)),
            )
        };
        racks.get(&self.0).is_some_and(has_room)
            || racks.iter().find(|(_, rack)| has_room(rack)).map(|(value, _)| self.0.clone_from(value)).is_some()
    }
}

/// The seats for one job in each rack, as those of single workers change.
pub struct SeatsByRack<'a> {
    shape: &'a Shape,
    fleet: &'a WorkerStateManager,
    seats: Map<&'a str, u32>,
    racks_with_room: u32,
}

impl<'a> SeatsByRack<'a> {
    pub fn new(
        shape: &'a Shape,
        workers: &WorkerSet,
        fleet: &'a WorkerStateManager,
        seats: impl Fn(&WorkerState) -> u32,
    ) -> Self {
        let of_rack = |rack: Rack<'_>| {
            let value = shape.rack_of(&fleet[rack.workers.min()?].spec.labels).unwrap_or_default();
            Some((value, rack.workers.iter().map(|key| seats(&fleet[key])).sum()))
        };
        let seats: Map<_, u32> = of(shape, workers, None, fleet).into_iter().filter_map(of_rack).collect();
        let racks_with_room = seats.values().filter(|&&seats| seats >= shape.members()).count() as u32;
        Self { shape, fleet, seats, racks_with_room }
    }

    pub fn change(&mut self, worker: WorkerKey, from: u32, to: u32) {
        let (rack, members) = (self.rack_of(worker), self.shape.members());
        let seats = self.seats.entry(rack).or_default();
        self.racks_with_room -= u32::from(*seats >= members);
        *seats = *seats - from + to;
        self.racks_with_room += u32::from(*seats >= members);
    }

    pub fn have_room(&self) -> bool {
        self.racks_with_room > 0
    }

    /// Keeps those of the workers that are in one rack: that of the first whose rack has room.
    pub fn keep_one_rack(&self, workers: &mut Vec<WorkerKey>) {
        let mut racks = workers.iter().map(|&worker| self.rack_of(worker));
        let rack = racks.find(|rack| self.seats[rack] >= self.shape.members());
        workers.retain(|&worker| Some(self.rack_of(worker)) == rack);
    }

    fn rack_of(&self, worker: WorkerKey) -> &'a str {
        self.shape.rack_of(&self.fleet[worker].spec.labels).unwrap_or_default()
    }
}
