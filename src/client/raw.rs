//! Enqueues jobs that are JSON already, and finds the one that an error is about.

use serde_json::value::RawValue;
use sqlx::{PgConnection, PgPool};

use super::{Client, Enqueued, enqueue::store_many};
use crate::{
    Error, Result,
    store::{
        client::{calls, job_list::JobList},
        statement::Statements,
    },
};

pub(crate) async fn enqueue(connection: &mut PgConnection, jobs: &[&RawValue]) -> Result<Vec<Enqueued>> {
    store_many(connection.into(), Statements::PoolerSafe, list_of(jobs)).await
}

/// Takes apart an error such as `jobs[3]: kind is missing`.
pub(crate) fn index_and_cause(error: &Error) -> (Option<usize>, String) {
    let message = error.to_string();
    match message.strip_prefix("jobs[").and_then(|rest| rest.split_once("]: ")) {
        Some((index, cause)) => (index.parse().ok(), cause.to_owned()),
        None => (None, message),
    }
}

/// Postgres refuses some JSON, such as `"\u0000"`, before `enqueue_many` can say which job has it. Halving finds it.
pub(crate) async fn first_unstorable(pool: &PgPool, jobs: &[&RawValue]) -> Option<usize> {
    let client = Client::new(pool.clone());
    let mut suspects = 0..jobs.len();
    while suspects.len() > 1 {
        let middle = suspects.start.midpoint(suspects.end);
        if is_storable(&client, &jobs[suspects.start..middle]).await? {
            suspects.start = middle;
        } else {
            suspects.end = middle;
        }
    }
    (!is_storable(&client, &jobs[suspects.clone()]).await?).then_some(suspects.start)
}

async fn is_storable(client: &Client, jobs: &[&RawValue]) -> Option<bool> {
    match client.execute(calls::read_json(&list_of(jobs).ok()?)).await {
        Ok(()) => Some(true),
        Err(Error::InvalidArgument(_) | Error::LimitExceeded(_)) => Some(false),
        Err(_) => None,
    }
}

fn list_of(jobs: &[&RawValue]) -> Result<JobList> {
    let mut list = JobList::default();
    jobs.iter().try_for_each(|job| list.push(job))?;
    Ok(list)
}
