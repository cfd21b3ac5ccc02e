//! What a replica tells its metrics and probes.

use std::time::Duration;

pub(crate) trait Observer: Send + Sync {
    /// Called at least twice a second, unless a call to the database is hanging.
    fn reached_database(&self, reached: bool);

    /// A round has committed. `waits` has the queue of each job that it placed, and how long the job had waited.
    fn round(&self, pool: &str, took: Duration, waits: &mut dyn Iterator<Item = (&str, Duration)>);

    /// Attempts have ended, on any worker.
    fn outcomes(&self, outcome: &str, count: u64);
}
