//! The room that is held for the jobs that have stopped others.

use std::collections::BTreeMap;

use crate::{
    ids::JobId,
    placement::{HeldRoom, Note, draft::Draft},
};

#[derive(Debug, Default)]
pub struct HeldRooms {
    by_job: Draft<JobId, HeldRoom>,
}

impl HeldRooms {
    pub fn all(&self) -> &BTreeMap<JobId, HeldRoom> {
        self.by_job.values()
    }

    pub fn set(&mut self, job: JobId, room: Option<HeldRoom>) {
        self.by_job.set(job, room);
    }

    pub fn keep(&mut self) {
        self.by_job.keep();
    }

    pub fn undo(&mut self) {
        self.by_job.undo();
    }

    pub fn notes(&self) -> impl Iterator<Item = Note> {
        self.by_job.changed().map(|(&job, room)| Note::HeldRoom { job, room: room.cloned() })
    }

    pub fn remember(&mut self, notes: &[Note]) {
        let rooms = notes.iter().filter_map(|note| match note {
            Note::HeldRoom { job, room } => Some((*job, room.clone()?)),
            _ => None,
        });
        self.by_job = rooms.collect();
    }
}
