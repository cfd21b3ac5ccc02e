//! `timeout`, `schedule_timeout` and `stop_timeout`.

use super::*;

#[tokio::test]
async fn an_attempt_past_its_timeout_is_stopped_and_charged() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let job = db.enqueue(eager(json!({"timeout": "50 ms", "max_attempts": 2}))).await;
    let _replica = replica(&db);
    for (function, arguments) in [("release", json!({})), ("fail", json!({"error": "killed"}))] {
        let held = next_held(&worker).await;
        let allowed = "select deadline - assigned_at from slotwise.attempts where outcome is null";
        assert_eq!(db.value(allowed).await, "00:00:00.05");
        eventually_eq(async || worker.heartbeat().await["stop"].take(), json!([held["assignment"]])).await;
        assert!(worker.report(function, &held, arguments).await);
    }
    assert_eq!(db.outcomes(job).await, ["timed_out", "timed_out"]);
    let row = db.job(job).await;
    assert_eq!(json!([row["state"], row["error"]]), json!(["failed", "timed out after 00:00:00.05: killed"]));
}

#[tokio::test]
async fn an_attempt_past_its_timeout_may_still_complete() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let job = db.enqueue(json!({"timeout": "1 microsecond"})).await;
    rounds_until(&db, async || db.column("select stop from slotwise.attempts").await, ["timed_out"]).await;
    assert_eq!(worker.complete_all().await, [job]);
    assert_eq!(db.state(job).await, "completed");
}

#[tokio::test]
async fn only_a_job_that_was_never_assigned_expires() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 9})).await;
    let started = db.enqueue(json!({"schedule_timeout": "1 hour", "run_at": "2999-01-01Z"})).await;
    let overdue = json!({"schedule_timeout": "1 hour", "run_at": "1999-01-01Z"});
    let ids = [
        started,
        db.enqueue(overdue.clone()).await,
        db.enqueue(merged(overdue, json!({"depends_on": [started]}))).await,
    ];
    db.round().await;
    assert_eq!(states(&db, &ids).await, ["scheduled", "expired", "expired"]);

    assert!(operate(&db, "retry", ids[1]).await);
    db.round().await;
    assert!(worker.report("release", &worker.only_held().await, json!({})).await);
    db.round().await;
    assert_eq!(worker.held_jobs().await, [ids[1]]);
}

#[tokio::test]
async fn a_worker_that_ignores_a_stop_is_paused_and_evicted_once_it_holds_nothing_else() {
    let db = Db::new().await;
    configure_pool(&db, json!({"stop_timeout": "10 ms"})).await;
    let worker = db.worker("a", json!({"slots": 9})).await;
    let ids = db.enqueue_many(vec![json!({}); 2]).await;
    db.round().await;
    operate(&db, "cancel", ids[0]).await;
    eventually_eq(async || worker.row().await["status"].take(), "paused").await;
    let new = db.enqueue(json!({})).await;
    db.round().await;
    assert_eq!(states(&db, &[ids[0], ids[1], new]).await, ["running", "running", "queued"]);

    assert!(worker.complete(&worker.held().await[1]).await);
    rounds_until(&db, async || db.state(ids[0]).await, "cancelled").await;
    assert_eq!(worker.heartbeat().await["status"], "evicted");
}

#[tokio::test]
async fn a_daemon_does_not_shield_a_worker_that_ignores_a_stop() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 9})).await;
    db.call("put_daemon", json!({"name": "warm", "kind": "task"})).await;
    let job = db.enqueue(json!({})).await;
    db.round().await;
    operate(&db, "cancel", job).await;
    db.execute("update slotwise.epoch set hearing_since = now() - interval '1 hour'").await;
    db.round().await;
    assert_eq!(worker.held().await.len(), 2);

    configure_pool(&db, json!({"stop_timeout": "10 ms"})).await;
    rounds_until(&db, async || db.state(job).await, "cancelled").await;
    assert_eq!(worker.heartbeat().await["status"], "evicted");
}

#[tokio::test]
async fn each_job_of_a_mixed_round_gets_its_own_queue_and_deadline() {
    let db = Db::new().await;
    db.worker("a", json!({"slots": 60})).await;
    let timeouts = [json!(null), json!("1 hour"), json!("2 hours")];
    let job = |n: usize| json!({"queue": format!("q{}", n % 2), "timeout": timeouts[n % 3], "concurrency_key": n});
    db.enqueue_many((0..60).map(job)).await;
    db.round().await;
    let as_enqueued = "
        select count(*) from slotwise.assignment a join slotwise.job j on j.id = a.job_id
        where a.queue = j.queue and a.deadline - a.assigned_at is not distinct from j.timeout";
    assert_eq!(db.value(as_enqueued).await, 60);
}
