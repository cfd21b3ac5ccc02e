//! What one daemon needs on one worker, judged from its latest run there.

use crate::placement::{Condition, Daemon, DaemonRun, Micros, Restart, RunEnd, SECOND, WorkerSpec, running::Attempt};

const FIRST_BACK_OFF: Micros = SECOND;
const MAX_BACK_OFF: Micros = 300 * SECOND;

/// How long a run of a new revision must stay up before the next worker is given it.
const SETTLING_TIME: Micros = 3 * SECOND;

/// The next step for a daemon on a worker where it is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DaemonStep {
    /// It runs, or has run for the last time.
    Nothing,
    /// Its run is over but not yet recorded. Keep its room.
    AwaitSweep,
    /// Start it, at this time or later.
    StartAt(Micros),
}

/// How a worker's run bears on the roll-out of the daemon's revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// An earlier revision runs.
    Outdated,
    /// It is being replaced, or the new revision is failing or has yet to stay up until the time given.
    Unsettled(Option<Micros>),
    Settled,
}

impl Daemon {
    pub fn is_wanted_on(&self, worker: &WorkerSpec) -> bool {
        worker.condition != Condition::Draining && !worker.taken_over && worker.matches(&self.shape)
    }

    /// `is_held` says whether this life of the worker holds the run's assignment.
    pub(super) fn step(&self, run: Option<&DaemonRun>, is_held: bool) -> DaemonStep {
        let Some(run) = run else { return DaemonStep::StartAt(Micros::MIN) };
        let is_current = run.revision == self.revision;
        if is_held || (is_current && self.restart == Restart::Never) {
            return DaemonStep::Nothing;
        }
        match run.end {
            _ if run.assignment.is_some() => DaemonStep::AwaitSweep,
            _ if !is_current => DaemonStep::StartAt(Micros::MIN),
            Some(RunEnd::Stopped) => DaemonStep::StartAt(Micros::MIN),
            Some(RunEnd::Completed) if self.restart == Restart::OnFailure => DaemonStep::Nothing,
            _ => DaemonStep::StartAt(run.ended_at.unwrap_or(run.started_at).saturating_add(back_off(run.quick_ends))),
        }
    }

    /// `held` is the run's attempt, if this life of the worker has it.
    pub(super) fn progress(&self, run: &DaemonRun, held: Option<&Attempt>, now: Micros) -> Progress {
        let settles_at = held.map(|attempt| attempt.started_at.saturating_add(SETTLING_TIME));
        match (run.revision == self.revision, run.assignment) {
            (false, _) if held.is_some() && !run.stopping => Progress::Outdated,
            (false, _) => Progress::Unsettled(None),
            (true, Some(_)) if settles_at.is_none_or(|time| now < time) => Progress::Unsettled(settles_at),
            (true, None) if run.end == Some(RunEnd::Failed) => Progress::Unsettled(None),
            (true, None) if run.end == Some(RunEnd::Lost) && self.restart != Restart::Never => {
                Progress::Unsettled(None)
            }
            (true, _) => Progress::Settled,
        }
    }
}

fn back_off(quick_ends: u32) -> Micros {
    let doubled = |doublings| FIRST_BACK_OFF.saturating_mul(Micros::saturating_pow(2, doublings)).min(MAX_BACK_OFF);
    quick_ends.checked_sub(1).map_or(0, doubled)
}
