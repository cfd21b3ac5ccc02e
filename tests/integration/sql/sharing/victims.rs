//! What becomes of a job that is preempted.

use super::*;

#[tokio::test]
async fn a_victim_is_not_charged_and_waits_again_at_once_in_its_old_place() {
    for (report, arguments) in
        [("fail", json!({"error": "stopped", "retry": false})), ("release", json!({"delay": "1 hour"}))]
    {
        let db = Db::new().await;
        let (worker, victim, urgent) = one_victim(&db).await;
        let later = db.enqueue(json!({"preemptible": true, "timeout": "1 hour"})).await;
        let held = worker.only_held().await;
        assert_eq!(worker.heartbeat().await["stop"], json!([held["assignment"]]));
        assert_eq!(worker.call("stops", json!({})).await["reason"], "preempted");
        let detail = db.explain(victim).await["detail"].take();
        assert!(detail.as_str().unwrap().ends_with(&format!("as preempted by job {urgent}")), "{detail}");

        assert!(worker.report(report, &held, arguments).await);
        assert_eq!(db.state(victim).await, "queued");
        let ended = db.row("select outcome, preempted_by from slotwise.attempts").await;
        assert_eq!(ended, json!({"outcome": "preempted", "preempted_by": urgent}));
        db.round().await;
        assert_eq!(worker.complete_all().await, [urgent]);
        db.round().await;
        assert_shows(&worker.only_held().await, &json!({"job_id": victim, "attempt": 2}));
        assert_eq!(db.state(later).await, "queued");
    }
}

#[tokio::test]
async fn preemption_uses_up_no_attempt_and_retention_removes_its_record() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let victim = submit(&db, json!({"preemptible": true, "max_attempts": 3})).await;
    submit(&db, json!({"priority": 1})).await;
    assert_eq!(obey_stops(&worker).await, 1);
    db.round().await;
    worker.complete_all().await;
    db.round().await;
    assert_shows(&worker.only_held().await, &json!({"job_id": victim, "attempts_left": 2}));

    worker.complete_all().await;
    configure_queue(&db, json!({"retention": "0"})).await;
    rounds_until(&db, async || states(&db, &[victim]).await, ["removed"]).await;
    assert_eq!(db.value("select count(*) from slotwise.preemption").await, 0);
}

#[tokio::test]
async fn a_victim_may_still_complete() {
    let db = Db::new().await;
    let (worker, victim, urgent) = one_victim(&db).await;
    assert_eq!(worker.complete_all().await, [victim]);
    let ended = db.row("select outcome, preempted_by from slotwise.attempts").await;
    assert_eq!(ended, json!({"outcome": "completed", "preempted_by": null}));
    db.round().await;
    assert_eq!(states(&db, &[victim, urgent]).await, ["completed", "running"]);
}

#[tokio::test]
async fn a_victim_that_is_cancelled_stays_so_and_one_that_passes_its_deadline_is_not_charged() {
    for (meanwhile, state) in
        [("select slotwise.cancel(1)", "cancelled"), ("update slotwise.assignment set deadline = now()", "queued")]
    {
        let db = Db::new().await;
        let (worker, victim, urgent) = one_victim(&db).await;
        db.execute(meanwhile).await;
        db.round().await;
        assert_eq!(obey_stops(&worker).await, 1);
        db.round().await;
        assert_eq!(states(&db, &[victim, urgent]).await, [state, "running"]);
        assert_eq!(db.outcomes(victim).await, ["preempted"]);
    }
}

#[tokio::test]
async fn a_victim_whose_worker_is_evicted_is_lost_and_the_other_job_goes_elsewhere() {
    let db = Db::new().await;
    let (_worker, victim, urgent) = one_victim(&db).await;
    db.call("evict_worker", json!({"name": "a"})).await;
    let spare = db.worker("b", json!({})).await;
    db.round().await;
    assert_eq!((db.outcomes(victim).await, spare.held_jobs().await), (vec![json!("lost")], vec![urgent]));
}

#[tokio::test]
async fn a_gang_is_one_victim_and_runs_again_whole() {
    let db = Db::new().await;
    let workers = [db.worker("a", json!({})).await, db.worker("b", json!({})).await];
    let gang = submit(&db, json!({"gang": 2, "preemptible": true, "max_attempts": 1})).await;
    let urgent = submit(&db, json!({"priority": 1})).await;
    for worker in &workers {
        db.round().await;
        assert_eq!(worker.call("stops", json!({})).await["reason"], "preempted");
        assert_eq!(obey_stops(worker).await, 1);
    }
    db.round().await;
    assert_eq!(states(&db, &[gang, urgent]).await, ["queued", "running"]);
    for worker in &workers {
        worker.complete_all().await;
    }
    db.round().await;
    assert_eq!(db.outcomes(gang).await, [json!("preempted"), json!("preempted"), Value::Null, Value::Null]);
}
