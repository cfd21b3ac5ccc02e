//! The SQL interface and the scheduler behind it, with the tests playing the workers.

mod access;
mod batch_races;
mod batches;
mod cancel_and_retry;
mod cron;
mod daemons;
mod deadlines;
mod dependencies;
mod enqueue;
mod explain;
mod filters;
mod housekeeping;
mod input;
mod isolation;
mod kept_parents;
mod keys;
mod lists;
mod open_transactions;
mod placement;
mod records;
mod released;
mod retention;
mod retries;
mod schedules;
mod services;
mod settings;
mod shares;
mod sharing;
mod sweeps;
mod update;
mod usage;
mod workers;

use slotwise::Scheduler;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::support::{Db, Sql, SqlWorker, Value, eventually_eq, json, merged};

const BAD_ARGUMENT: &str = "22023";
const PAST_A_LIMIT: &str = "54000";
const UNKNOWN: &str = "P0002";
const DENIED: &str = "42501";

const NO_JOBS: [i64; 0] = [];
const NO_WORKER: &str = "00000000-0000-4000-8000-000000000000";

/// A scheduler in this process, which runs until the result is dropped.
#[must_use]
fn replica(db: &Db) -> DropGuard {
    let shutdown = CancellationToken::new();
    tokio::spawn(Scheduler::new(db.pool.clone()).run(shutdown.clone()));
    shutdown.drop_guard()
}

/// These arguments of `enqueue`, for a job that retries without a back-off.
fn eager(arguments: Value) -> Value {
    merged(json!({"retry_delay": "0"}), arguments)
}

/// Enqueues `count` jobs, made by an SQL expression over `n`, and returns the last id.
async fn load(sql: &Sql, count: u32, job: &str) -> i64 {
    let jobs = format!("select jsonb_agg('{{\"kind\": \"task\"}}'::jsonb || {job}) from generate_series(1, {count}) n");
    sql.value(format!("select max(id) from slotwise.enqueue_many(({jobs}))")).await.as_i64().unwrap()
}

/// Enqueues jobs that each depend on the one before, and returns the first.
async fn chain(db: &Db, length: u32) -> i64 {
    let first = db.enqueue(json!({})).await;
    db.execute(format!(
        "do $$ declare last bigint := {first}; begin
             for link in 2..{length} loop last := slotwise.enqueue('task', depends_on => array[last]); end loop;
         end $$"
    ))
    .await;
    first
}

#[track_caller]
fn assert_shows(row: &Value, columns: &Value) {
    for (column, value) in columns.as_object().unwrap() {
        assert_eq!(&row[column], value, "{column}");
    }
}

async fn configure_pool(sql: &Sql, settings: Value) {
    sql.call("configure_pool", merged(json!({"pool": "default"}), settings)).await;
}

async fn configure_queue(sql: &Sql, settings: Value) {
    sql.call("configure_queue", merged(json!({"queue": "default"}), settings)).await;
}

/// Calls `cancel` or `retry`, and says whether it applied.
async fn operate(sql: &Sql, function: &str, job: i64) -> bool {
    sql.call(function, json!({"job_id": job})).await == true
}

async fn states(sql: &Sql, jobs: &[i64]) -> Vec<Value> {
    sql.column(format!(
        "select coalesce((select state from slotwise.jobs where id = wanted), 'removed')
         from unnest(array{jobs:?}::bigint[]) as wanted"
    ))
    .await
}

/// Waits for a running scheduler to give the worker one job, and returns its row of `receive`.
async fn next_held(worker: &SqlWorker) -> Value {
    eventually_eq(async || worker.held().await.len(), 1).await;
    worker.only_held().await
}

/// Fails the worker's only job for good.
async fn give_up(worker: &SqlWorker) {
    assert!(worker.report("fail", &worker.only_held().await, json!({"error": "hopeless", "retry": false})).await);
}

/// Answers each stop as a worker should, and returns how many there were.
async fn obey_stops(worker: &SqlWorker) -> usize {
    let Value::Array(stops) = worker.heartbeat().await["stop"].take() else { panic!("stop is not an array") };
    for assignment in &stops {
        assert!(worker.fail(&json!({"assignment": assignment}), "stopped").await);
    }
    stops.len()
}

/// Makes it as if Postgres had been up, and had not heard from the worker, for this long.
async fn silent_for(db: &Db, worker: &SqlWorker, time: &str) {
    worker.go_silent().await;
    db.execute(format!(
        "update slotwise.epoch set hearing_since = now() - interval '{time}';
         update slotwise.heartbeat set heard_at = now() - interval '{time}' where worker = '{}'",
        worker.id.as_str().unwrap()
    ))
    .await;
}

/// Runs single passes until `probe` gives `expected`, for what only the passing of time brings about.
async fn rounds_until<T: PartialEq<U> + std::fmt::Debug, U: std::fmt::Debug>(
    db: &Db,
    mut probe: impl AsyncFnMut() -> T,
    expected: U,
) {
    let after_a_round = async || {
        db.round().await;
        probe().await
    };
    eventually_eq(after_a_round, expected).await;
}

/// Waits until a statement in this database waits for a lock.
async fn someone_waits(db: &Db) {
    let waiting =
        "select count(*) from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
    eventually_eq(async || db.value(waiting).await, 1).await;
}

/// The most attempts that were ever open at once.
const PEAK: &str = "
    select max((select count(*) from slotwise.attempts other
        where other.assigned_at <= one.assigned_at and one.assigned_at < coalesce(other.finished_at, 'infinity')))
    from slotwise.attempts one";

async fn work_off(db: &Db, worker: &SqlWorker, jobs: u64) {
    let completed = async || {
        worker.complete_all().await;
        db.count("completed").await
    };
    eventually_eq(completed, jobs).await;
}
