//! Saves and reads a job's checkpoints, as JSON text.

use sqlx::PgPool;

use crate::{
    AssignmentId, Executor, JobId, Result, WorkerId,
    store::statement::{Statements, only},
};

/// False if the worker does not hold the assignment.
pub(crate) async fn save(
    executor: Executor<'_>,
    statements: Statements,
    worker: WorkerId,
    assignment: AssignmentId,
    name: &str,
    value: &str,
) -> Result<bool> {
    let call = || query!("worker/save_checkpoint").bind(worker).bind(assignment).bind(name).bind(value);
    only(executor.fetch(statements, call).await?).map(|(saved,)| saved)
}

pub(crate) async fn read(pool: &PgPool, statements: Statements, job: JobId, name: &str) -> Result<Option<String>> {
    let call = || query!("worker/checkpoint").bind(job).bind(name);
    Ok(Executor::from(pool).fetch(statements, call).await?.pop().map(|(value,)| value))
}
