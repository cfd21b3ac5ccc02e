//! Describes a fleet, and keeps it.

use std::{fmt, sync::Arc, time::Duration};

use futures_util::FutureExt;
use sqlx::PgPool;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{Provisioner, fleet::Fleet, names, policy::Policy};
use crate::{
    Error, Result, WorkerBuilder,
    store::{
        link::Link,
        provision::{FleetRecords, check_worker},
        statement::Statements,
    },
};

/// Keeps a fleet of like workers at the size that its jobs need. The [module](super) has an example.
///
/// Any number of copies may run: one leads, and the others stand by. It needs `admin` access, opens one connection
/// with the settings of its pool, and works through a transaction-mode pooler.
#[must_use = "a reconciler does nothing until it is run"]
pub struct Reconciler {
    pool: PgPool,
    worker: WorkerBuilder,
    provisioner: Box<dyn Provisioner>,
    policy: Policy,
}

impl Reconciler {
    /// `worker` says what each worker that `provisioner` starts will declare.
    ///
    /// Its name is the fleet's, by which copies know each other: up to 50 lower-case letters, digits and hyphens. If
    /// that is empty, a name is derived from the rest of the description.
    pub fn new(pool: PgPool, worker: WorkerBuilder, provisioner: impl Provisioner + 'static) -> Self {
        let mut policy = Policy::default();
        policy.stop_timeout = policy.stop_timeout.max(worker.longest_shutdown());
        Self { pool, worker, provisioner: Box::new(provisioner), policy }
    }

    /// Adds a kind that the workers handle, for workers whose handlers are in another program.
    pub fn kind(mut self, kind: &str) -> Self {
        self.worker = self.worker.handle_kind(kind, Arc::new(|_, _| std::future::pending().boxed()));
        self
    }

    /// How many workers are kept even when idle; 0 by default.
    pub fn min_workers(mut self, workers: u32) -> Self {
        self.policy.min_workers = workers;
        self
    }

    /// The most workers at one time, those starting and stopping included; 1 by default.
    pub fn max_workers(mut self, workers: u32) -> Self {
        self.policy.max_workers = workers;
        self
    }

    /// How long a worker may go without a job before it is stopped; a minute by default. Daemons do not count.
    pub fn idle_after(mut self, idle_after: Duration) -> Self {
        self.policy.idle_after = idle_after;
        self
    }

    /// How long a worker may take to register before it is replaced; 5 minutes by default.
    pub fn start_timeout(mut self, timeout: Duration) -> Self {
        self.policy.start_timeout = timeout;
        self
    }

    /// How long a worker may take to stop before it is stopped by force. By default that is 10 seconds more than
    /// its grace period and `kill_after` together, and at least 30 seconds.
    pub fn stop_timeout(mut self, timeout: Duration) -> Self {
        self.policy.stop_timeout = timeout;
        self
    }

    /// The pause between two looks at the fleet, up to 5 seconds; half a second by default.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.policy.poll_interval = interval;
        self
    }

    /// Runs until `shutdown` is cancelled. Then it stops the workers that [end with it](super::Reach::Own).
    ///
    /// # Errors
    ///
    /// At the start, if a setting is refused or the database is unreachable or not migrated. Later it outlasts outages,
    /// and fails only for what will not pass, such as [`Error::CannotProvision`].
    pub async fn run(self, shutdown: CancellationToken) -> Result<()> {
        let Policy { min_workers, max_workers, .. } = self.policy;
        if max_workers < min_workers.max(1) {
            return Err(Error::InvalidArgument(format!(
                "the maximum of workers must be at least {}, not {max_workers}",
                min_workers.max(1)
            )));
        }
        let worker = self.worker.registration()?;
        let mut link = Link::new(&self.pool, Statements::PoolerSafe);
        let (template, fingerprint) = check_worker(&mut link, &worker).await?;
        let name = names::of_fleet(&worker.name, &template.kinds, &fingerprint)?;

        let span = tracing::info_span!("fleet", name);
        let records = FleetRecords::new(link, name.clone());
        Fleet::new(name, worker.pool, template, self.policy, records, self.provisioner)
            .run(shutdown)
            .instrument(span)
            .await
    }
}

impl fmt::Debug for Reconciler {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Reconciler");
        fields.field("worker", &self.worker).field("policy", &self.policy).finish_non_exhaustive()
    }
}
