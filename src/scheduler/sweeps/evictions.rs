//! Checks the replica in, and evicts the workers that have been silent while the database could have heard them.

use std::time::Duration;

use tokio::time::Instant;

use crate::{
    Error, Result,
    scheduler::replica::Replica,
    store::{
        link::Link,
        scheduler::{replicas, sweeps},
    },
};

/// No sweep takes this long on a database that answers.
const STALLED: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Evictions {
    /// Since the last eviction pass the database has been out of this replica's reach, and so perhaps of the workers'.
    cut_off: bool,
}

impl Evictions {
    pub(super) fn note_call(&mut self, started: Instant, error: Option<&Error>) {
        self.cut_off |= started.elapsed() >= STALLED || error.is_some_and(Error::is_transient);
    }

    /// Returns whether it evicted any.
    pub(super) async fn pass(&mut self, link: &mut Link, replica: &Replica) -> Result<bool> {
        let started = Instant::now();
        let check_in = replicas::check_in(link, replica.id, &replica.name).await?;
        replica.checked_in(check_in.stores_verdicts);
        self.note_call(started, None);

        let evicted = sweeps::evict_workers(link, replica.id, check_in.at, self.cut_off).await?;
        self.cut_off = false;
        if evicted > 0 {
            tracing::warn!(evicted, "evicted workers that were silent or left a stop unreported");
        }
        Ok(evicted > 0)
    }
}
