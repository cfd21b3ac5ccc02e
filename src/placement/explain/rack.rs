//! The rack that a verdict on a gang with `gang_within` is about.

use std::cmp::Reverse;

use super::words::count;
use crate::placement::{
    backlog::ShapeState,
    fleet::{
        Horizon, WorkerSet, WorkerState, WorkerStateManager,
        racks::{self, Rack},
    },
};

/// The rack with the most seats at a horizon, and of equals the nearest to another.
///
/// Those that could hold the gang come first, or a small idle one would.
pub fn best<'a>(
    state: &ShapeState,
    workers: &'a WorkerSet,
    horizon: Horizon,
    fleet: &'a WorkerStateManager,
) -> Rack<'a> {
    let (shape, mut all) = (&state.shape, racks::of(&state.shape, workers, None, fleet));
    let prospects = |rack: &Rack<'_>| {
        let seats = |horizon, counts: fn(&WorkerState) -> bool| {
            let workers = rack.workers.iter().map(|key| &fleet[key]).filter(move |worker| counts(worker));
            workers.map(move |worker| shape.usable(worker.seats(&state.need, horizon)))
        };
        (
            racks::can_seat(shape, seats(Horizon::Empty, |_| true)),
            racks::can_seat(shape, seats(Horizon::OnceJobsEndIfNothingWithheld, WorkerState::is_ready)),
            seats(horizon, |_| true).sum::<u32>(),
            Reverse((horizon != Horizon::Empty).then(|| distance_to_next_seat(state, &rack.workers, fleet))),
        )
    };
    // This sort computes no key for a lone rack, which is the usual case.
    all.sort_by_cached_key(|rack| (Reverse(prospects(rack)), rack.value));
    all.into_iter().next().unwrap_or(Rack { value: "", workers: std::borrow::Cow::Borrowed(workers) })
}

fn distance_to_next_seat(state: &ShapeState, workers: &WorkerSet, fleet: &WorkerStateManager) -> i128 {
    let distance = |worker: &WorkerState| {
        let seats = |horizon| state.shape.usable(worker.seats(&state.need, horizon));
        let next = seats(Horizon::NowIfNothingWithheld) + 1;
        (worker.is_ready() && next <= seats(Horizon::OnceJobsEndIfNothingWithheld))
            .then(|| worker.distance_if_nothing_withheld(&state.need, next))
    };
    workers.iter().filter_map(|key| distance(&fleet[key])).min().unwrap_or(i128::MAX)
}

/// As in "2 matching workers", or "the 2 matching workers of the best rack (rack=a)".
pub fn workers(rack: &Rack<'_>, state: &ShapeState) -> String {
    let workers = count(rack.workers.len(), "matching worker");
    match &state.shape.gang_within {
        Some(label) => format!("the {workers} of the best {label} ({label}={})", rack.value),
        None => workers,
    }
}
