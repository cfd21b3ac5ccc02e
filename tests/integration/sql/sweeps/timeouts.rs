//! Sweeps get on under a `statement_timeout`, and a slow one excuses no worker's silence.

use super::*;

/// For the connections that are opened from now on.
async fn limit_statements(db: &Db) {
    db.execute(format!("alter database {} set statement_timeout = '300ms'", db.name)).await;
}

/// Makes a whole step outlast that limit.
async fn slow_down(db: &Db, change: &str, table: &str) {
    db.execute(format!(
        "create function dawdle() returns trigger language plpgsql as 'begin perform pg_sleep(0.002); return null; end';
         create trigger dawdle after {change} on slotwise.{table} for each row execute function dawdle()"
    ))
    .await;
}

async fn assert_a_dead_worker_is_evicted(db: &Db) {
    configure_pool(db, json!({"unhealthy_after": "4 s", "evict_after": "4 s"})).await;
    register(db, 1, "null").await;
    let _replica = replica(db);
    eventually_eq(async || db.value("select status from slotwise.workers").await, "offline").await;
}

#[tokio::test]
async fn a_pass_leaves_room_within_the_limit() {
    let db = Db::new().await;
    let sql = db.connect().await;
    for (limit, pass_time) in [("150ms", 0.05), ("0", 0.1), ("2min", 0.1), ("1d", 0.1)] {
        sql.execute(format!("set statement_timeout = '{limit}'")).await;
        assert_eq!(sql.value("select extract(epoch from pass_time) from slotwise._sweep_budget").await, pass_time);
    }
}

#[tokio::test]
async fn retention_takes_smaller_steps() {
    let db = Db::new().await;
    load(&db, BACKLOG, "'{}'").await;
    db.call("cancel_jobs", json!({})).await;
    configure_queue(&db, json!({"failed_retention": "0"})).await;
    slow_down(&db, "delete", "job").await;
    limit_statements(&db).await;
    let _scheduler = db.spawn(&["scheduler"]);
    eventually_eq(async || rows_in(&db, "job").await, 0).await;
}

#[tokio::test]
async fn expiry_and_the_settling_of_children_take_smaller_steps() {
    let db = Db::new().await;
    let parent = load(&db, BACKLOG, r#"'{"schedule_timeout": "0"}'"#).await;
    load(&db, BACKLOG, &format!(r#"'{{"depends_on": [{parent}]}}'"#)).await;
    slow_down(&db, "insert", "history").await;
    limit_statements(&db).await;
    let _scheduler = db.spawn(&["scheduler", "--poll-only"]);
    eventually_eq(async || [db.count("expired").await, db.count("cancelled").await], [u64::from(BACKLOG); 2]).await;
}

#[tokio::test]
#[ignore = "writes a gigabyte"]
async fn retention_removes_ten_thousand_large_payloads() {
    let db = Db::new().await;
    let payload = "(select string_agg(md5(random()::text), '') from generate_series(1, 3125))";
    for _ in 0..40 {
        db.execute(format!("select slotwise.enqueue('task', to_jsonb({payload})) from generate_series(1, 250)")).await;
    }
    db.call("cancel_jobs", json!({})).await;
    configure_queue(&db, json!({"failed_retention": "0"})).await;
    limit_statements(&db).await;
    let _scheduler = db.spawn(&["scheduler"]);
    for left in (0..10).rev() {
        eventually_eq(async || rows_in(&db, "job").await.as_u64() <= Some(left * 1000), true).await;
    }
}

#[tokio::test]
async fn a_sweep_that_is_slow_or_always_fails_is_no_outage() {
    for body in ["perform pg_sleep(2)", "raise lock_not_available"] {
        let db = Db::new().await;
        db.execute(format!(
            "create or replace function slotwise._sweep_gangs(after jsonb, max_rows int, max_bytes int)
             returns slotwise.sweep_work language plpgsql as 'begin {body}; return row(0::int8, 0::int8, 0::int8, after); end'"
        ))
        .await;
        assert_a_dead_worker_is_evicted(&db).await;
    }
}

#[tokio::test]
async fn thousands_of_busy_schedules_are_no_outage() {
    let db = Db::new().await;
    db.execute(
        r#"select slotwise.put_schedule('s' || n, '*/5 * * * * *', '{"kind": "tick"}') from generate_series(1, 3000) n"#,
    )
    .await;
    assert_a_dead_worker_is_evicted(&db).await;
}
