//! Named sets of jobs.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

/// The retained jobs that were enqueued with one `batch`, counted by state.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Batch {
    /// Its name.
    pub name: String,
    /// All of its jobs. It grows as jobs are added.
    pub total: u64,
    /// Those that are scheduled, blocked or queued.
    pub waiting: u64,
    /// Those that run.
    pub running: u64,
    /// Those that completed.
    pub completed: u64,
    /// Those that failed.
    pub failed: u64,
    /// Those that were cancelled.
    pub cancelled: u64,
    /// Those that expired.
    pub expired: u64,
    /// When its first job was enqueued.
    pub created_at: DateTime<Utc>,
    /// When its last job ended, once all have.
    pub finished_at: Option<DateTime<Utc>>,
}

impl Batch {
    /// How many of its jobs have ended, in whatever way.
    pub fn ended(&self) -> u64 {
        self.completed + self.failed + self.cancelled + self.expired
    }

    /// Whether all of its jobs have ended. A retry or a new job undoes that.
    pub fn has_ended(&self) -> bool {
        self.ended() == self.total
    }

    /// Whether all of its jobs have completed.
    pub fn has_completed(&self) -> bool {
        self.completed == self.total
    }
}
