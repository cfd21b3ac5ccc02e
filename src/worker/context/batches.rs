//! The batch that a job belongs to, and the one that it waited for.

use futures_util::{Stream, StreamExt, stream};
use serde::de::DeserializeOwned;

use super::{Context, Database};
use crate::{
    Error, Result,
    store::batch_results::{BatchReader, BatchResult},
};

impl Context {
    /// The job's batch. A job that is enqueued into it before this one ends holds back the batch's waiters too.
    pub fn batch(&self) -> Option<&str> {
        self.assignment().batch.as_deref()
    }

    /// The batch that the job waited for.
    pub fn after_batch(&self) -> Option<&str> {
        self.assignment().after_batch.as_deref()
    }

    /// Every job of the batch that this one [waited for](Self::after_batch), as
    /// [`Client::batch_results`](crate::Client::batch_results) gives them. An error if it waited for none.
    pub fn batch_results<T: DeserializeOwned>(
        &self,
    ) -> impl Stream<Item = Result<BatchResult<T>>> + Send + Unpin + use<T> {
        let rows = match (self.after_batch(), &self.0.host.database) {
            (None, _) => {
                let cause = format!("job {} has no after_batch, so there are no batch results to read", self.job_id());
                stream::iter([Err(Error::InvalidArgument(cause))]).boxed()
            }
            (Some(batch), Database::Real { pool, statements }) => {
                BatchReader { pool: pool.clone(), statements: *statements, batch: batch.to_owned() }.all().boxed()
            }
            (Some(_), Database::Fake(fake)) => stream::iter(fake.batch_results.clone()).map(Ok).boxed(),
        };
        rows.map(|row| row?.decode())
    }
}
