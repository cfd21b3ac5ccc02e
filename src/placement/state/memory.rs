//! What rounds leave for later rounds of any replica: notes, and the recent starts under rate limits.

use super::PoolState;
use crate::placement::{Memory, Note, backlog::WakeEvent};

impl PoolState {
    /// Replaces all that earlier rounds left for later ones.
    pub fn remember(&mut self, memory: Memory) {
        self.withdraw();
        for queue in self.limits.remember(&memory.grants) {
            self.backlog.order.wake_on(&WakeEvent::QueueHasHeadroom(queue));
        }
        self.backlog.turns.remember(&memory.notes, &mut self.backlog.order);
        (self.cursors, self.precedence, self.held_rooms) = Default::default();
        for note in memory.notes {
            match note {
                Note::Turn { .. } => {}
                Note::Cursor { queue, worker } => _ = self.cursors.load(queue, worker),
                Note::Precedence { class, job } => _ = self.precedence.load(class, job),
                Note::HeldRoom { job, room } => _ = self.held_rooms.load(job, room),
            }
        }
        self.searches.outdate();
        if !self.held_rooms.values().is_empty() {
            self.require_ledger();
        }
    }

    /// The notes that the round in hand has changed.
    pub(in crate::placement) fn changed_notes(&self) -> Vec<Note> {
        let cursors = self
            .cursors
            .changed()
            .map(|(queue, worker)| Note::Cursor { queue: queue.clone(), worker: worker.cloned() });
        let precedence = self.precedence.changed().map(|(&class, job)| Note::Precedence { class, job: job.copied() });
        let held_rooms = self.held_rooms.changed().map(|(&job, room)| Note::HeldRoom { job, room: room.cloned() });
        self.backlog.turns.notes().chain(cursors).chain(precedence).chain(held_rooms).collect()
    }
}
