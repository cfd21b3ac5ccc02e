//! `slotwise wait` and `slotwise drain --wait`

use super::*;

#[tokio::test]
async fn wait_lasts_until_all_have_ended_and_says_whether_all_completed() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 3})).await;
    db.enqueue_many(vec![json!({"max_attempts": 1}); 3]).await;
    db.round().await;
    let url = db.url_with_access("client", "client").await;
    let wait = |arguments: &[&str]| db.slotwise(&["wait"]).args(arguments).env("DATABASE_URL", &url);
    let (good, mixed) = (wait(&["1", "3"]).spawn(), wait(&["1", "2", "3", "--json"]).spawn());

    let held = worker.held().await;
    assert!(worker.complete(&held[0]).await && worker.fail(&held[1], "boom").await);
    assert_exits(&wait(&["1", "3", "--timeout", "300ms"]).finish().await, 124, "job 3 is running");
    assert_exits(&wait(&["3", "404"]).finish().await, 1, "job 404 does not exist");
    wait(&["1", "--timeout", "0s"]).succeeds().await;

    worker.complete(&held[2]).await;
    assert_exits(&good.finish().await, 0, "");
    let mixed = mixed.finish().await;
    assert_exits(&mixed, 1, "job 2 ended as failed: boom");
    assert_eq!([0, 1, 2].map(|n| mixed.json()[n]["state"].take()), ["completed", "failed", "completed"]);
}

#[tokio::test]
async fn a_drain_is_awaited_until_the_name_holds_nothing() {
    let db = Db::new().await;
    let old_life = db.worker("a", json!({})).await;
    db.enqueue_many(vec![json!({}); 2]).await;
    db.round().await;
    let _new_life = db.worker("a", json!({"take_over": true})).await;
    let url = db.url_with_access("operator", "operator").await;
    let drain = || db.slotwise(&["drain", "a", "--wait"]).env("DATABASE_URL", &url);
    assert_exits(&drain().args(["--timeout", "0s"]).finish().await, 124, "worker a");

    let overruled = drain().spawn();
    overruled.logs("Waiting for 1 job").await;
    db.call("resume_worker", json!({"name": "a"})).await;
    assert_exits(&overruled.finish().await, 1, "resumed");

    let draining = drain().spawn();
    draining.logs("Waiting for 1 job").await;
    old_life.complete_all().await;
    assert_exits(&draining.finish().await, 0, "");
    db.round().await;
    assert_eq!(db.count("queued").await, 1);
}
