//! A job never runs without its parents' results, whatever was retried or removed.

use super::*;

/// Parents go in a queue whose retention has always passed.
async fn with_short_lived_parents() -> (Db, SqlWorker) {
    let db = Db::new().await;
    configure_queue(&db, json!({"queue": "parents", "retention": "0", "failed_retention": "0"})).await;
    let worker = db.worker("a", json!({})).await;
    (db, worker)
}

async fn family(db: &Db) -> [i64; 2] {
    let parent = db.enqueue(json!({"queue": "parents"})).await;
    let child = db.enqueue(json!({"depends_on": [parent]})).await;
    db.round().await;
    [parent, child]
}

/// Has retention look at every parent that it has put off.
async fn an_hour_passes(db: &Db) {
    db.execute("update slotwise.finished_batch set finished_at = finished_at - interval '1 hour'").await;
    db.round().await;
}

async fn explain_retry(db: &Db, job: i64) -> Value {
    db.call("explain_retry", json!({"job_id": job})).await
}

#[tokio::test]
async fn a_failed_parent_stays_for_its_cancelled_child_and_is_retried_first() {
    let (db, worker) = with_short_lived_parents().await;
    let [parent, child] = family(&db).await;
    give_up(&worker).await;
    db.round().await;
    an_hour_passes(&db).await;
    assert_eq!(states(&db, &[parent, child]).await, ["failed", "cancelled"]);

    assert!(!operate(&db, "retry", child).await);
    assert_eq!(db.call("retry_jobs", json!({"state": "cancelled"})).await, 0);
    let refusal = db.slotwise(&["retry", &child.to_string()]).fails().await;
    assert!(refusal.contains(&format!("job {parent}, which it depends on, ended failed")), "{refusal}");

    assert_eq!(explain_retry(&db, parent).await, Value::Null);
    assert_eq!(db.run(&["retry", &child.to_string(), &parent.to_string()]).await.stdout, "Retried 2 jobs.\n");
    for job in [parent, child] {
        db.round().await;
        assert_eq!(worker.complete_all().await, [job]);
    }
}

#[tokio::test]
async fn a_retried_child_has_the_result_of_a_parent_whose_retention_has_passed() {
    let (db, worker) = with_short_lived_parents().await;
    let [parent, child] = family(&db).await;
    assert!(worker.report("complete", &worker.only_held().await, json!({"result": 42})).await);
    db.round().await;
    give_up(&worker).await;
    an_hour_passes(&db).await;

    assert!(operate(&db, "retry", child).await);
    an_hour_passes(&db).await;
    assert_eq!(db.call("parent_results", json!({"job_id": child})).await, json!({"parent": parent, "result": 42}));
    assert_eq!(worker.complete_all().await, [child]);
    an_hour_passes(&db).await;
    assert_eq!(states(&db, &[parent, child]).await, ["removed", "completed"]);
}

#[tokio::test]
async fn a_kept_parent_is_looked_at_rarely_and_goes_with_its_last_child() {
    let (db, _worker) = with_short_lived_parents().await;
    let parent = db.enqueue(json!({"queue": "parents"})).await;
    let children = db.enqueue_many(["one", "two"].map(|queue| json!({"queue": queue, "depends_on": [parent]}))).await;
    db.call("cancel_jobs", json!({})).await;
    db.execute("update slotwise.history set finished_at = finished_at - interval '1 day'").await;
    let looks = "select finished_at between now() + interval '50 minutes' and now() + interval '1 hour'
        from slotwise.finished_batch where queue = 'parents'";

    configure_queue(&db, json!({"queue": "one", "failed_retention": "0"})).await;
    db.round().await;
    assert_eq!(states(&db, &[parent, children[0]]).await, ["cancelled", "removed"]);
    assert_eq!(db.column(looks).await, [true]);

    configure_queue(&db, json!({"queue": "two", "failed_retention": "0"})).await;
    db.round().await;
    assert_eq!(states(&db, &[parent, children[1]]).await, ["removed", "removed"]);
}

#[tokio::test]
async fn an_unsuccessful_chain_is_removed_from_its_end_without_a_pause() {
    let db = Db::new().await;
    operate(&db, "cancel", chain(&db, 100).await).await;
    db.round().await;
    assert_eq!(db.call("retry_jobs", json!({})).await, 100);
    db.call("cancel_jobs", json!({})).await;
    configure_queue(&db, json!({"failed_retention": "0"})).await;
    db.round().await;
    for table in ["job", "dependency", "retried_job"] {
        assert_eq!(db.value(format!("select count(*) from slotwise.{table}")).await, 0, "{table}");
    }
}

#[tokio::test]
async fn a_bulk_retry_leaves_the_descendants_of_a_job_whose_key_is_held() {
    let db = Db::new().await;
    let parent = db.enqueue(json!({"unique_key": "z"})).await;
    let child = db.enqueue(json!({"unique_key": "a", "depends_on": [parent]})).await;
    let grandchild = db.enqueue(json!({"depends_on": [child]})).await;
    db.call("cancel_jobs", json!({})).await;
    let rival = db.enqueue(json!({"unique_key": "z", "queue": "other"})).await;
    assert_eq!(db.call("retry_jobs", json!({})).await, 0);
    assert_eq!(
        explain_retry(&db, parent).await,
        format!("job {parent} could not run: job {rival} holds its unique key")
    );

    operate(&db, "cancel", rival).await;
    assert_eq!(db.call("retry_jobs", json!({"queue": "default"})).await, 3);
    assert_eq!(states(&db, &[parent, child, grandchild]).await, ["queued", "blocked", "blocked"]);
}
