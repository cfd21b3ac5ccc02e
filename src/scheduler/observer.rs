//! What a replica tells its metrics and probes.

use std::time::Duration;

use super::mirror::changes::Ended;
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

    /// Attempts of this queue have been preempted, on any worker.
    fn preemptions(&self, queue: &str, count: u64);
}

/// The feed does not say what an attempt was of, so that is looked up, and only for failures and preemptions.
pub(super) async fn observe_ends(observer: &dyn Observer, link: &mut Link, ends: &[Ended]) -> Result<()> {
    ends.iter().for_each(|ended| observer.outcomes(ended.outcome.as_str(), ended.assignments.len() as u64));
    let is_recorded = |ended: &&Ended| {
        matches!(ended.outcome, Outcome::Failed | Outcome::TimedOut | Outcome::Lost | Outcome::Preempted)
    };
    let first_assignments =
        Vec::from_iter(ends.iter().filter(is_recorded).filter_map(|ended| ended.assignments.first().copied()));
    if !first_assignments.is_empty() {
        for found in load::failures(link, &first_assignments).await? {
            if found.outcome == Outcome::Preempted.as_str() {
                observer.preemptions(&found.queue, found.attempts);
            } else {
                observer.failures(&found.queue, &found.kind, &found.outcome, found.attempts);
            }
        }
    }
    Ok(())
}
