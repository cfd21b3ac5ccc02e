//! The loop of sweeps. They take turns of one bounded pass, and one that has spent its budget goes on at its next turn.

mod evictions;
mod timetable;

use std::time::Duration;

use sqlx::PgPool;
use tokio::time::Instant;

use self::{
    evictions::Evictions,
    timetable::{Timetable, WHEN_BUSY, Walk},
};
use super::{periodic::Periodic, replica::Replica, step_size::StepSize};
use crate::{
    Error, Result,
    store::{
        link::Link,
        scheduler::sweeps::{self, Forecast, Position, Sweep},
        statement::Statements,
    },
};

/// How often to ask when deferred jobs, deadlines and schedules fall due, and so how late their sweeps can be.
const FORECAST_PERIOD: Duration = Duration::from_millis(200);

const FORECAST: &str = "forecast";

pub(super) struct Sweeps<'a> {
    replica: &'a Replica,
    link: Link,
    evictions: Evictions<'a>,
    /// By sweep.
    step_sizes: Vec<StepSize>,
}

impl<'a> Sweeps<'a> {
    pub(super) fn new(replica: &'a Replica, link: Link, pool: &PgPool, statements: Statements) -> Self {
        let step_sizes = Sweep::ALL.iter().map(|_| StepSize::default()).collect();
        Self { replica, link, evictions: Evictions::new(replica, pool, statements), step_sizes }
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
            match self.forecast(timetable).await {
                Ok(()) => self.replica.chores.succeeded(FORECAST),
                Err(error) => self.replica.recover(FORECAST, error, &mut self.link).await?,
            }
        }
        // Evictions check the replica in, so they wait for one pass at most, however many sweeps are behind.
        for sweep in Sweep::ALL.iter().flat_map(|&sweep| [Sweep::Evictions, sweep]) {
            let walk = timetable.walk(sweep);
            if walk.begin_pass() {
                match self.pass(sweep, walk).await {
                    Ok(Some(_)) if walk.position.is_none() => {
                        timetable.end_walk(sweep);
                        self.replica.chores.succeeded(sweep.name());
                    }
                    Ok(Some(_)) => {}
                    Ok(None) => walk.give_way(),
                    Err(error) => self.replica.recover(sweep.name(), error, &mut self.link).await?,
                }
            }
        }
        Ok(())
    }

    async fn forecast(&mut self, timetable: &mut Timetable) -> Result<()> {
        let forecasts = self.evictions.beside(sweeps::forecast(&mut self.link, FORECAST_PERIOD)).await;
        for Forecast { sweep, has_work_in } in forecasts? {
            timetable.bring_forward(sweep, has_work_in.0);
        }
        Ok(())
    }

    /// Takes each sweep through all its rows, and returns whether any changed something.
    pub(super) async fn run_all(&mut self) -> Result<bool> {
        let (mut timetable, mut changed) = (Timetable::new(), false);
        for &sweep in Sweep::ALL {
            let walk = timetable.walk(sweep);
            loop {
                let Some(pass_changed) = self.pass(sweep, walk).await? else {
                    tokio::time::sleep(WHEN_BUSY).await;
                    continue;
                };
                changed |= pass_changed;
                if walk.position.is_none() {
                    break;
                }
            }
        }
        Ok(changed)
    }

    /// Whether it changed anything, or `None` if it is to be tried again soon: another replica is running it, or its
    /// step was too large.
    async fn pass(&mut self, sweep: Sweep, walk: &mut Walk) -> Result<Option<bool>> {
        match sweep {
            Sweep::Evictions => self.evict(&mut walk.position).await.map(Some),
            _ => self.pass_in_sql(sweep, walk).await,
        }
    }

    /// Evicted workers leave the rows that it reads, so it goes on from the start until it finds none.
    async fn evict(&mut self, position: &mut Option<Position>) -> Result<bool> {
        *position = None;
        let evicted = self.evictions.pass(&mut self.link).await?;
        *position = evicted.then(Position::default);
        Ok(evicted)
    }

    /// An error ends the walk, so that the rows before the one at fault are still looked after.
    async fn pass_in_sql(&mut self, sweep: Sweep, walk: &mut Walk) -> Result<Option<bool>> {
        let after = walk.position.take();
        let step_size = &mut self.step_sizes[sweep as usize];
        match self.evictions.beside(sweeps::run(&mut self.link, sweep, after.as_ref(), step_size.divisor())).await {
            Ok(Some(pass)) => {
                step_size.note_success();
                walk.position = pass.resume_at;
                walk.unchanged_rows = walk.unchanged_rows.saturating_add(pass.unchanged_rows);
                return Ok(Some(pass.changed));
            }
            Ok(None) => walk.position = after,
            Err(error) if step_size.shrink_after(&error) => walk.position = after.or_else(|| Some(Position::default())),
            Err(error) => return Err(error),
        }
        Ok(None)
    }
}
