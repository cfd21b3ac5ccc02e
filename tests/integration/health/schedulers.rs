//! Problems of the schedulers themselves.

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
