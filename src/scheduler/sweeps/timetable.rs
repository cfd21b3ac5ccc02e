//! The sweeps, and when each is next due.

use std::time::Duration;

use tokio::time::Instant;

use crate::scheduler::pace::Pace;

#[derive(Clone, Copy)]
pub(super) enum Sweep {
    Health,
    Cron,
    /// `_sweep_<name>` in `sql/sweeps`.
    Sql(&'static str),
}

impl Sweep {
    fn name(self) -> &'static str {
        match self {
            Self::Health => "health",
            Self::Cron => "cron",
            Self::Sql(name) => name,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Runs {
    OnTime,
    /// Also whenever the feed says that a sweep has work.
    OnTimeAndOnRequest,
}

/// Each with its period in milliseconds. The forecast brings `deadlines`, `cron` and `due` forward to when they have work.
const SWEEPS: [(Sweep, u64, Runs); 11] = [
    (Sweep::Health, 400, Runs::OnTime),
    (Sweep::Sql("lost"), 1_000, Runs::OnTimeAndOnRequest),
    (Sweep::Sql("stops"), 1_000, Runs::OnTimeAndOnRequest),
    (Sweep::Sql("deadlines"), 10_000, Runs::OnTime),
    (Sweep::Sql("gangs"), 1_000, Runs::OnTimeAndOnRequest),
    (Sweep::Sql("daemons"), 1_000, Runs::OnTimeAndOnRequest),
    (Sweep::Cron, 10_000, Runs::OnTimeAndOnRequest),
    (Sweep::Sql("due"), 10_000, Runs::OnTime),
    (Sweep::Sql("retention"), 1_000, Runs::OnTime),
    (Sweep::Sql("feed"), 2_000, Runs::OnTime),
    (Sweep::Sql("records"), 10_000, Runs::OnTime),
];

/// In the order in which a single pass runs them.
pub(super) fn all_sweeps() -> impl Iterator<Item = Sweep> {
    SWEEPS.into_iter().map(|(sweep, ..)| sweep)
}

pub(super) struct Timetable([(Sweep, Pace, Runs); SWEEPS.len()]);

impl Timetable {
    pub(super) fn new() -> Self {
        Self(SWEEPS.map(|(sweep, period, runs)| (sweep, Pace::every(Duration::from_millis(period)), runs)))
    }

    pub(super) fn due(&mut self) -> impl Iterator<Item = (Sweep, &mut Pace)> {
        self.0.iter_mut().filter(|(_, pace, _)| pace.is_due()).map(|(sweep, pace, _)| (*sweep, pace))
    }

    pub(super) fn due_times(&self) -> impl Iterator<Item = Instant> {
        self.0.iter().map(|(_, pace, _)| pace.due_at())
    }

    pub(super) fn bring_forward(&mut self, name: &str, within: Duration) {
        let named = self.0.iter_mut().filter(|(sweep, ..)| sweep.name() == name);
        named.for_each(|(_, pace, _)| pace.due_within(within));
    }

    pub(super) fn hurry_those_on_request(&mut self) {
        let on_request = self.0.iter_mut().filter(|(.., runs)| *runs == Runs::OnTimeAndOnRequest);
        on_request.for_each(|(_, pace, _)| pace.hurry());
    }
}
