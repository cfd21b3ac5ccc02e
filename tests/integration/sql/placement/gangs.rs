//! Gangs start, stop, retry and end as one.

use super::*;

/// A gang of three with these arguments, running on "a", "b" and "c".
async fn running_gang(db: &Db, arguments: Value) -> (i64, [SqlWorker; 3]) {
    let worker = async |name| db.worker(name, json!({"slots": 2, "address": format!("{name}:7")})).await;
    let workers = [worker("a").await, worker("b").await, worker("c").await];
    let gang = db.enqueue(eager(merged(json!({"gang": 3, "gang_spread": true}), arguments))).await;
    db.round().await;
    (gang, workers)
}

async fn stop_the_rest(db: &Db, workers: &[SqlWorker]) {
    db.round().await;
    for worker in workers {
        assert_eq!(obey_stops(worker).await, 1);
    }
    db.round().await;
}

#[tokio::test]
async fn members_know_their_peers_and_may_finish_together() {
    let db = Db::new().await;
    let (gang, workers) = running_gang(&db, json!({})).await;
    let port = workers[0].only_held().await["peers"][0]["port"].as_u64().unwrap();
    let peer = |name| json!({"worker": name, "address": format!("{name}:7"), "host": name, "port": port});
    let peers = json!(["a", "b", "c"].map(peer));
    let mut handlers = vec![];
    for (member, worker) in workers.iter().enumerate().rev() {
        let (held, handler) = (worker.only_held().await, db.begin().await);
        assert_eq!(json!([held["member"], held["peers"]]), json!([member, peers]));
        handler
            .call("complete", json!({"worker": worker.id, "assignment": held["assignment"], "result": [member]}))
            .await;
        handlers.push(handler);
    }
    for handler in handlers {
        handler.commit().await;
    }
    db.round().await;
    let row = db.job(gang).await;
    assert_eq!(json!([row["state"], row["result"], row["attempt"]]), json!(["completed", [0], 1]));
}

#[tokio::test]
async fn two_gangs_never_hold_part_of_the_fleet_each() {
    let db = Db::new().await;
    db.worker("a", json!({"slots": 3})).await;
    db.worker("b", json!({"slots": 2})).await;
    let ids = db.enqueue_many(vec![json!({"gang": 3}); 2]).await;
    db.round().await;
    assert_eq!(db.column("select job_id from slotwise.attempts").await, [ids[0]; 3]);
    assert_eq!(db.explain(ids[1]).await["shortfall"], json!({"members": 1, "slots": 1}));
}

#[tokio::test]
async fn a_broken_gang_is_charged_once_however_many_members_fail() {
    let db = Db::new().await;
    let (gang, workers) = running_gang(&db, json!({"max_attempts": 2})).await;
    for worker in &workers[..2] {
        assert!(worker.fail(&worker.only_held().await, "first").await);
    }
    stop_the_rest(&db, &workers[2..]).await;
    let held = workers[0].only_held().await;
    assert_eq!(json!([held["attempt"], held["attempts_left"]]), json!([2, 0]));

    assert!(workers[0].fail(&held, "second").await);
    stop_the_rest(&db, &workers[1..]).await;
    let row = db.job(gang).await;
    assert_eq!(json!([row["state"], row["error"]]), json!(["failed", "second"]));
    // The worker that failed first got the last member of the retry.
    assert_eq!(db.outcomes(gang).await, ["failed", "failed", "cancelled", "cancelled", "cancelled", "failed"]);
}

#[tokio::test]
async fn a_lost_member_restarts_those_that_had_completed_too() {
    let db = Db::new().await;
    let (gang, workers) = running_gang(&db, json!({})).await;
    workers[0].complete_all().await;
    let _restarted = db.worker("b", json!({})).await;
    stop_the_rest(&db, &workers[2..]).await;
    assert_eq!(json!(db.outcomes(gang).await), json!(["completed", "lost", "cancelled", null, null, null]));
}

#[tokio::test]
async fn a_released_member_costs_the_gang_no_attempt_and_a_hopeless_one_ends_it() {
    let db = Db::new().await;
    let (gang, workers) = running_gang(&db, json!({"max_attempts": 5})).await;
    assert!(workers[0].report("release", &workers[0].only_held().await, json!({})).await);
    stop_the_rest(&db, &workers[1..]).await;
    assert_eq!(workers[0].only_held().await["attempts_left"], 4);

    give_up(&workers[0]).await;
    stop_the_rest(&db, &workers[1..]).await;
    assert_eq!(db.state(gang).await, "failed");
}

#[tokio::test]
async fn cancelling_and_retrying_apply_to_every_member() {
    let db = Db::new().await;
    let (gang, workers) = running_gang(&db, json!({})).await;
    assert!(operate(&db, "cancel", gang).await);
    stop_the_rest(&db, &workers).await;
    assert_eq!(db.state(gang).await, "cancelled");

    assert!(operate(&db, "retry", gang).await);
    db.round().await;
    assert_eq!(db.column("select attempt from slotwise.attempts where outcome is null").await, [2; 3]);
}

#[tokio::test]
async fn a_timeout_applies_to_every_member() {
    let db = Db::new().await;
    let (gang, workers) = running_gang(&db, json!({"timeout": "1 microsecond", "max_attempts": 1})).await;
    stop_the_rest(&db, &workers).await;
    assert_eq!(db.state(gang).await, "failed");
    assert_eq!(db.outcomes(gang).await, ["timed_out"; 3]);
}
