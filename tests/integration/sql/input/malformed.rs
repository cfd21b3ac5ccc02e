//! Rows in private tables that no function of the schema would write.

use super::*;

#[tokio::test]
async fn a_scheduler_reports_a_malformed_event_and_goes_on() {
    let db = Db::new().await;
    db.worker("a", json!({"slots": 2})).await;
    let scheduler = db.spawn(&["scheduler"]);
    let first = db.enqueue(json!({})).await;
    eventually_eq(async || db.state(first).await, "running").await;

    db.execute("insert into slotwise.event (topic, pool, name) values ('ended', 'default', 'mislaid')").await;
    scheduler.logs("malformed event").await;
    assert!(scheduler.stderr().lines().any(|line| line.contains("ERROR") && line.contains("mislaid")));
    let second = db.enqueue(json!({})).await;
    eventually_eq(async || db.state(second).await, "running").await;
}

#[tokio::test]
async fn a_scheduler_reports_a_malformed_note_and_goes_on() {
    let db = Db::new().await;
    db.worker("a", json!({})).await;
    let job = db.enqueue(json!({})).await;
    let note = json!({"topic": "round_robin", "queue": "default", "tenant": "", "value": 7});
    db.execute(format!("select slotwise._keep_note('default', '{note}')")).await;

    let log = db.run(&["scheduler", "--once"]).await.stderr;
    assert!(["ERROR", "slotwise.planner_note", "round_robin"].iter().all(|word| log.contains(word)), "{log}");
    assert_eq!(db.state(job).await, "running");
}
