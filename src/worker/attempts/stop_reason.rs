//! Why an attempt is told to stop.

use std::fmt;

/// Why an attempt [should stop](crate::Context::stop_reason).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StopReason {
    /// The job was cancelled, or its daemon was stopped.
    Cancelled,
    /// The attempt has passed its `timeout`.
    TimedOut,
    /// Another member of its gang has failed, was lost or was handed back.
    GangBroken,
    /// Its room is needed for a more urgent job.
    Preempted,
    /// The worker is leaving, and hands the job back with no attempt used up.
    ShuttingDown,
    /// The worker was evicted or replaced, or a failover lost the assignment. Nothing more can be saved.
    Evicted,
    /// The database could not be asked, or gave a reason from a later release.
    Unknown,
}

impl StopReason {
    /// The reason as one word, such as `timed_out`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Cancelled => "cancelled",
            Self::TimedOut => "timed_out",
            Self::GangBroken => "gang_broken",
            Self::Preempted => "preempted",
            Self::ShuttingDown => "shutting_down",
            Self::Evicted => "evicted",
            Self::Unknown => "unknown",
        }
    }

    /// For a word of the SQL function `stops`.
    pub(crate) fn from_word(word: &str) -> Self {
        let given_by_sql = [Self::Cancelled, Self::TimedOut, Self::GangBroken, Self::Preempted];
        given_by_sql.into_iter().find(|reason| reason.as_str() == word).unwrap_or(Self::Unknown)
    }
}

impl fmt::Display for StopReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}
