//! Unique keys, until the job has finished and until it has started.

use super::*;

fn until_finished() -> Value {
    eager(json!({"unique_key": "report"}))
}

fn until_started() -> Value {
    json!({"unique_key": "report", "unique_until": "started"})
}

#[tokio::test]
async fn a_key_is_held_through_retries_and_freed_by_any_end() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let first = db.enqueue(until_finished()).await;
    assert_ne!(db.enqueue(json!({"unique_key": "report", "kind": "another"})).await, first);
    db.round().await;
    assert_eq!(db.enqueue(until_finished()).await, first);
    assert!(worker.fail(&worker.only_held().await, "once").await);
    assert_eq!(db.enqueue(until_finished()).await, first);

    db.round().await;
    give_up(&worker).await;
    let second = db.enqueue(until_finished()).await;
    assert!(second > first);
    assert!(!operate(&db, "retry", first).await);
    assert!(operate(&db, "cancel", second).await);
    assert!(operate(&db, "retry", first).await);
    assert_eq!(db.enqueue(until_finished()).await, first);
}

#[tokio::test]
async fn a_list_says_which_jobs_it_created() {
    let db = Db::new().await;
    let old = db.enqueue(json!({"kind": "k", "unique_key": "old"})).await;
    let jobs = json!([
        {"kind": "k", "unique_key": "new", "payload": 1, "priority": 9},
        {"kind": "k", "unique_key": "old"},
        {"kind": "k"},
        {"kind": "k", "unique_key": "new", "payload": 2},
    ]);
    let rows = db.call_rows("enqueue_many", json!({"jobs": jobs})).await;
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row["created"] == true)), [true, false, true, false]);
    assert_eq!(json!([rows[1]["id"], rows[3]["id"]]), json!([old, rows[0]["id"]]));
    assert_eq!(db.value("select payload from slotwise.jobs where unique_key = 'new'").await, 1);
}

#[tokio::test]
async fn a_second_claim_waits_to_see_whether_the_first_commits() {
    let db = Db::new().await;
    for ending in ["commit", "rollback", "commit"] {
        let first = db.begin().await;
        let claimed = first.enqueue(until_finished()).await;
        let (got, ()) = tokio::join!(db.enqueue(until_finished()), async {
            someone_waits(&db).await;
            first.execute(ending).await;
        });
        assert_eq!(got == claimed, ending == "commit");
        assert_eq!(db.call("cancel_jobs", json!({})).await, 1);
    }
}

#[tokio::test]
async fn a_key_held_until_started_is_free_once_the_job_is_assigned() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let first = db.enqueue(until_started()).await;
    assert_eq!(db.enqueue(until_started()).await, first);
    db.round().await;
    let second = db.enqueue(until_started()).await;
    assert!(second > first);
    assert!(worker.report("release", &worker.only_held().await, json!({})).await);
    assert_eq!(db.enqueue(until_started()).await, second);
}

#[tokio::test]
async fn a_joined_job_starts_only_after_the_joining_transactions_and_holds_up_no_other() {
    let db = Db::new().await;
    let joined = db.enqueue(until_started()).await;
    let (one, another) = (db.begin().await, db.begin().await);
    assert_eq!([one.enqueue(until_started()).await, another.enqueue(until_started()).await], [joined; 2]);
    let worker = db.worker("a", json!({})).await;
    let _replica = replica(&db);
    for joiner in [one, another] {
        let behind = db.enqueue(json!({})).await;
        let held = next_held(&worker).await;
        assert_eq!(held["job_id"], behind);
        assert!(worker.complete(&held).await);
        joiner.rollback().await;
    }
    assert_eq!(next_held(&worker).await["job_id"], joined);
}

#[tokio::test]
async fn a_bulk_retry_brings_back_one_job_for_each_key() {
    let db = Db::new().await;
    for job in [until_finished(), merged(until_started(), json!({"kind": "another"}))] {
        for _ in 0..2 {
            operate(&db, "cancel", db.enqueue(job.clone()).await).await;
        }
    }
    assert_eq!(db.call("retry_jobs", json!({})).await, 2);
    assert_eq!(
        db.column("select kind from slotwise.jobs where state = 'queued' order by id").await,
        ["task", "another"]
    );
}
