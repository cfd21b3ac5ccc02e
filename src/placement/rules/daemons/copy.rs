//! One daemon on one worker, judged from its latest run there.

use crate::{
    ids::AssignmentId,
    placement::{
        Condition, Daemon, DaemonReason, DaemonRun, Micros, Restart, RunEnd, SECOND, WorkerSpec,
        fleet::{WorkerKey, WorkerStateManager},
        running::Running,
    },
};

const FIRST_BACK_OFF: Micros = SECOND;
const MAX_BACK_OFF: Micros = 300 * SECOND;

/// How long a new copy must run before a roll-out relies on it, unless it says that it is ready and has not failed before.
const SETTLING_TIME: Micros = 3 * SECOND;

#[derive(Clone, Copy, Debug)]
pub struct DaemonCopy {
    pub worker: WorkerKey,
    pub stage: Stage,
    /// The run's assignment, if this life of the worker holds it.
    pub held: Option<AssignmentId>,
    pub is_outdated: bool,
    /// As [`DaemonRun::quick_ends`].
    quick_ends: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// It runs, but has not said that it is ready.
    Unready,
    /// It runs on an unhealthy worker.
    Unreachable,
    /// It is up, and counts from this time on.
    Settling(Micros),
    Up,
    /// It has been told to stop or is outdated, and its end is yet to be recorded.
    Leaving,
    /// It has ended by itself, which is yet to be recorded.
    Ending,
    /// It has ended so, and may start again at this time.
    Resting(RunEnd, Micros),
    /// It has run for the last time.
    Finished,
    /// It has failed for the last time.
    GivenUp,
    /// A copy may start at once.
    Vacant,
}

impl DaemonCopy {
    pub fn of(daemon: &Daemon, key: WorkerKey, now: Micros, running: &Running, fleet: &WorkerStateManager) -> Self {
        let worker = &fleet[key].spec;
        let Some(run) = worker.run_of(&daemon.name) else {
            return Self { worker: key, stage: Stage::Vacant, held: None, is_outdated: false, quick_ends: 0 };
        };
        let (held, is_outdated) = (held_assignment(run, key, running), run.revision != daemon.revision);
        let needs_time = !is_outdated && (!daemon.wait_for_ready || run.quick_ends > 0);
        let settles_at = run.started_at.saturating_add(SETTLING_TIME);
        let stage = match held {
            _ if is_told_to_stop(run, key, running) => Stage::Leaving,
            Some(_) if !run.ready => Stage::Unready,
            Some(_) if counts_as_down(daemon, worker) => Stage::Unreachable,
            Some(_) if needs_time && now < settles_at => Stage::Settling(settles_at),
            Some(_) => Stage::Up,
            None if run.assignment.is_some() && is_outdated => Stage::Leaving,
            None if run.assignment.is_some() => Stage::Ending,
            None if is_outdated => Stage::Vacant,
            None => after_end(daemon, run),
        };
        Self { worker: key, stage, held, is_outdated, quick_ends: run.quick_ends }
    }

    pub fn is_up(&self) -> bool {
        matches!(self.stage, Stage::Up | Stage::Settling(_))
    }

    /// Whether it runs, and has not been told to stop.
    pub fn is_running(&self) -> bool {
        self.is_up() || matches!(self.stage, Stage::Unready | Stage::Unreachable)
    }

    /// Whether it has ended more than once in a row, or will not be tried again.
    pub fn keeps_failing(&self) -> bool {
        self.quick_ends > 1 || self.stage == Stage::GivenUp
    }

    /// Why a roll-out cannot rely on it yet.
    pub fn doubt(&self) -> Option<DaemonReason> {
        match self.stage {
            Stage::Up | Stage::Finished => None,
            Stage::Unready | Stage::Settling(_) if self.keeps_failing() => Some(DaemonReason::Failing),
            Stage::Unready | Stage::Settling(_) => Some(DaemonReason::Starting),
            Stage::Unreachable => Some(DaemonReason::NotReady),
            Stage::Leaving | Stage::Ending => Some(DaemonReason::Stopping),
            Stage::Resting(..) | Stage::GivenUp => Some(DaemonReason::Failing),
            Stage::Vacant => Some(DaemonReason::Busy),
        }
    }
}

/// A daemon with neither replicas nor readiness rolls on past an unhealthy worker.
fn counts_as_down(daemon: &Daemon, worker: &WorkerSpec) -> bool {
    worker.condition == Condition::Unhealthy && (daemon.wait_for_ready || daemon.replicas.is_some())
}

fn after_end(daemon: &Daemon, run: &DaemonRun) -> Stage {
    let end = run.end.unwrap_or(RunEnd::Lost);
    match (daemon.restart, end) {
        (Restart::Never, RunEnd::Stopped | RunEnd::Lost) if daemon.replicas.is_some() => Stage::Vacant,
        (Restart::Never, RunEnd::Failed) => Stage::GivenUp,
        (Restart::Never | Restart::OnFailure, RunEnd::Completed) if !run.ready => Stage::GivenUp,
        (Restart::Never, _) | (Restart::OnFailure, RunEnd::Completed) => Stage::Finished,
        (_, RunEnd::Stopped) => Stage::Vacant,
        _ => Stage::Resting(end, run.ended_at.unwrap_or(run.started_at).saturating_add(back_off(run.quick_ends))),
    }
}

fn back_off(quick_ends: u32) -> Micros {
    let doubled = |doublings| FIRST_BACK_OFF.saturating_mul(Micros::saturating_pow(2, doublings)).min(MAX_BACK_OFF);
    quick_ends.checked_sub(1).map_or(0, doubled)
}

/// The run's assignment, if this life of the worker holds it.
pub fn held_assignment(run: &DaemonRun, worker: WorkerKey, running: &Running) -> Option<AssignmentId> {
    run.assignment.filter(|&assignment| running.get(assignment).is_some_and(|attempt| attempt.worker == worker))
}

/// Whether an open run has been told to stop: by a plan, or because somebody cancelled its job.
pub fn is_told_to_stop(run: &DaemonRun, worker: WorkerKey, running: &Running) -> bool {
    let is_cancelled = |assignment| running.get(assignment).is_some_and(|it| it.worker == worker && it.stopping);
    run.assignment.is_some_and(|assignment| run.stopping || is_cancelled(assignment))
}
