//! The work that runs, or that the plan in hand would start.
//!
//! Nothing else takes an attempt's room from a worker or counts it against a limit, so each is given back exactly once.

mod counts;
mod terms;

use std::{collections::hash_map::Entry, mem, sync::Arc};

pub use self::{counts::JobCounts, terms::Terms};
use super::{
    Devices, Map, Micros,
    fleet::{WorkerKey, WorkerStateManager},
};
use crate::ids::{AssignmentId, JobId};

/// Stands in for the number of a plan's first assignment, which the database has yet to give. It is above them all.
const PLANNED_ASSIGNMENT: i64 = i64::MAX - (1 << 20);

/// One run of a job, of a gang's member or of a daemon.
#[derive(Debug, PartialEq)]
pub struct Attempt {
    /// `None` for a daemon, which no limit counts.
    pub job: Option<JobId>,
    pub worker: WorkerKey,
    pub started_at: Micros,
    pub terms: Arc<Terms>,
    pub devices: Devices,
    /// It has been told to stop.
    pub stopping: bool,
}

/// An attempt whose room was given back.
pub struct Ended {
    pub attempt: Attempt,
    /// Whether its job no longer counts against limits.
    pub ends_job: bool,
}

#[derive(Debug, Default)]
pub struct Running {
    open: Map<AssignmentId, Attempt>,
    /// In the order of decision, each with the recency that its worker had before.
    planned: Vec<(Attempt, Option<i64>)>,
    /// How many attempts each job has: limits count a gang once.
    members: Map<JobId, u32>,
    counts: JobCounts,
}

impl Running {
    pub fn get(&self, assignment: AssignmentId) -> Option<&Attempt> {
        self.open.get(&assignment)
    }

    /// The jobs that run or are planned.
    pub fn counts(&self) -> &JobCounts {
        &self.counts
    }

    /// Enters an attempt that the database has, and that is not known yet.
    pub fn open(&mut self, assignment: AssignmentId, attempt: Attempt, fleet: &mut WorkerStateManager) {
        self.charge(&attempt, fleet);
        note_use(attempt.worker, assignment, fleet);
        self.open.insert(assignment, attempt);
    }

    /// Takes out an attempt if this worker has it. An unknown one only counts as a use of the worker.
    pub fn close(
        &mut self,
        assignment: AssignmentId,
        worker: WorkerKey,
        fleet: &mut WorkerStateManager,
    ) -> Option<Ended> {
        match self.open.entry(assignment) {
            Entry::Occupied(entry) if entry.get().worker == worker => {
                let attempt = entry.remove();
                Some(self.refund(attempt, fleet))
            }
            _ => {
                note_use(worker, assignment, fleet);
                None
            }
        }
    }

    /// Takes it that an open attempt has been told to stop.
    pub fn mark_stopping(&mut self, assignment: AssignmentId) {
        self.open.entry(assignment).and_modify(|attempt| attempt.stopping = true);
    }

    /// Enters an attempt of the plan in hand, until [`Self::keep_planned`] or [`Self::withdraw_planned`].
    pub fn plan(&mut self, attempt: Attempt, fleet: &mut WorkerStateManager) {
        self.charge(&attempt, fleet);
        let recency = fleet[attempt.worker].recency;
        if attempt.job.is_some() {
            fleet.set_recency(attempt.worker, Some(PLANNED_ASSIGNMENT + self.planned.len() as i64));
        }
        self.planned.push((attempt, recency));
    }

    /// Opens the planned attempts of jobs, numbered from `first`.
    ///
    /// Those of daemons are ended and returned: the database numbers them apart, and they come back by [`Self::open`].
    pub fn keep_planned(&mut self, first: AssignmentId, at: Micros, fleet: &mut WorkerStateManager) -> Vec<Ended> {
        let (mut number, mut daemons) = (i64::from(first), Vec::new());
        for (attempt, _) in mem::take(&mut self.planned) {
            if attempt.job.is_none() {
                daemons.push(self.refund(attempt, fleet));
                continue;
            }
            fleet.set_recency(attempt.worker, Some(number));
            self.open.insert(number.into(), Attempt { started_at: at, ..attempt });
            number += 1;
        }
        daemons
    }

    /// Takes back the planned attempts.
    pub fn withdraw_planned(&mut self, fleet: &mut WorkerStateManager) -> Vec<Ended> {
        let planned = mem::take(&mut self.planned).into_iter().rev();
        let withdraw = |(attempt, recency): (Attempt, _)| {
            fleet.set_recency(attempt.worker, recency);
            self.refund(attempt, fleet)
        };
        planned.map(withdraw).collect()
    }

    fn charge(&mut self, attempt: &Attempt, fleet: &mut WorkerStateManager) {
        fleet.take(attempt.worker, &attempt.terms.need, &attempt.devices, attempt.job.is_none(), 1);
        let Some(job) = attempt.job else { return };
        let members = self.members.entry(job).or_default();
        *members += 1;
        if *members == 1 {
            self.counts.add(&attempt.terms, 1);
        }
    }

    fn refund(&mut self, attempt: Attempt, fleet: &mut WorkerStateManager) -> Ended {
        fleet.take(attempt.worker, &attempt.terms.need, &attempt.devices, attempt.job.is_none(), -1);
        let ends_job = attempt.job.is_some_and(|job| match self.members.remove(&job) {
            Some(members @ 2..) => {
                self.members.insert(job, members - 1);
                false
            }
            _ => true,
        });
        if ends_job {
            self.counts.add(&attempt.terms, -1);
        }
        Ended { attempt, ends_job }
    }
}

fn note_use(worker: WorkerKey, assignment: AssignmentId, fleet: &mut WorkerStateManager) {
    fleet.set_recency(worker, fleet[worker].recency.max(Some(assignment.into())));
}
