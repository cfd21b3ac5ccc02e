//! Stickiness: whether a job waits for its home.

use crate::placement::{
    Micros, Shape, Stickiness,
    fleet::{Horizon, Room, WorkerKey, WorkerStateManager},
};

/// A job's home as it stands now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// The job has none, or none yet.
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
}

impl Home {
    /// How the worker of this name stands for a job.
    pub fn named(name: Option<&str>, shape: &Shape, need: &Room, fleet: &WorkerStateManager) -> Self {
        let Some(name) = name else { return Self::Anywhere };
        let Some(key) = fleet.named(name) else { return Self::Unfit(Unfit::Offline) };
        match &fleet[key] {
            worker if !worker.spec.matches(shape) => Self::Unfit(Unfit::Mismatched),
            worker if worker.seats_for(shape, need) > 0 => Self::Eligible(key),
            worker if !worker.fits(need, Horizon::Empty) => Self::Unfit(Unfit::TooSmall),
            worker if !worker.is_ready() => Self::Unfit(Unfit::NotReady),
            _ => Self::Full(key),
        }
    }

    /// The worker that a job must have a seat on, if it would wait for room there.
    pub fn required(self, stickiness: &Stickiness, ready_at: Micros, now: Micros) -> Option<WorkerKey> {
        match self {
            Self::Eligible(worker) | Self::Full(worker) if stickiness.waits_for_room(ready_at, now) => Some(worker),
            _ => None,
        }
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
