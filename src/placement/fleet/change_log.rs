//! The workers whose room changed lately, from which a ranking catches up when it is next used.

use super::WorkerKey;

/// A reader that is further behind than this starts afresh, which is then the cheaper way.
const KEPT: usize = 8_192;

#[derive(Debug, Default)]
pub struct ChangeLog {
    recent: Vec<WorkerKey>,
    dropped: u64,
}

impl ChangeLog {
    pub fn push(&mut self, worker: WorkerKey) {
        if self.recent.len() == 2 * KEPT {
            self.recent.drain(..KEPT);
            self.dropped += KEPT as u64;
        }
        self.recent.push(worker);
    }

    /// The position after the latest change.
    pub fn end(&self) -> u64 {
        self.dropped + self.recent.len() as u64
    }

    /// The changes from a position on, unless some are no longer kept.
    pub fn since(&self, position: u64) -> Option<&[WorkerKey]> {
        Some(&self.recent[position.checked_sub(self.dropped)? as usize..])
    }
}
