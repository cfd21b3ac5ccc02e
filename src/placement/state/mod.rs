//! All that the planner knows of one pool, and the calls that keep it up to date.

mod families;
mod memory;
mod proposal;

use std::{collections::BTreeSet, sync::Arc};

pub use self::proposal::Proposal;
use super::{
    ClassRead, ClassSpec, Condition, HeldRoom, Holding, Name, PoolSettings, QueueItem, Strategy, WorkerSpec,
    backlog::{Backlog, ClassKey, Shapes, WakeEvent},
    draft::Draft,
    fleet::{WorkerKey, WorkerStateManager},
    rules::{Cursors, Daemons, Homes, Limits, Packer, Precedence, Searches},
    running::{Attempt, Ended, Running, Terms},
};
use crate::ids::{AssignmentId, ClassId, JobId, WorkerId};

/// A cache of one pool, from which rounds are planned.
///
/// A [`plan`](Self::plan) counts only if the next call is [`apply`](Self::apply). Any other call withdraws it.
#[derive(Debug, Default)]
pub struct PoolState {
    pub(super) settings: PoolSettings,
    pub(super) fleet: WorkerStateManager,
    pub(super) running: Running,
    pub(super) backlog: Backlog,
    pub(super) shapes: Shapes,
    pub(super) limits: Limits,
    pub(super) homes: Homes,
    pub(super) cursors: Cursors,
    pub(super) packer: Packer,
    pub(super) precedence: Precedence,
    pub(super) daemons: Daemons,
    /// The room of the jobs that have stopped others.
    pub(super) held_rooms: Draft<JobId, HeldRoom>,
    /// The jobs that keep their held room, but cannot start while another transaction has locked them.
    pub(super) locked_holders: BTreeSet<JobId>,
    pub(super) searches: Searches,
    /// Set from a plan until it is applied or withdrawn.
    pub(super) proposal: Option<Proposal>,
}

impl PoolState {
    /// Replaces the settings of the pool, its queues and its daemons.
    pub fn configure(&mut self, settings: PoolSettings) {
        self.withdraw();
        if settings.daemons != self.settings.daemons {
            self.daemons.configure(&settings.daemons, &self.fleet);
        }
        let old = std::mem::replace(&mut self.settings, settings);
        let new = &self.settings;
        self.searches.outdate();
        if (new.reserve_after, new.fairness, &new.queues) != (old.reserve_after, old.fairness, &old.queues) {
            self.shapes.configure(new);
            self.running.keep_census(new.queues.values().any(|queue| queue.strategy == Strategy::LeastFragmenting));
            self.backlog.set_fairness(new.fairness);
            self.backlog.order.wake_all();
            if new.weighs_amounts() || self.running.ledger().is_some() {
                self.running.keep_ledger(new);
            }
        }
    }

    /// Starts the ledger, which a pool is spared until it needs one.
    fn require_ledger(&mut self) {
        if self.running.ledger().is_none() {
            self.running.keep_ledger(&self.settings);
            self.backlog.order.wake_all();
        }
    }

    /// Adds or updates a worker, which keeps what it holds. Whichever life held its name before counts as offline.
    ///
    /// An offline worker that holds nothing is forgotten, so a worker's attempts are to be recorded first.
    pub fn put_worker(&mut self, spec: WorkerSpec) {
        self.withdraw();
        let key = self.fleet.key_of(spec.id);
        if spec.holds_name()
            && let Some(replaced) = self.fleet.named(&spec.name).filter(|&holder| holder != key)
        {
            let last_known = WorkerSpec::clone(&self.fleet[replaced].spec);
            self.describe(replaced, WorkerSpec { condition: Condition::Offline, ..last_known });
        }
        self.describe(key, spec);
    }

    fn describe(&mut self, key: WorkerKey, spec: WorkerSpec) {
        self.daemons.forget(key, &mut self.fleet);
        let had_extra_slots = self.fleet.has_extra_slots();
        let (before, catalog_version) = (self.fleet[key].spec.clone(), self.fleet.catalog_version());
        self.fleet.update(key, spec);
        self.searches.outdate();
        if had_extra_slots != self.fleet.has_extra_slots() {
            self.backlog.order.wake_all();
        }
        self.daemons.described(key, &before, catalog_version != self.fleet.catalog_version(), &self.fleet);
        self.backlog.order.wake_on(&WakeEvent::HomeChanges(self.fleet[key].name.clone()));
        self.backlog.order.wake_on(&WakeEvent::FleetChanges);
        self.fleet.forget_if_gone(key);
    }

    /// Records an open assignment, or that a known one has been told to stop. Its worker need not be known.
    pub fn hold(&mut self, holding: Holding) {
        self.withdraw();
        if self.running.get(holding.assignment).is_some() {
            if holding.stopping {
                self.mark_stopping(holding.worker, &[holding.assignment]);
            }
            return;
        }
        if holding.preemptible == Some(true) {
            self.require_ledger();
        }
        let attempt = Attempt {
            job: holding.daemon.is_none().then_some(holding.job),
            worker: self.fleet.key_of(holding.worker),
            started_at: holding.started_at,
            terms: Arc::new(Terms::of_holding(&holding)),
            devices: holding.devices,
            stopping: holding.stopping,
        };
        if attempt.job.is_none() {
            self.daemons.revisit(attempt.worker, &self.fleet);
        }
        self.running.open(holding.assignment, attempt, &mut self.fleet);
    }

    /// Takes it that these assignments of a worker have been told to stop. Unknown ones are ignored.
    pub fn mark_stopping(&mut self, worker: WorkerId, assignments: &[AssignmentId]) {
        self.withdraw();
        let worker = self.fleet.find(worker);
        for &assignment in assignments {
            let Some(attempt) = self.running.get(assignment) else { continue };
            if Some(attempt.worker) == worker && !attempt.stopping {
                self.backlog.order.wake_on(&WakeEvent::QueueHasHeadroom(attempt.terms.queue.clone()));
                if attempt.job.is_none() {
                    self.daemons.revisit(attempt.worker, &self.fleet);
                }
                self.running.set_stopping(assignment, true);
            }
        }
    }

    /// Gives back what these assignments of a worker held. An unknown one only counts as a use of the worker.
    pub fn release(&mut self, worker: WorkerId, assignments: &[AssignmentId]) {
        self.withdraw();
        let Some(key) = self.fleet.find(worker) else { return };
        for &assignment in assignments {
            if let Some(ended) = self.running.close(assignment, key, &mut self.fleet) {
                self.wake_after(&ended);
            }
        }
        self.fleet.forget_if_gone(key);
    }

    /// Wakes what waited for an attempt's end. What waited only for its room is woken by the fleet's news.
    fn wake_after(&mut self, Ended { attempt, ends_job }: &Ended) {
        if attempt.job.is_none() {
            self.daemons.revisit(attempt.worker, &self.fleet);
            self.backlog.order.wake_on(&WakeEvent::FleetChanges);
        } else if *ends_job || self.running.ledger().is_some() {
            self.wake_for_headroom(&attempt.terms);
        }
    }

    /// Wakes what waited for the limits and quotas that count a job with these terms.
    pub(super) fn wake_for_headroom(&mut self, terms: &Terms) {
        let order = &mut self.backlog.order;
        if !order.has_parked() {
            return;
        }
        order.wake_on(&WakeEvent::QueueHasHeadroom(terms.queue.clone()));
        if self.running.ledger().is_some() {
            order.wake_on(&WakeEvent::TenantHasHeadroom(terms.queue.clone(), terms.tenant.clone()));
        }
        if let Some(key) = &terms.concurrency_key {
            order.wake_on(&WakeEvent::KeyHasHeadroom(key.clone()));
        }
    }

    /// Adds a class of which nothing has been read. A known class is read again from its start.
    pub fn put_class(&mut self, id: ClassId, spec: ClassSpec) {
        if self.class_changed(id, JobId::from(0)) {
            return;
        }
        if spec.preemptible == Some(true) {
            self.require_ledger();
        }
        let shape = self.shapes.acquire(&spec.shape, &self.settings);
        let key = self.backlog.insert(id, &spec, shape);
        self.homes.add_class(key, &mut self.backlog);
    }

    /// Takes it that a class's items from an id on may have come or gone. Returns false if the class is not known.
    pub fn class_changed(&mut self, id: ClassId, from: JobId) -> bool {
        self.withdraw();
        self.backlog.find(id).map(|key| self.backlog.unread_from(key, from)).is_some()
    }

    /// Takes it that a job waits in a class, which is read from there if it lacks it. Returns false if it is not known.
    pub fn class_has(&mut self, id: ClassId, job: JobId) -> bool {
        self.withdraw();
        let Some(key) = self.backlog.find(id) else { return false };
        if !self.backlog[key].accounts_for(job) {
            self.backlog.unread_from(key, job);
        }
        true
    }

    /// What to read before planning.
    pub fn wanted_reads(&mut self) -> Vec<ClassRead> {
        self.withdraw();
        self.backlog.wanted_reads(self.fleet.free_slots())
    }

    /// Adds the result of a wanted read. `more` is false if it reached the end of the class.
    pub fn extend(&mut self, id: ClassId, items: Vec<QueueItem>, more: bool) {
        self.withdraw();
        let Some(key) = self.backlog.find(id) else { return };
        self.shapes.note_ages(self.backlog[key].shape, &items);
        self.backlog.extend(key, items, more);
        if self.backlog[key].first_id().is_none() {
            self.forget_class(key);
        }
    }

    /// Records the name of the worker that a job last failed on. It follows each read that finds the job.
    pub fn note_failure(&mut self, id: ClassId, job: JobId, worker: &str) {
        self.withdraw();
        if let Some(key) = self.backlog.find(id) {
            self.backlog.note_failure(key, job, worker.into());
        }
    }

    fn forget_class(&mut self, key: ClassKey) {
        let class = self.backlog.remove(key);
        self.shapes.release(class.shape);
        if let Some(sticky_key) = class.sticky_key() {
            self.homes.remove_class(sticky_key.clone(), key);
        }
    }

    /// Records the worker names that a sticky key is bound to. A key that no known class uses is ignored.
    pub fn bind(&mut self, sticky_key: &str, workers: Vec<String>) {
        self.withdraw();
        self.homes.load(sticky_key.into(), workers.into_iter().map(Name::from).collect(), &mut self.backlog);
    }

    /// Asks which of the jobs that have held room are locked now.
    pub fn note_locks(&mut self, is_locked: impl Fn(ClassId, JobId) -> bool) {
        self.withdraw();
        let locked = self.held_rooms.values().iter().filter(|&(&job, room)| is_locked(room.class, job));
        self.locked_holders = locked.map(|(&job, _)| job).collect();
    }
}
