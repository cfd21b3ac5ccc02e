//! The loop of sweeps. A sweep is one bounded pass; while it changes something, it runs again at once.

mod cron;
mod health;
mod timetable;

use std::time::Duration;

use tokio::time::Instant;

use self::{
    health::Health,
    timetable::{Sweep, Timetable, all_sweeps},
};
use super::{pace::Pace, replica::Replica};
use crate::{
    Error, Result,
    store::{link::Link, scheduler::sweeps},
};

/// How often to ask when deferred jobs, deadlines and schedules fall due, and so how late their sweeps can be.
const FORECAST_PERIOD: Duration = Duration::from_millis(200);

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
        let mut timetable = Timetable::new();
        let mut forecasts = Pace::every(FORECAST_PERIOD);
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

    async fn run_due(&mut self, timetable: &mut Timetable, forecasts: &mut Pace) -> Result<()> {
        if forecasts.is_due() {
            forecasts.done();
            if let Err(error) = self.forecast(timetable).await {
                self.replica.recover(error, &mut self.link).await?;
            }
        }
        for (sweep, pace) in timetable.due() {
            pace.done();
            match self.sweep(sweep).await {
                Ok(Some(1..)) => pace.hurry(),
                Ok(_) => {}
                Err(error) => self.replica.recover(error, &mut self.link).await?,
            }
        }
        Ok(())
    }

    async fn forecast(&mut self, timetable: &mut Timetable) -> Result<()> {
        let started = Instant::now();
        let forecast = sweeps::forecast(&mut self.link, FORECAST_PERIOD).await;
        self.health.note_call(started, forecast.as_ref().err());
        forecast?.into_iter().for_each(|(sweep, within)| timetable.bring_forward(&sweep, within));
        Ok(())
    }

    /// Runs each sweep until it changes nothing, and returns whether any changed something.
    pub(super) async fn run_all(&mut self) -> Result<bool> {
        let mut changed = false;
        for sweep in all_sweeps() {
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
