//! When a job with `after_batch` or `run_if` runs.

use super::*;

const ALL_BLOCKED: [&str; 3] = ["blocked"; 3];
const AFTER_SUCCESS: [&str; 3] = ["running", "running", "cancelled"];
const AFTER_FAILURE: [&str; 3] = ["cancelled", "running", "running"];

/// Two jobs, and waiters for them: as a batch, as parents, and as one of each in both orders.
async fn each_way_to_wait(check: impl AsyncFn(&Db, &SqlWorker, [i64; 2], Vec<i64>)) {
    for batches in [[Some("b"), Some("b")], [None, None], [Some("b"), None], [None, Some("b")]] {
        let (db, worker) = with_worker().await;
        let jobs = db.enqueue_many(batches.map(|batch| json!({"batch": batch}))).await;
        let parents = Vec::from_iter((0..2).filter(|&n| batches[n].is_none()).map(|n| jobs[n]));
        let waiters = waiters(&db, json!({"after_batch": batches[0].or(batches[1]), "depends_on": parents})).await;
        check(&db, &worker, [jobs[0], jobs[1]], waiters).await;
    }
}

#[tokio::test]
async fn all_complete() {
    each_way_to_wait(async |db, worker, jobs, waiters| {
        end(db, worker, jobs[0], "completed").await;
        assert_eq!(states(db, &waiters).await, ALL_BLOCKED);
        end(db, worker, jobs[1], "completed").await;
        assert_eq!(states(db, &waiters).await, AFTER_SUCCESS);

        let error = "its run_if is \"failed\", and no job that it waits for has failed";
        assert_shows(&db.job(waiters[2]).await, &json!({"error": error, "cancel_requested": false}));
        assert!(!operate(db, "retry", waiters[2]).await);
        assert!(db.call("explain_retry", json!({"job_id": waiters[2]})).await.as_str().unwrap().ends_with(error));
    })
    .await;
}

#[tokio::test]
async fn the_first_failure_cancels_only_the_waiter_that_needs_all_to_complete() {
    each_way_to_wait(async |db, worker, jobs, waiters| {
        end(db, worker, jobs[0], "failed").await;
        assert_eq!(states(db, &waiters).await, ["cancelled", "blocked", "blocked"]);
        end(db, worker, jobs[1], "completed").await;
        assert_eq!(states(db, &waiters).await, AFTER_FAILURE);

        assert!(!operate(db, "retry", waiters[0]).await);
        for waiter in [waiters[1], waiters[2]] {
            end(db, worker, waiter, "failed").await;
            assert!(operate(db, "retry", waiter).await);
        }
        db.round().await;
        assert_eq!(states(db, &waiters).await, AFTER_FAILURE);
    })
    .await;
}

#[tokio::test]
async fn a_failure_that_is_retried_counts_by_its_new_end() {
    each_way_to_wait(async |db, worker, jobs, waiters| {
        end(db, worker, jobs[0], "failed").await;
        assert_eq!(db.call("retry_jobs", json!({})).await, 2);
        end(db, worker, jobs[1], "completed").await;
        assert_eq!(states(db, &waiters).await, ALL_BLOCKED);
        end(db, worker, jobs[0], "completed").await;
        assert_eq!(states(db, &waiters).await, AFTER_SUCCESS);
    })
    .await;
}

#[tokio::test]
async fn a_job_whose_parents_have_already_ended_is_judged_all_the_same() {
    let (db, worker) = with_worker().await;
    for (state, expected) in [("completed", AFTER_SUCCESS), ("failed", AFTER_FAILURE)] {
        let parent = db.enqueue(json!({})).await;
        end(&db, &worker, parent, state).await;
        let waiters = waiters(&db, json!({"depends_on": [parent]})).await;
        db.round().await;
        assert_eq!(states(&db, &waiters).await, expected);
    }
}

#[tokio::test]
async fn a_cancelled_or_expired_member_counts_as_failed() {
    let (db, _worker) = with_worker().await;
    assert!(operate(&db, "cancel", members(&db, 1).await[0]).await);
    db.enqueue(json!({"batch": "c", "requires": "nothing", "schedule_timeout": "0"})).await;
    for batch in ["b", "c"] {
        let waiters = waiters(&db, json!({"after_batch": batch})).await;
        db.round().await;
        assert_eq!(states(&db, &waiters).await, AFTER_FAILURE);
        let error = format!("batch \"{batch}\", which it waits for, has 1 job that failed, was cancelled or expired");
        assert_eq!(db.job(waiters[0]).await["error"], error);
        let obstacle = db.call("explain_retry", json!({"job_id": waiters[0]})).await;
        assert!(obstacle.as_str().unwrap().contains(&error), "{obstacle}");
    }
}

#[tokio::test]
async fn an_empty_batch_has_ended_and_a_waiter_stays_unblocked() {
    let db = Db::new().await;
    let waiters = waiters(&db, json!({"after_batch": "b"})).await;
    db.round().await;
    assert!(operate(&db, "cancel", members(&db, 2).await[0]).await);
    db.round().await;
    assert_eq!(states(&db, &waiters).await, ["queued", "queued", "cancelled"]);
}

#[tokio::test]
async fn a_waiter_may_come_before_the_members_of_its_transaction_and_waits_for_what_they_add() {
    let (db, worker) = with_worker().await;
    let producer = db.begin().await;
    let waiters = waiters(&producer, json!({"after_batch": "b"})).await;
    db.round().await;
    let mut last = members(&producer, 1).await[0];
    producer.commit().await;
    for _ in 0..2 {
        let next = members(&db, 1).await[0];
        end(&db, &worker, last, "completed").await;
        assert_eq!(states(&db, &waiters).await, ALL_BLOCKED);
        last = next;
    }
    end(&db, &worker, last, "completed").await;
    assert_eq!(states(&db, &waiters).await, AFTER_SUCCESS);
}

#[tokio::test]
async fn a_batch_that_grows_again_holds_a_waiter_whose_parent_kept_it_blocked() {
    let (db, worker) = with_worker().await;
    let parent = db.enqueue(json!({})).await;
    let waiters = waiters(&db, json!({"after_batch": "b", "depends_on": [parent]})).await;
    db.round().await;
    let late = members(&db, 1).await[0];
    end(&db, &worker, parent, "completed").await;
    assert_eq!(states(&db, &waiters).await, ALL_BLOCKED);
    end(&db, &worker, late, "failed").await;
    assert_eq!(states(&db, &waiters).await, AFTER_FAILURE);
}

#[tokio::test]
async fn a_failure_cancels_every_later_stage_and_a_bulk_retry_restores_them() {
    let (db, worker) = with_worker().await;
    let stages = "jsonb_build_object('batch', (40 - n)::text, 'after_batch', (39 - n)::text)";
    let first = load(&db, 30, stages).await;
    end(&db, &worker, first, "failed").await;
    assert_eq!(db.count("cancelled").await, 29);
    assert_eq!(db.call("retry_jobs", json!({})).await, 30);

    let _replicas = [replica(&db), replica(&db)];
    for job in [first, first - 1, first - 2] {
        let held = next_held(&worker).await;
        assert_eq!(held["job_id"], job);
        assert!(worker.complete(&held).await);
    }
}

#[tokio::test]
async fn members_and_waiters_can_be_updated() {
    let (db, worker) = with_worker().await;
    let member = members(&db, 1).await[0];
    let waiters = waiters(&db, json!({"after_batch": "b"})).await;
    assert_eq!(db.call("update_jobs", json!({"changes": {"queue": "other", "priority": 9}})).await, 4);
    db.round().await;
    assert_eq!(states(&db, &waiters).await, ALL_BLOCKED);

    let slow = db.begin().await;
    assert_eq!(slow.call("update_job", json!({"job_id": waiters[0], "delay": "1 day"})).await, true);
    end(&db, &worker, member, "completed").await;
    assert_eq!(states(&db, &waiters).await, ["blocked", "running", "cancelled"]);
    slow.commit().await;
    db.round().await;
    assert_eq!(db.call("update_job", json!({"job_id": waiters[0], "reset": ["run_at"]})).await, true);
    assert_eq!(db.state(waiters[0]).await, "queued");
}

#[tokio::test]
async fn explain_names_the_batch_and_what_is_left_of_it() {
    let (db, worker) = with_worker().await;
    let (jobs, parent) = (members(&db, 3).await, db.enqueue(json!({})).await);
    let waiter = db.enqueue(json!({"after_batch": "b", "depends_on": [parent], "run_if": "ended"})).await;
    end(&db, &worker, jobs[0], "failed").await;
    let detail = "waits for batch \"b\", which has 2 of 3 jobs left, and for 1 of the jobs it depends on";
    assert_shows(
        &db.explain(waiter).await,
        &json!({"reason": "after_batch", "detail": detail, "shortfall": {"jobs": 2}}),
    );
    for &job in &jobs[1..] {
        end(&db, &worker, job, "completed").await;
    }
    assert_shows(
        &db.explain(waiter).await,
        &json!({"reason": "depends_on", "detail": format!("waits for job {parent}")}),
    );
    give_up(&worker).await;
    assert_eq!(db.explain(waiter).await["detail"], "batch \"b\" has ended, and a scheduler has yet to act on that");
}
