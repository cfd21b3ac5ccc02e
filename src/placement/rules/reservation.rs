//! Reservations: room withheld for a job that has waited long and lacks only room.
//!
//! They last for one round. Each round chooses the workers that are closest to having the room, and what is withheld
//! there can only bring them closer, so the job starts without anything having to be stored.
//!
//! Jobs in extra slots take each slot as it comes free. So a claim also closes the extra slots of the workers on which
//! its job lacks nothing else, and the job then fares as it would without prefetch.

use std::{cmp::Reverse, collections::BTreeSet};

use crate::placement::{
    Devices,
    backlog::{ClassKey, ShapeKey, ShapeState, Shapes},
    fleet::{Horizon, Room, WorkerKey, WorkerSet, WorkerState, WorkerStateManager, racks},
};

/// How many jobs may ask for a reservation in one round. Each costs a pass over its workers.
const MAX_CLAIMS: usize = 128;

/// A job's request for a reservation.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    pub class: ClassKey,
    pub shape: ShapeKey,
    /// The worker that must hold it, or its first members.
    pub home: Option<WorkerKey>,
}

/// What one reservation withholds on one worker.
pub struct Reserved<'a> {
    pub worker: WorkerKey,
    pub need: &'a Room,
    pub members: u32,
    pub devices: &'a Devices,
}

/// The reservations of one round.
#[derive(Debug, Default)]
pub struct Reservations {
    claimed: BTreeSet<(ShapeKey, Option<WorkerKey>)>,
    /// Claims for which no workers are chosen yet. That is put off until a later job could take the room.
    /// Each comes with whether its job has waited long enough to have room withheld.
    pending: Vec<(Claim, bool)>,
    closed: WorkerSet,
    withheld: Vec<(ShapeKey, WorkerKey, u32, Devices)>,
    holders: Vec<ClassKey>,
}

impl Reservations {
    /// Whether a claim could help a shape. A job that needs one slot alone gets the next one anyway, unless extra
    /// slots, which it may not take, keep any from coming free.
    pub fn could_help(state: &ShapeState, fleet: &WorkerStateManager) -> bool {
        state.shape.members() > 1
            || state.need.slots > 1
            || !state.need.resources.is_empty()
            || fleet.has_extra_slots() && !state.shape.may_be_prefetched()
    }

    /// Whether a job would fit if only daemons ran.
    pub fn is_attainable(claim: Claim, state: &ShapeState, fleet: &WorkerStateManager) -> bool {
        let seats = |key| reservable_seats(&fleet[key], state, Horizon::OnceJobsEndIfNothingWithheld);
        let workers = state.workers(fleet);
        let racks = racks::of(&state.shape, &workers, claim.home, fleet);
        claim.home.is_none_or(|home| seats(home) > 0)
            && racks.iter().any(|rack| racks::can_seat(&state.shape, rack.workers.iter().map(seats)))
    }

    /// Whether a claim would be heard. Only the first job of a shape and home is, or a backlog would idle the fleet.
    pub fn is_open_to(&self, shape: ShapeKey, home: Option<WorkerKey>) -> bool {
        self.claimed.len() < MAX_CLAIMS
            && !self.claimed.contains(&(shape, None))
            && !self.claimed.contains(&(shape, home))
    }

    pub fn claim(&mut self, claim: Claim, has_waited_long: bool) {
        self.claimed.insert((claim.shape, claim.home));
        self.pending.push((claim, has_waited_long));
    }

    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Withholds the room for the claims made so far.
    pub fn withhold(&mut self, shapes: &Shapes, fleet: &mut WorkerStateManager) {
        for (claim, has_waited_long) in self.pending.drain(..) {
            let state = &shapes[claim.shape];
            let mut open = fleet.prefetching() - &self.closed;
            if !open.is_empty() {
                open &= awaited_workers(claim, state, fleet);
            }
            for worker in open {
                if fleet[worker].lacks_only_slots_for(&state.need) {
                    fleet.set_extra_slots_closed(worker, true);
                    self.closed.insert(worker);
                }
            }
            let Some(chosen) = has_waited_long.then(|| choose(claim.home, state, fleet)).flatten() else { continue };
            for (worker, members) in chosen {
                self.withheld.push((claim.shape, worker, members, fleet.reserve(worker, &state.need, members)));
            }
            self.holders.push(claim.class);
        }
    }

    /// The classes for whose first jobs room is withheld.
    pub fn holders(&self) -> &[ClassKey] {
        &self.holders
    }

    /// What is withheld for the jobs of all queues but this one.
    pub fn rivals_of<'a>(&'a self, queue: &'a str, shapes: &'a Shapes) -> impl Iterator<Item = Reserved<'a>> {
        let rivals = self.withheld.iter().filter(move |(shape, ..)| shapes[*shape].shape.queue != queue);
        rivals.map(|&(shape, worker, members, ref devices)| Reserved {
            worker,
            need: &shapes[shape].need,
            members,
            devices,
        })
    }

    /// Lets go of all that was withheld.
    pub fn lift(self, shapes: &Shapes, fleet: &mut WorkerStateManager) {
        for (shape, worker, members, devices) in self.withheld {
            fleet.withhold(worker, &shapes[shape].need, &devices, -i64::from(members));
        }
        self.closed.iter().for_each(|worker| fleet.set_extra_slots_closed(worker, false));
    }
}

/// The workers on which a claim's job could start.
fn awaited_workers(claim: Claim, state: &ShapeState, fleet: &WorkerStateManager) -> WorkerSet {
    match claim.home {
        Some(home) if state.shape.members() == 1 => WorkerSet::from([home]),
        _ => state.workers(fleet).into_owned(),
    }
}

/// The workers that hold a job's reservation, each with its number of members: those of the rack that is nearest.
fn choose(home: Option<WorkerKey>, state: &ShapeState, fleet: &WorkerStateManager) -> Option<Vec<(WorkerKey, u32)>> {
    let workers = state.workers(fleet);
    let racks = racks::of(&state.shape, &workers, home, fleet);
    racks.iter().filter_map(|rack| choose_among(&rack.workers, home, state, fleet)).min_by_key(|chosen| {
        let each = chosen.iter().map(|&(key, members)| distance(&fleet[key], state, members).0 * i128::from(members));
        (each.sum::<i128>(), chosen.iter().any(|&(key, _)| fleet[key].is_overloaded()), fleet.rank(chosen[0].0))
    })
}

/// As few workers as can hold a job beside earlier reservations.
fn choose_among(
    workers: &WorkerSet,
    home: Option<WorkerKey>,
    state: &ShapeState,
    fleet: &WorkerStateManager,
) -> Option<Vec<(WorkerKey, u32)>> {
    let offer = |key: WorkerKey| {
        let seats = reservable_seats(&fleet[key], state, Horizon::OnceJobsEnd);
        (seats > 0).then_some((key, seats))
    };
    let nearness = |key: WorkerKey, members: u32| (distance(&fleet[key], state, members), fleet.rank(key));

    let mut chosen = Vec::new();
    let mut unseated = state.shape.members();
    if let Some(home) = home {
        chosen.push(offer(home)?);
        unseated -= chosen[0].1;
    }
    if unseated == 0 {
        return Some(chosen);
    }
    let mut offers: Vec<_> = workers.iter().filter(|&key| Some(key) != home).filter_map(offer).collect();
    if unseated > 1 {
        offers.sort_by_cached_key(|&(key, seats)| (Reverse(seats), nearness(key, seats)));
    }
    let mut rest = offers.as_slice();
    while let [(key, seats), later @ ..] = rest
        && *seats < unseated
    {
        chosen.push((*key, *seats));
        unseated -= seats;
        rest = later;
    }
    let large_enough = rest.iter().filter(|(_, seats)| *seats >= unseated);
    let &(last, _) = large_enough.min_by_key(|&&(key, _)| nearness(key, unseated))?;
    chosen.push((last, unseated));
    Some(chosen)
}

/// How many members of one job a worker could hold room for.
fn reservable_seats(worker: &WorkerState, state: &ShapeState, horizon: Horizon) -> u32 {
    if worker.is_ready() { state.shape.usable(worker.seats(&state.need, horizon)) } else { 0 }
}

/// How far a worker is from having room for so many members. One that is overloaded comes after its equals.
fn distance(worker: &WorkerState, state: &ShapeState, members: u32) -> (i128, bool) {
    (worker.distance(&state.need, members), worker.is_overloaded())
}
