//! What a job wrote to its log.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

/// A piece of a job's log. It need not begin or end with a line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogChunk {
    /// Its number, which rises through the job's log, with gaps.
    pub chunk: i64,
    /// The attempt that wrote it.
    pub attempt: u32,
    /// The gang member that wrote it, from 0.
    pub member: Option<u32>,
    /// When it was stored.
    pub at: DateTime<Utc>,
    /// The text as it was written, with any control characters.
    pub text: String,
}
