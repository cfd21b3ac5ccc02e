//! The shapes without room, which are not tried again until the fleet has news for them.

use std::collections::BTreeSet;

use slab::Slab;

use super::{ShapeKey, ShapeState};
use crate::placement::fleet::{News, WorkerSet, WorkerStateManager};

/// With more new workers than this, it is cheaper to match a shape again than to try it on each.
const FEW_WORKERS: u64 = 64;

/// Why a shape is not tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    /// The matching workers are too few or too small.
    Hopeless,
    /// They have no room now.
    Full,
}

#[derive(Debug, Default)]
pub struct Resting {
    hopeless: BTreeSet<ShapeKey>,
    full: BTreeSet<ShapeKey>,
    /// Includes every worker that matches a full shape.
    awaited: WorkerSet,
}

impl Resting {
    pub fn add_hopeless(&mut self, key: ShapeKey) {
        self.hopeless.insert(key);
    }

    pub fn add_full(&mut self, key: ShapeKey, matching: &WorkerSet) {
        self.full.insert(key);
        self.awaited |= matching;
    }

    pub fn remove(&mut self, key: ShapeKey) {
        self.hopeless.remove(&key);
        self.full.remove(&key);
        if self.full.is_empty() {
            self.awaited.clear();
        }
    }

    /// Takes in the news, and returns the shapes that it could help.
    pub fn helped_by(&mut self, news: &News, states: &Slab<ShapeState>, fleet: &WorkerStateManager) -> Vec<ShapeKey> {
        let mut helped = Vec::new();
        if !news.relisted.is_empty() {
            self.awaited |= &news.relisted;
            helped.extend(self.hopeless.iter().filter(|&&key| {
                let ShapeState { shape, need, .. } = &states[key];
                let mut relisted = news.relisted.iter().map(|worker| &fleet[worker]);
                news.relisted.len() > FEW_WORKERS
                    || relisted.any(|worker| worker.spec.matches(shape) && worker.size.seats(need) > 0)
            }));
        }
        let gained = (&news.gained & &self.awaited).into_iter().map(|worker| &fleet[worker]);
        let gained: Vec<_> = gained.filter(|worker| worker.is_ready() && worker.free.slots > 0).collect();
        if !gained.is_empty() {
            helped.extend(self.full.iter().filter(|&&key| {
                let ShapeState { shape, need, .. } = &states[key];
                gained.iter().any(|worker| worker.seats(need) > 0 && worker.spec.matches(shape))
            }));
        }
        helped
    }
}
