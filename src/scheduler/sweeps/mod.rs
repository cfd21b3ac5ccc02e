//! The loop of sweeps. They take turns of one bounded pass, and one that has spent its budget goes on at its next turn.

mod evictions;
mod timetable;

use std::time::Duration;

use tokio::time::Instant;

use self::{
    evictions::Evictions,
    timetable::{Timetable, WHEN_BUSY},
};
use super::{periodic::Periodic, replica::Replica};
use crate::{
    Error, Result,
    store::{
        link::Link,
        scheduler::sweeps::{self, Forecast, Position, Sweep},
    },
};

/// How often to ask when deferred jobs, deadlines and schedules fall due, and so how late their sweeps can be.
const FORECAST_PERIOD: Duration = Duration::from_millis(200);

pub(super) struct Sweeps<'a> {
    replica: &'a Replica,
    link: Link,
    evictions: Evictions,
}

impl<'a> Sweeps<'a> {
    pub(super) fn new(replica: &'a Replica, link: Link) -> Self {
        Self { replica, link, evictions: Evictions::default() }
    }

    /// Ends only with an error that cannot pass.
    pub(super) async fn run(&mut self) -> Error {
        let mut timetable = Timetable::new();
        let mut forecasts = Periodic::every(FORECAST_PERIOD);
        loop {
            if let Err(fatal) = self.run_due(&mut timetable, &mut forecasts).await {
                return fatal;
            }
            let next = timetable.due_times().fold(forecasts.due_at(), Instant::min);
            if tokio::time::timeout_at(next, self.replica.sweep_wanted.notified()).await.is_ok() {
                timetable.hurry_those_on_request();
            }
        }
    }

    async fn run_due(&mut self, timetable: &mut Timetable, forecasts: &mut Periodic) -> Result<()> {
        if forecasts.is_due() {
            forecasts.done();
            if let Err(error) = self.forecast(timetable).await {
                self.replica.recover(error, &mut self.link).await?;
            }
        }
        // Evictions check the replica in, so they wait for one pass at most, however many sweeps are behind.
        for sweep in Sweep::ALL.iter().flat_map(|&sweep| [Sweep::Evictions, sweep]) {
            let walk = timetable.walk(sweep);
            if walk.begin_pass() {
                match self.pass(sweep, &mut walk.position).await {
                    Ok(Some(_)) => {}
                    Ok(None) => walk.give_way(),
                    Err(error) => self.replica.recover(error, &mut self.link).await?,
                }
            }
        }
        Ok(())
    }

    async fn forecast(&mut self, timetable: &mut Timetable) -> Result<()> {
        let started = Instant::now();
        let forecasts = sweeps::forecast(&mut self.link, FORECAST_PERIOD).await;
        self.evictions.note_call(started, forecasts.as_ref().err());
        for Forecast { sweep, has_work_in } in forecasts? {
            timetable.bring_forward(sweep, has_work_in.0);
        }
        Ok(())
    }

    /// Takes each sweep through all its rows, and returns whether any changed something.
    pub(super) async fn run_all(&mut self) -> Result<bool> {
        let mut changed = false;
        for &sweep in Sweep::ALL {
            let mut position = None;
            loop {
                let Some(pass_changed) = self.pass(sweep, &mut position).await? else {
                    tokio::time::sleep(WHEN_BUSY).await;
                    continue;
                };
                changed |= pass_changed;
                if position.is_none() {
                    break;
                }
            }
        }
        Ok(changed)
    }

    /// Whether it changed anything, or `None` if another replica is running it.
    async fn pass(&mut self, sweep: Sweep, position: &mut Option<Position>) -> Result<Option<bool>> {
        let started = Instant::now();
        let changed = match sweep {
            Sweep::Evictions => self.evict(position).await.map(Some),
            _ => self.pass_in_sql(sweep, position).await,
        };
        self.evictions.note_call(started, changed.as_ref().err());
        changed
    }

    /// Evicted workers leave the rows that it reads, so it goes on from the start until it finds none.
    async fn evict(&mut self, position: &mut Option<Position>) -> Result<bool> {
        *position = None;
        let evicted = self.evictions.pass(&mut self.link, self.replica).await?;
        *position = evicted.then(Position::default);
        Ok(evicted)
    }

    /// An error ends the walk, so that the rows before the one at fault are still looked after.
    async fn pass_in_sql(&mut self, sweep: Sweep, position: &mut Option<Position>) -> Result<Option<bool>> {
        let after = position.take();
        let Some(pass) = sweeps::run(&mut self.link, sweep, after.as_ref()).await? else {
            *position = after;
            return Ok(None);
        };
        *position = pass.resume_at;
        Ok(Some(pass.changed))
    }
}
