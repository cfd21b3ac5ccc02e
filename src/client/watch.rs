//! What the command line asks again and again while it waits.

use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use super::{Client, views::WorkerStatus};
use crate::{JobId, JobState, Result, job::Outcome, store::client::calls};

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

    pub(crate) async fn cancel_despite_outages(&self, job: JobId) -> Result<()> {
        self.poll::<()>(job, calls::cancel(job)).await
    }

    pub(crate) async fn worker_load(&self, name: &str) -> Result<Option<WorkerLoad>> {
        Ok(self.rows(calls::worker_load(name)).await?.pop())
    }
}
