//! Concurrency limits and rate limits.

use super::*;

#[tokio::test]
async fn racing_replicas_never_pass_a_keys_limit() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 50})).await;
    let job =
        |n| json!({"concurrency_key": "db", "concurrency_limit": 3, "priority": n % 4, "queue": format!("q{}", n % 3)});
    db.enqueue_many((0..24).map(job)).await;
    let _replicas = [replica(&db), replica(&db)];
    tokio::join!(work_off(&db, &worker, 24), db.round(), db.round(), db.round());
    assert_eq!(db.value(PEAK).await, 3);
}

#[tokio::test]
async fn a_key_is_limited_in_each_pool_and_a_gang_counts_once() {
    let db = Db::new().await;
    configure_queue(&db, json!({"queue": "far", "pool": "other"})).await;
    db.worker("here", json!({"slots": 9})).await;
    db.worker("there", json!({"slots": 9, "pool": "other"})).await;
    let jobs = [json!({"gang": 3}), json!({}), json!({}), json!({"queue": "far"})];
    let ids =
        db.enqueue_many(jobs.map(|job| merged(json!({"concurrency_key": "db", "concurrency_limit": 2}), job))).await;
    db.round().await;
    assert_eq!(db.placed(&ids).await, ["here", "here", "-", "there"]);
}

#[tokio::test]
async fn a_stopped_job_counts_until_it_is_reported() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 9})).await;
    let ids = db.enqueue_many(vec![json!({"concurrency_key": "db"}); 2]).await;
    db.round().await;
    operate(&db, "cancel", ids[0]).await;
    db.round().await;
    assert_eq!(worker.held_jobs().await, ids[..1]);
    obey_stops(&worker).await;
    db.round().await;
    assert_eq!(worker.held_jobs().await, ids[1..]);
}

#[tokio::test]
async fn a_running_replica_follows_changes_to_a_queues_limit() {
    let db = Db::new().await;
    configure_queue(&db, json!({"concurrency_limit": 1})).await;
    db.worker("a", json!({"slots": 9})).await;
    let ids = db.enqueue_many(vec![json!({}); 5]).await;
    let _replica = replica(&db);
    eventually_eq(async || db.explain(ids[4]).await["reason"].take(), "concurrency_limit").await;
    configure_queue(&db, json!({"concurrency_limit": 3})).await;
    eventually_eq(async || db.count("running").await, 3).await;
    configure_queue(&db, json!({"reset": ["concurrency_limit"]})).await;
    eventually_eq(async || db.count("running").await, 5).await;
}

#[tokio::test]
async fn no_window_has_more_starts_than_the_rate_limit() {
    let db = Db::new().await;
    configure_queue(&db, json!({"rate_limit": 4, "rate_period": "150 ms"})).await;
    let worker = db.worker("a", json!({"slots": 3})).await;
    db.enqueue_many((0..24).map(|n| json!({"priority": n % 2}))).await;
    let _replicas = [replica(&db), replica(&db)];
    tokio::join!(work_off(&db, &worker, 24), db.round());
    let kept_apart = "select min(span) >= '150 ms' from (
        select assigned_at - lag(assigned_at, 4) over (order by assigned_at) as span from slotwise.attempts) spans";
    assert_eq!(db.value(kept_apart).await, true);
}

#[tokio::test]
async fn a_new_scheduler_knows_the_starts_of_earlier_ones_and_retries_count() {
    let db = Db::new().await;
    configure_queue(&db, json!({"rate_limit": 2, "rate_period": "1 hour"})).await;
    let worker = db.worker("a", json!({})).await;
    let limited = db.enqueue(eager(json!({}))).await;
    for _ in 0..2 {
        db.round().await;
        assert!(worker.fail(&worker.only_held().await, "again").await);
    }
    let free = db.enqueue(json!({"queue": "other"})).await;
    db.round().await;
    assert_eq!(worker.held_jobs().await, [free]);
    assert_eq!(db.explain(limited).await["reason"], "rate_limit");
}
