//! Jobs and their attempts.

use std::{collections::BTreeMap, time::Duration};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Devices, Needs, seconds};
use crate::{AssignmentId, JobId, JobState, Sticky, UniqueUntil, WorkerId, job::Outcome};

/// A job, with the options that [`NewJob`](crate::NewJob) describes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Job {
    /// Its id.
    pub id: JobId,
    /// Its queue.
    pub queue: String,
    /// Its kind.
    pub kind: String,
    /// Where it is in its life.
    pub state: JobState,
    /// Higher goes first.
    pub priority: i32,
    /// Its input, as JSON text in which numbers are exact.
    pub payload: Box<RawValue>,
    /// What it completed with, if anything.
    pub result: Option<Box<RawValue>>,
    /// Its latest error.
    pub error: Option<String>,
    /// How many times it has been assigned.
    pub attempt: u32,
    /// The name of the worker that runs it, or on which it ended.
    pub worker: Option<String>,
    /// The daemon that started it.
    pub daemon: Option<String>,
    /// When it was enqueued.
    pub created_at: DateTime<Utc>,
    /// When its latest attempt is or was due.
    pub run_at: DateTime<Utc>,
    /// When it reached its final state.
    pub finished_at: Option<DateTime<Utc>>,
    /// The selector that a worker must meet.
    pub requires: Option<String>,
    /// The weight of each preferred selector.
    pub prefers: Option<BTreeMap<String, i32>>,
    /// The slots that it holds.
    pub slots: u32,
    /// The resources that it holds.
    pub resources: Option<Needs>,
    /// The key whose home it goes to.
    pub sticky_key: Option<String>,
    /// The worker that it goes to.
    pub sticky_worker: Option<String>,
    /// Whether it may go elsewhere.
    pub sticky: Sticky,
    /// How long it waits for a full home.
    #[serde(with = "seconds")]
    pub sticky_wait: Duration,
    /// How many attempts may fail.
    pub max_attempts: u32,
    /// The wait before its first retry.
    #[serde(with = "seconds")]
    pub retry_delay: Duration,
    /// The longest wait before a retry.
    #[serde(with = "seconds")]
    pub retry_max_delay: Duration,
    /// How long one attempt may take.
    #[serde(with = "seconds::optional")]
    pub timeout: Option<Duration>,
    /// How long it may wait for its first assignment.
    #[serde(with = "seconds::optional")]
    pub schedule_timeout: Option<Duration>,
    /// The key that only one job of its kind may hold.
    pub unique_key: Option<String>,
    /// When that key is free again.
    pub unique_until: UniqueUntil,
    /// The key by which running jobs are limited.
    pub concurrency_key: Option<String>,
    /// How many with that key may run at once.
    pub concurrency_limit: u32,
    /// Whose job it is.
    pub tenant: Option<String>,
    /// What the worker gets besides the payload.
    pub metadata: Option<Box<RawValue>>,
    /// The jobs that must complete first.
    pub depends_on: Option<Vec<JobId>>,
    /// How many members it has.
    pub gang: Option<u32>,
    /// Whether each member needs a worker of its own.
    pub gang_spread: bool,
}

/// One assignment of a job, or of a gang member, to a worker.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// The assignment's id.
    pub assignment: AssignmentId,
    /// The job.
    pub job_id: JobId,
    /// Counts from 1. The members of a gang share it.
    pub attempt: u32,
    /// The gang member, from 0.
    pub member: Option<u32>,
    /// The worker's name.
    pub worker: String,
    /// That life of the worker, while the attempt is open.
    pub worker_id: Option<WorkerId>,
    /// The slots held.
    pub slots: u32,
    /// The devices held.
    pub devices: Devices,
    /// When it began.
    pub assigned_at: DateTime<Utc>,
    /// When it times out, while it is open.
    pub deadline: Option<DateTime<Utc>>,
    /// Why it has been told to stop, while it is open: the outcome that it gets unless it completes or is lost.
    pub stop: Option<Outcome>,
    /// When it ended.
    pub finished_at: Option<DateTime<Utc>>,
    /// How it ended; `None` while it is open.
    pub outcome: Option<Outcome>,
    /// What went wrong.
    pub error: Option<String>,
}
