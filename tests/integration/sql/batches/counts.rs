//! Counting, listing and changing the jobs of a batch.

use super::*;

#[tokio::test]
async fn the_counts_follow_every_state_with_and_without_a_scheduler() {
    let (db, worker) = with_worker().await;
    let jobs = members(&db, 4).await;
    let others = [
        json!({"gang": 2}),
        json!({"delay": "1 day"}),
        json!({"depends_on": [jobs[3]]}),
        json!({"queue": "other", "requires": "nothing", "schedule_timeout": "0"}),
    ];
    let others = db.enqueue_many(others.map(|job| merged(job, json!({"batch": "b"})))).await;
    db.enqueue_many([json!({}), json!({"batch": "c"})]).await;
    assert_shows(&batch(&db).await, &json!({"name": "b", "total": 8, "waiting": 8, "finished_at": null}));

    end(&db, &worker, jobs[0], "completed").await;
    end(&db, &worker, jobs[1], "failed").await;
    assert!(operate(&db, "cancel", others[1]).await);
    let each =
        json!({"total": 8, "waiting": 1, "running": 3, "completed": 1, "failed": 1, "cancelled": 1, "expired": 1});
    assert_shows(&batch(&db).await, &each);
    assert_counts_match_jobs(&db).await;

    for _ in 0..2 {
        worker.complete_all().await;
        assert_counts_match_jobs(&db).await;
        db.round().await;
    }
    assert!(batch(&db).await["finished_at"].is_string());
    assert_eq!(db.call("retry_jobs", json!({"batch": "b"})).await, 3);
    assert_shows(&batch(&db).await, &json!({"waiting": 3, "completed": 5, "finished_at": null}));
    assert_counts_match_jobs(&db).await;
}

#[tokio::test]
async fn a_name_that_is_used_again_adds_to_the_batch() {
    let (db, worker) = with_worker().await;
    end(&db, &worker, members(&db, 1).await[0], "completed").await;
    db.enqueue(json!({"batch": "b"})).await;
    assert_shows(&batch(&db).await, &json!({"total": 2, "completed": 1, "waiting": 1, "finished_at": null}));
}

#[tokio::test]
async fn a_job_that_joins_a_key_joins_no_batch() {
    let db = Db::new().await;
    let holder = db.enqueue(json!({"unique_key": "k"})).await;
    assert_eq!(db.enqueue(json!({"unique_key": "k", "batch": "b", "after_batch": "c"})).await, holder);
    let job = |key, batch| json!({"unique_key": key, "batch": batch});
    db.enqueue_many([job("k", "b"), job("l", "b"), job("l", "c"), job("m", "c")]).await;
    assert_shows(&db.job(holder).await, &json!({"state": "queued", "batch": null, "after_batch": null}));
    assert_eq!(db.column("select unique_key || batch from slotwise.jobs where id > 1 order by id").await, ["lb", "mc"]);
    assert_counts_match_jobs(&db).await;
}

#[tokio::test]
async fn a_worker_receives_the_names_of_each_job() {
    let (db, worker) = with_worker().await;
    let jobs = [(None, None), (Some("b"), None), (None, Some("c")), (Some("d"), Some("e"))];
    let jobs = jobs.map(|(batch, after)| json!({"batch": batch, "after_batch": after}));
    db.enqueue_many(jobs.clone()).await;
    db.round().await;
    let held = worker.held().await;
    for (id, names) in (1..).zip(&jobs) {
        assert_shows(held.iter().find(|held| held["job_id"] == id).unwrap(), names);
    }
}

#[tokio::test]
async fn the_batch_is_no_part_of_the_class() {
    let db = Db::new().await;
    db.enqueue_many([json!({}), json!({"batch": "b"}), json!({"batch": "c", "after_batch": "b"})]).await;
    assert_eq!(db.value("select count(distinct class) from slotwise.job").await, 1);
}

/// 300 jobs, of which two in three are members, stored by statements whose ids interleave.
async fn interleaved(db: &Db) -> Vec<i64> {
    load(db, 300, "jsonb_build_object('batch', case when n % 3 = 0 then 'c' else 'b' end, 'priority', n % 7)").await;
    (1..=300).filter(|id| id % 3 != 0).collect()
}

#[tokio::test]
async fn results_come_by_id_in_pages_of_any_size() {
    let db = Db::new().await;
    let jobs = interleaved(&db).await;
    for size in [1, 7, 64, 1000] {
        let mut listed = Vec::<i64>::new();
        loop {
            let arguments = json!({"batch": "b", "after": listed.last(), "max_count": size});
            let page = db.call_rows("batch_results", arguments).await;
            assert_eq!(page.len(), size.min(jobs.len() - listed.len()));
            listed.extend(page.iter().map(|row| row["job_id"].as_i64().unwrap()));
            if page.is_empty() {
                break;
            }
        }
        assert_eq!(listed, jobs);
    }
}

#[tokio::test]
async fn results_are_of_every_job_finished_or_not() {
    let (db, worker) = with_worker().await;
    let jobs = members(&db, 3).await;
    end(&db, &worker, jobs[0], "completed").await;
    end(&db, &worker, jobs[1], "failed").await;
    let row = |id, state, result: Value, error: Value| json!({"job_id": id, "state": state, "result": result, "error": error});
    assert_eq!(
        db.call_rows("batch_results", json!({"batch": "b"})).await,
        [
            row(1, "completed", json!(-1), Value::Null),
            row(2, "failed", Value::Null, json!("hopeless")),
            row(3, "running", Value::Null, Value::Null)
        ]
    );
}

#[tokio::test]
async fn cancelling_a_batch_ends_its_waiting_jobs_and_stops_its_running_ones() {
    let (db, worker) = with_worker().await;
    let mut jobs = members(&db, 2).await;
    end(&db, &worker, jobs[0], "completed").await;
    jobs.extend(db.enqueue_many([json!({"batch": "b"}), json!({"batch": "c"}), json!({})]).await);
    let waiters = waiters(&db, json!({"after_batch": "b"})).await;

    assert_eq!(db.call("cancel_batch", json!({"name": "b"})).await, 2);
    assert_eq!(states(&db, &jobs).await, ["completed", "running", "cancelled", "queued", "queued"]);
    db.round().await;
    assert_eq!(states(&db, &waiters).await, ["cancelled", "blocked", "blocked"]);
    assert_eq!(obey_stops(&worker).await, 1);
    db.round().await;
    assert_eq!(states(&db, &waiters).await, ["cancelled", "running", "running"]);
    assert_eq!(db.call("cancel_batch", json!({"name": "b"})).await, 0);
}

async fn found(db: &Db, filters: Value) -> Vec<i64> {
    db.call_rows("find_jobs", filters).await.iter().map(|job| job["id"].as_i64().unwrap()).collect()
}

#[tokio::test]
async fn the_batch_is_a_filter_beside_the_others() {
    let db = Db::new().await;
    let mut jobs = interleaved(&db).await;
    jobs.reverse();
    assert_eq!(found(&db, json!({"batch": "b"})).await, jobs[..50]);
    assert_eq!(found(&db, json!({"batch": "b", "before": jobs[49], "max_count": 999})).await, jobs[50..]);
    assert_eq!(found(&db, json!({"batch": "b", "queue": "other"})).await, NO_JOBS);
    assert_eq!(found(&db, json!({"batch": "unknown"})).await, NO_JOBS);

    assert_eq!(db.call("cancel_jobs", json!({"batch": "b", "max_count": 70})).await, 70);
    assert_eq!(found(&db, json!({"batch": "b", "state": "queued", "max_count": 2})).await, jobs[70..72]);
    assert_eq!(db.call("update_jobs", json!({"batch": "b", "changes": {"queue": "other"}})).await, 130);
    assert_eq!(db.call("retry_jobs", json!({"batch": "c"})).await, 0);
    assert_eq!(db.call("retry_jobs", json!({"batch": "b"})).await, 70);
    assert_eq!(db.call("cancel_jobs", json!({"batch": "b", "queue": "other"})).await, 130);
    assert_counts_match_jobs(&db).await;
}

#[tokio::test]
async fn a_large_batch_is_searched_by_state_with_the_same_answers() {
    let db = Db::new().await;
    load(&db, 10_200, "jsonb_build_object('batch', case when n % 100 = 0 then 'c' else 'b' end)").await;
    for job in [1, 99, 100, 5001] {
        assert!(operate(&db, "cancel", job).await);
    }
    assert_eq!(found(&db, json!({"batch": "b", "state": "cancelled"})).await, [5001, 99, 1]);
    assert_eq!(found(&db, json!({"batch": "b", "state": "queued", "before": 102, "max_count": 2})).await, [101, 98]);
    assert_eq!(db.call("retry_jobs", json!({"batch": "b", "kind": "other"})).await, 0);
    assert_eq!(db.call("cancel_batch", json!({"name": "b"})).await, 10_200 - 102 - 3);
    assert_counts_match_jobs(&db).await;
}

#[tokio::test]
async fn jobs_are_found_by_when_they_finished() {
    let db = Db::new().await;
    let jobs = members(&db, 4).await;
    let mut ends = Vec::new();
    for &job in &jobs[..3] {
        assert!(operate(&db, "cancel", job).await);
        ends.push(db.job(job).await["finished_at"].take());
    }
    for other in [json!({}), json!({"batch": "b"}), json!({"state": "cancelled"})] {
        let found = async |filters| found(&db, merged(other.clone(), filters)).await;
        assert_eq!(found(json!({"finished_after": ends[0]})).await, [3, 2]);
        assert_eq!(found(json!({"finished_before": ends[2]})).await, [2, 1]);
        assert_eq!(found(json!({"finished_after": ends[0], "finished_before": ends[2]})).await, [2]);
    }
    assert_eq!(db.call("cancel_jobs", json!({"finished_before": "infinity"})).await, 0);
    assert_eq!(db.call("retry_jobs", json!({"finished_after": ends[1]})).await, 1);
    assert_eq!(states(&db, &jobs).await, ["cancelled", "cancelled", "queued", "queued"]);
}

#[tokio::test]
async fn the_counts_are_of_the_retained_jobs_and_nothing_outlasts_the_last() {
    let (db, worker) = with_worker().await;
    let jobs = members(&db, 3).await;
    for (job, state) in [(jobs[1], "failed"), (jobs[0], "completed"), (jobs[2], "completed")] {
        end(&db, &worker, job, state).await;
    }
    configure_queue(&db, json!({"retention": "0"})).await;
    db.round().await;
    assert_shows(&batch(&db).await, &json!({"total": 1, "completed": 0, "failed": 1}));
    assert_counts_match_jobs(&db).await;

    assert!(operate(&db, "cancel", db.enqueue(json!({"after_batch": "other"})).await).await);
    configure_queue(&db, json!({"failed_retention": "0"})).await;
    db.round().await;
    db.refuses_call("batch", json!({"name": "b"})).await.is(UNKNOWN, "retention");
    for table in ["batch_member", "batch_change", "batch_count", "waiter"] {
        assert_eq!(db.value(format!("select count(*) from slotwise.{table}")).await, 0, "{table}");
    }
}
