//! Turns between queues and tenants.

use super::*;

/// The payloads of the next jobs, run one at a time and each placed by a new scheduler.
async fn next_turns(db: &Db, worker: &SqlWorker, count: usize) -> String {
    let mut turns = String::new();
    for _ in 0..count {
        db.round().await;
        let held = worker.only_held().await;
        turns.push_str(held["payload"].as_str().unwrap());
        assert!(worker.complete(&held).await);
    }
    turns
}

#[tokio::test]
async fn tenants_alternate_across_rounds_and_a_newcomer_is_served_promptly() {
    let db = Db::new().await;
    let worker = db.worker("w", json!({})).await;
    let backlog = async |tenant| db.enqueue_many(vec![json!({"tenant": tenant, "payload": tenant}); 50]).await;
    backlog("a").await;
    assert_eq!(next_turns(&db, &worker, 3).await, "aaa");
    backlog("b").await;
    assert_eq!(next_turns(&db, &worker, 4).await, "abab");
    backlog("c").await;
    let turns = next_turns(&db, &worker, 6).await;
    assert!(turns[..3].contains('c') && turns.matches('c').count() <= 3, "{turns}");
}

#[tokio::test]
async fn a_queue_gets_its_weight_however_many_tenants_another_has() {
    let db = Db::new().await;
    configure_queue(&db, json!({"queue": "heavy", "weight": 4})).await;
    db.enqueue_many((0..200).map(|n| json!({"queue": "crowded", "tenant": format!("t{}", n % 20)}))).await;
    db.enqueue_many(vec![json!({"queue": "heavy"}); 200]).await;
    db.worker("a", json!({"slots": 100})).await;
    db.round().await;
    assert_eq!(db.column("select running from slotwise.queues order by name").await, [20, 80]);
    assert_eq!(db.value("select count(distinct tenant) from slotwise.jobs where state = 'running'").await, 20);
}

#[tokio::test]
async fn priority_comes_before_any_turn() {
    let db = Db::new().await;
    configure_queue(&db, json!({"queue": "heavy", "weight": 1000})).await;
    db.enqueue_many(vec![json!({"queue": "heavy", "payload": "h"}); 3]).await;
    db.enqueue_many(vec![json!({"priority": 1, "payload": "u"}); 2]).await;
    assert_eq!(next_turns(&db, &db.worker("a", json!({})).await, 3).await, "uuh");
}
