//! What a run of events asks a replica to load again.

use std::collections::{HashMap, HashSet};

use crate::{
    ids::{AssignmentId, ClassId, JobId, ReplicaId, WorkerId},
    job::Outcome,
    placement::Micros,
    store::scheduler::feed::{Event, Stopping},
};

#[derive(Default)]
pub(super) struct Changes {
    pub(super) settings: bool,
    pub(super) workers: HashSet<WorkerId>,
    /// The first new assignment of each worker.
    pub(super) assigned: HashMap<WorkerId, AssignmentId>,
    pub(super) stopping: Vec<Stopping>,
    pub(super) ended: Vec<Ended>,
    pub(super) classes: ChangedClasses,
    /// Pairs of pool and sticky key.
    pub(super) bindings: Vec<(String, String)>,
    pub(super) pools_with_rounds: HashSet<String>,
    pub(super) latest_round: Option<(Micros, ReplicaId)>,
    pub(super) parents: Vec<JobId>,
    pub(super) sweep_wanted: bool,
}

pub(crate) struct Ended {
    pub pool: String,
    pub worker: WorkerId,
    pub outcome: Outcome,
    pub assignments: Vec<AssignmentId>,
}

impl FromIterator<Event> for Changes {
    fn from_iter<I: IntoIterator<Item = Event>>(events: I) -> Self {
        let mut changes = Self::default();
        for event in events {
            match event {
                Event::Classes(classes) => {
                    classes.into_iter().for_each(|(class, from)| changes.classes.add(class, from))
                }
                Event::Assigned { worker, from } => {
                    changes.assigned.entry(worker).and_modify(|first| *first = from.min(*first)).or_insert(from);
                }
                Event::Ended { pool, worker, outcome, assignments } => {
                    changes.ended.push(Ended { pool, worker, outcome, assignments });
                }
                Event::Stopping(stopping) => changes.stopping.push(stopping),
                Event::Parents(parents) => changes.parents.extend(parents),
                Event::Worker(worker) => changes.workers.extend([worker]),
                Event::Binding { pool, sticky_key } => changes.bindings.push((pool, sticky_key)),
                Event::Settings => changes.settings = true,
                Event::Round { pool, replica, at } => {
                    changes.pools_with_rounds.insert(pool);
                    changes.latest_round = changes.latest_round.max(Some((at, replica)));
                }
                Event::SweepWanted => changes.sweep_wanted = true,
            }
        }
        changes
    }
}

/// Classes, each with the lowest job id at which its queue items may have changed.
#[derive(Default)]
pub(super) struct ChangedClasses(std::collections::BTreeMap<ClassId, JobId>);

impl ChangedClasses {
    pub(super) fn add(&mut self, class: ClassId, from: JobId) {
        self.0.entry(class).and_modify(|lowest| *lowest = from.min(*lowest)).or_insert(from);
    }

    pub(super) fn has(&self, class: ClassId) -> bool {
        self.0.contains_key(&class)
    }

    pub(super) fn covers(&self, class: ClassId, job: JobId) -> bool {
        self.0.get(&class).is_some_and(|&from| from <= job)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn pop(&mut self) -> Option<(ClassId, JobId)> {
        self.0.pop_first()
    }
}
