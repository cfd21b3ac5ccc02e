//! The open assignments, so that what each holds is given back exactly once.

use std::{collections::hash_map::Entry, sync::Arc};

use super::{
    Devices, Holding, Map, Name,
    fleet::{Room, WorkerKey},
};
use crate::ids::{AssignmentId, JobId};

/// What one assignment takes from its worker and from limits. The jobs of a class share one.
#[derive(Debug)]
pub struct Footprint {
    pub queue: Name,
    pub concurrency_key: Option<Name>,
    pub need: Room,
    pub is_daemon: bool,
}

impl Footprint {
    pub fn of(holding: &Holding) -> Self {
        Self {
            queue: holding.queue.as_str().into(),
            concurrency_key: holding.concurrency_key.as_deref().map(Name::from),
            need: Room::new(holding.slots, &holding.resources),
            is_daemon: holding.daemon.is_some(),
        }
    }
}

/// One open assignment.
#[derive(Debug)]
pub struct Held {
    pub worker: WorkerKey,
    pub job: JobId,
    pub footprint: Arc<Footprint>,
    pub devices: Devices,
}

#[derive(Debug, Default)]
pub struct Ledger {
    assignments: Map<AssignmentId, Held>,
    /// How many open assignments each job has: limits count a gang once.
    members: Map<JobId, u32>,
}

impl Ledger {
    pub fn holder(&self, assignment: AssignmentId) -> Option<WorkerKey> {
        self.assignments.get(&assignment).map(|held| held.worker)
    }

    /// Enters a new assignment, and says whether it is the only one of its job.
    pub fn open(&mut self, assignment: AssignmentId, held: Held) -> bool {
        let members = self.members.entry(held.job).or_default();
        *members += 1;
        self.assignments.insert(assignment, held);
        *members == 1
    }

    /// Takes out an assignment if this worker holds it, and says whether it was the last one of its job.
    pub fn close(&mut self, assignment: AssignmentId, worker: WorkerKey) -> Option<(Held, bool)> {
        let held = match self.assignments.entry(assignment) {
            Entry::Occupied(entry) if entry.get().worker == worker => entry.remove(),
            _ => return None,
        };
        let others = self.members.remove(&held.job)? - 1;
        if others > 0 {
            self.members.insert(held.job, others);
        }
        Some((held, others == 0))
    }
}
