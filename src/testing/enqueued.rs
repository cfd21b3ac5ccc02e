//! Shows what the code under test has enqueued.

use serde_json::Value;
use sqlx::PgPool;

use crate::{Client, Error, Job, JobFilter, Result, views};

/// The unfinished jobs of type `J`, oldest first.
pub async fn enqueued<J: Job>(pool: &PgPool) -> Result<Vec<J>> {
    unfinished(pool, J::KIND).await?.iter().map(payload).collect()
}

/// Asserts that an unfinished job has the kind and payload of `job`, and returns the oldest, to assert on its options.
///
/// # Panics
///
/// If there is none, with the payloads that there are.
pub async fn assert_enqueued<J: Job>(pool: &PgPool, job: &J) -> views::Job {
    let wanted = serde_json::to_value(job).expect("the job cannot be written as JSON");
    let mut jobs = unfinished(pool, J::KIND).await.unwrap_or_else(|error| panic!("{error}"));
    match jobs.iter().position(|job| payload::<Value>(job).is_ok_and(|payload| payload == wanted)) {
        Some(position) => jobs.swap_remove(position),
        None => {
            let found: Vec<&str> = jobs.iter().map(|job| job.payload.get()).collect();
            panic!("no unfinished {} job has the payload {wanted}; found [{}]", J::KIND, found.join(", "))
        }
    }
}

async fn unfinished(pool: &PgPool, kind: &str) -> Result<Vec<views::Job>> {
    let all = JobFilter::all().kind(kind).limit(i32::MAX.unsigned_abs());
    let newest_first = Client::new(pool.clone()).jobs(all).await?;
    Ok(newest_first.into_iter().rev().filter(|job| job.finished_at.is_none()).collect())
}

fn payload<T: serde::de::DeserializeOwned>(job: &views::Job) -> Result<T> {
    serde_json::from_str(job.payload.get())
        .map_err(|error| Error::InvalidArgument(format!("the payload of job {} cannot be decoded: {error}", job.id)))
}
