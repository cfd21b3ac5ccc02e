//! Extra slots, in which jobs wait on a worker.

use super::*;

#[tokio::test]
async fn extra_slots_take_plain_jobs_and_no_other() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"resources": {"cpu": 4}})).await;
    db.run(&["set-prefetch", "a", "5"]).await;
    let plain = db.enqueue_many(vec![json!({}); 3]).await;
    let others =
        db.enqueue_many([json!({"timeout": "1h"}), json!({"resources": {"cpu": 1}}), json!({"gang": 1})]).await;
    db.round().await;
    assert_eq!(worker.held_jobs().await, plain);
    for job in others {
        assert_eq!(db.explain(job).await["reason"], "busy");
    }
    let row = db.row("select status, slots, free_slots, running, prefetch from slotwise.workers").await;
    assert_eq!(row, json!({"status": "busy", "slots": 1, "free_slots": 0, "running": 3, "prefetch": 5}));
}

#[tokio::test]
async fn the_unread_jobs_of_a_large_family_are_not_overtaken_through_extra_slots() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    worker.call("set_prefetch", json!({"slots": 1})).await;
    let first = db.enqueue(json!({})).await;
    db.round().await;
    let timed = db.enqueue_many((0..300).map(|key| json!({"timeout": "1h", "concurrency_key": key.to_string()}))).await;
    db.enqueue(json!({})).await;
    let _replica = replica(&db);
    for job in [first].iter().chain(&timed[..20]) {
        eventually_eq(async || worker.held_jobs().await, [*job]).await;
        worker.complete(&worker.only_held().await).await;
    }
}

#[tokio::test]
async fn nothing_is_prefetched_once_the_extra_slots_are_gone() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let _replica = replica(&db);
    db.enqueue(json!({})).await;
    eventually_eq(async || db.count("running").await, 1).await;
    for _ in 0..10 {
        worker.call("set_prefetch", json!({"slots": 1000})).await;
        db.enqueue_many(vec![json!({}); 20]).await;
        worker.call("set_prefetch", json!({"slots": 0})).await;
        let when_committed = worker.held_jobs().await;
        let expiring = db.enqueue(json!({"schedule_timeout": "20 ms"})).await;
        eventually_eq(async || db.state(expiring).await, "expired").await;
        assert_eq!(worker.held_jobs().await, when_committed);
    }
}

#[tokio::test]
async fn the_extra_slots_follow_the_pace_of_jobs() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    for (finished, busy, longest_wait, slots, hand_back) in [
        (1, "3s", "0", 0, false),
        (100, "1s", "0", 100, false),
        (120, "1s", "0", 100, false),
        (90_000, "1s", "0", 5000, false),
        (300, "1s", "250ms", 300, false),
        (10, "2s", "0", 0, false),
        (100, "1s", "0", 100, false),
        (0, "0", "100ms", 0, false),
        (100, "1s", "500ms", 0, true),
    ] {
        let pace = json!({"worker": worker.id, "period": "100ms", "finished": finished, "busy": busy, "longest_wait": longest_wait});
        let answer = &db.call_rows("adjust_prefetch", pace.clone()).await[0];
        assert_eq!((&answer["slots"], &answer["hand_back"]), (&json!(slots), &json!(hand_back)), "{pace}");
        assert_eq!(worker.row().await["prefetch"], slots);
    }
}

#[tokio::test]
async fn bad_arguments_are_named() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await.id.clone();
    db.refuses_call("set_prefetch", json!({"worker": worker, "slots": -1})).await.is(BAD_ARGUMENT, "slots");
    db.refuses_call("set_prefetch", json!({"worker": worker, "slots": null})).await.is(BAD_ARGUMENT, "slots");
    db.refuses_call("set_prefetch", json!({"worker": NO_WORKER, "slots": 0})).await.is(UNKNOWN, NO_WORKER);
    let pace = json!({"worker": worker, "period": "1s", "finished": 1, "busy": "1s"});
    for (name, value) in [("period", json!("0")), ("finished", json!(-1)), ("busy", Value::Null)] {
        db.refuses_call("adjust_prefetch", merged(pace.clone(), json!({name: value}))).await.is(BAD_ARGUMENT, name);
    }
    db.refuses_call("adjust_prefetch", merged(pace, json!({"worker": NO_WORKER}))).await.is(UNKNOWN, NO_WORKER);
}
