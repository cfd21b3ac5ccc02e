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

#[tokio::test]
async fn many_tenants_keep_their_turns_from_one_scheduler_to_the_next() {
    let db = Db::new().await;
    // Each tenant's jobs are consecutive, so ids alone would serve the first ones again.
    load(&db, 2000, "jsonb_build_object('tenant', 't' || (n - 1) / 20)").await;
    let worker = db.worker("w", json!({"slots": 30})).await;
    let spread =
        "select max(started) - min(started) from (select sum(attempt) as started from slotwise.jobs group by tenant) t";
    for round in 0..20 {
        db.round().await;
        assert_eq!(db.value(format!("select ({spread}) <= 1")).await, true, "round {round}");
        // The last rounds are small, and turn what the large ones have merged into notes.
        let ended = worker.held().await.into_iter().take(if round < 17 { 30 } else { 2 });
        let assignments = Vec::from_iter(ended.map(|mut held| held["assignment"].take()));
        db.call_rows("complete_many", json!({"worker": worker.id, "assignments": assignments})).await;
    }
    assert_eq!(db.value("select count(*) from slotwise.jobs where attempt > 0").await, 18 * 30 + 2 * 2);
}
