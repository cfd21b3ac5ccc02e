//! Enqueues one job or many.
//!
//! These functions convert their arguments before their futures start, so that the futures are `Send` whatever was passed.

use serde::Serialize;

use super::{Client, Executor};
use crate::{
    Error, JobId, NewJob, Result,
    spans::EnqueueSpan,
    store::{
        client::{
            calls,
            job_list::{JobList, name_limit},
        },
        statement::{Statements, only},
    },
};

/// What became of one job of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Enqueued {
    /// The new job, or the one that holds its unique key.
    pub id: JobId,
    /// False if another job held its unique key, so that none was added. `on_conflict` may have changed that one.
    pub created: bool,
}

/// Enqueues a job on a pool, a connection or a transaction. In a transaction, the job exists only if that commits.
///
/// It works through PgBouncer in transaction mode. [`Client::prepare_statements`] is faster where there is none.
///
/// ```no_run
/// # async fn example(pool: sqlx::PgPool) -> slotwise::Result<()> {
/// let mut transaction = pool.begin().await?;
/// sqlx::query("insert into documents (id) values (7)").execute(&mut *transaction).await?;
/// let id = slotwise::enqueue(&mut transaction, slotwise::NewJob::new("embed", 7)).await?;
/// transaction.commit().await?;
/// # Ok(()) }
/// ```
pub fn enqueue<'c>(
    executor: impl Into<Executor<'c>>,
    job: impl Into<NewJob>,
) -> impl Future<Output = Result<JobId>> + Send {
    store_one(executor.into(), Statements::PoolerSafe, job.into())
}

/// Enqueues up to 100,000 jobs in one statement, all or none. The answer is in the order of `jobs`.
///
/// An error about one job starts with its index, as in `jobs[3]: `.
///
/// ```no_run
/// # async fn example(pool: sqlx::PgPool) -> slotwise::Result<()> {
/// let jobs = (0..10_000).map(|document| slotwise::NewJob::new("embed", document));
/// let enqueued = slotwise::enqueue_many(&pool, jobs).await?;
/// # Ok(()) }
/// ```
pub fn enqueue_many<'c>(
    executor: impl Into<Executor<'c>>,
    jobs: impl IntoIterator<Item: Into<NewJob>>,
) -> impl Future<Output = Result<Vec<Enqueued>>> + Send {
    store_list(executor.into(), Statements::PoolerSafe, jobs)
}

impl Client {
    /// Enqueues and commits a job. See [`enqueue`].
    pub fn enqueue(&self, job: impl Into<NewJob>) -> impl Future<Output = Result<JobId>> + Send {
        self.enqueue_on(&self.pool, job)
    }

    /// Enqueues and commits a list. See [`enqueue_many`].
    pub fn enqueue_many(
        &self,
        jobs: impl IntoIterator<Item: Into<NewJob>>,
    ) -> impl Future<Output = Result<Vec<Enqueued>>> + Send {
        store_list((&self.pool).into(), self.statements, jobs)
    }

    /// As [`enqueue`], with this client's [`prepare_statements`](Self::prepare_statements) setting.
    pub fn enqueue_on<'c>(
        &self,
        executor: impl Into<Executor<'c>>,
        job: impl Into<NewJob>,
    ) -> impl Future<Output = Result<JobId>> + Send {
        store_one(executor.into(), self.statements, job.into())
    }
}

fn store_one(
    executor: Executor<'_>,
    statements: Statements,
    job: NewJob,
) -> impl Future<Output = Result<JobId>> + Send {
    let mut span = EnqueueSpan::start();
    let arguments = job.into_arguments().map(|job| span.add(job));
    span.around(async move {
        let arguments = arguments?;
        only(executor.fetch(statements, calls::enqueue(&arguments)).await?).map(|(id,)| id)
    })
}

fn store_list(
    executor: Executor<'_>,
    statements: Statements,
    jobs: impl IntoIterator<Item: Into<NewJob>>,
) -> impl Future<Output = Result<Vec<Enqueued>>> + Send {
    let mut span = EnqueueSpan::start();
    let list = list_of(jobs, &mut span);
    span.around(store_many(executor, statements, list))
}

pub(super) async fn store_many(
    executor: Executor<'_>,
    statements: Statements,
    list: Result<JobList>,
) -> Result<Vec<Enqueued>> {
    let rows = executor.fetch(statements, calls::enqueue_many(&list?)).await.map_err(name_limit)?;
    Ok(rows.into_iter().map(|(id, created)| Enqueued { id, created }).collect())
}

fn list_of(jobs: impl IntoIterator<Item: Into<NewJob>>, span: &mut EnqueueSpan) -> Result<JobList> {
    let mut list = JobList::default();
    for (index, job) in jobs.into_iter().enumerate() {
        let pushed = job.into().into_arguments().and_then(|arguments| list.push(&span.add(arguments)));
        pushed.map_err(|error| match error {
            Error::LimitExceeded(_) => error,
            _ => Error::InvalidArgument(format!("jobs[{index}]: {error}")),
        })?;
    }
    Ok(list)
}
