//! The worker that each round-robin queue used last.

use crate::placement::{Name, Note, PoolSettings, Strategy, draft::Draft};

#[derive(Debug, Default)]
pub struct Cursors {
    by_queue: Draft<Name, Name>,
}

impl Cursors {
    pub fn previous(&self, queue: &str) -> Option<&str> {
        self.by_queue.get(queue).map(|worker| &**worker)
    }

    pub fn advance(&mut self, queue: &Name, worker: &Name) {
        self.by_queue.set(queue.clone(), Some(worker.clone()));
    }

    /// Forgets the queues that have changed to another strategy.
    pub fn tidy(&mut self, settings: &PoolSettings) {
        self.by_queue.retain(|queue, _| settings.queue(queue).strategy == Strategy::RoundRobin);
    }

    pub fn keep(&mut self) {
        self.by_queue.keep();
    }

    pub fn undo(&mut self) {
        self.by_queue.undo();
    }

    pub fn notes(&self) -> impl Iterator<Item = Note> {
        self.by_queue.changed().map(|(queue, worker)| Note::Cursor { queue: queue.clone(), worker: worker.cloned() })
    }

    pub fn remember(&mut self, notes: &[Note]) {
        let cursors = notes.iter().filter_map(|note| match note {
            Note::Cursor { queue, worker } => Some((queue.clone(), worker.clone()?)),
            _ => None,
        });
        self.by_queue = cursors.collect();
    }
}
