//! The reference planner's stickiness.

use super::{Count, Round};
use crate::placement::{tests::harness::database::Queued, *};

impl Round<'_> {
    fn home_names(&self, spec: &ClassSpec) -> Vec<String> {
        let bound = spec.sticky_key.as_ref().and_then(|key| self.database.bindings.get(key));
        spec.sticky_worker.iter().chain(bound.into_iter().flatten()).cloned().collect()
    }

    /// Whether a worker has a seat and, if a gang must stay in its rack, that has them all.
    fn can_host(&self, worker: &WorkerSpec, shape: &Shape, count: Count) -> bool {
        let seats = |worker: &WorkerSpec| self.seats(worker, shape, count);
        seats(worker) > 0 && (shape.gang_within.is_none() || self.has_rack(shape, Some(worker), seats))
    }

    pub(super) fn is_eligible(&self, home: &WorkerSpec, shape: &Shape) -> bool {
        self.can_host(home, shape, Count::Everything)
    }

    pub(super) fn starts_at_once(&self, home: &WorkerSpec, shape: &Shape) -> bool {
        self.is_eligible(home, shape) && self.has_free_slot(home)
    }

    /// The homes that lack nothing but perhaps room.
    pub(super) fn usable_homes(&self, spec: &ClassSpec) -> Vec<WorkerSpec> {
        let live = self.home_names(spec).into_iter().filter_map(|name| self.database.live(&name));
        live.filter(|home| self.can_host(home, &spec.shape, Count::Nothing)).cloned().collect()
    }

    pub(super) fn may_add_a_home(&self, spec: &ClassSpec) -> bool {
        let homes = if spec.sticky_hard { self.home_names(spec).len() } else { self.usable_homes(spec).len() };
        homes < spec.sticky_homes as usize
    }

    fn seeks_a_home(&self, spec: &ClassSpec) -> bool {
        self.may_add_a_home(spec) && !self.usable_homes(spec).iter().any(|home| self.starts_at_once(home, &spec.shape))
    }

    /// The usable homes, unless the job is to find another.
    pub(super) fn binding_homes(&self, spec: &ClassSpec) -> Vec<WorkerSpec> {
        if self.seeks_a_home(spec) { Vec::new() } else { self.usable_homes(spec) }
    }

    /// The homes of which one must take the first member. One `None` if any worker may.
    pub(super) fn starting_places(&self, Queued { spec, ready_at, .. }: &Queued) -> Vec<Option<WorkerSpec>> {
        let would_wait = spec.sticky_hard || self.database.now - ready_at < spec.sticky_wait;
        let homes = self.binding_homes(spec);
        if would_wait && !homes.is_empty() { homes.into_iter().map(Some).collect() } else { vec![None] }
    }

    pub(super) fn bind(&mut self, spec: &ClassSpec, worker: &WorkerSpec) {
        let (mut names, usable) = (self.home_names(spec), self.usable_homes(spec));
        let Some(key) = spec.sticky_key.clone().filter(|_| self.seeks_a_home(spec) && !names.contains(&worker.name))
        else {
            return;
        };
        while names.len() >= spec.sticky_homes as usize {
            names.remove(names.iter().position(|name| usable.iter().all(|home| home.name != *name)).unwrap());
        }
        self.database.bindings.insert(key, [names, vec![worker.name.clone()]].concat());
    }
}
