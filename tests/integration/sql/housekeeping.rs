//! Large backlogs and bulk work hold nothing up.

use super::*;
use crate::support::eventually;

/// How many pages of the schema have been read. A backend reports its reads when it ends.
async fn pages_read(db: &Db) -> i64 {
    let observer = db.connect().await;
    let backends = "select count(*) from pg_stat_activity where datname = current_database()";
    eventually_eq(async || observer.value(backends).await, 1).await;
    // Up to PostgreSQL 14 the reports arrive late, but in order. So once a later one is there, they all are.
    let rollbacks = "select xact_rollback from pg_stat_database where datname = current_database()";
    let before = observer.value(rollbacks).await;
    db.connect().await.execute("begin; rollback").await;
    eventually(async || observer.value(rollbacks).await != before).await;
    let pages = "select sum(heap_blks_hit + heap_blks_read + coalesce(idx_blks_hit + idx_blks_read, 0))
        from pg_statio_user_tables where schemaname = 'slotwise'";
    observer.value(pages).await.as_i64().unwrap()
}

async fn pages_read_when_idle(db: &Db) -> i64 {
    db.round().await;
    db.connect().await.execute("vacuum").await;
    let before = pages_read(db).await;
    db.round().await;
    db.run(&["status"]).await;
    pages_read(db).await - before
}

#[tokio::test]
async fn an_idle_round_and_status_read_neither_finished_nor_future_jobs() {
    let db = Db::new().await;
    db.execute(
        "do $$ declare name regclass; begin
             for name in select relid from pg_statio_user_tables loop
                 execute format('alter table %s set (autovacuum_enabled = off); analyze %1$s', name);
             end loop;
         end $$",
    )
    .await;
    // Views are planned under their reader's settings, and one that forbids indexes asks for whole tables.
    for switch in ["enable_indexscan", "enable_nestloop"] {
        db.execute(format!("alter database {} set {switch} = on", db.name)).await;
    }
    db.close_pools().await;
    let mut pages = vec![];
    for count in [10, 20_000] {
        let sql = db.connect().await;
        load(&sql, count, "'{}'").await;
        sql.call("cancel_jobs", json!({"state": "queued"})).await;
        load(&sql, count, r#"'{"delay": "1 day"}'"#).await;
        drop(sql);
        pages.push(pages_read_when_idle(&db).await);
    }
    // The smallest table with a row for each of those jobs has some 150 pages.
    assert!(pages[1] < pages[0] + 100, "{pages:?}");
}

#[tokio::test]
async fn urgent_jobs_that_fit_nowhere_hide_no_other() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    load(&db, 12_000, r#"'{"requires": "gpu", "priority": 9}'"#).await;
    load(&db, 500, "jsonb_build_object('requires', 'gpu>' || n, 'priority', 9)").await;
    load(&db, 500, r#"'{"sticky_worker": "gone", "sticky": "hard", "priority": 9}'"#).await;
    let plain = db.enqueue(json!({})).await;
    db.round().await;
    assert_eq!(worker.held_jobs().await, [plain]);
}

#[tokio::test]
async fn expiry_reaches_a_job_behind_a_page_of_locked_ones() {
    let db = Db::new().await;
    let overdue = r#"'{"schedule_timeout": "0"}'"#;
    load(&db, 5_001, overdue).await;
    let application = db.begin().await;
    application.call("cancel_jobs", json!({})).await;
    let due = load(&db, 1, overdue).await;
    db.round().await;
    assert_eq!(db.state(due).await, "expired");
}

#[tokio::test]
async fn retention_reaches_a_job_behind_a_page_that_must_stay() {
    let db = Db::new().await;
    let last_parent = load(&db, 10_001, "'{}'").await;
    db.call("cancel_jobs", json!({})).await;
    let application = db.begin().await;
    application.enqueue(json!({"depends_on": Vec::from_iter(last_parent - 10_000..=last_parent)})).await;
    let due = db.enqueue(json!({})).await;
    operate(&db, "cancel", due).await;
    configure_queue(&db, json!({"failed_retention": "0"})).await;
    db.round().await;
    assert_eq!(states(&db, &[last_parent, due]).await, ["cancelled", "removed"]);
}

#[tokio::test]
async fn a_child_is_queued_behind_a_page_of_cancelled_ones() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let parent = db.enqueue(json!({})).await;
    load(&db, 5_001, &format!(r#"'{{"depends_on": [{parent}]}}'"#)).await;
    db.call("cancel_jobs", json!({"state": "blocked"})).await;
    let child = db.enqueue(json!({"depends_on": [parent]})).await;
    db.round().await;
    worker.complete_all().await;
    db.round().await;
    assert_eq!(worker.held_jobs().await, [child]);
}

#[tokio::test]
async fn bulk_work_in_opposite_orders_never_deadlocks() {
    let db = Db::new().await;
    configure_queue(&db, json!({"retention": "0", "failed_retention": "50 ms"})).await;
    let worker = db.worker("a", json!({"slots": 20})).await;
    let _replicas = [replica(&db), replica(&db)];
    let repeat = async |sql: String| {
        for _ in 0..25 {
            db.execute(&sql).await;
        }
    };
    let list = |order: &str| {
        format!(
            "select slotwise.enqueue_many(jsonb_agg(jsonb_build_object('kind', 'task', 'unique_key', 'key' || n,
                'unique_until', (array['started', 'finished'])[1 + n % 2]) order by n {order})) from generate_series(1, 40) n"
        )
    };
    let id = worker.id.as_str().unwrap();
    let complete =
        format!("select slotwise.complete_many('{id}', array(select assignment from slotwise.receive('{id}')))");
    let (cancel, retry) = ("select slotwise.cancel_jobs()", "select slotwise.retry_jobs()");
    let work = [list("asc"), list("desc"), complete, cancel.into(), retry.into(), retry.into()];
    futures_util::future::join_all(work.map(&repeat)).await;

    assert_eq!(db.value("select deadlocks from pg_stat_database where datname = current_database()").await, 0);
    let doubled = "select unique_key from slotwise.jobs
        where finished_at is null and not cancel_requested and unique_until = 'finished' group by 1 having count(*) > 1";
    assert_eq!(db.column(doubled).await, [""; 0]);
}
