//! Callers whose snapshot is older than a change get the right result or 40001.

use super::*;

const TRY_AGAIN: &str = "40001";

/// A transaction at each level that keeps its snapshot, taken now.
async fn snapshots(db: &Db) -> [Sql; 2] {
    let begin = async |level| {
        let caller = db.connect().await;
        caller.execute(format!("begin isolation level {level}; select 1")).await;
        caller
    };
    [begin("repeatable read").await, begin("serializable").await]
}

async fn assert_must_try_again(callers: [Sql; 2], function: &str, arguments: Value) {
    for caller in callers {
        caller.refuses_call(function, arguments.clone()).await.is(TRY_AGAIN, "");
        caller.rollback().await;
    }
}

fn keyed(arguments: Value) -> Value {
    merged(json!({"kind": "task", "unique_key": "report"}), arguments)
}

#[tokio::test]
async fn no_job_is_joined_that_has_given_up_its_key() {
    for arguments in [json!({}), json!({"delay": "1 day"}), json!({"gang": 1}), json!({"unique_until": "started"})] {
        let db = Db::new().await;
        let holder = db.enqueue(keyed(arguments.clone())).await;
        let while_it_waits = snapshots(&db).await;
        let worker = db.worker("a", json!({})).await;
        db.round().await;
        let while_it_runs = snapshots(&db).await;
        if arguments["unique_until"].is_null() {
            operate(&db, "cancel", holder).await;
            worker.complete_all().await;
            db.round().await;
            assert_must_try_again(while_it_runs, "enqueue_many", json!({"jobs": [keyed(json!({}))]})).await;
        }
        assert_must_try_again(while_it_waits, "enqueue", keyed(json!({}))).await;
    }
}

#[tokio::test]
async fn a_caller_that_joins_a_job_holds_up_neither_its_start_nor_its_report() {
    let db = Db::new().await;
    let holder = db.enqueue(keyed(json!({}))).await;
    let [first, _] = snapshots(&db).await;
    assert_eq!(first.enqueue(keyed(json!({}))).await, holder);
    let worker = db.worker("a", json!({})).await;
    db.round().await;
    let [_, second] = snapshots(&db).await;
    assert_eq!(second.enqueue(keyed(json!({}))).await, holder);
    assert_eq!(worker.complete_all().await, [holder]);
}

#[tokio::test]
async fn cancel_retry_and_keys_do_not_judge_by_a_state_that_has_passed() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let job = db.enqueue(keyed(json!({}))).await;
    let child = db.enqueue(json!({"depends_on": [job]})).await;
    operate(&db, "cancel", child).await;
    db.round().await;
    let calls =
        [("cancel", json!({"job_id": job})), ("retry", json!({"job_id": job})), ("retry", json!({"job_id": child}))];

    for (function, arguments) in calls {
        let while_it_runs = snapshots(&db).await;
        give_up(&worker).await;
        assert_must_try_again(while_it_runs, function, arguments.clone()).await;

        let (while_it_is_failed, for_the_key) = (snapshots(&db).await, snapshots(&db).await);
        assert!(operate(&db, "retry", job).await);
        assert_must_try_again(while_it_is_failed, function, arguments).await;
        assert_must_try_again(for_the_key, "enqueue", keyed(json!({}))).await;
        db.round().await;
    }
    let [caller, _] = snapshots(&db).await;
    assert!(operate(&caller, "retry", child).await && operate(&caller, "cancel", job).await);
}

#[tokio::test]
async fn a_child_follows_what_its_parent_did_after_the_snapshot() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let parent = db.enqueue(json!({})).await;
    db.round().await;
    let [caller, _] = snapshots(&db).await;
    worker.complete_all().await;
    db.round().await;
    let child = caller.enqueue(json!({"depends_on": [parent]})).await;
    caller.commit().await;
    db.round().await;
    assert_eq!(worker.complete_all().await, [child]);

    let callers = snapshots(&db).await;
    configure_queue(&db, json!({"retention": "0"})).await;
    db.round().await;
    assert_must_try_again(callers, "enqueue", json!({"kind": "task", "depends_on": [parent]})).await;
}

#[tokio::test]
async fn a_report_is_not_answered_for_an_assignment_that_began_or_ended_since() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    db.enqueue(json!({})).await;
    let before_it_began = snapshots(&db).await;
    db.round().await;
    let report = json!({"worker": worker.id, "assignment": worker.only_held().await["assignment"]});
    assert_must_try_again(before_it_began, "complete", report.clone()).await;

    let before_it_ended = snapshots(&db).await;
    worker.complete_all().await;
    assert_must_try_again(before_it_ended, "release", report.clone()).await;
    for caller in snapshots(&db).await {
        assert_eq!(caller.call("complete", report.clone()).await, false);
        caller.commit().await;
    }
    assert_eq!(worker.held_jobs().await, NO_JOBS);
}

#[tokio::test]
async fn a_stop_that_a_report_cannot_see_still_counts() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 2})).await;
    let ids = db.enqueue_many([eager(json!({})), json!({"timeout": "1 ms", "max_attempts": 1})]).await;
    db.round().await;
    db.execute("delete from slotwise.stop").await;
    let [handler, _] = snapshots(&db).await;
    operate(&db, "cancel", ids[0]).await;
    db.round().await;
    for held in worker.held().await {
        assert_eq!(handler.call("release", json!({"worker": worker.id, "assignment": held["assignment"]})).await, true);
    }
    handler.commit().await;
    db.round().await;
    assert_eq!(states(&db, &ids).await, ["cancelled", "failed"]);
}

#[tokio::test]
async fn a_pool_is_neither_overfilled_nor_taken_for_full() {
    let late = json!({"name": "late", "kinds": ["task"]});
    for max_workers in 1..=3 {
        let db = Db::new().await;
        let before_the_limit = snapshots(&db).await;
        configure_pool(&db, json!({"max_workers": max_workers})).await;
        let while_empty = snapshots(&db).await;
        for number in 0..max_workers {
            db.call("register_worker", json!({"name": format!("w{number}"), "kinds": ["task"]})).await;
        }
        assert_must_try_again(before_the_limit, "register_worker", late.clone()).await;
        assert_must_try_again(while_empty, "register_worker", late.clone()).await;

        let while_full = snapshots(&db).await;
        db.call("evict_worker", json!({"name": "w0"})).await;
        assert_must_try_again(while_full, "register_worker", late.clone()).await;
        let [caller, _] = snapshots(&db).await;
        caller.call("register_worker", late.clone()).await;
    }
}
