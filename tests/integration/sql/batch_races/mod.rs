//! Batches under races: a waiter starts once and never early, and the counts are right.

mod cancelling;
mod crowd;
mod late_commits;
mod parents;
mod retention;
mod retries;

use std::ops::Deref;

use super::*;
use crate::support::eventually;

const BATCH: &str = "crawl";

/// The rows that differ between `batches` and a count of `jobs`, in one snapshot.
const MISCOUNTS: &str = "
    with shown as (
        select name, total, waiting, running, completed, failed, cancelled, expired, created_at, finished_at
        from slotwise.batches
    ), counted as (
        select batch, count(*), count(*) filter (where state in ('queued', 'scheduled', 'blocked')),
            count(*) filter (where state = 'running'), count(*) filter (where state = 'completed'),
            count(*) filter (where state = 'failed'), count(*) filter (where state = 'cancelled'),
            count(*) filter (where state = 'expired'), (array_agg(created_at order by id))[1],
            case when count(finished_at) = count(*) then max(finished_at) end
        from slotwise.jobs where batch is not null group by batch
    )
    select 'shown' as source, * from (table shown except all table counted) as wrong
    union all
    select 'counted', * from (table counted except all table shown) as missing";

async fn assert_counts_are_right(sql: &Sql) {
    assert_eq!(sql.rows(MISCOUNTS).await, Vec::<Value>::new());
}

fn member() -> Value {
    json!({"batch": BATCH})
}

fn waiter(run_if: &str) -> Value {
    json!({"after_batch": BATCH, "run_if": run_if})
}

/// A waiter for `completed`, one for `ended` and one for `failed`.
fn each_waiter() -> [Value; 3] {
    ["completed", "ended", "failed"].map(waiter)
}

const ALL_BLOCKED: [&str; 3] = ["blocked"; 3];
const AFTER_SUCCESS: [&str; 3] = ["running", "running", "cancelled"];
const AFTER_FAILURE: [&str; 3] = ["cancelled", "running", "running"];

/// A database with two replicas, and a worker that has room for every job. The replicas keep running, because one that
/// starts anew would find what a running one has missed.
struct Race {
    worker: SqlWorker,
    _replicas: [DropGuard; 2],
    db: Db,
}

impl Deref for Race {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.db
    }
}

impl Race {
    async fn new() -> Self {
        let db = Db::new().await;
        Self { worker: db.worker("a", json!({"slots": 100})).await, _replicas: [replica(&db), replica(&db)], db }
    }

    async fn complete(&self, sql: &Sql, job: i64) {
        self.report(sql, "complete", job, json!({})).await;
    }

    async fn give_up(&self, sql: &Sql, job: i64) {
        self.report(sql, "fail", job, json!({"error": "hopeless", "retry": false})).await;
    }

    /// Waits until the job runs, and reports on it through `sql`.
    async fn report(&self, sql: &Sql, function: &str, job: i64, arguments: Value) {
        eventually_eq(async || self.state(job).await, "running").await;
        let open = format!("select assignment from slotwise.attempts where job_id = {job} and outcome is null");
        let attempt = json!({"worker": self.worker.id, "assignment": self.value(open).await});
        assert_eq!(sql.call(function, merged(attempt, arguments)).await, true);
    }

    /// Asserts that the jobs come to these states, and are still in them after the replicas have had their chance.
    async fn settles(&self, jobs: &[i64], expected: impl AsRef<[&str]>) {
        eventually_eq(async || states(self, jobs).await, expected.as_ref()).await;
        self.end_another_batch().await;
        assert_eq!(states(self, jobs).await, expected.as_ref());
        assert_counts_are_right(self).await;
    }

    /// Once its waiter runs, a replica has judged batches after all that committed before this call.
    async fn end_another_batch(&self) {
        let name = uuid::Uuid::new_v4().to_string();
        let jobs = [json!({"batch": name}), json!({"after_batch": name})];
        for job in self.enqueue_many(jobs).await {
            self.complete(self, job).await;
        }
    }

    async fn assert_started_once(&self, jobs: &[i64]) {
        for &job in jobs {
            assert_eq!(self.outcomes(job).await.len(), 1, "job {job}");
        }
    }
}
