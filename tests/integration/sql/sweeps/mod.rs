//! Every pass of a sweep keeps to its budget, which these tests make small, and the passes together leave nothing.

mod batches;
mod bytes;
mod crowds;
mod job_records;
mod rows;
mod timeouts;
mod turns;

use super::*;

const BACKLOG: u32 = 400;
const PASS_ROWS: i64 = 20;
const PASS_BYTES: i64 = 200_000;

/// A row is found, locked and changed by probes of their own, and a pass may end a step late.
const MOST_READS: i64 = 6 * PASS_ROWS;

/// Postgres's own count, for each table, of the rows that this connection has read.
const READS: &str = "
    select jsonb_object_agg(relname, seq_tup_read + coalesce(idx_tup_fetch, 0))
    from pg_stat_xact_user_tables where schemaname = 'slotwise'";

/// A database whose statistics say that every table is empty.
async fn fresh() -> Db {
    let db = Db::new().await;
    db.execute("analyze").await;
    db
}

async fn shrink_budget(db: &Db, pass_time: &str) {
    db.execute(format!(
        "create or replace view slotwise._sweep_budget as
         select {PASS_ROWS} as pass_rows, {PASS_BYTES} as pass_bytes, interval '{pass_time}' as pass_time,
             {PASS_ROWS} / 2 as step_rows, {PASS_BYTES} / 2 as step_bytes"
    ))
    .await;
}

/// Runs `query` as a transaction, and returns its row and the rows that it read from each table.
async fn with_reads(sql: &Sql, query: String) -> (Value, Vec<(String, i64)>) {
    sql.execute("begin").await;
    let (before, row, after) = (sql.value(READS).await, sql.row(query).await, sql.value(READS).await);
    sql.execute("commit").await;
    let read =
        |(table, count): (&String, &Value)| (table.clone(), count.as_i64().unwrap() - before[table].as_i64().unwrap());
    (row, after.as_object().unwrap().iter().map(read).collect())
}

#[track_caller]
fn assert_few_reads(reads: &[(String, i64)], by: &str) {
    assert_eq!(Vec::from_iter(reads.iter().filter(|(_, rows)| *rows > MOST_READS)), [] as [&(String, i64); 0], "{by}");
}

fn pass_of(sweep: &str, after: &Value) -> String {
    format!(
        "select * from slotwise._run_sweep(slotwise.schema_revision(), '{sweep}', nullif('{after}', 'null')::jsonb)"
    )
}

/// Takes a sweep through all its rows, holds each pass to the budget of rows, and returns the passes.
async fn walk(db: &Db, sweep: &str) -> Vec<Value> {
    shrink_budget(db, "1 hour").await;
    let sql = db.connect().await;
    let (mut passes, mut position) = (Vec::new(), Value::Null);
    while passes.is_empty() || !position.is_null() {
        let (pass, reads) = with_reads(&sql, pass_of(sweep, &position)).await;
        assert_few_reads(&reads, sweep);
        assert!(passes.len() < 2 * BACKLOG as usize, "{sweep} does not end: {pass}");
        position = pass["resume_at"].clone();
        passes.push(pass);
    }
    passes
}

/// A walk through a whole backlog, which must take many passes.
async fn long_walk(db: &Db, sweep: &str) {
    let passes = walk(db, sweep).await.len() as i64;
    assert!(passes >= i64::from(BACKLOG) / (2 * PASS_ROWS), "{sweep} took {passes} passes");
}

async fn rows_in(db: &Db, table: &str) -> Value {
    db.value(format!("select count(*) from slotwise.{table}")).await
}

/// Holds locks on the first half of a backlog.
async fn lock_first_half(db: &Db, table: &str, order: &str) -> Sql {
    let application = db.begin().await;
    application.execute(format!("select from slotwise.{table} order by {order} limit {BACKLOG} / 2 for update")).await;
    application
}

/// A worker that runs this many jobs, made as for `load`.
async fn running(db: &Db, count: u32, job: &str) -> SqlWorker {
    let worker = db.worker("a", json!({"slots": 1000})).await;
    load(db, count, job).await;
    db.round().await;
    worker
}

/// Registers the workers `w1` and so on, which send no heartbeats.
async fn register(db: &Db, count: u32, metadata: &str) {
    db.execute(format!(
        "select slotwise.register_worker('w' || n, '{{task}}', metadata => {metadata}) from generate_series(1, {count}) n"
    ))
    .await;
}
