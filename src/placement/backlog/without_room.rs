//! The shapes without room, which are not tried again until the fleet has news for them.

use std::collections::BTreeSet;

use super::ShapeKey;
use crate::placement::{
    Shape,
    fleet::{Horizon, News, Room, WorkerSet, WorkerState, WorkerStateManager},
};

/// With more new workers than this, it is cheaper to match a shape again than to try it on each.
const FEW_WORKERS: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoRoom {
    /// The matching workers are too few or too small.
    Ever,
    Now,
}

#[derive(Debug, Default)]
pub struct ShapesWithoutRoom {
    ever: BTreeSet<ShapeKey>,
    now: BTreeSet<ShapeKey>,
    /// Includes every worker that matches a shape in `now`.
    awaited: WorkerSet,
}

impl ShapesWithoutRoom {
    pub fn add_never_fitting(&mut self, key: ShapeKey) {
        self.ever.insert(key);
    }

    pub fn add_waiting(&mut self, key: ShapeKey, matching: &WorkerSet) {
        self.now.insert(key);
        self.awaited |= matching;
    }

    pub fn remove(&mut self, key: ShapeKey) {
        self.ever.remove(&key);
        self.now.remove(&key);
        if self.now.is_empty() {
            self.awaited.clear();
        }
    }

    /// Takes in the news, and returns the shapes that it could help.
    pub fn helped_by<'a>(
        &mut self,
        news: &News,
        shape_and_need: impl Fn(ShapeKey) -> (&'a Shape, &'a Room),
        fleet: &WorkerStateManager,
    ) -> Vec<ShapeKey> {
        let fits_any = |key: ShapeKey, workers: &[&WorkerState], horizon: Horizon| {
            let (shape, need) = shape_and_need(key);
            let fits = |worker: &WorkerState| match horizon {
                Horizon::Now => worker.seats_for(shape, need) > 0,
                _ => worker.fits(need, horizon),
            };
            workers.iter().any(|worker| fits(worker) && worker.spec.matches(shape))
        };
        let mut helped = Vec::new();
        if !news.relisted.is_empty() {
            self.awaited |= &news.relisted;
            let relisted: Vec<_> = news.relisted.iter().map(|worker| &fleet[worker]).collect();
            let are_many = news.relisted.len() > FEW_WORKERS;
            helped.extend(self.ever.iter().filter(|&&key| are_many || fits_any(key, &relisted, Horizon::Empty)));
        }
        let gained = (&news.gained & &self.awaited).into_iter().map(|worker| &fleet[worker]);
        let gained: Vec<_> = gained.filter(|worker| worker.is_ready() && worker.unheld_slots() > 0).collect();
        if !gained.is_empty() {
            helped.extend(self.now.iter().filter(|&&key| fits_any(key, &gained, Horizon::Now)));
        }
        helped
    }
}
