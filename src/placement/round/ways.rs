//! Dealing with a share by memory in one of its ways, which `rules/unit_sizes.rs` lists.
//!
//! For that time the class has the way's shape and terms, so no other rule needs to know of ways.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use super::Round;
use crate::placement::{
    PoolState, Resources,
    backlog::{ClassKey, ShapeKey, Shapes, WakeEvent},
    fleet::WorkerKey,
    rules::{preemption::victims::Preemption, unit_sizes},
    running::Terms,
};

/// The ways of the shapes that a round has come to.
#[derive(Default)]
pub struct Ways {
    /// The sizes of each way, and its shape. A shape with one way stands for that itself.
    by_shape: BTreeMap<ShapeKey, (Vec<Resources>, Vec<ShapeKey>)>,
    /// Those of the class being dealt with.
    current: Vec<Way>,
}

type Way = (ShapeKey, Arc<Terms>);

impl Ways {
    pub fn release(&mut self, shapes: &mut Shapes) {
        while let Some((_, (sizes, keys))) = self.by_shape.pop_first() {
            keys.into_iter().filter(|_| sizes.len() > 1).for_each(|key| shapes.release(key));
        }
    }
}

impl Round<'_> {
    /// Deals with a class in the way that quotas allow on the most units, or else in the first.
    pub(super) fn in_allowed_way<T>(&mut self, key: ClassKey, act: impl FnOnce(&mut Self) -> T) -> T {
        let PoolState { settings, backlog, shapes, fleet, running, .. } = self.pool;
        let (shape, terms) = (backlog[key].shape, &backlog[key].terms);
        if !unit_sizes::matter_to(&shapes[shape].need, &shapes[shape].queue) {
            return act(self);
        }
        let (sizes, keys) = self.ways.by_shape.entry(shape).or_insert_with(|| {
            let sizes = unit_sizes::ways(&shapes[shape], fleet);
            let key_of = |way| if sizes.len() == 1 { shape } else { shapes.acquire_on_units_of(shape, way, settings) };
            let keys = sizes.iter().map(key_of).collect();
            (sizes, keys)
        });
        // The shapes of several ways last for one round, and which is allowed changes with each job that starts.
        self.also_awaited.push(if sizes.len() > 1 { WakeEvent::RoundBegins } else { WakeEvent::FleetChanges });
        let allowed = unit_sizes::widest_allowed(sizes, terms, shapes[shape].shape.members(), running).unwrap_or(0);
        self.ways.current = keys.iter().zip(sizes).map(|(&key, way)| (key, terms.on_units_of(way.clone()))).collect();
        let outcome = match self.ways.current.get(allowed).cloned() {
            Some(way) => self.in_way(key, way, act),
            None => act(self),
        };
        self.ways.current.clear();
        outcome
    }

    pub(super) fn in_way<T>(&mut self, key: ClassKey, way: Way, act: impl FnOnce(&mut Self) -> T) -> T {
        let (mut shape, mut terms) = way;
        self.pool.backlog.exchange(key, &mut shape, &mut terms);
        let outcome = act(self);
        self.pool.backlog.exchange(key, &mut shape, &mut terms);
        outcome
    }

    /// Whether the class being dealt with would not fit even an empty fleet. One of several ways cannot tell.
    pub(super) fn never_fits(&self, key: ClassKey) -> bool {
        self.ways.current.len() < 2 && self.pool.shapes[self.pool.backlog[key].shape].never_fits()
    }

    /// Searches for victims in every way of the class being dealt with, and takes the one that spares the most important.
    pub(super) fn search_all_ways(&mut self, key: ClassKey, home: Option<WorkerKey>) -> Option<Preemption> {
        if self.ways.current.len() < 2 {
            return self.search(key, home);
        }
        let ways = self.ways.current.clone().into_iter();
        let found: Vec<_> = ways.filter_map(|way| self.in_way(key, way, |round| round.search(key, home))).collect();
        let ledger = self.pool.running.ledger()?;
        let importance = |id| (ledger.job(id).terms.priority, Reverse(ledger.job(id).start()));
        found
            .into_iter()
            .min_by_key(|it| (Vec::from_iter(it.victims.iter().rev().copied().map(importance)), !it.is_free))
    }
}
