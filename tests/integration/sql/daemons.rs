//! Daemons: one run on each matching worker, restarts, and roll-outs.

use super::*;

async fn put(db: &Db, arguments: Value) {
    db.call("put_daemon", merged(json!({"name": "warm", "kind": "task"}), arguments)).await;
}

/// Wanted, running, failing and outdated.
async fn counts(db: &Db) -> Value {
    db.value("select array[wanted, running, failing, outdated] from slotwise.daemons").await
}

/// Makes the runs of daemons a minute older, which ends any back-off and lets a new revision count as settled.
async fn a_minute_passes(db: &Db) {
    db.execute(
        "update slotwise.daemon_run
         set started_at = started_at - interval '1 minute', ended_at = ended_at - interval '1 minute';
         update slotwise.assignment set assigned_at = assigned_at - interval '1 minute'",
    )
    .await;
    db.round().await;
}

#[tokio::test]
async fn a_daemon_follows_its_workers_with_any_number_of_replicas() {
    let db = Db::new().await;
    let _replicas = [replica(&db), replica(&db), replica(&db)];
    put(&db, json!({"requires": "gpu", "resources": {"gpu": 1}})).await;
    let gpu = json!({"slots": 3, "labels": {"gpu": true}, "devices": {"gpu": ["0", "1"]}});
    let (a, plain) = (db.worker("a", gpu.clone()).await, db.worker("plain", json!({})).await);
    let held = next_held(&a).await;
    assert_eq!(held["devices"], json!({"gpu": ["0"]}));

    db.call("drain_worker", json!({"name": "a"})).await;
    eventually_eq(async || obey_stops(&a).await, 1).await;
    let row = db.job(held["job_id"].as_i64().unwrap()).await;
    assert_eq!(json!([row["state"], row["daemon"]]), json!(["cancelled", "warm"]));
    db.call("resume_worker", json!({"name": "a"})).await;
    next_held(&a).await;

    let restarted = db.worker("a", gpu).await;
    next_held(&restarted).await;
    eventually_eq(async || counts(&db).await[1].take(), 1).await;
    db.call("stop_daemon", json!({"name": "warm"})).await;
    eventually_eq(async || obey_stops(&restarted).await, 1).await;
    assert_eq!(plain.held_jobs().await, NO_JOBS);
    assert_eq!(
        db.column("select outcome from slotwise.attempts order by assignment").await,
        ["cancelled", "lost", "cancelled"]
    );
}

#[tokio::test]
async fn a_daemon_is_stopped_where_a_worker_no_longer_matches() {
    let db = Db::new().await;
    put(&db, json!({"requires": "gpu"})).await;
    let gpu = json!({"labels": {"gpu": true}});
    let (a, b) = (db.worker("a", gpu.clone()).await, db.worker("b", gpu).await);
    db.round().await;
    a.call("set_labels", json!({"labels": {}})).await;
    db.round().await;
    assert_eq!([obey_stops(&a).await, obey_stops(&b).await], [1, 0]);
    db.round().await;
    assert_eq!(db.column("select worker from slotwise.jobs where state = 'running'").await, ["b"]);
}

#[tokio::test]
async fn a_daemon_gets_the_next_free_room_ahead_of_any_job() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 2})).await;
    db.enqueue_many(vec![json!({"priority": i32::MAX}); 9]).await;
    db.round().await;
    put(&db, json!({"slots": 2, "payload": "daemon"})).await;
    for held in worker.held().await {
        assert!(worker.complete(&held).await);
        db.round().await;
    }
    assert_eq!(worker.only_held().await["payload"], "daemon");
}

#[tokio::test]
async fn each_policy_restarts_after_the_ends_that_it_names() {
    let db = Db::new().await;
    configure_queue(&db, json!({"retention": "0", "failed_retention": "0"})).await;
    for restart in ["always", "never", "on_failure"] {
        put(&db, json!({"name": restart, "restart": restart, "payload": restart})).await;
    }
    let (lucky, unlucky) =
        (db.worker("lucky", json!({"slots": 3})).await, db.worker("unlucky", json!({"slots": 3})).await);
    db.round().await;
    assert_eq!(lucky.complete_all().await.len(), 3);
    for held in unlucky.held().await {
        assert!(unlucky.fail(&held, "boom").await);
    }
    // Retention may get to a run before the sweep that records how it ended.
    db.execute("select slotwise._run_sweep(slotwise.schema_revision(), 'retention', null)").await;
    let _restarted = db.worker("lucky", json!({"slots": 3})).await;
    db.round().await;
    a_minute_passes(&db).await;
    let running = db.column("select worker || ' ' || daemon from slotwise.jobs where state = 'running' order by 1");
    assert_eq!(running.await, ["lucky always", "unlucky always", "unlucky on_failure"]);
}

#[tokio::test]
async fn a_run_that_ends_quickly_restarts_after_a_pause() {
    let db = Db::new().await;
    put(&db, json!({})).await;
    let (failing, releasing) = (db.worker("a", json!({})).await, db.worker("b", json!({})).await);
    let _replica = replica(&db);
    assert!(failing.fail(&next_held(&failing).await, "no disk").await);
    assert!(releasing.report("release", &next_held(&releasing).await, json!({})).await);
    eventually_eq(async || db.count("running").await, 2).await;

    let paused = "select max(assigned_at) - max(finished_at) >= '1 second' from slotwise.attempts group by worker";
    assert_eq!(db.column(paused).await, [true, true]);
    eventually_eq(async || counts(&db).await, json!([2, 2, 1, 0])).await;
    assert_eq!(db.value("select last_error from slotwise.daemons").await, "no disk");
}

#[tokio::test]
async fn a_new_definition_rolls_out_worker_by_worker_and_halts_while_it_fails() {
    let db = Db::new().await;
    let (a, b) = (db.worker("a", json!({})).await, db.worker("b", json!({})).await);
    let stops = async || [obey_stops(&a).await, obey_stops(&b).await];
    for (payload, expected) in [(1, [0, 0]), (1, [0, 0]), (2, [1, 0])] {
        put(&db, json!({"payload": payload})).await;
        db.round().await;
        assert_eq!(stops().await, expected);
    }
    db.round().await;
    // As after several failures, so that the back-off outlasts the next round.
    db.execute("update slotwise.daemon_run set quick_ends = 5 where worker_name = 'a'").await;
    assert!(a.fail(&a.only_held().await, "bad release").await);
    db.execute(
        "update slotwise.daemon_run set started_at = started_at - interval '10 seconds';
         update slotwise.assignment set assigned_at = assigned_at - interval '10 seconds'",
    )
    .await;
    db.round().await;
    assert_eq!(stops().await, [0, 0]);
    assert_eq!(counts(&db).await, json!([2, 1, 1, 1]));
    assert_eq!(b.only_held().await["payload"], 1);

    a_minute_passes(&db).await;
    a_minute_passes(&db).await;
    assert_eq!(stops().await, [0, 1]);
    db.round().await;
    assert_eq!(b.only_held().await["payload"], 2);
    assert_eq!(counts(&db).await, json!([2, 2, 0, 0]));
}

#[tokio::test]
async fn a_bad_or_unknown_daemon_is_refused() {
    let db = Db::new().await;
    for (argument, value) in [("restart", json!("often")), ("requires", json!("a>")), ("slots", json!(0))] {
        db.refuses_call("put_daemon", json!({"name": "d", "kind": "k", argument: value}))
            .await
            .is(BAD_ARGUMENT, argument);
    }
    db.refuses_call("stop_daemon", json!({"name": "d"})).await.is(UNKNOWN, "\"d\"");
}

#[tokio::test]
async fn a_stopped_daemon_that_completes_ends_cancelled() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    put(&db, json!({})).await;
    db.round().await;
    let held = worker.only_held().await;
    db.call("stop_daemon", json!({"name": "warm"})).await;
    db.round().await;

    assert!(worker.complete(&held).await);
    assert_eq!(db.state(held["job_id"].as_i64().unwrap()).await, "cancelled");
}
