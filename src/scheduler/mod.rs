//! A scheduler replica: rounds place jobs, and sweeps look after everything that time or failure changes.
//!
//! Replicas share nothing but the database. What one keeps in memory is a cache that it may drop at any moment.
//!
//! | Module | Holds |
//! |---|---|
//! | `mirror` | that cache, kept current from the feed |
//! | `rounds` | the loop that plans from the mirror, commits the plans and records verdicts |
//! | `sweeps` | the loop of sweeps and evictions |
//! | `replica` | what the two loops share, and which of their chores keep failing |

mod mirror;
mod observer;
mod periodic;
mod replica;
mod rounds;
mod step_size;
mod sweeps;

use std::{sync::Arc, time::Duration};

pub(crate) use observer::Observer;
use sqlx::PgPool;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;
use uuid::Uuid;

use self::{
    replica::Replica,
    rounds::{Rounds, pauses::Pauses},
    sweeps::Sweeps,
};
use crate::{
    Result,
    ids::ReplicaId,
    own_thread,
    store::{link::Link, migrate::Installed, scheduler::replicas, statement::Statements},
};

/// A single pass does not try again, so it gives a large plan all the time that it may need.
const SINGLE_PASS_TIME_LIMIT: Duration = Duration::from_secs(120);

/// Places jobs on workers. Run as many as you like, in processes of their own or inside your application.
///
/// It runs on a thread of its own. It opens three connections, and a fourth while a sweep is slow, with the settings
/// of the pool that it is given. It takes none from that pool.
///
/// ```no_run
/// # async fn example(pool: sqlx::PgPool, shutdown: slotwise::CancellationToken) -> slotwise::Result<()> {
/// slotwise::Scheduler::new(pool).name("api-1").run(shutdown).await
/// # }
/// ```
#[derive(Clone)]
pub struct Scheduler {
    pool: PgPool,
    name: Option<String>,
    poll_only: bool,
    observer: Option<Arc<dyn Observer>>,
}

impl Scheduler {
    /// A replica for the database that `pool` connects to.
    pub fn new(pool: PgPool) -> Self {
        Self { pool, name: None, poll_only: false, observer: None }
    }

    /// Its name in the `schedulers` view. The default is made up, and unique.
    #[must_use]
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Uses no `LISTEN` and nothing else that a transaction-mode pooler breaks. A job may then wait 100 ms longer.
    #[must_use]
    pub fn poll_only(mut self, poll_only: bool) -> Self {
        self.poll_only = poll_only;
        self
    }

    #[cfg(feature = "web")]
    pub(crate) fn observer(mut self, observer: Arc<dyn Observer>) -> Self {
        self.observer = Some(observer);
        self
    }

    /// Runs until `shutdown` is cancelled.
    ///
    /// On the schema of an earlier release it waits for the migration. It fails if the database cannot be reached at
    /// the start or has no schema, and with [`Error::SchemaTooNew`](crate::Error::SchemaTooNew) once a later release
    /// has migrated it. It outlasts later outages.
    pub async fn run(self, shutdown: CancellationToken) -> Result<()> {
        let (shutdown, span) = (shutdown.child_token(), tracing::Span::current());
        let _end_when_dropped = shutdown.clone().drop_guard();
        own_thread::run("slotwise-sched", async move || self.serve(shutdown).instrument(span).await).await
    }

    async fn serve(self, shutdown: CancellationToken) -> Result<()> {
        let statements = Statements::for_poll_only(self.poll_only);
        let replica = self.replica(Uuid::new_v4().into());
        let mut link = Link::new(&self.pool, statements);
        let Some(migrated) = shutdown.run_until_cancelled(replica.await_migration(&mut link)).await else {
            return Ok(());
        };
        migrated?;
        tracing::info!(name = replica.name, "the scheduler has started");

        let mut rounds = Rounds::new(&replica, link);
        let mut sweeps = Sweeps::new(&replica, Link::new(&self.pool, statements), &self.pool, statements);
        let pauses = if self.poll_only { Pauses::polling() } else { Pauses::new(&self.pool) };
        tokio::select! {
            error = rounds.run(pauses) => return Err(error),
            error = sweeps.run() => return Err(error),
            () = shutdown.cancelled() => {}
        }

        // Only a courtesy: a replica that does not check out is soon taken for gone.
        let mut link = Link::new(&self.pool, statements);
        let _ = tokio::time::timeout(Duration::from_secs(1), replicas::check_out(&mut link, replica.id)).await;
        Ok(())
    }

    /// Runs every sweep and round until nothing more changes.
    pub async fn run_once(self) -> Result<()> {
        let statements = Statements::for_poll_only(self.poll_only);
        let replica = self.replica(ReplicaId::SINGLE_PASS);
        let mut link = Link::new(&self.pool, statements);
        Installed::read(&mut link).await?.check_exact()?;

        let mut sweeps_link = Link::new(&self.pool, statements);
        link.set_time_limit(SINGLE_PASS_TIME_LIMIT);
        sweeps_link.set_time_limit(SINGLE_PASS_TIME_LIMIT);
        let mut rounds = Rounds::new(&replica, link);
        let mut sweeps = Sweeps::new(&replica, sweeps_link, &self.pool, statements);
        while sweeps.run_all().await? | rounds.run_until_rest().await? {}
        rounds.record_verdicts().await
    }

    fn replica(&self, id: ReplicaId) -> Replica {
        let made_up = || match id {
            ReplicaId::SINGLE_PASS => "once".to_owned(),
            _ => format!("scheduler-{:.8}", id.to_string()),
        };
        Replica::new(id, self.name.clone().unwrap_or_else(made_up), self.observer.clone())
    }
}

impl std::fmt::Debug for Scheduler {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("Scheduler");
        fields.field("name", &self.name).field("poll_only", &self.poll_only).finish_non_exhaustive()
    }
}
