//! Batches with many changes or many waiters, and many batches.

use super::*;

const EACH_ITS_OWN: &str = "jsonb_build_object('batch', n::text)";
const EACH_FOR_ITS_OWN: &str = "jsonb_build_object('after_batch', n::text, 'run_if', 'ended')";

/// A waiter is read by a dozen probes on its way, so this allows more than `walk`. Returns the number of passes.
async fn settle_all(db: &Db) -> u32 {
    shrink_budget(db, "1 hour").await;
    let sql = db.connect().await;
    let mut position = Value::Null;
    for passes in 1..BACKLOG {
        let (pass, reads) = with_reads(&sql, pass_of("batches", &position)).await;
        assert!(reads.iter().all(|(_, rows)| *rows <= 3 * MOST_READS), "{reads:?}");
        position = pass["resume_at"].clone();
        if position.is_null() {
            return passes;
        }
    }
    panic!("the sweep does not end");
}

#[tokio::test]
async fn the_many_changes_of_one_batch() {
    let db = fresh().await;
    db.execute(format!("select slotwise.enqueue('task', batch => 'b') from generate_series(1, {BACKLOG})")).await;
    db.enqueue(json!({"after_batch": "b"})).await;
    long_walk(&db, "batches").await;
    assert_eq!([rows_in(&db, "batch_change").await, rows_in(&db, "batch_count").await], [0, 1]);
    assert_eq!(db.value("select total from slotwise.batches").await, BACKLOG);
}

#[tokio::test]
async fn the_many_waiters_of_one_batch() {
    let db = fresh().await;
    load(&db, BACKLOG, r#"'{"after_batch": "b"}'"#).await;
    assert!(settle_all(&db).await >= 10);
    assert_eq!(db.count("queued").await, u64::from(BACKLOG));
}

#[tokio::test]
async fn many_batches_whose_waiters_cost_nothing_until_they_end() {
    let db = fresh().await;
    load(&db, BACKLOG, EACH_ITS_OWN).await;
    load(&db, BACKLOG, EACH_FOR_ITS_OWN).await;
    assert!(settle_all(&db).await >= 10);
    assert_eq!(walk(&db, "batches").await, [json!({"rows": 0, "bytes": 0, "changed": 0, "resume_at": null})]);

    db.call("cancel_jobs", json!({"state": "queued"})).await;
    assert!(settle_all(&db).await >= 10);
    assert_eq!(db.count("queued").await, u64::from(BACKLOG));
}

#[tokio::test]
async fn locked_waiters_hold_up_no_other_batch() {
    let db = fresh().await;
    load(&db, BACKLOG, EACH_FOR_ITS_OWN).await;
    let application = lock_first_half(&db, "deferred_item", "job_id").await;
    settle_all(&db).await;
    assert_eq!(db.count("blocked").await, u64::from(BACKLOG / 2));
    application.rollback().await;
    settle_all(&db).await;
    assert_eq!(db.count("blocked").await, 0);
}

#[tokio::test]
async fn the_many_completed_waiters_of_a_batch_that_is_removed() {
    let db = fresh().await;
    running(&db, 1, r#"'{"queue": "members", "batch": "b"}'"#).await.complete_all().await;
    running(&db, BACKLOG, r#"'{"after_batch": "b"}'"#).await.complete_all().await;
    configure_queue(&db, json!({"queue": "members", "retention": "0"})).await;
    long_walk(&db, "retention").await;
    assert_eq!([rows_in(&db, "job").await, rows_in(&db, "batch_member").await], [BACKLOG, 0]);
}

#[tokio::test]
async fn a_change_that_commits_after_the_feed_was_folded_is_not_passed_over() {
    let db = fresh().await;
    let fold_feed = "update slotwise.epoch set marked_at = '-infinity'; select slotwise._begin_fold()";
    let slow = db.begin().await;
    let late = slow.enqueue(json!({"after_batch": "empty"})).await;
    db.enqueue(json!({"batch": "b"})).await;
    db.round().await;
    db.execute(fold_feed).await;
    slow.commit().await;
    db.execute(fold_feed).await;
    db.round().await;
    assert_eq!(db.state(late).await, "queued");
}
