//! Cancelling and retrying, singly and in bulk.

use super::*;

#[tokio::test]
async fn a_waiting_job_is_cancelled_at_once() {
    let db = Db::new().await;
    let queued = db.enqueue(json!({})).await;
    let ids = [queued, db.enqueue(json!({"delay": "1 day"})).await, db.enqueue(json!({"depends_on": [queued]})).await];
    for job in ids.into_iter().rev() {
        assert!(operate(&db, "cancel", job).await);
        assert_eq!(db.state(job).await, "cancelled");
        assert!(!operate(&db, "cancel", job).await);
    }
    for function in ["cancel", "retry", "explain", "parent_results"] {
        db.refuses_call(function, json!({"job_id": 404})).await.is(UNKNOWN, "404");
    }
}

#[tokio::test]
async fn a_stopped_job_is_cancelled_unless_its_worker_completes_it() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 4})).await;
    let ids = db.enqueue_many(vec![json!({}); 4]).await;
    db.round().await;
    assert_eq!(db.call("cancel_jobs", json!({"state": "running"})).await, 4);
    assert_eq!(worker.row().await["free_slots"], 0);

    let held = worker.held().await;
    assert!(worker.complete(&held[0]).await);
    assert!(worker.fail(&held[1], "stopped").await);
    assert!(worker.report("release", &held[2], json!({})).await);
    assert_eq!(worker.heartbeat().await["stop"], json!([held[3]["assignment"]]));
    worker.call("deregister_worker", json!({})).await;
    db.round().await;
    assert_eq!(states(&db, &ids).await, ["completed", "cancelled", "cancelled", "cancelled"]);
    let outcomes = db.column("select outcome from slotwise.attempts order by job_id").await;
    assert_eq!(outcomes, ["completed", "cancelled", "cancelled", "lost"]);
}

#[tokio::test]
async fn a_job_cancelled_while_another_transaction_held_it_never_starts() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let _replica = replica(&db);
    for arguments in [json!({}), json!({"gang": 1}), json!({})] {
        let job = db.enqueue(arguments).await;
        let handler = db.begin().await;
        handler
            .call("release", json!({"worker": worker.id, "assignment": next_held(&worker).await["assignment"]}))
            .await;
        assert!(operate(&db, "cancel", job).await);
        db.round().await;
        handler.commit().await;
        eventually_eq(async || db.state(job).await, "cancelled").await;
        assert_eq!(db.outcomes(job).await, ["released"]);
    }
}

#[tokio::test]
async fn a_retried_job_keeps_its_history_and_gets_its_attempts_anew() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let job = db.enqueue(json!({"max_attempts": 3})).await;
    assert!(!operate(&db, "retry", job).await);
    db.round().await;
    assert!(!operate(&db, "retry", job).await);
    give_up(&worker).await;
    assert_eq!(db.state(job).await, "failed");

    assert!(operate(&db, "retry", job).await);
    assert_eq!(db.job(job).await["finished_at"], Value::Null);
    db.round().await;
    let held = worker.only_held().await;
    assert_eq!(json!([held["attempt"], held["attempts_left"]]), json!([2, 2]));
    assert!(worker.complete(&held).await);
    assert!(!operate(&db, "retry", job).await);
    assert_eq!(db.outcomes(job).await, ["failed", "completed"]);
    assert_eq!(db.job(job).await["error"], Value::Null);
}

#[tokio::test]
async fn an_earlier_cancellation_does_not_reach_a_retried_job() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let job = db.enqueue(json!({})).await;
    db.round().await;
    operate(&db, "cancel", job).await;
    assert_eq!(obey_stops(&worker).await, 1);
    assert!(operate(&db, "retry", job).await);
    db.round().await;
    assert_eq!(obey_stops(&worker).await, 0);
    assert_eq!(worker.complete_all().await, [job]);
}

/// The request commits, or is held as by a sweep, until after the job has ended and been retried.
#[tokio::test]
async fn a_request_that_outlasts_its_run_reaches_no_sweep_round_or_report() {
    for (arguments, commits_late) in [(json!({}), true), (json!({}), false), (json!({"gang": 1}), true)] {
        let db = Db::new().await;
        let worker = db.worker("a", json!({})).await;
        let job = db.enqueue(eager(arguments)).await;
        db.round().await;
        let slow = db.begin().await;
        assert!(operate(if commits_late { &slow } else { &db }, "cancel", job).await);
        slow.execute("select from slotwise.cancellation for update").await;
        give_up(&worker).await;
        db.round().await;
        assert!(operate(&db, "retry", job).await);
        slow.execute("commit; begin; select from slotwise.cancellation for update").await;

        for _ in 0..2 {
            db.round().await;
            db.round().await;
            assert_eq!(obey_stops(&worker).await, 0);
            assert!(worker.fail(&worker.only_held().await, "once more").await);
        }
        slow.commit().await;
        db.round().await;
        assert_eq!(db.value("select count(*) from slotwise.cancellation").await, 0);
        assert!(operate(&db, "cancel", job).await);
        assert_eq!(obey_stops(&worker).await, 1);
    }
}

#[tokio::test]
async fn bulk_operations_take_the_jobs_that_match_every_filter() {
    let db = Db::new().await;
    let target = json!({"queue": "mail", "kind": "send", "tenant": "acme"});
    let differences =
        [json!({}), json!({"delay": "1 day"}), json!({"queue": "x"}), json!({"kind": "x"}), json!({"tenant": "x"})];
    let ids = db.enqueue_many(differences.map(|difference| merged(target.clone(), difference))).await;

    assert_eq!(db.call("cancel_jobs", merged(target.clone(), json!({"state": "scheduled"}))).await, 1);
    assert_eq!(db.call("cancel_jobs", target.clone()).await, 1);
    assert_eq!(states(&db, &ids).await, ["cancelled", "cancelled", "queued", "queued", "queued"]);
    assert_eq!(db.call("cancel_jobs", json!({})).await, 3);

    assert_eq!(db.call("retry_jobs", json!({"state": "failed"})).await, 0);
    assert_eq!(db.call("retry_jobs", target).await, 2);
    assert_eq!(db.column("select id from slotwise.find_jobs(state => 'queued')").await, [ids[1], ids[0]]);
    for function in ["cancel_jobs", "retry_jobs"] {
        db.refuses_call(function, json!({"state": "completed"})).await.is(BAD_ARGUMENT, "state");
    }
}
