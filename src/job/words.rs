//! The words that the database uses for states and choices.

/// An enum of such words. Reading accepts any word, so that a newer schema breaks no older program; parsing, which
/// is for what people type, accepts only the known ones.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] $variant,)*
            /// A word from a later release.
            #[serde(untagged)]
            #[non_exhaustive]
            Other(String),
        }

        impl $name {
            pub(crate) const WORDS: &[&str] = &[$($word),*];

            /// The word as SQL writes it.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $word,)*
                    Self::Other(word) => word,
                }
            }
        }

        #[cfg(feature = "web")]
        impl $crate::job::words::Word for $name {}

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(word: &str) -> $crate::Result<Self> {
                match word {
                    $($word => Ok(Self::$variant),)*
                    _ => Err($crate::Error::InvalidArgument(format!("{word:?} is not one of {}", Self::WORDS.join(", ")))),
                }
            }
        }
    };
}

pub(crate) use words;

/// Any enum that `words!` defines.
#[cfg(feature = "web")]
pub(crate) trait Word: std::fmt::Display {}

words! {
    /// Where a job is in its life.
    JobState {
        /// Its time, or that of its retry, is ahead.
        Scheduled = "scheduled",
        /// It waits for the jobs that it depends on.
        Blocked = "blocked",
        /// It waits for a worker.
        Queued = "queued",
        /// It is assigned to a worker.
        Running = "running",
        /// An attempt succeeded.
        Completed = "completed",
        /// It ran out of attempts, or failed for good.
        Failed = "failed",
        /// It was cancelled, or a job that it depends on did not complete.
        Cancelled = "cancelled",
        /// It was not assigned within its `schedule_timeout`.
        Expired = "expired",
    }
}

impl JobState {
    /// Whether the job has ended. Only a retry by an operator starts it again.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled | Self::Expired)
    }
}

words! {
    /// What a sticky job does when its home cannot take it.
    Sticky {
        /// It goes to another worker.
        Soft = "soft",
        /// It waits, also for a worker of that name to come back.
        Hard = "hard",
    }
}

words! {
    /// How long a job holds its unique key.
    UniqueUntil {
        /// Until it reaches a final state.
        Finished = "finished",
        /// Until it is assigned, so that one more job can wait while this one runs.
        Started = "started",
    }
}

words! {
    /// How the jobs that a job waits for must end for it to run.
    RunIf {
        /// All of them complete. The first other end cancels the job.
        Completed = "completed",
        /// All of them end, in any way.
        Ended = "ended",
        /// All of them end, and at least one has failed, was cancelled or has expired.
        Failed = "failed",
    }
}

words! {
    /// What an enqueue does to the waiting job that holds its unique key.
    OnConflict {
        /// Leaves it as it is.
        Keep = "keep",
        /// Gives it the new payload and metadata. If the holder runs, a new job takes the key.
        Update = "update",
        /// As `Update`, and gives it the new time too, which debounces.
        Replace = "replace",
    }
}

words! {
    /// How an attempt ended.
    Outcome {
        /// It succeeded.
        Completed = "completed",
        /// The worker reported an error.
        Failed = "failed",
        /// It passed its deadline.
        TimedOut = "timed_out",
        /// Its worker went offline.
        Lost = "lost",
        /// The worker handed it back, without charge.
        Released = "released",
        /// It was told to stop.
        Cancelled = "cancelled",
        /// It made room for another job, without charge.
        Preempted = "preempted",
    }
}
