//! Daemons and schedules.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Needs;
use crate::{JobId, Restart};

/// A job that is kept running on every worker that matches it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Daemon {
    /// Its name.
    pub name: String,
    /// The kind of its job.
    pub kind: String,
    /// The payload of its job.
    pub payload: Box<RawValue>,
    /// The queue of its job.
    pub queue: String,
    /// The selector that a worker must meet.
    pub requires: Option<String>,
    /// The slots that it holds on each worker.
    pub slots: u32,
    /// The resources that it holds on each worker.
    pub resources: Option<Needs>,
    /// When its job starts again.
    pub restart: Restart,
    /// The workers that match it.
    pub wanted: u64,
    /// The workers on which it runs, with those where it has yet to stop.
    pub running: u64,
    /// Those on which it keeps failing.
    pub failing: u64,
    /// Those that still run an earlier definition.
    pub outdated: u64,
    /// The latest error of any of its jobs.
    pub last_error: Option<String>,
    /// When its definition last changed.
    pub updated_at: DateTime<Utc>,
}

/// A job that is enqueued at every firing of a cron expression.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Schedule {
    /// Its name.
    pub name: String,
    /// Its expression.
    pub cron: String,
    /// The zone in which that is read.
    pub timezone: String,
    /// What it enqueues, keyed like the arguments of the SQL function `enqueue`.
    pub job: Box<RawValue>,
    /// Its next firing, once a scheduler has worked it out.
    pub next_run_at: Option<DateTime<Utc>>,
    /// Its latest firing.
    pub last_run_at: Option<DateTime<Utc>>,
    /// The job of that firing.
    pub last_job_id: Option<JobId>,
    /// Why it does not fire.
    pub error: Option<String>,
}
