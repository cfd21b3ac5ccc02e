//! A new life of a worker's name that leaves the old one its jobs.

use super::*;
use crate::support::KIND;

const LIVES: &str = "select count(*) from slotwise.workers where name = 'host'";

fn machine(take_over: bool) -> Value {
    json!({"slots": 4, "resources": {"cpu": 3}, "devices": {"gpu": ["0", "1", "2"]}, "take_over": take_over})
}

async fn start_gpu_job(db: &Db) -> i64 {
    let id = db.enqueue(json!({"resources": {"gpu": 1, "cpu": 1}})).await;
    db.round().await;
    id
}

async fn gpus(worker: &SqlWorker) -> Vec<Value> {
    worker.held().await.iter().map(|held| held["devices"]["gpu"][0].clone()).collect()
}

async fn status(worker: &SqlWorker) -> Value {
    worker.heartbeat().await["status"].clone()
}

/// An old life that runs one job, its successor, and that job.
async fn taken_over(db: &Db) -> (SqlWorker, SqlWorker, i64) {
    let old = db.worker("host", machine(false)).await;
    let job = start_gpu_job(db).await;
    (old, db.worker("host", machine(true)).await, job)
}

#[tokio::test]
async fn several_old_lives_finish_their_jobs_and_the_new_one_gets_what_they_free() {
    let db = Db::new().await;
    let (first, second, job) = taken_over(&db).await;
    start_gpu_job(&db).await;
    let third = db.worker("host", machine(true)).await;
    start_gpu_job(&db).await;
    let waiting = start_gpu_job(&db).await;
    assert_eq!([gpus(&first).await, gpus(&second).await, gpus(&third).await], [["0"], ["1"], ["2"]]);
    assert_eq!(db.explain(waiting).await["reason"], "busy");
    assert_eq!([status(&first).await, status(&second).await, status(&third).await], ["draining", "draining", "active"]);

    let row = third.row().await;
    assert_eq!(json!([row["running"], row["free_slots"], row["free_resources"]]), json!([3, 1, {"cpu": 0, "gpu": 0}]));
    assert_eq!(db.value(LIVES).await, 1);

    assert_eq!(first.complete_all().await, [job]);
    let answer = first.heartbeat().await;
    assert_eq!(json!([answer["status"], answer["taken_over"]]), json!(["replaced", true]));
    db.round().await;
    assert_eq!(gpus(&third).await, ["2", "0"]);
    assert_eq!(db.outcomes(job).await, ["completed"]);
}

#[tokio::test]
async fn a_running_scheduler_passes_on_the_room_too() {
    let db = Db::new().await;
    let _scheduler = db.spawn(&["scheduler"]);
    let old = db.worker("host", json!({"slots": 2})).await;
    let ids = db.enqueue_many(vec![json!({}); 4]).await;
    eventually_eq(async || old.held_jobs().await, &ids[..2]).await;

    let new = db.worker("host", json!({"slots": 3, "take_over": true})).await;
    eventually_eq(async || new.held_jobs().await, &ids[2..3]).await;
    eventually_eq(async || db.explain(ids[3]).await["reason"].clone(), "busy").await;
    old.complete_all().await;
    eventually_eq(async || new.held_jobs().await, &ids[2..]).await;
}

#[tokio::test]
async fn a_smaller_successor_has_nothing_free_until_enough_has_ended() {
    let db = Db::new().await;
    let old = db.worker("host", machine(false)).await;
    start_gpu_job(&db).await;
    start_gpu_job(&db).await;
    let new = db.worker("host", json!({"resources": {"cpu": 1}, "take_over": true})).await;
    let id = db.enqueue(json!({})).await;
    let row = new.row().await;
    assert_eq!(json!([row["status"], row["free_slots"], row["free_resources"]]), json!(["busy", 0, {"cpu": 0}]));

    for held in old.held().await {
        db.round().await;
        assert_eq!(db.state(id).await, "queued");
        old.complete(&held).await;
    }
    db.round().await;
    assert_eq!(new.held_jobs().await, [id]);
}

#[tokio::test]
async fn with_nobody_to_succeed_it_is_a_plain_registration_and_an_idle_holder_leaves_at_once() {
    let db = Db::new().await;
    let old = db.worker("host", machine(true)).await;
    assert_eq!(old.heartbeat().await["taken_over"], false);
    let new = db.worker("host", machine(true)).await;
    assert_eq!([status(&old).await, status(&new).await], ["replaced", "active"]);
}

#[tokio::test]
async fn evicting_the_name_ends_both_lives() {
    let db = Db::new().await;
    let (old, new, job) = taken_over(&db).await;
    db.call("evict_worker", json!({"name": "host"})).await;
    assert_eq!([status(&old).await, status(&new).await], ["replaced", "evicted"]);
    db.round().await;
    assert_eq!(db.outcomes(job).await, ["lost"]);
}

#[tokio::test]
async fn a_plain_registration_ends_both_lives() {
    let db = Db::new().await;
    let (old, new, job) = taken_over(&db).await;
    let plain = db.worker("host", machine(false)).await;
    assert_eq!([status(&old).await, status(&new).await], ["replaced", "replaced"]);
    assert_eq!(new.heartbeat().await["taken_over"], false);
    db.round().await;
    assert_eq!(plain.held_jobs().await, [job]);
}

#[tokio::test]
async fn an_old_life_that_falls_silent_is_evicted_alone() {
    let db = Db::new().await;
    let (old, new, job) = taken_over(&db).await;
    old.go_silent().await;
    db.execute(format!(
        "update slotwise.heartbeat set heard_at = heard_at - interval '1 hour' where worker = '{}';
         update slotwise.epoch set hearing_since = hearing_since - interval '1 hour'",
        old.id.as_str().unwrap()
    ))
    .await;
    db.round().await;
    assert_eq!([status(&old).await, status(&new).await], ["replaced", "active"]);
    assert_eq!(new.held_jobs().await, [job]);
}

#[tokio::test]
async fn an_old_life_outlasts_its_successor_and_still_counts_against_the_next() {
    let db = Db::new().await;
    let (old, new, job) = taken_over(&db).await;
    new.call("deregister_worker", json!({})).await;
    db.round().await;
    db.execute("update slotwise.worker set ended_at = ended_at - interval '2 days' where ended_at is not null").await;
    db.round().await;
    assert_eq!(status(&old).await, "draining");

    let next = db.worker("host", machine(true)).await;
    start_gpu_job(&db).await;
    assert_eq!(gpus(&next).await, ["1"]);
    assert_eq!(old.complete_all().await, [job]);
}

#[tokio::test]
async fn daemons_stop_and_then_start_on_the_new_life() {
    let db = Db::new().await;
    let old = db.worker("host", machine(false)).await;
    db.call("put_daemon", json!({"name": "warm", "kind": KIND, "resources": {"gpu": 1}})).await;
    db.round().await;
    let run = old.only_held().await;

    let new = db.worker("host", machine(true)).await;
    db.round().await;
    assert_eq!(old.heartbeat().await["stop"], json!([run["assignment"]]));
    assert_eq!(new.held().await.len(), 0);
    old.report("release", &run, json!({})).await;
    db.round().await;
    assert_eq!(gpus(&new).await, ["0"]);
    assert_eq!(db.row("select wanted, running from slotwise.daemons").await, json!({"wanted": 1, "running": 1}));
}

#[tokio::test]
async fn sticky_keys_and_drains_follow_the_name() {
    let db = Db::new().await;
    let _old = db.worker("host", machine(false)).await;
    let sticky = json!({"sticky_key": "model", "sticky": "hard"});
    db.enqueue(sticky.clone()).await;
    db.round().await;
    let _roomier = db.worker("other", json!({"slots": 9})).await;
    db.call("drain_worker", json!({"name": "host"})).await;

    let new = db.worker("host", machine(true)).await;
    let id = db.enqueue(sticky).await;
    db.round().await;
    assert_eq!([status(&new).await, db.state(id).await], ["draining", "queued"]);
    db.call("resume_worker", json!({"name": "host"})).await;
    db.round().await;
    assert_eq!(new.held_jobs().await, [id]);
}

#[tokio::test]
async fn it_works_in_a_full_pool_and_is_refused_into_another() {
    let db = Db::new().await;
    configure_pool(&db, json!({"max_workers": 1})).await;
    let (old, new, _) = taken_over(&db).await;
    let elsewhere = json!({"name": "host", "kinds": [KIND], "pool": "other", "take_over": true});
    db.refuses_call("register_worker", elsewhere).await.is(BAD_ARGUMENT, "take_over cannot move");
    assert_eq!([status(&old).await, status(&new).await], ["draining", "active"]);
}

#[tokio::test]
async fn a_name_is_remembered_while_a_life_that_was_taken_over_is_at_work() {
    let db = Db::new().await;
    let (old, new, job) = taken_over(&db).await;
    new.call("deregister_worker", json!({})).await;
    let two_days_later = async || {
        db.round().await;
        db.execute("update slotwise.worker set ended_at = ended_at - interval '2 days'").await;
        db.round().await;
    };
    two_days_later().await;
    assert_eq!(status(&old).await, "draining");
    assert_eq!(old.complete_all().await, [job]);

    assert_eq!(status(&old).await, "replaced");
    two_days_later().await;
    assert_eq!(db.value("select count(*) from slotwise.worker_name").await, 0);
}

#[tokio::test]
async fn an_evicted_life_that_wakes_after_another_has_its_name_hears_replaced() {
    for take_over in [true, false] {
        let db = Db::new().await;
        let old = db.worker("host", machine(false)).await;
        db.call("evict_worker", json!({"name": "host"})).await;
        assert_eq!(status(&old).await, "evicted");
        let _new = db.worker("host", machine(take_over)).await;
        let answer = old.heartbeat().await;
        assert_eq!((&answer["status"], &answer["taken_over"]), (&json!("replaced"), &json!(take_over)));
    }
}
