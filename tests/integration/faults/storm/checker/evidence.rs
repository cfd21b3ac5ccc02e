//! All that a storm left behind.

use std::collections::BTreeMap;

use sqlx::FromRow;

use super::edits::Edit;
use crate::{
    faults::storm::{
        fault::Strike,
        journal::{AttemptKey, Run},
        script::Script,
        service::Sightings,
        setup::{GPU_MEMORY, GPU_PARTS},
    },
    support::Db,
};

/// Times are in microseconds.
const JOBS: &str = "
    select id, queue, state, payload as script, result #>> '{}' as result, slots::bigint,
        coalesce((resources ->> 'cpu')::bigint, 0) as cpus, coalesce((resources ->> 'gpu')::float8, 0) as gpus,
        coalesce((resources ->> 'gpu.memory')::bigint, 0) as gpu_memory,
        unique_key, concurrency_key, concurrency_limit::bigint, coalesce(depends_on, '{}') as parents,
        coalesce(gang, 1)::int as members, gang_spread, daemon, batch, after_batch, run_if,
        tenant, priority,
        (extract(epoch from finished_at) * 1e6)::bigint as finished_at
    from slotwise.jobs";
const ATTEMPTS: &str = "
    select job_id, attempt, coalesce(member, 0) as member, worker, coalesce(outcome, 'open') as outcome, preempted_by,
        array(select jsonb_array_elements_text(devices -> 'gpu')) as gpus, coalesce((shares -> 'gpu')::float8, 1) as share,
        (extract(epoch from assigned_at) * 1e6)::bigint as assigned_at,
        (extract(epoch from coalesce(finished_at, now())) * 1e6)::bigint as finished_at
    from slotwise.attempts order by job_id, attempt, member";
const BATCHES: &str = r#"
    select name, total, waiting, running, completed, failed, cancelled, expired,
        (extract(epoch from finished_at) * 1e6)::bigint as finished_at
    from slotwise.batches order by name collate "C""#;
/// Each line of a log, and each value, is `ATTEMPT/MEMBER` as its handler knew them, perhaps with a step.
const WRITES: &str = "
    select job_id, what, split_part(author, '/', 1)::int as attempt, split_part(author, '/', 2)::int as member,
        nullif(split_part(author, '/', 3), '')::int as step, (extract(epoch from at) * 1e6)::bigint as at
    from (
        select job_id, what, author, at from written
        union all
        select id, 'log', line[1], at from slotwise.jobs, slotwise.logs(id), regexp_matches(text, 'by ([0-9]+/[0-9]+)', 'g') line
    ) as write order by write.at";
const MIGRATED_AT: &str = "select (extract(epoch from max(applied_at)) * 1e6)::bigint from slotwise.migration";

/// What the storm itself noted as it went.
pub struct Receipts {
    /// The id and serial of each job that the database said it had created.
    pub acknowledged: Vec<(i64, usize)>,
    pub strikes: Vec<Strike>,
    pub overdrawn: Vec<String>,
    pub service: Sightings,
}

#[derive(Clone)]
pub struct Evidence {
    pub jobs: BTreeMap<i64, Job>,
    /// In the order of their keys.
    pub attempts: Vec<Attempt>,
    pub batches: Vec<BatchRow>,
    pub runs: Vec<Run>,
    pub acknowledged: Vec<(i64, usize)>,
    pub ledger: Vec<i64>,
    /// In the order in which they were made, like the next.
    pub writes: Vec<Write>,
    pub edits: Vec<Edit>,
    pub strikes: Vec<Strike>,
    pub overdrawn: Vec<String>,
    pub service: Sightings,
    pub migrated_at: i64,
}

/// A line of a log, a progress or a checkpoint that was stored.
#[derive(Clone, Debug, FromRow)]
pub struct Write {
    pub job_id: i64,
    pub what: String,
    pub attempt: i32,
    pub member: i32,
    pub step: Option<i32>,
    pub at: i64,
}

#[derive(Clone, Debug, FromRow)]
pub struct Job {
    pub id: i64,
    pub queue: String,
    pub state: String,
    #[sqlx(json)]
    pub script: Script,
    pub result: Option<String>,
    pub slots: i64,
    pub cpus: i64,
    pub gpus: f64,
    pub gpu_memory: i64,
    pub unique_key: Option<String>,
    pub concurrency_key: Option<String>,
    pub concurrency_limit: i64,
    pub parents: Vec<i64>,
    pub members: i32,
    pub gang_spread: bool,
    pub daemon: Option<String>,
    pub batch: Option<String>,
    pub after_batch: Option<String>,
    pub run_if: String,
    pub tenant: Option<String>,
    pub priority: i32,
    pub finished_at: Option<i64>,
}

#[derive(Clone, Debug, FromRow)]
pub struct Attempt {
    pub job_id: i64,
    #[sqlx(rename = "attempt")]
    pub number: i32,
    pub member: i32,
    pub worker: String,
    pub outcome: String,
    pub preempted_by: Option<i64>,
    pub gpus: Vec<String>,
    pub share: f64,
    pub assigned_at: i64,
    pub finished_at: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, FromRow)]
pub struct BatchRow {
    pub name: String,
    pub total: i64,
    pub waiting: i64,
    pub running: i64,
    pub completed: i64,
    pub failed: i64,
    pub cancelled: i64,
    pub expired: i64,
    pub finished_at: Option<i64>,
}

impl Job {
    /// How many GPUs it has a part of.
    pub fn units(&self) -> usize {
        if self.gpu_memory > 0 { 1 } else { self.gpus.ceil() as usize }
    }

    /// What it takes of this GPU, by what it asked for and not by what the views say.
    pub fn parts_of(&self, gpu: &str) -> i64 {
        let size = GPU_MEMORY[gpu.parse::<usize>().unwrap()];
        (self.gpu_memory * GPU_PARTS / size).max((self.gpus.min(1.0) * GPU_PARTS as f64) as i64)
    }
}

impl Attempt {
    pub fn key(&self) -> AttemptKey {
        (self.job_id, self.number, self.member)
    }
}

impl Evidence {
    pub async fn gather(db: &Db, receipts: Receipts, runs: Vec<Run>) -> Self {
        let Receipts { acknowledged, strikes, overdrawn, service } = receipts;
        let jobs: Vec<Job> = sqlx::query_as(JOBS).fetch_all(&db.pool).await.unwrap();
        let attempts = sqlx::query_as(ATTEMPTS).fetch_all(&db.pool).await.unwrap();
        let batches = sqlx::query_as(BATCHES).fetch_all(&db.pool).await.unwrap();
        let ledger = sqlx::query_scalar("select job_id from ledger order by 1").fetch_all(&db.pool).await.unwrap();
        let writes = sqlx::query_as(WRITES).fetch_all(&db.pool).await.unwrap();
        let edits = sqlx::query_as("select * from edit order by place").fetch_all(&db.pool).await.unwrap();
        let migrated_at = sqlx::query_scalar(MIGRATED_AT).fetch_one(&db.pool).await.unwrap();
        let jobs = jobs.into_iter().map(|job| (job.id, job)).collect();
        Self {
            jobs,
            attempts,
            batches,
            runs,
            acknowledged,
            ledger,
            writes,
            edits,
            strikes,
            overdrawn,
            service,
            migrated_at,
        }
    }

    pub fn attempts_of(&self, job: i64) -> &[Attempt] {
        let position = |job| self.attempts.partition_point(|attempt| attempt.job_id < job);
        &self.attempts[position(job)..position(job + 1)]
    }

    pub fn attempt_of(&self, run: &Run) -> Option<&Attempt> {
        self.attempts.binary_search_by_key(&run.key, Attempt::key).ok().map(|index| &self.attempts[index])
    }
}
