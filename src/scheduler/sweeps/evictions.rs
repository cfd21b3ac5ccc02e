//! Checks the replica in, and evicts the workers that have been silent while the database could have heard them.
//!
//! Only check-ins tell whether the database answers. A sweep may be slow, or fail, on one that does.

use std::time::Duration;

use sqlx::PgPool;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    Error, Result,
    scheduler::replica::Replica,
    store::{
        link::Link,
        scheduler::{replicas, sweeps},
        statement::Statements,
    },
};

pub(super) const PERIOD: Duration = Duration::from_millis(400);

/// A database that has answered nothing for this long may not have heard the workers either.
const STALLED: Duration = Duration::from_secs(1);

const KEEP_SPARE_LINK_FOR: Duration = Duration::from_secs(30);

pub(super) struct Evictions<'a> {
    replica: &'a Replica,
    pool: PgPool,
    statements: Statements,
    /// For passes beside a slow call, with the time of its last use.
    spare_link: Option<(Link, Instant)>,
    awaiting_answer_since: Instant,
    /// Since the last eviction pass the database has been out of this replica's reach, and so perhaps of the workers'.
    cut_off: bool,
}

impl<'a> Evictions<'a> {
    pub(super) fn new(replica: &'a Replica, pool: &PgPool, statements: Statements) -> Self {
        let awaiting_answer_since = Instant::now();
        Self { replica, pool: pool.clone(), statements, spare_link: None, awaiting_answer_since, cut_off: false }
    }

    /// Returns whether it evicted any.
    pub(super) async fn pass(&mut self, link: &mut Link) -> Result<bool> {
        self.spare_link.take_if(|(_, used_at)| used_at.elapsed() > KEEP_SPARE_LINK_FOR);
        self.awaiting_answer_since = Instant::now();
        self.check_in_and_evict(link).await
    }

    /// Awaits a call that occupies the sweeps' connection. If it is slow, evictions go on over another.
    pub(super) async fn beside<T>(&mut self, call: impl Future<Output = T>) -> T {
        self.awaiting_answer_since = Instant::now();
        let returned = CancellationToken::new();
        let call = async {
            let _on_return = returned.drop_guard_ref();
            call.await
        };
        let passes = async {
            while returned.run_until_cancelled(sleep(PERIOD)).await.is_some() {
                self.pass_on_spare_link().await;
            }
        };
        let (output, ()) = tokio::join!(call, passes);
        self.note_answer();
        output
    }

    async fn pass_on_spare_link(&mut self) {
        let mut link = self.spare_link.take().map_or_else(|| Link::new(&self.pool, self.statements), |(link, _)| link);
        match self.check_in_and_evict(&mut link).await {
            Ok(_) => self.spare_link = Some((link, Instant::now())),
            // If it lasts, the next ordinary pass reports it.
            Err(error) => tracing::debug!(%error, "cannot check in beside a slow sweep"),
        }
    }

    async fn check_in_and_evict(&mut self, link: &mut Link) -> Result<bool> {
        let evicted = async {
            let (failing, refused) = (self.replica.chores.failing(), self.replica.refusals.lasting());
            let check_in = replicas::check_in(link, self.replica.id, &self.replica.name, &failing, &refused).await?;
            self.replica.checked_in(check_in.stores_verdicts);
            self.note_answer();
            let evicted = sweeps::evict_workers(link, self.replica.id, check_in.at, self.cut_off).await?;
            self.cut_off = false;
            Ok(evicted)
        };
        let evicted: Result<i64> = evicted.await;
        self.note_answer();
        self.cut_off |= evicted.as_ref().is_err_and(Error::is_transient);
        let evicted = evicted?;
        if evicted > 0 {
            tracing::warn!(evicted, "evicted workers that were silent or left a stop unreported");
        }
        Ok(evicted > 0)
    }

    fn note_answer(&mut self) {
        self.cut_off |= self.awaiting_answer_since.elapsed() >= STALLED;
        self.awaiting_answer_since = Instant::now();
    }
}
