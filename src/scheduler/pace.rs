//! When a recurring chore is next due.

use std::time::Duration;

use tokio::time::Instant;

pub(super) struct Pace {
    period: Duration,
    due_at: Instant,
}

impl Pace {
    /// Due now, and then once a period.
    pub(super) fn every(period: Duration) -> Self {
        Self { period, due_at: Instant::now() }
    }

    pub(super) fn due_at(&self) -> Instant {
        self.due_at
    }

    pub(super) fn is_due(&self) -> bool {
        self.due_at <= Instant::now()
    }

    pub(super) fn hurry(&mut self) {
        self.due_at = self.due_at.min(Instant::now());
    }

    pub(super) fn done(&mut self) {
        self.due_at = Instant::now() + self.period;
    }

    /// For a chore that holds up rounds and grows with the fleet or the backlog: it gets a tenth of the time at most.
    pub(super) fn done_since(&mut self, started: Instant) {
        self.due_at = Instant::now() + self.period.max(started.elapsed().min(Duration::from_secs(1)) * 9);
    }
}
