//! The worker that each round-robin queue used last.

use crate::placement::{Name, PoolSettings, Strategy, draft::Draft};

/// The name of that worker, by queue.
pub type Cursors = Draft<Name, Name>;

impl Cursors {
    pub fn previous(&self, queue: &str) -> Option<&str> {
        self.get(queue).map(|worker| &**worker)
    }

    pub fn advance(&mut self, queue: &Name, worker: &Name) {
        self.set(queue.clone(), Some(worker.clone()));
    }

    /// Forgets the queues that have changed to another strategy.
    pub fn tidy(&mut self, settings: &PoolSettings) {
        self.retain(|queue, _| settings.queue(queue).strategy == Strategy::RoundRobin);
    }
}
