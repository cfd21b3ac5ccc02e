//! Judges a storm by the public views, the handlers' journal and the producer's receipts. It shares no code with the
//! scheduler.

mod forgeries;
mod jobs;
mod limits;
mod runs;

use std::collections::BTreeMap;

pub use forgeries::assert_notices_forgeries;
use sqlx::FromRow;

use super::{
    journal::{AttemptKey, Run},
    workload::Script,
};
use crate::support::Db;

/// Times are in microseconds.
const JOBS: &str = "
    select id, queue, state, payload as script, result #>> '{}' as result, slots::bigint,
        coalesce((resources ->> 'cpu')::bigint, 0) as cpus, coalesce((resources ->> 'gpu')::bigint, 0) as gpus,
        unique_key, concurrency_key, concurrency_limit::bigint, coalesce(depends_on, '{}') as parents,
        coalesce(gang, 1)::int as members, gang_spread, daemon is not null as of_daemon,
        (extract(epoch from finished_at) * 1e6)::bigint as finished_at
    from slotwise.jobs";
const ATTEMPTS: &str = "
    select job_id, attempt, coalesce(member, 0) as member, worker, coalesce(outcome, 'open') as outcome,
        array(select jsonb_array_elements_text(devices -> 'gpu')) as gpus,
        (extract(epoch from assigned_at) * 1e6)::bigint as assigned_at,
        (extract(epoch from coalesce(finished_at, now())) * 1e6)::bigint as finished_at
    from slotwise.attempts order by job_id, attempt, member";

#[derive(Clone)]
pub struct Evidence {
    pub jobs: BTreeMap<i64, Job>,
    /// In the order of their keys.
    pub attempts: Vec<Attempt>,
    pub runs: Vec<Run>,
    acknowledged: Vec<(i64, usize)>,
    ledger: Vec<i64>,
}

#[derive(Clone, Debug, FromRow)]
pub struct Job {
    id: i64,
    queue: String,
    pub state: String,
    #[sqlx(json)]
    script: Script,
    result: Option<String>,
    slots: i64,
    cpus: i64,
    gpus: i64,
    unique_key: Option<String>,
    concurrency_key: Option<String>,
    concurrency_limit: i64,
    parents: Vec<i64>,
    members: i32,
    gang_spread: bool,
    of_daemon: bool,
    finished_at: Option<i64>,
}

#[derive(Clone, Debug, FromRow)]
pub struct Attempt {
    job_id: i64,
    #[sqlx(rename = "attempt")]
    number: i32,
    member: i32,
    worker: String,
    pub outcome: String,
    gpus: Vec<String>,
    assigned_at: i64,
    finished_at: i64,
}

impl Attempt {
    fn key(&self) -> AttemptKey {
        (self.job_id, self.number, self.member)
    }
}

impl Evidence {
    pub async fn gather(db: &Db, acknowledged: Vec<(i64, usize)>, runs: Vec<Run>) -> Self {
        let jobs: Vec<Job> = sqlx::query_as(JOBS).fetch_all(&db.pool).await.unwrap();
        let attempts = sqlx::query_as(ATTEMPTS).fetch_all(&db.pool).await.unwrap();
        let ledger = sqlx::query_scalar("select job_id from ledger order by 1").fetch_all(&db.pool).await.unwrap();
        Self { jobs: jobs.into_iter().map(|job| (job.id, job)).collect(), attempts, runs, acknowledged, ledger }
    }

    /// A sentence for each broken promise.
    pub fn violations(&self) -> Vec<String> {
        [jobs::check, runs::check, limits::check].iter().flat_map(|check| check(self)).collect()
    }

    fn attempts_of(&self, job: i64) -> &[Attempt] {
        let position = |job| self.attempts.partition_point(|attempt| attempt.job_id < job);
        &self.attempts[position(job)..position(job + 1)]
    }

    fn attempt_of(&self, run: &Run) -> Option<&Attempt> {
        self.attempts.binary_search_by_key(&run.key, Attempt::key).ok().map(|index| &self.attempts[index])
    }
}

/// The workers that hold more than they have at this moment.
pub async fn overdrawn_workers(db: &Db) -> Vec<String> {
    let overdrawn = "select name, free_slots, free_resources from slotwise.workers
                     where free_slots not between 0 and slots or free_resources @? '$.* ? (@ < 0)'";
    db.rows(overdrawn).await.iter().map(|worker| format!("a worker is overdrawn: {worker}")).collect()
}
