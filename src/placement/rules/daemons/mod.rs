//! Starts and stops the copies of daemons. A round looks only at the workers and daemons for which something changed.
//!
//! It first visits those `workers`. Then it makes a `review` of each of those daemons, by the rules of `replicas` or of
//! `everywhere`. Both steps judge a `copy` from its latest run, and act through the `pass`.

mod copy;
mod everywhere;
mod pass;
mod places;
mod replicas;
mod review;
mod workers;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    mem,
    sync::Arc,
};

use self::{
    copy::{held_assignment, is_told_to_stop},
    pass::KeptRoom,
    review::Review,
};
pub use self::{pass::DaemonPass, review::Findings};
use crate::placement::{
    Daemon, Map, Micros, Name, WorkerSpec,
    fleet::{WorkerKey, WorkerSet, WorkerStateManager},
    running::Terms,
};

#[derive(Debug, Default)]
pub struct Daemons {
    by_name: BTreeMap<Name, Entry>,
    /// The holders of names that have a run of each daemon.
    with_runs: Map<Name, WorkerSet>,
    /// The daemons without replicas that match each worker, in the order in which they get room.
    matching: Map<WorkerKey, BTreeSet<Name>>,

    due_workers: WorkerSet,
    worker_timers: BTreeSet<(Micros, WorkerKey)>,
    /// The room kept on each worker for daemons without replicas that could not start yet.
    kept_by_worker: Map<WorkerKey, Vec<KeptRoom>>,

    due_daemons: BTreeSet<Name>,
    daemon_timers: BTreeSet<(Micros, Name)>,
    /// The daemons that are not at rest. A change to any worker may help them.
    hindered: BTreeSet<Name>,
    has_fleet_changed: bool,
    /// The room that the latest reviews kept. Their daemons are due.
    kept_by_reviews: Vec<KeptRoom>,
}

#[derive(Debug)]
struct Entry {
    daemon: Daemon,
    terms: Arc<Terms>,
    findings: Findings,
}

impl Daemons {
    pub fn configure(&mut self, daemons: &[Daemon], fleet: &WorkerStateManager) {
        let mut before = mem::take(&mut self.by_name);
        let mut added = Vec::new();
        for daemon in daemons {
            let name = Name::from(daemon.name.as_str());
            let entry = if before.get(&name).is_some_and(|entry| entry.daemon == *daemon) {
                before.remove(&name)
            } else {
                added.push(daemon);
                None
            };
            let terms = || Arc::new(Terms::of_shape(&daemon.shape));
            let begin = || Entry { daemon: daemon.clone(), terms: terms(), findings: Findings::default() };
            self.by_name.insert(name, entry.unwrap_or_else(begin));
        }
        before.values().for_each(|entry| self.set_listed(&entry.daemon, false, fleet));
        added.into_iter().for_each(|daemon| self.set_listed(daemon, true, fleet));
    }

    fn set_listed(&mut self, daemon: &Daemon, listed: bool, fleet: &WorkerStateManager) {
        let name = Name::from(daemon.name.as_str());
        if daemon.replicas.is_none() {
            for worker in fleet.catalog().matching(&daemon.shape) {
                let names = self.matching.entry(worker).or_default();
                _ = if listed { names.insert(name.clone()) } else { names.remove(&name) };
                self.due_workers.insert(worker);
            }
        }
        self.due_workers.extend(self.with_runs.get(&name).into_iter().flatten());
        self.hindered.remove(&name);
        self.due_daemons.insert(name);
    }

    /// Lets go of the room that is kept on a worker, before it is described anew.
    pub fn forget(&mut self, worker: WorkerKey, fleet: &mut WorkerStateManager) {
        let kept = self.kept_by_worker.remove(&worker).into_iter().flatten().chain(self.kept_by_reviews.drain(..));
        kept.for_each(|room| room.lift(fleet));
    }

    /// Takes in that a worker was described anew. It is `relisted` if it may match other daemons than before.
    pub fn described(&mut self, key: WorkerKey, before: &WorkerSpec, relisted: bool, fleet: &WorkerStateManager) {
        let worker = &fleet[key].spec;
        self.due_workers.insert(key);
        if !relisted && (before.condition, &before.daemons) == (worker.condition, &worker.daemons) {
            return;
        }
        self.wake(key, before);
        for run in &before.daemons {
            if self.with_runs.get_mut(run.daemon.as_str()).is_some_and(|with| with.remove(key) && with.is_empty()) {
                self.with_runs.remove(run.daemon.as_str());
            }
        }
        for run in worker.daemons.iter().filter(|_| worker.holds_name()) {
            self.with_runs.entry(run.daemon.as_str().into()).or_default().insert(key);
        }
        if !worker.holds_name() {
            self.matching.remove(&key);
        } else if relisted {
            let matches = |daemon: &Daemon| daemon.replicas.is_none() && worker.matches(&daemon.shape);
            let names = self.by_name.iter().filter(|(_, entry)| matches(&entry.daemon)).map(|(name, _)| name.clone());
            self.matching.insert(key, names.collect());
        }
        self.revisit(key, fleet);
    }

    /// Has the next round look at a worker, at the life that took it over, and at their daemons.
    pub fn revisit(&mut self, worker: WorkerKey, fleet: &WorkerStateManager) {
        for worker in [Some(worker), fleet.successor(worker)].into_iter().flatten() {
            self.due_workers.insert(worker);
            self.wake(worker, &fleet[worker].spec);
        }
    }

    fn wake(&mut self, key: WorkerKey, worker: &WorkerSpec) {
        self.has_fleet_changed = true;
        self.due_daemons.extend(self.matching.get(&key).into_iter().flatten().cloned());
        let with_run = worker.daemons.iter().filter_map(|run| self.by_name.get_key_value(run.daemon.as_str()));
        self.due_daemons.extend(with_run.map(|(name, _)| name.clone()));
    }

    /// Adds the starts and stops to a plan.
    pub fn plan(&mut self, pass: &mut DaemonPass<'_>) {
        self.kept_by_reviews.drain(..).for_each(|room| room.lift(pass.fleet));
        let started = self.visit_workers(pass);

        take_due(&mut self.daemon_timers, pass.now, &mut self.due_daemons);
        self.due_daemons.extend(started.keys().cloned());
        if mem::take(&mut self.has_fleet_changed) || !started.is_empty() {
            self.due_daemons.extend(self.hindered.iter().cloned());
        }
        let mut due = Vec::from_iter(mem::take(&mut self.due_daemons));
        due.retain(|name| self.by_name.contains_key(name));
        // The daemon that has left room last chooses first, so that no other takes the place of a copy being replaced.
        due.sort_by_cached_key(|name| self.by_name[name].daemon.replicas.map(|_| Reverse(self.last_end(name, pass))));
        for name in due {
            self.review(&name, started.get(&name).unwrap_or(&WorkerSet::new()), pass);
        }
    }

    /// When a run of the daemon last ended. One that is ending counts as later than all.
    fn last_end(&self, name: &Name, pass: &DaemonPass<'_>) -> Option<Micros> {
        let ends = self.with_runs.get(name).into_iter().flatten().filter_map(|worker| {
            let run = pass.fleet[worker].spec.run_of(name)?;
            let is_running =
                held_assignment(run, worker, pass.running).is_some() && !is_told_to_stop(run, worker, pass.running);
            (!is_running).then_some(run.ended_at.unwrap_or(Micros::MAX))
        });
        ends.max()
    }

    fn review(&mut self, name: &Name, started: &WorkerSet, pass: &mut DaemonPass<'_>) {
        let Some(Entry { daemon, terms, findings }) = self.by_name.get_mut(name) else { return };
        let (actions, none) = (pass.actions(), WorkerSet::new());
        let (with_runs, kept) = (self.with_runs.get(name).unwrap_or(&none), &mut self.kept_by_reviews);
        let mut review =
            Review { daemon, terms, pass, kept, findings: Findings::default(), awaits_room: false, revisit_at: None };
        match daemon.replicas {
            Some(replicas) => review.keep_replicas(replicas as usize, with_runs),
            None => review.roll_out(with_runs, started),
        }
        self.daemon_timers.extend(review.revisit_at.map(|time| (time, name.clone())));
        if review.awaits_room || review.pass.actions() > actions {
            self.due_daemons.insert(name.clone());
        }
        *findings = review.findings;
        _ = if findings.hindrance.is_some() { self.hindered.insert(name.clone()) } else { self.hindered.remove(name) };
    }

    pub fn earliest_time(&self) -> Option<Micros> {
        let times = [self.worker_timers.first().map(|it| it.0), self.daemon_timers.first().map(|it| it.0)];
        times.into_iter().flatten().min()
    }

    /// As of the latest round.
    pub fn findings(&self) -> impl Iterator<Item = (&Daemon, &Findings)> {
        self.by_name.values().map(|entry| (&entry.daemon, &entry.findings))
    }
}

fn take_due<T: Ord>(timers: &mut BTreeSet<(Micros, T)>, now: Micros, due: &mut impl Extend<T>) {
    while timers.first().is_some_and(|(time, _)| *time <= now) {
        due.extend(timers.pop_first().map(|(_, subject)| subject));
    }
}
