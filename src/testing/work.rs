//! Runs a queue's jobs through a real scheduler and worker.

use std::time::Duration;

use sqlx::PgPool;
use tokio_util::sync::CancellationToken;

use crate::{
    Error, Result, Scheduler, WorkerBuilder,
    store::{
        link::Link,
        statement::Statements,
        test_kit::{progress, stuck_job},
    },
};

/// Runs a scheduler and `worker` until no job of `queue` is queued or running, the jobs that handlers enqueue included.
///
/// It goes on through dependencies and the waiters of batches, as far as their jobs are in `queue`.
/// Jobs whose time has not come are left, and so is a retry unless its `retry_delay` is zero.
///
/// # Errors
///
/// As [`WorkerBuilder::run`], and when only jobs are left that the worker cannot run. The error says why it cannot.
pub async fn work_until_empty(pool: &PgPool, queue: &str, worker: WorkerBuilder) -> Result<()> {
    let name = worker.registration()?.name;
    let shutdown = CancellationToken::new();
    let scheduling = async {
        let _shut_down_after = shutdown.drop_guard_ref();
        schedule_until_empty(pool, queue, &name).await
    };
    let working = worker.queues([queue]).run(pool.clone(), shutdown.clone());
    // The worker leaves properly whatever the scheduling came to, but its own error ends both.
    let ((), emptied) = tokio::try_join!(working, async { Ok(scheduling.await) })?;
    emptied
}

async fn schedule_until_empty(pool: &PgPool, queue: &str, worker: &str) -> Result<()> {
    let mut link = Link::new(pool, Statements::PoolerSafe);
    loop {
        let before = progress(&mut link, queue, worker).await?;
        Scheduler::new(pool.clone()).name("test").run_once().await?;
        if before.registered && before.running == 0 && before == progress(&mut link, queue, worker).await? {
            if before.queued == 0 {
                return Ok(());
            }
            if let Some((job, reason)) = stuck_job(&mut link, queue).await? {
                return Err(Error::InvalidArgument(format!("the worker cannot run job {job}: {reason}")));
            }
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}
