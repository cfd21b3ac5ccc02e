//! The loop of sweeps. A sweep is one bounded pass; while it changes something, it runs again at once.

mod cron;
mod health;

use std::time::Duration;

use tokio::time::Instant;

use self::health::Health;
use super::{pace::Pace, replica::Replica};
use crate::{
    Error, Result,
    store::{link::Link, scheduler::sweeps},
};

#[derive(Clone, Copy)]
enum Sweep {
    Health,
    Cron,
    /// `_sweep_<name>` in `sql/sweeps`.
    Sql(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Runs {
    OnTime,
    /// Also whenever the feed says that a sweep has work.
    OnTimeAndOnRequest,
}

/// Each with its period in milliseconds. A single pass runs them in this order.
const SWEEPS: [(Sweep, u64, Runs); 11] = [
    (Sweep::Health, 400, Runs::OnTime),
    (Sweep::Sql("lost"), 1_000, Runs::OnTimeAndOnRequest),
    (Sweep::Sql("stops"), 1_000, Runs::OnTimeAndOnRequest),
    (Sweep::Sql("deadlines"), 200, Runs::OnTime),
    (Sweep::Sql("gangs"), 1_000, Runs::OnTimeAndOnRequest),
    (Sweep::Sql("daemons"), 1_000, Runs::OnTimeAndOnRequest),
    (Sweep::Cron, 200, Runs::OnTimeAndOnRequest),
    (Sweep::Sql("due"), 100, Runs::OnTime),
    (Sweep::Sql("retention"), 1_000, Runs::OnTime),
    (Sweep::Sql("feed"), 1_000, Runs::OnTime),
    (Sweep::Sql("records"), 10_000, Runs::OnTime),
];

pub(super) struct Sweeps<'a> {
    replica: &'a Replica,
    link: Link,
    health: Health,
}

impl<'a> Sweeps<'a> {
    pub(super) fn new(replica: &'a Replica, link: Link) -> Self {
        Self { replica, link, health: Health::default() }
    }

    /// Ends only with an error that cannot pass.
    pub(super) async fn run(&mut self) -> Error {
        let mut timetable =
            SWEEPS.map(|(sweep, period, runs)| (sweep, Pace::every(Duration::from_millis(period)), runs));
        loop {
            for (sweep, pace, _) in timetable.iter_mut().filter(|(_, pace, _)| pace.is_due()) {
                pace.done();
                match self.sweep(*sweep).await {
                    Ok(Some(1..)) => pace.hurry(),
                    Ok(_) => {}
                    Err(error) => {
                        if let Err(fatal) = self.replica.recover(error, &mut self.link).await {
                            return fatal;
                        }
                    }
                }
            }

            let next = timetable.iter().map(|(_, pace, _)| pace.due_at()).min().unwrap_or_else(Instant::now);
            if tokio::time::timeout_at(next, self.replica.sweep_wanted.notified()).await.is_ok() {
                let on_request = timetable.iter_mut().filter(|(.., runs)| *runs == Runs::OnTimeAndOnRequest);
                on_request.for_each(|(_, pace, _)| pace.hurry());
            }
        }
    }

    /// Runs each sweep until it changes nothing, and returns whether any changed something.
    pub(super) async fn run_all(&mut self) -> Result<bool> {
        let mut changed = false;
        for (sweep, ..) in SWEEPS {
            loop {
                match self.sweep(sweep).await? {
                    Some(0) => break,
                    Some(_) => changed = true,
                    None => tokio::time::sleep(Duration::from_millis(5)).await,
                }
            }
        }
        Ok(changed)
    }

    /// How much it changed, or `None` if another replica is running it.
    async fn sweep(&mut self, sweep: Sweep) -> Result<Option<i64>> {
        let started = Instant::now();
        let changed = match sweep {
            Sweep::Health => self.health.sweep(&mut self.link, self.replica).await.map(Some),
            Sweep::Cron => cron::sweep(&mut self.link).await.map(Some),
            Sweep::Sql(name) => sweeps::run(&mut self.link, name).await,
        };
        self.health.note_call(started, changed.as_ref().err());
        changed
    }
}
