//! When a recurring chore is next due.

use std::time::Duration;

use tokio::time::Instant;

pub(super) struct Periodic {
    period: Duration,
    began_at: Instant,
    due_at: Instant,
}

impl Periodic {
    /// Due now, and then once a period.
    pub(super) fn every(period: Duration) -> Self {
        let now = Instant::now();
        Self { period, began_at: now, due_at: now }
    }

    pub(super) fn due_at(&self) -> Instant {
        self.due_at
    }

    pub(super) fn is_due(&self) -> bool {
        self.due_at <= Instant::now()
    }

    pub(super) fn hurry(&mut self) {
        self.due_within(Duration::ZERO);
    }

    pub(super) fn due_within(&mut self, time: Duration) {
        self.due_at = self.due_at.min(Instant::now() + time);
    }

    pub(super) fn not_within(&mut self, time: Duration) {
        self.due_at = self.due_at.max(Instant::now() + time);
    }

    /// Keeps to the beat, so that chores which began together share their wake-ups.
    pub(super) fn done(&mut self) {
        let beats = self.began_at.elapsed().as_nanos() / self.period.as_nanos() + 1;
        self.due_at = self.began_at + Duration::from_nanos_u128(self.period.as_nanos() * beats);
    }

    /// For a chore that holds up rounds and grows with the fleet or the backlog: it gets a tenth of the time at most.
    pub(super) fn done_since(&mut self, started: Instant) {
        self.due_at = Instant::now() + self.period.max(started.elapsed().min(Duration::from_secs(1)) * 9);
    }
}
