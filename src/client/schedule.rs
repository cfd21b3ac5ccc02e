//! Defines and drops schedules.

use sqlx::types::Json;

use super::Client;
use crate::{NewJob, Result, store::client::calls};

/// A job to enqueue at every firing of a cron expression.
///
/// ```
/// use slotwise::{NewJob, NewSchedule};
///
/// let nightly = NewSchedule::new("nightly", "30 2 * * *", NewJob::new("report", ())).timezone("Europe/Berlin");
/// ```
#[derive(Clone, Debug)]
#[must_use = "a schedule does nothing until it is passed to `Client::put_schedule`"]
pub struct NewSchedule {
    name: String,
    cron: String,
    job: NewJob,
    timezone: String,
}

impl NewSchedule {
    /// `cron` has five fields, or six with seconds first, or is a nickname such as `@daily`.
    pub fn new(name: impl Into<String>, cron: impl Into<String>, job: impl Into<NewJob>) -> Self {
        Self { name: name.into(), cron: cron.into(), job: job.into(), timezone: "UTC".to_owned() }
    }

    /// Reads the expression in this IANA time zone instead of UTC.
    pub fn timezone(self, timezone: impl Into<String>) -> Self {
        Self { timezone: timezone.into(), ..self }
    }
}

impl Client {
    /// Creates a schedule, or replaces the one of its name.
    pub async fn put_schedule(&self, schedule: NewSchedule) -> Result<()> {
        let NewSchedule { name, cron, job, timezone } = schedule;
        self.execute(calls::put_schedule(&name, &cron, Json(&job.into_arguments()?), &timezone)).await
    }

    /// Removes a schedule, and leaves the jobs that it has enqueued. False if there was none of this name.
    pub async fn drop_schedule(&self, name: &str) -> Result<bool> {
        self.value(calls::drop_schedule(name)).await
    }
}
