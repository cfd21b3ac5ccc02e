//! How a home stands for a job, and whether the job waits for it.

use crate::placement::{
    Micros, Name, Shape, Stickiness,
    fleet::{Horizon, Room, WorkerKey, WorkerState, WorkerStateManager, racks},
};

/// A job's home as it stands now or, if it has several, the most promising.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// The job has none, or may have another.
    Anywhere,
    Eligible(WorkerKey),
    /// It lacks only room.
    Full(WorkerKey),
    Unfit(Unfit),
}

/// What a home lacks besides room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfit {
    Offline,
    Mismatched,
    TooSmall,
    NotReady,
    /// The ready workers of its rack could never hold the gang.
    RackTooSmall,
}

impl Home {
    /// How the worker of this name stands for a job.
    pub fn named(name: &str, shape: &Shape, need: &Room, fleet: &WorkerStateManager) -> Self {
        let Some(key) = fleet.named(name) else { return Self::Unfit(Unfit::Offline) };
        let now = |worker: &WorkerState| worker.seats_for(shape, need);
        let when_empty = |worker: &WorkerState| if worker.is_ready() { worker.seats(need, Horizon::Empty) } else { 0 };
        match &fleet[key] {
            worker if !worker.spec.matches(shape) => Self::Unfit(Unfit::Mismatched),
            worker if now(worker) > 0 && racks::can_seat_around(key, shape, fleet, now) => Self::Eligible(key),
            worker if !worker.fits(need, Horizon::Empty) => Self::Unfit(Unfit::TooSmall),
            worker if !worker.is_ready() => Self::Unfit(Unfit::NotReady),
            _ if !racks::can_seat_around(key, shape, fleet, when_empty) => Self::Unfit(Unfit::RackTooSmall),
            _ => Self::Full(key),
        }
    }

    /// The most promising of a job's homes. Of equals it is the oldest, so that a reservation stays in one place.
    pub fn among(names: &[Name], sticky: &Stickiness, shape: &Shape, need: &Room, fleet: &WorkerStateManager) -> Self {
        let mut kept = 0;
        let homes = names.iter().map(|name| Self::named(name, shape, need, fleet));
        let best = homes.inspect(|home| kept += usize::from(home.is_kept(sticky))).min_by_key(|home| match *home {
            Self::Eligible(worker) => (0, !fleet[worker].has_free_slot()),
            Self::Full(worker) => (1, !fleet[worker].fits(need, Horizon::OnceJobsEndIfNothingWithheld)),
            Self::Anywhere | Self::Unfit(_) => (2, false),
        });
        match best {
            Some(home @ Self::Eligible(worker)) if fleet[worker].has_free_slot() => home,
            Some(home) if kept >= sticky.homes => home,
            _ => Self::Anywhere,
        }
    }

    /// Whether it counts as one of the homes that a job may have. A soft job replaces one that lacks more than room.
    pub fn is_kept(self, stickiness: &Stickiness) -> bool {
        stickiness.hard || self.worker().is_some()
    }

    /// Its worker, if that lacks nothing but perhaps room.
    pub fn worker(self) -> Option<WorkerKey> {
        match self {
            Self::Eligible(worker) | Self::Full(worker) => Some(worker),
            Self::Anywhere | Self::Unfit(_) => None,
        }
    }

    /// The worker that a job must have a seat on, if it would wait for room there.
    pub fn required(self, stickiness: &Stickiness, ready_at: Micros, now: Micros) -> Option<WorkerKey> {
        self.worker().filter(|_| stickiness.waits_for_room(ready_at, now))
    }

    /// Whether a job waits for this home, and may go nowhere else.
    pub fn is_awaited(self, stickiness: &Stickiness, ready_at: Micros, now: Micros) -> bool {
        match self {
            Self::Anywhere | Self::Eligible(_) => false,
            Self::Full(_) => stickiness.waits_for_room(ready_at, now),
            Self::Unfit(_) => stickiness.hard,
        }
    }
}
