//! Reads, awaits, cancels and retries batches.

use std::time::{Duration, Instant};

use futures_util::{Stream, StreamExt};
use serde::de::DeserializeOwned;
use sqlx::types::Json;

use super::{
    Client, JobFilter,
    views::{Batch, BatchResult},
};
use crate::{
    JobId, Result,
    job::arguments::int,
    store::{batch_results::BatchReader, client::calls, statement::only},
};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const USUAL_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// To count a large batch is work for the database, so a pause lasts this many times as long as the count did.
const REST_PER_READ: u32 = 9;

impl Client {
    /// Up to `max_count` batches: the unfinished ones and then the others, each newest first.
    pub async fn batches(&self, max_count: u32) -> Result<Vec<Batch>> {
        self.rows(calls::batches(int(max_count))).await
    }

    /// One batch, or [`Error::NotFound`](crate::Error::NotFound) if no job has that name as its `batch`.
    pub async fn batch(&self, name: &str) -> Result<Batch> {
        only(self.rows(calls::batch(name)).await?)
    }

    /// Waits until every job of a batch has ended, in whatever way: see [`Batch::has_completed`].
    ///
    /// Like [`wait`](Self::wait) it outwaits retries and database outages. It polls twice a second, or up to 10 seconds
    /// apart if the batch is slow to count. It fails as [`batch`](Self::batch) does, also if retention removes the batch.
    pub async fn wait_for_batch(&self, name: &str) -> Result<Batch> {
        self.watch_batch(name, |_| {}).await
    }

    /// As [`wait_for_batch`](Self::wait_for_batch), and calls `observe` with each reading, the last included.
    pub async fn watch_batch(&self, name: &str, mut observe: impl FnMut(&Batch)) -> Result<Batch> {
        let mut pause = FIRST_PAUSE;
        loop {
            let started = Instant::now();
            let (Json(batch),): (Json<Batch>,) = only(self.despite_outages(calls::batch(name)).await?)?;
            let rest = (started.elapsed() * REST_PER_READ).clamp(pause, LONGEST_PAUSE);
            observe(&batch);
            if batch.has_ended() {
                return Ok(batch);
            }
            tokio::time::sleep(rest).await;
            pause = (pause * 2).min(USUAL_PAUSE);
        }
    }

    /// Every job of a batch by id, finished or not, with one page in memory at a time. An unknown batch has none.
    ///
    /// A result that is not a `T` gives [`Error::UnexpectedResult`](crate::Error::UnexpectedResult), and the
    /// stream goes on. Any other error is its end.
    pub fn batch_results<T: DeserializeOwned>(
        &self,
        name: &str,
    ) -> impl Stream<Item = Result<BatchResult<T>>> + Send + Unpin + use<T> {
        self.reader_of(name).all().boxed().map(|row| row?.decode())
    }

    /// A page of [`batch_results`](Self::batch_results). For the next, pass the last `job_id` as `after`.
    pub async fn batch_results_page<T: DeserializeOwned>(
        &self,
        name: &str,
        after: Option<JobId>,
        max_count: u32,
    ) -> Result<Vec<BatchResult<T>>> {
        self.reader_of(name).page(after, max_count as usize).await?.into_iter().map(BatchResult::decode).collect()
    }

    /// Cancels the unfinished jobs of a batch, and counts them.
    pub async fn cancel_batch(&self, name: &str) -> Result<u64> {
        self.value(calls::cancel_batch(name)).await.map(i64::unsigned_abs)
    }

    /// Retries the failed, cancelled and expired jobs of a batch, and counts them. A waiter that was cancelled is not
    /// among them: [`retry`](Self::retry) it afterwards.
    pub async fn retry_batch(&self, name: &str) -> Result<u64> {
        self.retry_jobs(JobFilter::all().batch(name)).await
    }

    fn reader_of(&self, batch: &str) -> BatchReader {
        BatchReader { pool: self.pool.clone(), statements: self.statements, batch: batch.to_owned() }
    }
}
