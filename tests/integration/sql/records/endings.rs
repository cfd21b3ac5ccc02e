//! Why a job was stopped, and how its command exited.

use super::*;

#[tokio::test]
async fn a_stop_has_its_reason_until_it_is_reported() {
    let db = Db::new().await;
    let (_, worker, overdue) = running(&db, json!({"timeout": "1 ms"})).await;
    let jobs = db.enqueue_many([json!({}), json!({})]).await;
    db.round().await;
    operate(&db, "cancel", jobs[0]).await;
    let stops = async || db.call_rows("stops", json!({"worker": worker.id})).await;
    let cancelled = json!({"assignment": worker.held().await[1]["assignment"], "reason": "cancelled"});
    assert_eq!(stops().await, [json!({"assignment": overdue["assignment"], "reason": "timed_out"}), cancelled.clone()]);
    worker.complete(&overdue).await;
    assert_eq!(stops().await, [cancelled]);
}

#[tokio::test]
async fn a_request_to_cancel_shows_however_the_job_ends_until_a_retry_by_hand() {
    let db = Db::new().await;
    let viewer = Sql::connect(&db.url_with_access("viewer", "viewer").await).await;
    let requested = async || viewer.column("select cancel_requested from slotwise.jobs order by id").await;
    let (completes, worker, held) = running(&db, json!({})).await;
    let (fails, waits) = (db.enqueue(json!({})).await, db.enqueue(json!({"delay": "1 day"})).await);
    let child = db.enqueue(json!({"depends_on": [waits]})).await;
    db.round().await;
    assert_eq!(requested().await, [false; 4]);
    for job in [completes, fails, waits] {
        operate(&db, "cancel", job).await;
    }
    assert_eq!(requested().await, [true, true, true, false]);

    worker.complete(&held).await;
    obey_stops(&worker).await;
    db.round().await;
    assert_eq!(states(&db, &[completes, child]).await, ["completed", "cancelled"]);
    assert_eq!(db.value("select count(*) from slotwise.cancellation").await, 0);
    assert_eq!(requested().await, [true, true, true, false]);
    db.call("retry_jobs", json!({})).await;
    assert_eq!(requested().await, [true, false, false, false]);
}

#[tokio::test]
async fn only_an_accepted_report_records_an_exit_status() {
    let db = Db::new().await;
    let (job, worker, first) = running(&db, json!({})).await;
    for (report, arguments) in [
        ("release", json!({"exit_status": 143})),
        ("fail", json!({"error": "no command"})),
        ("fail", json!({"error": "no", "exit_status": 3})),
        ("complete", json!({"exit_status": 0})),
    ] {
        assert!(worker.report(report, &worker.only_held().await, arguments).await);
        db.round().await;
    }
    assert!(!worker.report("complete", &first, json!({"exit_status": 9})).await);
    let statuses = db.column("select exit_status from slotwise.attempts order by attempt").await;
    assert_eq!(json!([statuses, db.job(job).await["exit_status"]]), json!([[143, null, 3, 0], 0]));
}

#[tokio::test]
async fn a_gang_has_the_first_exit_status_that_is_not_zero() {
    let db = Db::new().await;
    let (gang, worker, first) = running(&db, json!({"gang": 4, "max_attempts": 1})).await;
    let held = worker.held().await;
    worker.report("complete", &first, json!({"exit_status": 0})).await;
    worker.report("fail", &held[3], json!({"error": "no", "exit_status": 7})).await;
    let rest = json!({"worker": worker.id, "assignments": [held[1]["assignment"], held[2]["assignment"]]});
    let too_few = merged(rest.clone(), json!({"exit_statuses": [1]}));
    db.refuses_call("release_many", too_few).await.is(BAD_ARGUMENT, "exit_statuses");
    db.call_rows("release_many", merged(rest, json!({"exit_statuses": [null, 1]}))).await;
    db.round().await;
    let statuses = db.column("select exit_status from slotwise.attempts order by member").await;
    assert_eq!(json!([statuses, db.job(gang).await["exit_status"]]), json!([[0, null, 1, 7], 7]));
}
