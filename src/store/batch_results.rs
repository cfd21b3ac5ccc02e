//! Reads the results of a batch, for the client and for a waiter's handler.

use futures_util::{Stream, TryStreamExt, stream};
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{PgPool, types::Json};

use super::{
    client::{calls, executor::Executor},
    statement::Statements,
};
use crate::{Error, JobId, JobState, Result};

/// A result may be 16 MiB, so pages start small, and grow while they stay below this.
const PAGE_BYTES: usize = 4 << 20;
const FIRST_PAGE: usize = 16;
const LONGEST_PAGE: usize = 1000;

/// What has become of one job of a batch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BatchResult<T> {
    /// The job.
    pub job_id: JobId,
    /// Where it is in its life.
    pub state: JobState,
    /// `Some` exactly if it has completed. One that gave no result has JSON's `null`, which `()` and `Option` accept.
    pub result: Option<T>,
    /// Its latest error.
    pub error: Option<String>,
}

/// Its result is JSON text.
pub(crate) type Undecoded = BatchResult<String>;

impl Undecoded {
    pub(crate) fn decode<T: DeserializeOwned>(self) -> Result<BatchResult<T>> {
        let Self { job_id, state, result, error } = self;
        let result = result.as_deref().map(serde_json::from_str).transpose();
        let result = result.map_err(|cause| Error::UnexpectedResult { job: job_id, cause })?;
        Ok(BatchResult { job_id, state, result, error })
    }

    fn bytes(&self) -> usize {
        [&self.result, &self.error].into_iter().flatten().map(String::len).sum()
    }
}

pub(crate) struct BatchReader {
    pub pool: PgPool,
    pub statements: Statements,
    pub batch: String,
}

impl BatchReader {
    pub(crate) async fn page(&self, after: Option<JobId>, max_count: usize) -> Result<Vec<Undecoded>> {
        let (after, max_count) = (after.unwrap_or(JobId(0)), max_count.try_into().unwrap_or(i32::MAX));
        let call = calls::batch_results(&self.batch, after, max_count);
        let rows = Executor::from(&self.pool).fetch(self.statements, call).await?;
        let of_row = |(job_id, Json(state), result, error)| BatchResult { job_id, state, result, error };
        Ok(rows.into_iter().map(of_row).collect())
    }

    /// With one page in memory at a time.
    pub(crate) fn all(self) -> impl Stream<Item = Result<Undecoded>> + Send {
        let pages = stream::try_unfold(Some((self, None, FIRST_PAGE)), async |next| {
            let Some((reader, after, max_count)) = next else { return Ok(None) };
            let page = reader.page(after, max_count).await?;
            let would_fit = max_count * PAGE_BYTES / page.iter().map(Undecoded::bytes).sum::<usize>().max(1);
            let next_count = would_fit.clamp(1, LONGEST_PAGE.min(4 * max_count));
            let next = page.get(max_count - 1).map(|last| (reader, Some(last.job_id), next_count));
            Ok::<_, Error>(Some((stream::iter(page.into_iter().map(Ok)), next)))
        });
        pages.try_flatten()
    }
}
