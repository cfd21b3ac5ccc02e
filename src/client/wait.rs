//! Waits for a job to end.

use std::time::Duration;

use serde::de::DeserializeOwned;
use sqlx::types::Json;

use super::{Client, inspect::no_such_job};
use crate::{
    Error, JobId, JobState, Result,
    store::{
        client::{calls, executor::Call},
        connect::within,
        statement::Row,
    },
};

const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const FIRST_TIME_LIMIT: Duration = Duration::from_secs(5);
const LONGEST_TIME_LIMIT: Duration = Duration::from_secs(120);

/// A job's state, its result as JSON text, and its error.
type Outcome = (Json<JobState>, Option<String>, Option<String>);

impl Client {
    /// Waits for a job to end, and returns its result. A job that completed without one has JSON's `null`, which `()`
    /// and `Option` accept.
    ///
    /// It outwaits retries and database outages; put it in [`tokio::time::timeout`] to give up. It polls, quickly at
    /// first and then twice a second, and holds no connection in between.
    ///
    /// # Errors
    ///
    /// [`Error::NotCompleted`] if the job failed, was cancelled or expired. [`Error::NotFound`] if it is not
    /// committed yet, or retention has removed it. [`Error::UnexpectedResult`] if the result is not a `T`.
    pub async fn wait<T: DeserializeOwned>(&self, job: JobId) -> Result<T> {
        let mut pause = FIRST_PAUSE;
        loop {
            match self.poll::<Outcome>(job, calls::outcome(job)).await? {
                (Json(JobState::Completed), result, _) => {
                    return serde_json::from_str(result.as_deref().unwrap_or("null"))
                        .map_err(|cause| Error::UnexpectedResult { job, cause });
                }
                (Json(state), _, error) if state.is_final() => return Err(Error::NotCompleted { job, state, error }),
                _ => tokio::time::sleep(pause).await,
            }
            pause = pause.mul_f32(1.5).min(LONGEST_PAUSE);
        }
    }

    /// The row that `call` has for a job, once the database answers.
    pub(super) async fn poll<T: Row>(&self, job: JobId, call: impl Call) -> Result<T> {
        self.despite_outages(call).await?.pop().ok_or_else(|| no_such_job(job))
    }

    /// For a call that is safe to repeat.
    pub(super) async fn despite_outages<T: Row>(&self, call: impl Call) -> Result<Vec<T>> {
        let (mut pause, mut time_limit) = (FIRST_PAUSE, FIRST_TIME_LIMIT);
        loop {
            match within(time_limit, self.fetch(&call)).await {
                Err(error) if error.is_transient() => {
                    if time_limit == FIRST_TIME_LIMIT {
                        tracing::warn!(%error, "still waiting");
                    }
                    // The connection may only be slow, and the row large.
                    time_limit = (time_limit + Duration::from_secs(1)).min(LONGEST_TIME_LIMIT);
                }
                rows => return rows,
            }
            tokio::time::sleep(pause).await;
            pause = pause.mul_f32(1.5).min(LONGEST_PAUSE);
        }
    }
}
