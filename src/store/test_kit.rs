//! How far the test kit has got with a queue.

use crate::{JobId, Result, store::link::Link};

#[derive(PartialEq, Eq, sqlx::FromRow)]
pub(crate) struct Progress {
    pub registered: bool,
    pub queued: i64,
    pub running: i64,
    attempts: i64,
}

pub(crate) async fn progress(link: &mut Link, queue: &str, worker: &str) -> Result<Progress> {
    link.fetch_one(query!("test_kit/queue_progress").bind(queue).bind(worker)).await
}

/// A job that shows why the queue will never empty, with the reason.
pub(crate) async fn stuck_job(link: &mut Link, queue: &str) -> Result<Option<(JobId, String)>> {
    Ok(link.fetch(query!("test_kit/stuck_job").bind(queue)).await?.pop())
}
