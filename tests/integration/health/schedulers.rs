//! Problems of the schedulers themselves.

use slotwise::LocalPostgres;

use super::*;

/// Makes every write of this kind to a table fail, until the trigger is dropped.
async fn break_table(db: &Db, write: &str, table: &str, condition: &str) {
    db.execute(format!(
        "create function refuse() returns trigger language plpgsql as $$ begin raise {condition} using message = 'bad block'; end $$;
         create trigger broken before {write} on slotwise.{table} for each row execute function refuse()"
    ))
    .await;
}

#[tokio::test]
async fn no_scheduler() {
    let db = Db::new().await;
    let _scheduler = start(&db, &problem(&db, "no_scheduler").await);
    becomes_healthy(&db).await;
}

#[tokio::test]
async fn a_sweep_that_keeps_failing_also_with_an_error_that_usually_passes() {
    for condition in ["data_corrupted", "lock_not_available"] {
        let db = Db::new().await;
        db.call("configure_queue", json!({"queue": "default", "failed_retention": "0"})).await;
        break_table(&db, "delete", "job", condition).await;
        db.call("cancel", json!({"job_id": db.enqueue(json!({})).await})).await;
        let _schedulers = [scheduler(&db).await, scheduler(&db).await];
        let detail = problem(&db, "failing_sweep").await;
        assert_says(&detail, &["retention", "bad block"]);
        assert_says(&pasted(&db, command_in(&detail)).finish().await.stdout, &["failing_sweep"]);

        db.execute("drop function refuse cascade").await;
        becomes_healthy(&db).await;
        assert_eq!(db.value("select count(*) from slotwise.jobs").await, 0);
    }
}

#[tokio::test]
async fn rounds_that_keep_failing() {
    let db = Db::new().await;
    break_table(&db, "insert", "assignment", "data_corrupted").await;
    let (_scheduler, _worker) = (scheduler(&db).await, db.worker("a", json!({})).await);
    let job = db.enqueue(json!({})).await;
    assert_says(&problem(&db, "failing_round").await, &["bad block"]);
    db.execute("drop function refuse cascade").await;
    reaches(&db, job, "running").await;
    becomes_healthy(&db).await;
}

#[tokio::test]
async fn rounds_that_a_backend_locks_out_of_one_pool_while_another_is_busy() {
    let db = Db::new().await;
    db.call("configure_queue", json!({"queue": "locked", "pool": AWKWARD})).await;
    let (_worker, other) = (db.worker("a", json!({"pool": AWKWARD})).await, db.worker("b", json!({})).await);
    db.enqueue_many(vec![json!({}); 3000]).await;
    let holder = db.begin().await;
    holder.call("_try_lock_pool", json!({"pool": AWKWARD})).await;
    let (_scheduler, job) = (scheduler(&db).await, db.enqueue(json!({"queue": "locked"})).await);
    eventually(async || {
        other.complete_all().await;
        !details(&db, "refused_round").await.is_empty()
    })
    .await;

    let advised = db.explain(job).await["remedy"].take();
    assert_says(&pasted(&db, command_in(advised.as_str().unwrap())).finish().await.stdout, &["refused_round"]);
    apply(&db, &problem(&db, "refused_round").await).await;
    reaches(&db, job, "running").await;
    becomes_healthy(&db).await;
}

#[tokio::test]
async fn rounds_that_a_prepared_change_locks_out() {
    let settings = LocalPostgres::builder().setting("max_prepared_transactions", 1);
    let db = Server::dedicated_with(settings).await.db().await;
    let (_scheduler, _worker) = (scheduler(&db).await, db.worker("a", json!({})).await);
    // It stands for a change that was prepared, which holds this lock until it commits.
    db.execute("begin; select slotwise._try_lock_pool('default'); prepare transaction 'it''s forgotten'").await;
    let job = db.enqueue(json!({})).await;
    apply(&db, &problem(&db, "refused_round").await).await;
    reaches(&db, job, "running").await;
    becomes_healthy(&db).await;
}

#[tokio::test]
async fn rounds_that_are_stale_for_as_long_as_a_setting_keeps_changing() {
    let db = Db::new().await;
    // Puts a change between each plan and its commit, where a real loop would only mostly hit.
    db.execute(
        "create table keeps_changing as select 'default' as pool;
         alter table keeps_changing replica identity full;
         alter function slotwise._try_lock_pool rename to _really_try_lock_pool;
         create function slotwise._try_lock_pool(pool text) returns boolean language sql as $$
             select slotwise.configure_pool(pool, min_workers => 0) from public.keeps_changing;
             select slotwise._really_try_lock_pool(pool)
         $$;
         revoke all on function slotwise._try_lock_pool from public",
    )
    .await;
    let (_scheduler, _worker) = (scheduler(&db).await, db.worker("a", json!({})).await);
    let job = db.enqueue(json!({})).await;
    assert_says(&problem(&db, "refused_round").await, &["pool default", "what keeps changing settings"]);
    db.execute("delete from keeps_changing").await;
    reaches(&db, job, "running").await;
    becomes_healthy(&db).await;
}

#[tokio::test]
async fn a_malformed_note() {
    let db = Db::new().await;
    db.call("configure_queue", json!({"queue": "good", "strategy": "round_robin"})).await;
    for (queue, value) in [("good", r#""a""#), ("bad", "123456789012345678901234567890.5")] {
        let note = format!(r#"{{"topic": "round_robin", "queue": "{queue}", "tenant": "", "value": {value}}}"#);
        db.execute(format!("select slotwise._keep_note('default', '{note}')")).await;
    }
    let _scheduler = scheduler(&db).await;
    apply(&db, &problem(&db, "malformed_note").await).await;
    becomes_healthy(&db).await;
    assert_eq!(db.column("select note ->> 'queue' from slotwise.planner_note").await, ["good"]);
}
