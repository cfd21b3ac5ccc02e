//! What the command line asks again and again while it waits.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use super::{
    Client,
    inspect::no_such_job,
    views::{LogChunk, WorkerStatus},
};
use crate::{JobId, JobState, Result, job::Outcome, store::client::calls};

const CANCELLED_AT_ONCE: usize = 5000;

/// Where a job stands, without its large values. The level `client` may read it.
#[derive(Deserialize, Serialize)]
pub(crate) struct Standing {
    pub(crate) id: JobId,
    pub(crate) state: JobState,
    /// How the last attempt of a failed job ended. Of a gang, that of the member which broke it.
    pub(crate) outcome: Option<Outcome>,
    pub(crate) exit_status: Option<i32>,
    pub(crate) error: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct WorkerLoad {
    pub(crate) status: WorkerStatus,
    /// With the assignments of the lives that it took over.
    pub(crate) running: u32,
}

impl Client {
    /// It outwaits a database outage.
    pub(crate) async fn standing(&self, job: JobId) -> Result<Standing> {
        self.poll(job, calls::standing(job)).await.map(|(Json(standing),)| standing)
    }

    /// As [`standing`](Self::standing), with only the first line of each error.
    pub(crate) async fn standings(&self, jobs: &[JobId]) -> Result<Vec<Standing>> {
        let rows = self.despite_outages(calls::standings(jobs)).await?;
        let found: Vec<Standing> = rows.into_iter().map(|(Json(standing),)| standing).collect();
        let seen = HashSet::<JobId>::from_iter(found.iter().map(|job| job.id));
        match jobs.iter().find(|id| !seen.contains(id)) {
            Some(&removed) => Err(no_such_job(removed)),
            None => Ok(found),
        }
    }

    /// The chunks that follow each job's `after`, job by job, and `max_count` in all. It outwaits a database outage.
    pub(crate) async fn logs_of_many(
        &self,
        jobs: &[JobId],
        after: &[i64],
        max_count: usize,
    ) -> Result<Vec<(JobId, LogChunk)>> {
        let rows =
            self.despite_outages(calls::logs_of_many(jobs, after, max_count.try_into().unwrap_or(i32::MAX))).await?;
        Ok(rows.into_iter().map(|(job, Json(chunk))| (job, chunk)).collect())
    }

    pub(crate) async fn cancel_batch_despite_outages(&self, name: &str) -> Result<()> {
        self.despite_outages::<()>(calls::cancel_batch(name)).await.map(drop)
    }

    /// Needs only the level `client`. The last go first, so that they do not start in the room that the first leave.
    pub(crate) async fn cancel_each_despite_outages(&self, jobs: &[JobId]) -> Result<()> {
        for some in jobs.rchunks(CANCELLED_AT_ONCE) {
            self.despite_outages::<()>(calls::cancel_each(some)).await?;
        }
        Ok(())
    }

    pub(crate) async fn cancel_despite_outages(&self, job: JobId) -> Result<()> {
        self.poll::<()>(job, calls::cancel(job)).await
    }

    pub(crate) async fn worker_load(&self, name: &str) -> Result<Option<WorkerLoad>> {
        Ok(self.rows(calls::worker_load(name)).await?.pop())
    }
}
