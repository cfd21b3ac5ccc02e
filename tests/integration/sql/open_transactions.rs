//! Rounds, sweeps, heartbeats, reports and enqueues never wait for an application's open transaction.

use super::*;

/// Each is left open in turn. `held` and `done` are the ids of a running and a completed job, and so on.
const CALLS: &[&str] = &[
    "enqueue('task', unique_key => 'new', depends_on => array[:done, :failed, :held])",
    "enqueue('task', unique_key => 'waiting', unique_until => 'started')",
    "enqueue('task', unique_key => 'done')",
    "complete(:worker, :assignment)",
    "fail(:worker, :assignment, 'boom')",
    "release(:worker, :assignment, backpressure => true)",
    "cancel_jobs()",
    "retry_jobs()",
    "retry(:done)",
    "update_jobs(changes => '{\"priority\": 1}')",
    "update_job(:held, priority => 1)",
    "register_worker('a', '{task}')",
    "register_worker('new', '{task}', pool => 'new')",
    "set_labels(:worker, '{}')",
    "set_prefetch(:worker, 5)",
    "deregister_worker(:worker)",
    "drain_worker('a')",
    "evict_worker('a')",
    "unbind('model')",
    "pause_queue('default')",
    "configure_pool('default', evict_after => '1 day')",
    "put_daemon('warm', 'daemon', '2')",
    "stop_daemon('warm')",
    "put_schedule('tick', '* * * * * *', '{\"kind\": \"other\"}')",
    "drop_schedule('tick')",
];

/// Jobs in many states, a daemon and a schedule. Returns the worker, and `call` with its names filled in.
async fn busy_system(db: &Db, call: &str) -> (SqlWorker, String) {
    let worker = db.worker("a", json!({"slots": 9, "kinds": ["task", "daemon"]})).await;
    db.call("put_daemon", json!({"name": "warm", "kind": "daemon"})).await;
    let jobs = [json!({"unique_key": "done"}), json!({"max_attempts": 1}), json!({"sticky_key": "model"}), json!({})];
    let ids = db.enqueue_many(jobs).await;
    db.round().await;
    let held = worker.held().await;
    assert!(worker.complete(&held[0]).await && worker.fail(&held[1], "boom").await);
    let waiting = json!({"unique_key": "waiting", "unique_until": "started"});
    db.enqueue_many([waiting, json!({"depends_on": [ids[3]]}), json!({"schedule_timeout": "0"})]).await;
    db.call("put_schedule", json!({"name": "tick", "cron": "* * * * * *", "job": {"kind": "tick"}})).await;
    configure_queue(db, json!({"retention": "0", "failed_retention": "0"})).await;

    let names = [
        (":done", ids[0]),
        (":failed", ids[1]),
        (":held", ids[2]),
        (":assignment", held[2]["assignment"].as_i64().unwrap()),
    ];
    let call = call.replace(":worker", &format!("'{}'", worker.id.as_str().unwrap()));
    (worker, names.iter().fold(call, |call, (name, id)| call.replace(name, &id.to_string())))
}

async fn everything_goes_on_beside(call: &str, ending: &str) {
    let db = Db::new().await;
    let (worker, call) = busy_system(&db, call).await;
    let application = db.begin().await;
    application.execute(format!("select slotwise.{call}")).await;

    let held = worker.held().await;
    assert_eq!(worker.heartbeat().await["status"], "active", "{call}");
    assert!(worker.complete(&held[1]).await, "{call}");
    let child = json!({"depends_on": [held[0]["job_id"]]});
    let ids = db.enqueue_many([json!({"sticky_key": "model"}), json!({"unique_key": "another"}), child]).await;
    db.round().await;
    assert_eq!(states(&db, &ids).await, ["running", "running", "blocked"], "{call}");

    silent_for(&db, &worker, "1 hour").await;
    db.round().await;
    application.execute(ending).await;
    db.round().await;
}

#[tokio::test]
async fn everything_goes_on_beside_any_open_call() {
    for (call, ending) in CALLS.iter().zip(["commit", "rollback"].iter().cycle()) {
        everything_goes_on_beside(call, ending).await;
    }
}

#[tokio::test]
async fn a_completion_in_an_open_transaction_is_not_undone_by_an_eviction() {
    for (ending, outcome) in [("commit", "completed"), ("rollback", "lost")] {
        let db = Db::new().await;
        let worker = db.worker("a", json!({"slots": 2})).await;
        let ids = db.enqueue_many(vec![json!({}); 2]).await;
        db.round().await;
        let handler = db.begin().await;
        handler
            .call("complete", json!({"worker": worker.id, "assignment": worker.held().await[0]["assignment"]}))
            .await;
        db.call("evict_worker", json!({"name": "a"})).await;
        db.round().await;
        assert_eq!(states(&db, &ids).await, ["running", "queued"]);

        handler.execute(ending).await;
        db.round().await;
        assert_eq!(db.outcomes(ids[0]).await, [outcome]);
    }
}

#[tokio::test]
async fn a_job_runs_when_its_cancellation_rolls_back() {
    let db = Db::new().await;
    let ids = db.enqueue_many(vec![json!({}); 2]).await;
    let application = db.begin().await;
    assert!(operate(&application, "cancel", ids[0]).await);
    let worker = db.worker("a", json!({"slots": 2})).await;
    let _replica = replica(&db);
    assert_eq!(next_held(&worker).await["job_id"], ids[1]);
    application.rollback().await;
    eventually_eq(async || worker.held_jobs().await, ids).await;
}

#[tokio::test]
async fn a_queue_cannot_move_if_a_job_started_before_the_move_commits() {
    let db = Db::new().await;
    db.worker("a", json!({})).await;
    db.enqueue(json!({})).await;
    // A stricter level cannot see the job, and the new pool waits for it instead.
    let operator = db.connect().await;
    operator.execute("begin isolation level read committed").await;
    configure_queue(&operator, json!({"pool": "other"})).await;
    db.round().await;
    operator.refuses("commit").await.is(BAD_ARGUMENT, "pool");
}
