//! Who may preempt whom.

use super::*;
use crate::support::KIND;

/// Guarantees each queue two GPUs, and makes its jobs preemptible.
async fn two_teams(db: &Db) {
    for queue in ["red", "blue"] {
        configure_queue(db, json!({"queue": queue, "guarantee": {"gpu": 2}, "preemptible": true})).await;
    }
}

#[tokio::test]
async fn a_guarantee_is_reclaimed_from_the_latest_borrowers_and_no_further() {
    let db = Db::new().await;
    two_teams(&db).await;
    let worker = gpu_worker(&db, "a", 4).await;
    let mut red = Vec::new();
    for _ in 0..4 {
        red.push(submit(&db, gpus(1, "red", json!({"priority": 9}))).await);
    }
    let blue = db.enqueue_many(vec![gpus(1, "blue", json!({})); 3]).await;
    db.round().await;
    assert_eq!(preemptions(&db).await, [[red[2], blue[1]], [red[3], blue[0]]]);
    let detail = format!("room is held for it, and it waits for job {} to stop", red[3]);
    assert_shows(&db.explain(blue[0]).await, &json!({"reason": "preempting", "detail": detail}));
    assert_ne!(reason(&db, blue[2]).await, "preempting");

    assert_eq!(obey_stops(&worker).await, 2);
    db.round().await;
    assert_eq!(worker.held_jobs().await, [red[0], red[1], blue[0], blue[1]]);
    // The victims' higher priority is no ground against jobs that are within their guarantee.
    db.round().await;
    assert_eq!(obey_stops(&worker).await, 0);
}

#[tokio::test]
async fn priority_takes_the_lowest_and_never_an_equal_a_daemon_or_a_job_that_opts_out() {
    let db = Db::new().await;
    configure_queue(&db, json!({"preemptible": true})).await;
    db.worker("a", json!({"slots": 5})).await;
    db.call("put_daemon", json!({"name": "watch", "kind": KIND})).await;
    let running = [
        json!({"priority": -9, "preemptible": false}),
        json!({"priority": 1}),
        json!({"priority": 2}),
        json!({"priority": 3}),
    ];
    let running = db.enqueue_many(running).await;
    db.round().await;
    let first = submit(&db, json!({"priority": 3})).await;
    assert_eq!(preemptions(&db).await, [[running[1], first]]);
    let more = db.enqueue_many(vec![json!({"priority": 3}); 2]).await;
    db.round().await;
    assert_eq!(preemptions(&db).await, [[running[1], first], [running[2], more[0]]]);
}

#[tokio::test]
async fn a_job_preempts_for_quota_that_its_victim_frees() {
    let db = Db::new().await;
    configure_queue(&db, json!({"max_resources": {"gpu": 1}, "preemptible": true})).await;
    let worker = gpu_worker(&db, "a", 4).await;
    let victim = submit(&db, gpus(1, "default", json!({}))).await;
    let urgent = submit(&db, gpus(1, "default", json!({"priority": 1}))).await;
    assert_eq!((preemptions(&db).await, worker.held_jobs().await), (vec![[victim, urgent]], vec![victim]));
    obey_stops(&worker).await;
    db.round().await;
    assert_eq!((worker.held_jobs().await, reason(&db, victim).await), (vec![urgent], json!("quota")));
}

#[tokio::test]
async fn nobody_is_stopped_for_a_job_that_would_still_not_fit() {
    let db = Db::new().await;
    gpu_worker(&db, "a", 2).await;
    db.enqueue_many([true, false].map(|preemptible| gpus(1, "default", json!({"preemptible": preemptible})))).await;
    db.round().await;
    submit(&db, gpus(2, "default", json!({"priority": 1}))).await;
    submit(&db, gpus(1, "default", json!({"priority": 1, "requires": "zone=b"}))).await;
    assert!(preemptions(&db).await.is_empty());
}

#[tokio::test]
async fn a_running_replica_counts_on_room_that_a_cancelled_job_is_freeing() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 2})).await;
    let running = db.enqueue_many([json!({"preemptible": true}), json!({})]).await;
    let _replica = replica(&db);
    eventually_eq(async || db.count("running").await, 2).await;
    operate(&db, "cancel", running[1]).await;
    let urgent = db.enqueue(json!({"priority": 1})).await;
    eventually_eq(async || reason(&db, urgent).await == "pending", false).await;
    assert_eq!(obey_stops(&worker).await, 1);
    eventually_eq(async || worker.held_jobs().await, [running[0], urgent]).await;
}

#[tokio::test]
async fn min_runtime_puts_preemption_off_until_time_alone_allows_it() {
    let db = Db::new().await;
    configure_queue(&db, json!({"preemptible": true, "min_runtime": "1 hour"})).await;
    db.worker("a", json!({})).await;
    let victim = submit(&db, json!({})).await;
    let urgent = submit(&db, json!({"priority": 1})).await;
    assert!(preemptions(&db).await.is_empty());

    db.execute("update slotwise.assignment set assigned_at = now() - interval '59:59'").await;
    let _replica = replica(&db);
    eventually_eq(async || preemptions(&db).await, [[victim, urgent]]).await;
}
