//! Room that is kept for a large job.

use super::*;

/// Workers "a" and "b" of two slots each, full of small jobs, with `large` next in line and more small jobs behind it.
async fn crowded(db: &Db, reserve_after: &str, large: Value) -> (i64, SqlWorker, SqlWorker) {
    configure_pool(db, json!({"reserve_after": reserve_after})).await;
    let (a, b) = (db.worker("a", json!({"slots": 2})).await, db.worker("b", json!({"slots": 2})).await);
    db.enqueue_many(vec![json!({}); 4]).await;
    db.round().await;
    let large = db.enqueue(large).await;
    db.enqueue_many(vec![json!({}); 9]).await;
    (large, a, b)
}

/// Ends the worker's oldest job, and returns how many it holds after a round.
async fn finish_one(db: &Db, worker: &SqlWorker) -> usize {
    assert!(worker.complete(&worker.held().await[0]).await);
    db.round().await;
    worker.held().await.len()
}

#[tokio::test]
async fn room_is_kept_on_one_worker_while_the_other_works_on() {
    let db = Db::new().await;
    let (large, a, b) = crowded(&db, "0", json!({"slots": 2})).await;
    assert_eq!([finish_one(&db, &a).await, finish_one(&db, &b).await], [1, 2]);
    assert_eq!(db.explain(large + 9).await["reason"], "reserved");
    finish_one(&db, &a).await;
    assert_eq!(a.held_jobs().await, [large]);
}

#[tokio::test]
async fn a_gang_gathers_room_across_workers() {
    let db = Db::new().await;
    let (gang, a, b) = crowded(&db, "0", json!({"gang": 3})).await;
    for worker in [&a, &b, &a] {
        finish_one(&db, worker).await;
    }
    assert_eq!(db.state(gang).await, "running");
}

#[tokio::test]
async fn nothing_is_kept_before_reserve_after() {
    let db = Db::new().await;
    let (_, a, _b) = crowded(&db, "1 hour", json!({"slots": 2})).await;
    assert_eq!(finish_one(&db, &a).await, 2);
}

#[tokio::test]
async fn a_job_ahead_of_the_large_one_may_take_the_room() {
    let db = Db::new().await;
    let (_, a, _b) = crowded(&db, "0", json!({"slots": 2})).await;
    finish_one(&db, &a).await;
    let urgent = db.enqueue(json!({"priority": 1})).await;
    db.round().await;
    assert_eq!(db.placed(&[urgent]).await, ["a"]);
}

#[tokio::test]
async fn a_job_that_daemons_leave_no_room_for_reserves_nothing() {
    let db = Db::new().await;
    configure_pool(&db, json!({"reserve_after": "0"})).await;
    db.worker("a", json!({"slots": 2})).await;
    db.call("put_daemon", json!({"name": "warm", "kind": "task"})).await;
    let ids = db.enqueue_many([json!({"slots": 2}), json!({})]).await;
    db.round().await;
    assert_eq!(db.placed(&ids).await, ["-", "a"]);
}
