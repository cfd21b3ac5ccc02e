//! The first step of planning daemons: all that can be decided on one worker alone.

use std::mem;

use super::{
    DaemonPass, Daemons, Entry,
    copy::{Stage, held_assignment},
    take_due,
};
use crate::placement::{
    Condition, DaemonRun, Map, Name, Restart, WorkerSpec,
    fleet::{Horizon, WorkerKey, WorkerSet},
};

impl Daemons {
    /// Returns the workers on which each daemon starts.
    pub(super) fn visit_workers(&mut self, pass: &mut DaemonPass<'_>) -> Map<Name, WorkerSet> {
        take_due(&mut self.worker_timers, pass.now, &mut self.due_workers);
        self.due_workers |= pass.fleet.gained() & pass.fleet.withholding();
        let mut due = Vec::from_iter(mem::take(&mut self.due_workers));
        due.retain(|&worker| pass.fleet.get(worker).is_some_and(|worker| worker.is_live()));
        due.sort_unstable_by_key(|&worker| (&pass.fleet[worker].name, pass.fleet[worker].spec.id));

        let mut started = Map::<_, WorkerSet>::default();
        for worker in due {
            let actions = pass.actions();
            self.forget(worker, pass.fleet);
            self.stop_unwanted(worker, pass);
            for name in self.matching.get(&worker).cloned().unwrap_or_default() {
                if self.start_or_keep_room(&name, worker, pass) {
                    started.entry(name).or_default().insert(worker);
                }
            }
            // The database may refuse the plan, and then these have to be proposed again.
            if pass.actions() > actions {
                self.due_workers.insert(worker);
            }
        }
        started
    }

    /// Also stops the copies whose `drain_delay` has passed.
    fn stop_unwanted(&mut self, key: WorkerKey, pass: &mut DaemonPass<'_>) {
        let worker = pass.fleet[key].spec.clone();
        for run in &worker.daemons {
            let Some(assignment) = held_assignment(run, key, pass.running) else { continue };
            match run.stop_at {
                Some(time) if time > pass.now => _ = self.worker_timers.insert((time, key)),
                None if run.stopping || self.may_stay(run, &worker) => {}
                _ => pass.stop(key, assignment),
            }
        }
    }

    /// Whether a run belongs on its worker, or it is for its daemon's review to say when it goes.
    fn may_stay(&self, run: &DaemonRun, worker: &WorkerSpec) -> bool {
        let Some(Entry { daemon, .. }) = self.by_name.get(run.daemon.as_str()) else { return false };
        let awaits_successor =
            daemon.wait_for_ready && run.revision != daemon.revision && worker.condition != Condition::Draining;
        !worker.taken_over && (daemon.replicas.is_some() || awaits_successor || daemon.is_wanted_on(worker))
    }

    /// For a daemon without replicas. Says whether it starts.
    fn start_or_keep_room(&mut self, name: &Name, worker: WorkerKey, pass: &mut DaemonPass<'_>) -> bool {
        let Entry { daemon, terms, .. } = &self.by_name[name];
        let (copy, fits) = (pass.copy(daemon, worker), |horizon| pass.fleet[worker].fits(&terms.need, horizon));
        let has_had_its_run = daemon.restart == Restart::Never && !copy.is_outdated && copy.stage != Stage::Vacant;
        let is_done = has_had_its_run || matches!(copy.stage, Stage::Finished | Stage::GivenUp);
        if copy.held.is_some()
            || is_done
            || !daemon.is_wanted_on(&pass.fleet[worker].spec)
            || !fits(Horizon::OnceJobsEnd)
        {
            return false;
        }
        match copy.stage {
            Stage::Resting(_, until) if until > pass.now => _ = self.worker_timers.insert((until, worker)),
            Stage::Resting(..) | Stage::Vacant if fits(Horizon::Now) => {
                pass.start(daemon, terms, worker);
                return true;
            }
            _ => {}
        }
        let room = pass.keep_room(worker, &terms.need);
        // Which units are nearest to having room changes with every job that starts there.
        self.due_workers.extend(room.has_units().then_some(worker));
        self.kept_by_worker.entry(worker).or_default().push(room);
        false
    }
}
