//! All that the planner knows of one pool, and the calls that keep it up to date.

use std::sync::Arc;

use super::{
    ClassRead, ClassSpec, Condition, Holding, Memory, Micros, Name, Plan, PoolSettings, QueueItem, Verdict, WorkerSpec,
    backlog::{Backlog, ClassKey, Gate, Shapes},
    explain::Explainer,
    fleet::{WorkerKey, WorkerStateManager},
    ledger::{Footprint, Held, Ledger},
    round::{Round, Step},
    rules::{Cursors, Daemons, Homes, Limits, Precedence},
};
use crate::ids::{AssignmentId, ClassId, JobId, WorkerId};

/// A cache of one pool, from which rounds are planned.
///
/// A [`plan`](Self::plan) counts only if the next call is [`apply`](Self::apply). Any other call withdraws it.
#[derive(Debug, Default)]
pub struct PoolState {
    pub(super) settings: PoolSettings,
    pub(super) fleet: WorkerStateManager,
    pub(super) ledger: Ledger,
    pub(super) backlog: Backlog,
    pub(super) shapes: Shapes,
    pub(super) limits: Limits,
    pub(super) homes: Homes,
    pub(super) cursors: Cursors,
    pub(super) precedence: Precedence,
    pub(super) daemons: Daemons,
    /// The steps of the latest plan, until it is applied or withdrawn.
    pub(super) proposal: Option<Vec<Step>>,
    explainer: Explainer,
}

impl PoolState {
    /// Replaces the settings of the pool, its queues and its daemons.
    pub fn configure(&mut self, settings: PoolSettings) {
        self.withdraw();
        if settings.daemons != self.settings.daemons {
            self.daemons.configure(&settings.daemons, &self.fleet);
        }
        if (settings.reserve_after, &settings.queues) != (self.settings.reserve_after, &self.settings.queues) {
            self.shapes.configure(&settings);
            self.backlog.order.open_all();
        }
        self.settings = settings;
    }

    /// Adds or updates a worker, which keeps what it holds. A live worker replaces any other of its name.
    pub fn put_worker(&mut self, spec: WorkerSpec) {
        self.withdraw();
        let key = self.fleet.key_of(spec.id);
        if spec.condition != Condition::Offline
            && let Some(replaced) = self.fleet.named(&spec.name).filter(|&holder| holder != key)
        {
            self.describe(replaced, WorkerSpec { condition: Condition::Offline, ..*self.fleet[replaced].spec.clone() });
        }
        self.describe(key, spec);
    }

    fn describe(&mut self, key: WorkerKey, spec: WorkerSpec) {
        self.daemons.forget(key, &mut self.fleet);
        self.daemons.revisit(key);
        self.fleet.update(key, spec);
        self.backlog.order.open(&Gate::Home(self.fleet[key].name.clone()));
        self.backlog.order.open(&Gate::Fleet);
        self.fleet.forget_if_gone(key);
    }

    /// Records an open assignment, unless it is known. Its worker need not be.
    pub fn hold(&mut self, holding: Holding) {
        self.withdraw();
        if self.ledger.holder(holding.assignment).is_some() {
            return;
        }
        let (key, footprint) = (self.fleet.key_of(holding.worker), Arc::new(Footprint::of(&holding)));
        self.fleet.burden(key, |worker| {
            worker.take(&footprint.need, &holding.devices, footprint.is_daemon);
            worker.recency = worker.recency.max(Some(holding.assignment.into()));
        });
        let held = Held { worker: key, job: holding.job, footprint: footprint.clone(), devices: holding.devices };
        let is_new_job = self.ledger.open(holding.assignment, held);
        if footprint.is_daemon {
            self.daemons.revisit(key);
        } else if is_new_job {
            self.limits.start(&footprint);
        }
    }

    /// Gives back what these assignments of a worker held. An unknown one only counts as a use of the worker.
    pub fn release(&mut self, worker: WorkerId, assignments: &[AssignmentId]) {
        self.withdraw();
        let Some(key) = self.fleet.find(worker) else { return };
        for &assignment in assignments {
            let Some((Held { footprint, devices, .. }, was_last)) = self.ledger.close(assignment, key) else {
                self.fleet.burden(key, |worker| worker.recency = worker.recency.max(Some(assignment.into())));
                continue;
            };
            self.fleet.relieve(key, |worker| worker.give_back(&footprint.need, &devices, footprint.is_daemon));
            if footprint.is_daemon {
                self.daemons.revisit(key);
                self.backlog.order.open(&Gate::Fleet);
            } else if was_last {
                self.finish_job(&footprint);
            }
        }
        self.fleet.forget_if_gone(key);
    }

    pub(super) fn finish_job(&mut self, footprint: &Footprint) {
        self.limits.finish(footprint);
        if self.backlog.order.has_parked() {
            self.backlog.order.open(&Gate::Queue(footprint.queue.clone()));
            if let Some(key) = &footprint.concurrency_key {
                self.backlog.order.open(&Gate::Key(key.clone()));
            }
        }
    }

    /// Adds a class of which nothing has been read. A known class is read again from its start.
    pub fn put_class(&mut self, id: ClassId, spec: ClassSpec) {
        if self.class_changed(id, JobId::from(0)) {
            return;
        }
        let shape = self.shapes.acquire(&spec.shape, &self.settings);
        let key = self.backlog.insert(id, &spec, shape);
        self.homes.admit(key, &mut self.backlog);
    }

    /// Takes it that a class's items from an id on may have come or gone. Returns false if the class is not known.
    pub fn class_changed(&mut self, id: ClassId, from: JobId) -> bool {
        self.withdraw();
        self.backlog.find(id).map(|key| self.backlog.unread_from(key, from)).is_some()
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
        self.forget_if_spent(key);
    }

    pub(super) fn forget_if_spent(&mut self, key: ClassKey) {
        let Some(class) = self.backlog.remove_if_spent(key) else { return };
        self.shapes.release(class.shape);
        if let Some(sticky_key) = class.sticky_key() {
            self.homes.dismiss(sticky_key.clone(), key);
        }
    }

    /// Records the worker name that a sticky key is bound to. A key that no known class uses is ignored.
    pub fn bind(&mut self, sticky_key: &str, worker: Option<String>) {
        self.withdraw();
        self.homes.load(sticky_key.into(), worker.map(Name::from), &mut self.backlog);
    }

    /// Replaces all that earlier rounds left for later ones.
    pub fn remember(&mut self, memory: Memory) {
        self.withdraw();
        for queue in self.limits.remember(&memory.grants) {
            self.backlog.order.open(&Gate::Queue(queue));
        }
        self.backlog.turns.remember(&memory.notes, &mut self.backlog.order);
        self.cursors.remember(&memory.notes);
        self.precedence.remember(&memory.notes);
    }

    /// Proposes what to start and stop. The same state, time and seed give the same decisions.
    pub fn plan(&mut self, now: Micros, seed: u64) -> Plan {
        self.withdraw();
        Round::run(self, now, seed).finish()
    }

    /// Keeps a plan that the database accepted at `at`, numbering its placements from `first`.
    ///
    /// Its daemons' starts and stops come back through [`put_worker`](Self::put_worker) and [`hold`](Self::hold).
    ///
    /// # Panics
    ///
    /// If the call before this one was not the one that returned `plan`.
    pub fn apply(&mut self, plan: &Plan, first: AssignmentId, at: Micros) {
        let steps = self.proposal.take().filter(|steps| steps.len() == plan.placements.len());
        self.keep(steps.expect("a plan is applied right after it was made"), first, at);
    }

    /// On how many workers each daemon is wanted.
    pub fn daemon_targets(&self) -> impl Iterator<Item = (String, usize)> {
        self.settings.daemons.iter().map(|daemon| {
            let workers = self.fleet.live().map(|key| &self.fleet[key].spec);
            (daemon.name.clone(), workers.filter(|worker| daemon.is_wanted_on(worker)).count())
        })
    }

    /// Why each class waits that would have jobs left after a round now.
    pub fn verdicts(&mut self, now: Micros) -> Vec<(ClassId, Verdict)> {
        self.withdraw();
        let mut explainer = std::mem::take(&mut self.explainer);
        let round = Round::run(self, now, 0);
        let verdicts = explainer.verdicts(round.pool, now);
        round.finish();
        self.explainer = explainer;
        verdicts
    }
}
