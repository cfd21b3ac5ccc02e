//! The flags that hold a job back. A daemon or a schedule has no use for them.

use std::time::Duration;

use chrono::{DateTime, Utc};
use clap::Args;

use crate::{
    JobId, NewJob,
    cli::values::{duration, given, time},
};

#[derive(Args)]
#[command(next_help_heading = "When it starts")]
pub(super) struct Start {
    /// Not before this time, such as 2030-01-31T09:00:00Z
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = "delay")]
    run_at: Option<DateTime<Utc>>,
    /// Not before this long from now, such as 90s or 2h
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    delay: Option<Duration>,
    /// Not before these jobs have completed
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    depends_on: Vec<JobId>,
}

impl Start {
    pub(super) fn apply(self, mut job: NewJob) -> NewJob {
        given!(job, self: run_at, delay);
        job.depends_on(self.depends_on)
    }
}
