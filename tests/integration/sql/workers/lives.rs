//! The life and the statuses of a worker.

use super::*;

async fn status(worker: &SqlWorker) -> Value {
    worker.row().await["status"].take()
}

#[tokio::test]
async fn a_bad_registration_is_refused_and_leaves_the_names_holder_alone() {
    let db = Db::new().await;
    let holder = db.worker("a", json!({})).await;
    let labels = serde_json::Map::from_iter((0..1025).map(|n| (n.to_string(), json!(n))));
    for (sqlstate, argument, value) in [
        (BAD_ARGUMENT, "name", json!("")),
        (BAD_ARGUMENT, "kinds", json!([])),
        (BAD_ARGUMENT, "kinds", json!(["k", null])),
        (BAD_ARGUMENT, "queues", json!([""])),
        (BAD_ARGUMENT, "slots", json!(0)),
        (BAD_ARGUMENT, "kill_after", json!("-1s")),
        (BAD_ARGUMENT, "labels", json!({"zone": ["a"]})),
        (BAD_ARGUMENT, "resources", json!({"cpu": "lots"})),
        (BAD_ARGUMENT, "devices", json!({"gpu": 2})),
        (BAD_ARGUMENT, "devices", json!({"gpu": ["0", "0"]})),
        (PAST_A_LIMIT, "pool", json!("p".repeat(256))),
        (PAST_A_LIMIT, "labels", json!(labels)),
    ] {
        let arguments = merged(json!({"name": "a", "kinds": ["k"]}), json!({argument: value}));
        db.refuses_call("register_worker", arguments).await.is(sqlstate, argument);
    }
    assert_eq!(holder.heartbeat().await["status"], "active");
}

#[tokio::test]
async fn an_unknown_worker_is_told_to_register_and_cannot_be_changed() {
    let db = Db::new().await;
    assert_eq!(db.call("heartbeat", json!({"worker": NO_WORKER})).await["status"], "evicted");
    db.refuses_call("set_labels", json!({"worker": NO_WORKER, "labels": {}})).await.is(UNKNOWN, NO_WORKER);
    db.refuses_call("deregister_worker", json!({"worker": NO_WORKER})).await.is(UNKNOWN, NO_WORKER);
    for function in ["drain_worker", "resume_worker", "evict_worker"] {
        db.refuses_call(function, json!({"name": "nobody"})).await.is(UNKNOWN, "nobody");
    }
}

#[tokio::test]
async fn the_status_is_the_first_that_applies() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 3, "resources": {"memory": "10Gi"}})).await;
    worker.call("heartbeat", json!({"usage": {"memory": "9Gi"}})).await;
    assert_eq!(status(&worker).await, "idle");
    db.enqueue_many(vec![json!({}); 2]).await;
    db.round().await;
    assert_eq!(status(&worker).await, "busy");
    assert_eq!(db.count("running").await, 1);

    worker.call("heartbeat", json!({"usage": {"memory": "8Gi", "undeclared": 5}})).await;
    db.round().await;
    assert_eq!(status(&worker).await, "active");
    worker.report("release", &worker.held().await[1], json!({"backpressure": true})).await;
    assert_eq!(status(&worker).await, "paused");
    db.call("drain_worker", json!({"name": "a"})).await;
    assert_eq!(status(&worker).await, "draining");
    silent_for(&db, &worker, "11 seconds").await;
    assert_eq!(status(&worker).await, "unhealthy");
    assert_eq!(worker.heartbeat().await["status"], "draining");
    assert_eq!(status(&worker).await, "draining");
    db.call("evict_worker", json!({"name": "a"})).await;
    assert_eq!(status(&worker).await, "offline");
}

#[tokio::test]
async fn usage_stands_until_the_next_and_changes_nothing_that_is_held() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"resources": {"cpu": 4}})).await;
    worker.call("heartbeat", json!({"usage": {"cpu": "2500m"}})).await;
    worker.heartbeat().await;
    let row = worker.row().await;
    assert_eq!(json!([row["usage"], row["free_resources"]]), json!([{"cpu": 2.5}, {"cpu": 4}]));

    let job = db.enqueue(json!({"resources": {"cpu": 4}})).await;
    db.round().await;
    assert_eq!(worker.held_jobs().await, [job]);
}

#[tokio::test]
async fn a_silent_worker_is_evicted_and_a_heard_one_keeps_its_job() {
    let db = Db::new().await;
    let (silent, heard) = (db.worker("a", json!({})).await, db.worker("b", json!({})).await);
    let ids = db.enqueue_many(vec![json!({"max_attempts": 1}); 2]).await;
    db.round().await;
    let stale = silent.only_held().await;
    let after_silence = async || {
        silent_for(&db, &silent, "31 seconds").await;
        states(&db, &ids).await
    };
    rounds_until(&db, after_silence, ["failed", "running"]).await;

    assert_eq!(db.job(ids[0]).await["error"], "lost: worker a was evicted");
    assert_eq!(silent.heartbeat().await["status"], "evicted");
    assert!(!silent.complete(&stale).await);
    assert_eq!(heard.complete_all().await, ids[1..]);
}

#[tokio::test]
async fn registering_a_live_name_replaces_its_holder() {
    let db = Db::new().await;
    let old = db.worker("a", json!({})).await;
    let job = db.enqueue(json!({})).await;
    db.round().await;
    let stale = old.only_held().await;
    let new = db.worker("a", json!({})).await;
    assert_eq!(old.heartbeat().await["status"], "replaced");
    old.call("deregister_worker", json!({})).await;

    db.round().await;
    assert!(!old.complete(&stale).await && !new.complete(&stale).await);
    assert_eq!(new.complete_all().await, [job]);
    assert_eq!(db.outcomes(job).await, ["lost", "completed"]);
    assert_eq!(db.value("select id from slotwise.workers").await, new.id);
}

#[tokio::test]
async fn a_worker_can_leave_without_charging_its_jobs() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let job = db.enqueue(json!({"max_attempts": 1})).await;
    db.round().await;
    worker.call("deregister_worker", json!({"release": true})).await;
    db.round().await;
    assert_eq!(db.state(job).await, "queued");
    assert_eq!(db.outcomes(job).await, ["released"]);
}

#[tokio::test]
async fn a_drain_outlasts_a_restart() {
    let db = Db::new().await;
    db.worker("a", json!({})).await.call("deregister_worker", json!({})).await;
    db.call("drain_worker", json!({"name": "a"})).await;
    let restarted = db.worker("a", json!({})).await;
    let _replica = replica(&db);
    let job = db.enqueue(json!({})).await;
    eventually_eq(async || db.explain(job).await["reason"].take(), "busy").await;
    assert_eq!(restarted.heartbeat().await["status"], "draining");

    db.call("resume_worker", json!({"name": "a"})).await;
    assert_eq!(next_held(&restarted).await["job_id"], job);
}

#[tokio::test]
async fn nothing_is_assigned_that_a_committed_drain_or_relabelling_prevents() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 100_000})).await;
    let _replicas = [replica(&db), replica(&db)];
    let (by_name, gpu) = (json!({"name": "a"}), json!({"worker": worker.id, "labels": {"gpu": 1}}));
    let changes = [("drain_worker", by_name.clone()), ("set_labels", json!({"worker": worker.id, "labels": {}}))];
    for (function, arguments) in changes.iter().cycle().take(20) {
        db.call("resume_worker", by_name.clone()).await;
        db.call("set_labels", gpu.clone()).await;
        db.enqueue_many(vec![json!({"requires": "gpu"}); 20]).await;
        db.call(function, arguments.clone()).await;
        let when_committed = worker.held_jobs().await;
        let expiring = db.enqueue(json!({"requires": "gpu", "schedule_timeout": "20 ms"})).await;
        eventually_eq(async || db.state(expiring).await, "expired").await;
        assert_eq!(worker.held_jobs().await, when_committed, "after {function}");
    }
}

#[tokio::test]
async fn a_full_pool_takes_only_replacements() {
    let db = Db::new().await;
    configure_pool(&db, json!({"max_workers": 2})).await;
    let register = async |name: &str| db.try_call("register_worker", json!({"name": name, "kinds": ["k"]})).await;
    let racing = futures_util::future::join_all(["a", "b", "c", "d", "e"].map(&register)).await;
    assert_eq!(racing.iter().flatten().count(), 2);
    db.refuses_call("register_worker", json!({"name": "f", "kinds": ["k"]})).await.is(PAST_A_LIMIT, "max_workers");

    let inside = db.value("select min(name) from slotwise.workers").await;
    register(inside.as_str().unwrap()).await.unwrap();
    db.call("evict_worker", json!({"name": inside})).await;
    register("f").await.unwrap();
}

#[tokio::test]
async fn a_pool_sums_its_live_workers() {
    let db = Db::new().await;
    for name in ["a", "b", "gone"] {
        db.worker(name, json!({"slots": 2, "resources": {"cpu": "1500m"}})).await;
    }
    db.call("evict_worker", json!({"name": "gone"})).await;
    db.enqueue(json!({"resources": {"cpu": 1}})).await;
    db.round().await;
    let pool = db.row("select idle, active, offline, slots, free_slots, resources, free_resources from slotwise.pools");
    let expected = json!({
        "idle": 1, "active": 1, "offline": 1, "slots": 4, "free_slots": 3, "resources": {"cpu": 3},
        "free_resources": {"cpu": 2},
    });
    assert_eq!(pool.await, expected);
}
