//! Receiving assignments and reporting on them.

use super::*;
use crate::support::soon;

/// The seconds from the end of the job's latest attempt until its next is due.
async fn back_off(db: &Db, job: i64) -> f64 {
    let sql = format!(
        "select extract(epoch from run_at - (select max(finished_at) from slotwise.attempts where job_id = id))
         from slotwise.jobs where id = {job}"
    );
    db.value(sql).await.as_f64().unwrap()
}

fn assignments(held: &[Value]) -> Vec<Value> {
    held.iter().map(|row| row["assignment"].clone()).collect()
}

#[tokio::test]
async fn receive_only_reads_and_pages_by_assignment() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 3})).await;
    let ids = db.enqueue_many(vec![json!({"payload": [1], "metadata": {"trace": 2}, "max_attempts": 3}); 3]).await;
    db.round().await;
    let all = db.call_rows("receive", json!({"worker": worker.id})).await;
    let expected = json!({
        "assignment": all[0]["assignment"], "job_id": ids[0], "attempt": 1, "attempts_left": 2, "queue": "default",
        "kind": "task", "payload": [1], "metadata": {"trace": 2}, "deadline": null, "devices": {}, "shares": {},
        "member": null, "peers": null, "batch": null, "after_batch": null,
    });
    assert_eq!(all[0], expected);
    assert_eq!(worker.call("receive", json!({"after": all[0]["assignment"], "max_count": 1})).await, all[1]);
    assert_eq!(db.call_rows("receive", json!({"worker": worker.id})).await, all);
}

#[tokio::test]
async fn only_the_holder_of_an_open_assignment_can_report_and_only_once() {
    let db = Db::new().await;
    let (holder, other) = (db.worker("a", json!({})).await, db.worker("b", json!({})).await);
    let job = db.enqueue(json!({})).await;
    db.round().await;
    let held = holder.only_held().await;
    let is_refused = async |worker: &SqlWorker| {
        !(worker.complete(&held).await
            || worker.fail(&held, "late").await
            || worker.report("release", &held, json!({"backpressure": true})).await)
    };
    assert!(is_refused(&other).await);
    assert!(holder.report("complete", &held, json!({"result": {"answer": 42}})).await);
    assert!(is_refused(&holder).await);

    let row = db.job(job).await;
    assert_eq!(json!([row["state"], row["result"], row["worker"]]), json!(["completed", {"answer": 42}, "a"]));
    assert_eq!(db.outcomes(job).await, ["completed"]);
    assert_eq!(db.column("select status from slotwise.workers").await, ["idle", "idle"]);
}

#[tokio::test]
async fn reports_in_a_list_pair_by_position_and_return_what_they_accepted() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 5})).await;
    let ids = db.enqueue_many(vec![json!({"max_attempts": 1}); 5]).await;
    db.round().await;
    let n = assignments(&worker.held().await);
    let report = async |function, arguments| {
        let mut accepted = db.call_rows(function, merged(json!({"worker": worker.id}), arguments)).await;
        accepted.sort_by_key(Value::as_i64);
        accepted
    };
    let uneven = json!({"worker": worker.id, "assignments": n, "results": [1]});
    db.refuses_call("complete_many", uneven).await.is(BAD_ARGUMENT, "results");

    assert_eq!(report("complete_many", json!({"assignments": [n[1], -1, n[0]], "results": [1, 9, 0]})).await, n[..2]);
    let failures = json!({"assignments": [n[3], n[0], n[2]], "errors": ["three", "late", "two"]});
    assert_eq!(report("fail_many", failures).await, n[2..4]);
    assert_eq!(report("release_many", json!({"assignments": [n[3], n[4], n[4]]})).await, n[4..]);

    assert_eq!(states(&db, &ids).await, ["completed", "completed", "failed", "failed", "queued"]);
    let said = db.column("select coalesce(result::text, error, '-') from slotwise.jobs order by id").await;
    assert_eq!(said, ["0", "1", "two", "three", "-"]);
    let row = worker.row().await;
    assert_eq!(json!([row["completed"], row["failed"], row["free_slots"]]), json!([2, 2, 5]));
}

#[tokio::test]
async fn a_job_fails_after_its_last_attempt_and_a_release_is_not_one() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let job = db.enqueue(eager(json!({"max_attempts": 2}))).await;
    for (attempt, left, function, arguments) in [
        (1, 1, "fail", json!({"error": "first"})),
        (2, 0, "release", json!({})),
        (3, 0, "fail", json!({"error": "last"})),
    ] {
        db.round().await;
        let held = worker.only_held().await;
        assert_eq!(json!([held["attempt"], held["attempts_left"]]), json!([attempt, left]));
        assert!(worker.report(function, &held, arguments).await);
    }
    let row = db.job(job).await;
    assert_eq!(json!([row["state"], row["error"], row["attempt"]]), json!(["failed", "last", 3]));
    assert_eq!(db.outcomes(job).await, ["failed", "released", "failed"]);
}

#[tokio::test]
async fn the_back_off_doubles_up_to_its_maximum() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let job = db.enqueue(json!({"retry_delay": "10 ms", "retry_max_delay": "60 ms"})).await;
    for expected in [0.010..=0.012, 0.020..=0.024, 0.040..=0.048, 0.054..=0.060] {
        rounds_until(&db, async || db.state(job).await, "running").await;
        assert!(worker.fail(&worker.only_held().await, "again").await);
        let delay = back_off(&db, job).await;
        assert!(expected.contains(&delay), "{delay} s is outside {expected:?}");
    }
}

#[tokio::test]
async fn only_a_jobs_first_lost_attempt_retries_at_once() {
    let db = Db::new().await;
    let job = db.enqueue(json!({"retry_delay": "10 minutes"})).await;
    for state in ["queued", "scheduled"] {
        let worker = db.worker("a", json!({})).await;
        db.round().await;
        worker.call("deregister_worker", json!({})).await;
        db.round().await;
        assert_eq!(db.state(job).await, state);
    }
    assert_eq!(db.outcomes(job).await, ["lost", "lost"]);
}

#[tokio::test]
async fn a_release_can_put_the_job_off_and_pause_the_worker_for_a_while() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let ids = db.enqueue_many(vec![json!({}); 2]).await;
    let _replica = replica(&db);
    let held = next_held(&worker).await;
    assert!(worker.report("release", &held, json!({"delay": "1 hour", "backpressure": true})).await);
    assert_eq!(db.state(ids[0]).await, "scheduled");
    assert_eq!(back_off(&db, ids[0]).await, 3600.0);

    assert_eq!(next_held(&worker).await["job_id"], ids[1]);
    let paused = "select max(assigned_at) - max(finished_at) >= '5 seconds' from slotwise.attempts";
    assert_eq!(db.value(paused).await, true);
}

#[tokio::test]
async fn finishing_another_job_ends_the_pause_of_backpressure() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 4})).await;
    db.enqueue_many(vec![json!({}); 4]).await;
    db.round().await;
    let held = worker.held().await;
    for (pair, (function, arguments)) in held.chunks(2).zip([("complete", json!({})), ("fail", json!({"error": "no"}))])
    {
        assert!(worker.report("release", &pair[0], json!({"backpressure": true})).await);
        // So that time cannot be what ends it.
        db.execute("update slotwise.backpressure set until = 'infinity'").await;
        assert_eq!(worker.row().await["status"], "paused");
        assert!(worker.report(function, &pair[1], arguments).await);
        assert_ne!(worker.row().await["status"], "paused", "after {function}");
    }
}

#[tokio::test]
async fn a_long_error_is_cut_between_characters() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let job = db.enqueue(json!({})).await;
    db.round().await;
    assert!(worker.fail(&worker.only_held().await, &"€".repeat(100_000)).await);
    assert_eq!(db.job(job).await["error"], "€".repeat(16_384 / 3));
}

#[tokio::test]
async fn counters_stay_the_same_when_the_feed_is_folded() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 3})).await;
    db.enqueue_many(vec![json!({"max_attempts": 1}); 3]).await;
    db.round().await;
    assert!(worker.fail(&worker.held().await[0], "boom").await);
    worker.complete_all().await;
    let throughput = async || {
        db.execute("update slotwise.epoch set marked_at = marked_at - interval '1 minute'").await;
        db.value("select array[sum(started), sum(completed), sum(failed)] from slotwise.throughput").await
    };
    rounds_until(&db, throughput, json!([3, 2, 1])).await;
    assert_eq!(db.value("select array[completed, failed] from slotwise.workers").await, json!([2, 1]));
}

#[tokio::test]
async fn assignments_and_stops_are_announced_on_the_workers_channel() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let mut listener = sqlx::postgres::PgListener::connect(&db.url).await.unwrap();
    listener.listen(&format!("slotwise_{}", worker.id.as_str().unwrap())).await.unwrap();
    let job = db.enqueue(json!({})).await;
    db.round().await;
    operate(&db, "cancel", job).await;
    for about in ["assignments", "stop"] {
        assert_eq!(soon(listener.recv()).await.unwrap().payload(), about);
    }
}
