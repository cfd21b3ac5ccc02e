//! Queues and what passes through them.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Amounts, Needs, seconds};
use crate::Strategy;

/// A queue, with the settings that [`QueueSettings`](crate::QueueSettings) describes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Queue {
    /// Its name.
    pub name: String,
    /// The pool whose workers run its jobs.
    pub pool: String,
    /// Whether it starts no jobs.
    pub paused: bool,
    /// Its jobs that wait for a worker.
    pub queued: u64,
    /// Its jobs that are assigned.
    pub running: u64,
    /// What its running jobs and daemons hold, with their `slots`.
    pub held: Amounts,
    /// The longest that a queued job has waited.
    #[serde(with = "seconds::optional")]
    pub oldest_wait: Option<Duration>,
    /// How ties between workers are broken.
    pub strategy: Strategy,
    /// Its share of turns.
    pub weight: u32,
    /// The most jobs that run at once.
    pub concurrency_limit: Option<u32>,
    /// The most jobs that start in any `rate_period`.
    pub rate_limit: Option<u32>,
    /// The window of `rate_limit`.
    #[serde(with = "seconds")]
    pub rate_period: Duration,
    /// How long a completed job is kept.
    #[serde(with = "seconds")]
    pub retention: Duration,
    /// How long a failed, cancelled or expired job is kept.
    #[serde(with = "seconds")]
    pub failed_retention: Duration,
    /// The bytes of log that are kept for each attempt and member.
    pub log_limit: u64,
    /// The most that its jobs hold at once.
    pub max_resources: Option<Needs>,
    /// The most that each of its tenants' jobs hold at once.
    pub tenant_max_resources: Option<Needs>,
    /// What it gets back from borrowers.
    pub guarantee: Option<Needs>,
    /// Whether its jobs are preemptible, unless they say otherwise.
    pub preemptible: bool,
    /// How long an attempt runs before it can be preempted.
    #[serde(with = "seconds")]
    pub min_runtime: Duration,
}

/// What a queue did in one minute. It is up to 10 seconds behind.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Throughput {
    /// The queue.
    pub queue: String,
    /// The start of the minute.
    pub minute: DateTime<Utc>,
    /// The attempts that began.
    pub started: u64,
    /// The jobs that completed.
    pub completed: u64,
    /// The jobs that failed for good.
    pub failed: u64,
    /// The mean wait before those attempts.
    #[serde(with = "seconds::optional")]
    pub mean_wait: Option<Duration>,
    /// The longest of those waits.
    #[serde(with = "seconds::optional")]
    pub max_wait: Option<Duration>,
}

/// How much of one resource was held in one hour, by the jobs and daemons of one queue and tenant.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// The start of the hour.
    pub hour: DateTime<Utc>,
    /// The pool in which they ran.
    pub pool: String,
    /// The queue.
    pub queue: String,
    /// The tenant, if they had one.
    pub tenant: Option<String>,
    /// The name of the resource.
    pub resource: String,
    /// The amount times the seconds that it was held: 2 GPUs for the whole hour are 7,200.
    pub seconds: f64,
}
