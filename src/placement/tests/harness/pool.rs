//! A database and a long-lived scheduler's state, changed together.
//!
//! Every round is checked against the invariants, and against the plan of a scheduler that has just started.

use serde_json::Value;

use super::{
    database::{Database, Queued},
    specs,
};
use crate::{
    ids::{AssignmentId, ClassId, JobId, WorkerId},
    placement::{tests::invariants, *},
};

#[derive(Default)]
pub struct Pool {
    pub database: Database,
    pub state: PoolState,
    explainer: Explainer,
}

impl Pool {
    pub fn configure(&mut self, change: impl FnOnce(&mut PoolSettings)) {
        change(&mut self.database.settings);
        self.state.configure(self.database.settings.clone());
    }

    pub fn queue(&mut self, name: &str, settings: Value) {
        self.configure(|pool| _ = pool.queues.insert(name.into(), specs::queue(settings)));
    }

    pub fn daemon(&mut self, name: &str, revision: i64, restart: Restart, shape: Value) {
        self.configure(|pool| {
            pool.daemons.retain(|daemon| daemon.name != name);
            pool.daemons.push(Daemon {
                name: name.into(),
                revision,
                shape: specs::shape(&shape),
                restart,
                replicas: None,
                wait_for_ready: false,
                copies_before: 0,
            });
        });
    }

    pub fn change_daemon(&mut self, name: &str, change: impl FnOnce(&mut Daemon)) {
        self.configure(|pool| change(pool.daemons.iter_mut().find(|daemon| daemon.name == name).unwrap()));
    }

    pub fn set_ready(&mut self, assignment: AssignmentId, ready: bool) {
        for life in self.database.workers.clone() {
            if let Some(run) = life.daemons.iter().position(|it| it.assignment == Some(assignment) && it.ready != ready)
            {
                self.database.worker_mut(life.id).daemons[run].ready = ready;
                self.announce(life.id);
            }
        }
    }

    /// Ends the copies of daemons whose workers were told to stop them, and has the others say that they are ready.
    pub fn comply(&mut self) {
        for run in self.database.workers.clone().into_iter().flat_map(|life| life.daemons) {
            match self.database.holdings.iter().find(|held| Some(held.assignment) == run.assignment) {
                Some(held) if held.stopping || run.stopping && run.stop_at.is_none() => self.release(held.assignment),
                Some(held) => self.set_ready(held.assignment, true),
                None => {}
            }
        }
        self.sweep(RunEnd::Lost);
    }

    /// Registers a new life, which replaces any other of its name.
    pub fn worker(&mut self, name: &str, spec: Value) {
        let lives = self.database.workers.iter().filter(|life| life.name == name).map(|life| life.id);
        lives.collect::<Vec<_>>().into_iter().for_each(|life| self.end_life(life));
        self.add_life(name, spec);
    }

    /// Registers a new life, and leaves the earlier ones their jobs.
    pub fn take_over(&mut self, name: &str, spec: Value) {
        let holder = self.database.live(name).map(|holder| holder.id);
        holder.iter().for_each(|&holder| self.database.worker_mut(holder).taken_over = true);
        // A scheduler may hear of the two lives in either order.
        if self.database.workers.len().is_multiple_of(2) {
            holder.iter().for_each(|&holder| self.announce(holder));
        }
        self.add_life(name, spec);
        holder.iter().for_each(|&holder| self.announce(holder));
    }

    pub fn end_life(&mut self, life: WorkerId) {
        self.database.worker_mut(life).condition = Condition::Offline;
        self.announce(life);
    }

    fn add_life(&mut self, name: &str, spec: Value) {
        let mut worker = specs::worker(self.database.workers.len() as u128, name, &spec);
        if let Some(earlier) = self.database.workers.iter_mut().rfind(|earlier| earlier.name == name) {
            worker.daemons = std::mem::take(&mut earlier.daemons);
        }
        self.database.workers.push(worker.clone());
        self.state.put_worker(worker);
    }

    pub fn change(&mut self, name: &str, change: impl FnOnce(&mut WorkerSpec)) {
        let id = self.database.live(name).unwrap().id;
        change(self.database.worker_mut(id));
        self.announce(id);
    }

    pub fn set_condition(&mut self, name: &str, condition: Condition) {
        self.change(name, |worker| worker.condition = condition);
    }

    fn announce(&mut self, worker: WorkerId) {
        self.state.put_worker(self.database.spec(worker));
    }

    pub fn enqueue(&mut self, spec: Value) -> JobId {
        let job = self.database.enqueue(specs::class(&spec));
        self.reread(job, self.database.queued[&job].clone());
        job
    }

    pub fn enqueue_many(&mut self, count: usize, spec: Value) -> Vec<JobId> {
        (0..count).map(|_| self.enqueue(spec.clone())).collect()
    }

    pub fn cancel(&mut self, job: JobId) {
        let queued = self.database.queued.remove(&job).unwrap();
        self.reread(job, queued);
    }

    /// Moves a waiting job to another class, as `update_job` does.
    pub fn set_priority(&mut self, job: JobId, priority: i32) {
        let mut queued = self.database.queued[&job].clone();
        self.cancel(job);
        queued.spec.priority = priority;
        queued.class = specs::hash(&queued.spec).into();
        if let Some(room) = self.database.notes.get_mut(&(format!("held_room:{job}"), String::new(), String::new())) {
            room["class"] = queued.class.to_string().into();
        }
        self.database.queued.insert(job, queued.clone());
        self.state.remember(self.database.memory());
        self.reread(job, queued);
    }

    /// Locks the jobs that have held room, or lets go of all locks.
    pub fn lock_holders(&mut self, locks: bool) {
        self.database.locked = self.database.held_rooms().into_keys().filter(|_| locks).collect();
        self.state.note_locks(|_, job| self.database.locked.contains(&job));
    }

    fn reread(&mut self, from: JobId, queued: Queued) {
        if !self.state.class_changed(queued.class, from) {
            self.database.introduce(&queued, &mut self.state);
        }
        self.database.answer(queued.class, self.database.items(queued.class, from).collect(), false, &mut self.state);
    }

    pub fn unbind(&mut self, key: &str) {
        self.database.bindings.remove(key);
        self.state.bind(key, Vec::new());
    }

    pub fn pass(&mut self, time: Micros) {
        self.database.now += time;
    }

    /// Closes an assignment. A daemon's end is recorded apart, by [`Self::sweep`].
    pub fn release(&mut self, assignment: AssignmentId) {
        let holding = self.database.holdings.extract_if(.., |held| held.assignment == assignment).next().unwrap();
        self.state.release(holding.worker, &[assignment]);
        let job = holding.job;
        if self.database.holdings.iter().all(|held| held.job != job) && self.database.preempted.remove(&job) {
            let queued = self.database.started[&job].clone();
            self.database.queued.insert(job, queued.clone());
            self.reread(job, queued);
        }
    }

    /// Tells a job to stop for good, as a cancellation does.
    pub fn tell_to_stop(&mut self, job: JobId) {
        for held in self.database.holdings.iter_mut().filter(|held| held.job == job) {
            held.stopping = true;
            self.state.mark_stopping(held.worker, &[held.assignment]);
        }
    }

    /// Ends every attempt that has been told to stop.
    pub fn give_way(&mut self) {
        let stopping = self.database.holdings.iter().filter(|held| held.stopping).map(|held| held.assignment);
        stopping.collect::<Vec<_>>().into_iter().for_each(|assignment| self.release(assignment));
    }

    pub fn finish(&mut self, job: JobId) {
        let attempts = self.database.holdings.iter().filter(|held| held.job == job).map(|held| held.assignment);
        attempts.collect::<Vec<_>>().into_iter().for_each(|assignment| self.release(assignment));
    }

    /// Ends a job that has failed on the worker of this assignment, and has it wait again.
    pub fn fail(&mut self, assignment: AssignmentId) {
        let held = self.database.holdings.iter().find(|held| held.assignment == assignment).unwrap().clone();
        if held.daemon.is_none() {
            self.database.failed_on.insert(held.job, self.database.worker(held.worker).name.clone());
            self.database.preempted.insert(held.job);
        }
        self.finish(held.job);
    }

    /// Enqueues a job, and runs a round that starts it.
    pub fn run(&mut self, spec: Value) -> JobId {
        let job = self.enqueue(spec);
        assert_eq!(self.jobs_taken(), [job]);
        job
    }

    /// Runs a round, and returns the jobs that it preempts.
    pub fn victims(&mut self) -> Vec<JobId> {
        let job_of = |stop: &Stop, pool: &Self| {
            pool.database.holdings.iter().find(|held| held.assignment == stop.assignment).unwrap().job
        };
        let mut jobs: Vec<_> = self.round().stops.iter().map(|stop| job_of(stop, self)).collect();
        jobs.dedup();
        jobs
    }

    /// Records the end of every daemon run whose assignment is closed.
    pub fn sweep(&mut self, end: RunEnd) {
        let Database { workers, holdings, now, .. } = &mut self.database;
        for worker in workers {
            let is_closed = |assignment: &mut AssignmentId| holdings.iter().all(|held| held.assignment != *assignment);
            let before = worker.daemons.clone();
            for run in &mut worker.daemons {
                if run.assignment.take_if(is_closed).is_some() {
                    run.end = Some(if run.stopping { RunEnd::Stopped } else { end });
                    run.ended_at = Some(*now);
                    let was_quick = !run.stopping && *now - run.started_at < 60 * SECOND;
                    run.quick_ends = if was_quick { run.quick_ends + 1 } else { 0 };
                }
            }
            if worker.daemons != before {
                self.state.put_worker(worker.clone());
            }
        }
    }

    /// The open assignments of a worker name, oldest first.
    pub fn held_by(&self, name: &str) -> Vec<AssignmentId> {
        let holdings = self.database.holdings.iter().filter(|held| self.database.worker(held.worker).name == name);
        holdings.map(|held| held.assignment).collect()
    }

    pub fn finish_one(&mut self, name: &str) {
        self.release(self.held_by(name)[0]);
    }

    pub fn finish_all(&mut self, name: &str) {
        self.held_by(name).into_iter().for_each(|assignment| self.release(assignment));
    }

    pub fn seed(&self) -> u64 {
        self.database.last_assignment as u64
    }

    pub fn restarted(&self) -> PoolState {
        let mut state = self.database.load();
        self.database.read_whole(&mut state);
        state
    }

    /// Plans and commits.
    pub fn round(&mut self) -> Plan {
        let mut restarted = self.restarted();
        let fresh = restarted.plan(self.database.now, self.seed());
        let plan = self.round_alone();
        assert_eq!(plan, Plan { revisit_at: plan.revisit_at, ..fresh }, "a new scheduler plans otherwise");
        assert_eq!(Vec::from_iter(self.state.daemon_statuses()), Vec::from_iter(restarted.daemon_statuses()));
        plan
    }

    /// Plans and commits, without asking a new scheduler.
    pub fn round_alone(&mut self) -> Plan {
        let plan = self.state.plan(self.database.now, self.seed());
        invariants::check(&self.database, &plan);
        let runs_before: Vec<_> =
            self.database.workers.iter().map(|life| self.database.spec(life.id).daemons).collect();
        let first = self.database.commit(&plan);
        self.state.apply(&plan, first, self.database.now);
        for (worker, runs) in self.database.workers.iter().zip(runs_before) {
            if self.database.spec(worker.id).daemons != runs {
                self.state.put_worker(self.database.spec(worker.id));
            }
        }
        self.database.holdings.iter().for_each(|holding| self.state.hold(holding.clone()));
        invariants::check_running(&self.database, &self.state);
        plan
    }

    /// Runs a round, and returns the workers of its placements in the order of decision.
    pub fn workers_taken(&mut self) -> Vec<String> {
        self.round().placements.iter().map(|placement| self.database.worker(placement.worker).name.clone()).collect()
    }

    /// Runs a round, and returns its jobs in the order of decision.
    pub fn jobs_taken(&mut self) -> Vec<JobId> {
        self.round().jobs().map(|placed| placed.job).collect()
    }

    pub fn verdicts(&mut self) -> Vec<(ClassId, Verdict)> {
        self.explainer.verdicts(&mut self.state, self.database.now)
    }

    pub fn verdict(&mut self, job: JobId) -> Verdict {
        let class = self.database.queued[&job].class;
        self.verdicts().into_iter().find(|(judged, _)| *judged == class).unwrap().1
    }
}

/// A pool with these workers.
pub fn pool<const N: usize>(workers: [(&str, Value); N]) -> Pool {
    let mut pool = Pool::default();
    workers.into_iter().for_each(|(name, spec)| pool.worker(name, spec));
    pool
}
