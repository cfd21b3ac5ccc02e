//! A pass ends with its time, and no backlog keeps other work waiting.

use super::*;

#[tokio::test]
async fn a_pass_that_is_out_of_time_ends_with_its_step() {
    let db = fresh().await;
    load(&db, BACKLOG, r#"'{"schedule_timeout": "0"}'"#).await;
    for (pass_time, changed) in [("0", PASS_ROWS / 2), ("1 hour", PASS_ROWS)] {
        shrink_budget(&db, pass_time).await;
        assert_eq!(db.row(pass_of("expiry", &Value::Null)).await["changed"], changed);
    }
}

/// Each of these sweeps would wait 10 s between passes if it did not go on at once.
#[tokio::test]
async fn replicas_take_several_backlogs_in_turns_and_to_their_ends() {
    let db = fresh().await;
    load(&db, BACKLOG, r#"'{"schedule_timeout": "0"}'"#).await;
    let _application = lock_first_half(&db, "queue_item", "job_id").await;
    load(&db, BACKLOG, r#"'{"delay": "1 day"}'"#).await;
    db.execute("update slotwise.deferred_item set ready_at = now()").await;
    shrink_budget(&db, "0").await;

    let _replicas = [replica(&db), replica(&db)];
    eventually_eq(async || rows_in(&db, "deferred_item").await, 0).await;
    eventually_eq(async || db.count("expired").await, u64::from(BACKLOG / 2)).await;
    let overlap = "select min(xmin::text::bigint) < (select max(xmin::text::bigint) from slotwise.history)
        from slotwise.queue_item where expires_at is null";
    assert_eq!(db.value(overlap).await, true);
}

#[tokio::test]
async fn retention_gives_each_queue_a_turn() {
    let db = fresh().await;
    load(&db, BACKLOG, r#"'{"queue": "a"}'"#).await;
    let other = db.enqueue(json!({"queue": "b"})).await;
    db.execute(
        "select slotwise.cancel_jobs(), slotwise.configure_queue(name, failed_retention => '0') from slotwise.queues",
    )
    .await;
    shrink_budget(&db, "1 hour").await;
    let first = db.row(pass_of("retention", &Value::Null)).await;
    db.row(pass_of("retention", &first["resume_at"])).await;
    assert_eq!(states(&db, &[other - 1, other]).await, ["cancelled", "removed"]);
}

#[tokio::test]
async fn a_child_is_settled_behind_locked_ones_and_beside_a_large_family() {
    let db = fresh().await;
    let parents = db.enqueue_many([json!({}), json!({})]).await;
    load(&db, BACKLOG, &format!(r#"'{{"depends_on": [{}]}}'"#, parents[0])).await;
    let only_child = db.enqueue(json!({"depends_on": [parents[1]]})).await;
    let application = db.begin().await;
    application.execute("select from slotwise.deferred_item order by job_id limit 30 for update").await;
    db.call("cancel_jobs", json!({"state": "queued"})).await;
    shrink_budget(&db, "0").await;

    db.execute(format!("select slotwise._settle_dependencies(array{parents:?})")).await;
    assert_eq!(db.state(only_child).await, "cancelled");
    db.round().await;
    assert_eq!(db.count("blocked").await, 30);
}

#[tokio::test]
async fn a_family_that_is_all_locked_is_not_read_whole() {
    let db = fresh().await;
    let parent = db.enqueue(json!({})).await;
    load(&db, BACKLOG, &format!(r#"'{{"depends_on": [{parent}]}}'"#)).await;
    db.call("cancel", json!({"job_id": parent})).await;
    shrink_budget(&db, "0").await;
    let application = db.begin().await;
    application.execute("select from slotwise.deferred_item for update").await;

    let settle = format!("select * from slotwise._settle_dependencies(array[{parent}])");
    let (settled, reads) = with_reads(&db.connect().await, settle).await;
    assert_eq!(settled, json!({"changed": false, "left_over": [parent]}));
    assert!(reads.iter().all(|(_, rows)| *rows < i64::from(BACKLOG)), "{reads:?}");
}

#[tokio::test]
async fn a_schedule_whose_firing_fails_hides_no_other() {
    let db = fresh().await;
    for name in ["broken", "sound"] {
        db.call("put_schedule", json!({"name": name, "cron": "* * * * * *", "job": {"kind": name}})).await;
    }
    db.execute("alter table slotwise.job add check (kind <> 'broken')").await;
    let _replica = replica(&db);
    eventually_eq(async || db.count("queued").await > 0, true).await;
}
