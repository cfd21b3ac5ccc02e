//! What is removed with time, and what is kept.

use super::*;
use crate::support::Signal;

/// The private tables that have rows.
const IN_USE: &str = "
    select relname from pg_class
    where relnamespace = 'slotwise'::regnamespace and relkind = 'r'
        and query_to_xml(format('select 1 from %s limit 1', oid::regclass), false, true, '')::text <> ''
    order by 1";

#[tokio::test]
async fn completed_and_unsuccessful_jobs_have_a_retention_each() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let ids = db.enqueue_many([json!({}), json!({}), json!({}), json!({"queue": "other", "delay": "1 day"})]).await;
    db.round().await;
    worker.complete_all().await;
    db.round().await;
    give_up(&worker).await;
    db.call("cancel_jobs", json!({})).await;
    configure_queue(&db, json!({"retention": "0"})).await;
    db.round().await;
    assert_eq!(states(&db, &ids).await, ["removed", "failed", "cancelled", "cancelled"]);

    db.call("pause_queue", json!({"queue": "default"})).await;
    assert!(operate(&db, "retry", ids[1]).await);
    configure_queue(&db, json!({"failed_retention": "0"})).await;
    db.round().await;
    assert_eq!(states(&db, &ids).await, ["removed", "queued", "removed", "cancelled"]);
    assert_eq!(db.column("select job_id from slotwise.attempts").await, [ids[1]]);
}

#[tokio::test]
async fn a_parent_stays_while_a_child_may_need_its_result() {
    let db = Db::new().await;
    configure_queue(&db, json!({"retention": "0"})).await;
    let worker = db.worker("a", json!({})).await;
    let parent = db.enqueue(json!({})).await;
    db.round().await;
    worker.complete_all().await;
    let application = db.begin().await;
    let child = application.enqueue(json!({"depends_on": [parent]})).await;
    db.round().await;
    application.commit().await;

    let due_again = "update slotwise.finished_batch set finished_at = now()";
    db.execute(due_again).await;
    db.round().await;
    assert_eq!(states(&db, &[parent, child]).await, ["completed", "running"]);
    worker.complete_all().await;
    db.execute(due_again).await;
    db.round().await;
    assert_eq!(states(&db, &[parent, child]).await, ["removed", "removed"]);
}

#[tokio::test]
async fn nothing_is_left_of_jobs_workers_and_bindings_that_are_long_gone() {
    let db = Db::new().await;
    configure_queue(&db, json!({"retention": "0", "failed_retention": "0", "rate_limit": 99})).await;
    db.round().await;
    let at_first = db.column(IN_USE).await;

    let worker = db.worker("a", json!({"slots": 9})).await;
    db.call("put_daemon", json!({"name": "warm", "kind": "task"})).await;
    let parent = db.enqueue(json!({"unique_key": "u", "sticky_key": "s", "gang": 2, "timeout": "1 hour"})).await;
    db.enqueue_many([json!({"depends_on": [parent]}), json!({"requires": "gpu"})]).await;
    db.round().await;
    db.call("cancel_jobs", json!({})).await;
    db.call("stop_daemon", json!({"name": "warm"})).await;
    worker.call("deregister_worker", json!({})).await;
    db.round().await;

    let two_days_later = async || {
        db.execute(
            "update slotwise.worker set ended_at = ended_at - interval '2 days';
             update slotwise.sticky_binding set needed_at = needed_at - interval '2 days';
             update slotwise.rate_grant set granted_at = granted_at - interval '2 days';
             update slotwise.queue_minute set minute = minute - interval '2 days';
             update slotwise.failure set failed_at = failed_at - interval '2 days';
             update slotwise.finished_batch set finished_at = now();
             update slotwise.epoch set marked_at = marked_at - interval '2 days'",
        )
        .await;
        db.column(IN_USE).await.into_iter().filter(|table| !at_first.contains(table)).collect::<Vec<_>>()
    };
    rounds_until(&db, two_days_later, Vec::<Value>::new()).await;
}

#[tokio::test]
async fn a_needed_binding_and_a_drain_outlast_any_time() {
    let db = Db::new().await;
    db.worker("a", json!({})).await;
    db.enqueue(json!({"sticky_key": "model", "sticky": "hard"})).await;
    db.round().await;
    for function in ["drain_worker", "evict_worker"] {
        db.call(function, json!({"name": "a"})).await;
    }
    db.execute(
        "update slotwise.worker set ended_at = now() - interval '1 year';
         update slotwise.sticky_binding set needed_at = now() - interval '1 year'",
    )
    .await;
    db.round().await;
    assert_eq!(db.value("select count(*) from slotwise.workers").await, 0);
    assert_eq!(db.value("select worker from slotwise.sticky_bindings").await, "a");
    assert_eq!(db.worker("a", json!({})).await.heartbeat().await["status"], "draining");
}

#[tokio::test]
async fn a_replica_that_died_is_forgotten() {
    let db = Db::new().await;
    let killed = db.spawn(&["scheduler"]);
    eventually_eq(async || db.value("select count(*) from slotwise.schedulers").await, 1).await;
    killed.stop(Signal::SIGKILL).await;
    let an_hour_later = async || {
        db.execute("update slotwise.scheduler set last_seen = now() - interval '1 hour'").await;
        db.column("select name from slotwise.schedulers").await
    };
    rounds_until(&db, an_hour_later, ["once"]).await;
}
