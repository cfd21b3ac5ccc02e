//! Problems of the installation as a whole.

use serde::{Deserialize, Serialize};

use crate::job::words::words;

/// Something that needs an operator's attention: a row of the view `health`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// What is wrong.
    pub problem: ProblemKind,
    /// The problem as a sentence.
    pub detail: String,
}

words! {
    /// What is wrong with an installation.
    ProblemKind {
        /// No scheduler replica is running.
        NoScheduler = "no_scheduler",
        /// A pool has fewer than `min_workers` that are healthy and not draining.
        TooFewWorkers = "too_few_workers",
        /// A schedule has failed, or is still read by an earlier release's rules.
        BrokenSchedule = "broken_schedule",
        /// A transaction or a replication slot keeps vacuum from removing finished work.
        OldSnapshot = "old_snapshot",
        /// The second part of a migration is running, or was interrupted.
        UnfinishedMigration = "unfinished_migration",
        /// Any role that may use the schema can call private functions, as after a restore without privileges.
        OpenToPublic = "open_to_public",
    }
}
