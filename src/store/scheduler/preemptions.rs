//! The part of a plan that stops jobs for others, which commits only while those others still wait.

use std::collections::HashSet;

use serde::Serialize;

use crate::{
    ids::{ClassId, JobId, WorkerId},
    placement::{Note, Stop},
};

#[derive(Serialize)]
pub(super) struct Preemptions<'a> {
    jobs: Vec<Preemptor<'a>>,
    stops: Vec<&'a Stop>,
    notes: Vec<&'a Note>,
}

#[derive(Serialize)]
struct Preemptor<'a> {
    job: JobId,
    class: ClassId,
    #[serde(skip)]
    workers: &'a [WorkerId],
}

impl<'a> Preemptions<'a> {
    /// If a plan's `stops` preempt, takes those that do, and the `notes` that hold room.
    pub(super) fn take(stops: &mut Vec<&'a Stop>, notes: &mut Vec<&'a Note>) -> Option<Self> {
        let stops = Vec::from_iter(stops.extract_if(.., |stop| stop.preempted_by.is_some()));
        if stops.is_empty() {
            return None;
        }
        let notes = Vec::from_iter(notes.extract_if(.., |note| matches!(note, Note::HeldRoom { room: Some(_), .. })));
        let have_victims: HashSet<JobId> = stops.iter().filter_map(|stop| stop.preempted_by).collect();
        let preemptor = |note: &&'a Note| match *note {
            Note::HeldRoom { job, room: Some(room) } if have_victims.contains(job) => {
                Some(Preemptor { job: *job, class: room.class, workers: &room.workers })
            }
            _ => None,
        };
        Some(Self { jobs: notes.iter().filter_map(preemptor).collect(), stops, notes })
    }

    /// Where the jobs are to run. The commit checks these as it does the workers of placements.
    pub(super) fn workers(&self) -> impl Iterator<Item = WorkerId> {
        self.jobs.iter().flat_map(|job| job.workers).copied()
    }
}
