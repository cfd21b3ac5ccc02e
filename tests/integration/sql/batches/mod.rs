//! Batches, and the jobs that wait for them.

mod counts;
mod input;
mod retention;
mod waiters;

use super::*;

/// A database with one worker that has room for every job.
async fn with_worker() -> (Db, SqlWorker) {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 100})).await;
    (db, worker)
}

async fn members(sql: &Sql, count: usize) -> Vec<i64> {
    sql.enqueue_many(vec![json!({"batch": "b"}); count]).await
}

/// Jobs with these arguments that run if `completed`, `ended` and `failed`.
async fn waiters(sql: &Sql, arguments: Value) -> Vec<i64> {
    let waiter = |run_if| merged(arguments.clone(), json!({"run_if": run_if}));
    sql.enqueue_many(["completed", "ended", "failed"].map(waiter)).await
}

/// Ends a job between two rounds, as `completed` or `failed`.
async fn end(db: &Db, worker: &SqlWorker, job: i64, state: &str) {
    db.round().await;
    let held = worker.held().await.into_iter().find(|held| held["job_id"] == job).expect("the job runs");
    assert!(match state {
        "completed" => worker.report("complete", &held, json!({"result": -job})).await,
        _ => worker.report("fail", &held, json!({"error": "hopeless", "retry": false})).await,
    });
    db.round().await;
}

async fn batch(sql: &Sql) -> Value {
    sql.call("batch", json!({"name": "b"})).await
}

async fn assert_counts_match_jobs(sql: &Sql) {
    let counted = "select batch as name, count(*) as total,
            count(*) filter (where state in ('scheduled', 'blocked', 'queued')) as waiting,
            count(*) filter (where state = 'running') as running, count(*) filter (where state = 'completed') as completed,
            count(*) filter (where state = 'failed') as failed, count(*) filter (where state = 'cancelled') as cancelled,
            count(*) filter (where state = 'expired') as expired, min(created_at) as created_at,
            case when bool_and(finished_at is not null) then max(finished_at) end as finished_at
        from slotwise.jobs where batch is not null group by batch order by batch";
    assert_eq!(sql.rows("select * from slotwise.batches order by name").await, sql.rows(counted).await);
}
