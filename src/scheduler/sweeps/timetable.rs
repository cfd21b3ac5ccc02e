//! When each sweep runs next, and from where.

use std::time::Duration;

use tokio::time::Instant;

use crate::{
    scheduler::periodic::Periodic,
    store::scheduler::sweeps::{Position, Sweep},
};

/// How long a sweep that is part way waits while another replica runs it.
pub(super) const WHEN_BUSY: Duration = Duration::from_millis(20);

fn period(sweep: Sweep) -> Duration {
    Duration::from_millis(match sweep {
        Sweep::Evictions => return super::evictions::PERIOD,
        Sweep::Lost | Sweep::Cancellations | Sweep::Gangs | Sweep::Daemons | Sweep::Retention => 1_000,
        Sweep::Feed | Sweep::ServedStops | Sweep::MovedQueues => 2_000,
        // The forecast brings these forward to when they have work.
        Sweep::Expiry | Sweep::Timeouts | Sweep::Schedules | Sweep::Due | Sweep::Batches => 10_000,
        Sweep::OldUsage => 600_000,
        Sweep::Usage
        | Sweep::OldBackpressure
        | Sweep::OldReplicas
        | Sweep::OldDaemonRuns
        | Sweep::OldGrants
        | Sweep::OldMinutes
        | Sweep::OldFailures
        | Sweep::OldLives
        | Sweep::OldBindings => 10_000,
    })
}

/// Retention looks at every queue that has finished jobs. A rest of a hundred times what that took keeps thousands of
/// them cheap.
const REST_PER_UNCHANGED_ROW: Duration = Duration::from_millis(2);
const LONGEST_REST: Duration = Duration::from_secs(30);

/// These also run whenever the feed says that a sweep has work.
const ON_REQUEST: [Sweep; 5] = [Sweep::Lost, Sweep::Cancellations, Sweep::Gangs, Sweep::Daemons, Sweep::Schedules];

/// One sweep's way through its rows. A walk takes as many passes as its budget demands.
pub(super) struct Walk {
    /// When the next walk is due. A request during one is kept for it, since its work may lie behind `position`.
    next_walk: Periodic,
    /// `None` between walks.
    pub(super) position: Option<Position>,
    resumes_at: Instant,
    /// What this walk has read and left as it was.
    pub(super) unchanged_rows: u32,
}

impl Walk {
    fn due_at(&self) -> Instant {
        if self.position.is_some() { self.resumes_at } else { self.next_walk.due_at() }
    }

    /// Says whether a pass is due, and if so takes it as begun.
    pub(super) fn begin_pass(&mut self) -> bool {
        let is_due = self.due_at() <= Instant::now();
        if is_due && self.position.is_none() {
            self.next_walk.done();
            self.unchanged_rows = 0;
        }
        is_due
    }

    pub(super) fn give_way(&mut self) {
        self.resumes_at = Instant::now() + WHEN_BUSY;
    }
}

pub(super) struct Timetable(Vec<Walk>);

impl Timetable {
    pub(super) fn new() -> Self {
        let walk = |&sweep| Walk {
            next_walk: Periodic::every(period(sweep)),
            position: None,
            resumes_at: Instant::now(),
            unchanged_rows: 0,
        };
        Self(Sweep::ALL.iter().map(walk).collect())
    }

    pub(super) fn walk(&mut self, sweep: Sweep) -> &mut Walk {
        &mut self.0[sweep as usize]
    }

    pub(super) fn end_walk(&mut self, sweep: Sweep) {
        if sweep == Sweep::Retention {
            let walk = self.walk(sweep);
            walk.next_walk.not_within((REST_PER_UNCHANGED_ROW * walk.unchanged_rows).min(LONGEST_REST));
        }
    }

    pub(super) fn due_times(&self) -> impl Iterator<Item = Instant> {
        self.0.iter().map(Walk::due_at)
    }

    pub(super) fn bring_forward(&mut self, sweep: Sweep, within: Duration) {
        self.walk(sweep).next_walk.due_within(within);
    }

    pub(super) fn hurry_those_on_request(&mut self) {
        ON_REQUEST.into_iter().for_each(|sweep| self.bring_forward(sweep, Duration::ZERO));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_walk_goes_on_at_once_and_a_request_during_it_brings_another() {
        let mut timetable = Timetable::new();
        let walk = timetable.walk(Sweep::Lost);
        walk.next_walk = Periodic::every(Duration::from_secs(3600));
        assert!(walk.begin_pass());
        assert!(!walk.begin_pass());

        walk.position = Some(Position::default());
        assert!(walk.begin_pass());
        timetable.hurry_those_on_request();
        let walk = timetable.walk(Sweep::Lost);
        assert!(walk.begin_pass());

        walk.position = None;
        assert!(walk.begin_pass());
        assert!(!walk.begin_pass());
    }
}
