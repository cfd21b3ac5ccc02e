//! What a replica tells its metrics and probes.

use std::time::Duration;

use super::changes::Ended;
use crate::{
    Result,
    job::Outcome,
    store::{link::Link, scheduler::load},
};

pub(crate) trait Observer: Send + Sync {
    /// Called at least twice a second, unless a call to the database is hanging.
    fn reached_database(&self, reached: bool);

    /// A round has committed. `waits` has the queue of each job that it placed, and how long the job had waited.
    fn round(&self, pool: &str, took: Duration, waits: &mut dyn Iterator<Item = (&str, Duration)>);

    /// Attempts have ended, on any worker.
    fn outcomes(&self, outcome: &str, count: u64);

    /// Attempts have failed, timed out or been lost, on any worker.
    fn failures(&self, queue: &str, kind: &str, outcome: &str, count: u64);
}

/// The feed does not say what an attempt was of, so that is looked up, and only for failures.
pub(super) async fn observe_ends(observer: &dyn Observer, link: &mut Link, ends: &[Ended]) -> Result<()> {
    ends.iter().for_each(|ended| observer.outcomes(ended.outcome.as_str(), ended.assignments.len() as u64));
    let failed =
        ends.iter().filter(|ended| matches!(ended.outcome, Outcome::Failed | Outcome::TimedOut | Outcome::Lost));
    let first_assignments = Vec::from_iter(failed.filter_map(|ended| ended.assignments.first().copied()));
    if !first_assignments.is_empty() {
        for found in load::failures(link, &first_assignments).await? {
            observer.failures(&found.queue, &found.kind, &found.outcome, found.attempts);
        }
    }
    Ok(())
}
