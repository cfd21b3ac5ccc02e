//! Retention keeps a batch for as long as a job that waits for it can run or be retried.

use super::*;

/// Has retention look at every job that it has put off.
async fn an_hour_passes(db: &Db) {
    db.execute("update slotwise.finished_batch set finished_at = finished_at - interval '1 hour'").await;
    db.round().await;
}

#[tokio::test]
async fn a_batch_stays_until_the_last_of_its_waiters_has_completed_or_gone() {
    let (db, worker) = with_worker().await;
    configure_queue(&db, json!({"queue": "brief", "retention": "0"})).await;
    let jobs = db.enqueue_many(["b", "unawaited"].map(|batch| json!({"batch": batch, "queue": "brief"}))).await;
    let waiters = waiters(&db, json!({"after_batch": "b"})).await;
    db.round().await;
    worker.complete_all().await;
    end(&db, &worker, waiters[0], "completed").await;
    end(&db, &worker, waiters[1], "completed").await;
    an_hour_passes(&db).await;
    assert_eq!(db.state(waiters[2]).await, "cancelled");
    assert_eq!(states(&db, &jobs).await, ["completed", "removed"]);

    configure_queue(&db, json!({"failed_retention": "0"})).await;
    db.round().await;
    an_hour_passes(&db).await;
    assert_eq!(states(&db, &jobs).await, ["removed"; 2]);
}

#[tokio::test]
async fn jobs_that_waited_for_each_other_do_not_keep_each_other() {
    let db = Db::new().await;
    configure_queue(&db, json!({"failed_retention": "0"})).await;
    let job = |batch, after| json!({"batch": batch, "after_batch": after});
    let mut jobs = db.enqueue_many([job("a", "b"), job("b", "a"), job("c", "d")]).await;
    jobs.push(db.enqueue(json!({"batch": "d", "depends_on": [jobs[2]]})).await);
    db.call("cancel_jobs", json!({})).await;
    for _ in 0..4 {
        an_hour_passes(&db).await;
    }
    assert_eq!(states(&db, &jobs).await, ["removed"; 4]);
}

#[tokio::test]
async fn a_stage_that_a_later_one_keeps_still_keeps_the_one_before() {
    let db = Db::new().await;
    configure_queue(&db, json!({"failed_retention": "0"})).await;
    let stages = [
        json!({"batch": "a"}),
        json!({"batch": "b", "after_batch": "a"}),
        json!({"after_batch": "b", "queue": "long"}),
    ];
    let jobs = db.enqueue_many(stages).await;
    db.call("cancel_jobs", json!({})).await;
    for _ in 0..3 {
        an_hour_passes(&db).await;
    }
    assert_eq!(states(&db, &jobs).await, ["cancelled"; 3]);
}
