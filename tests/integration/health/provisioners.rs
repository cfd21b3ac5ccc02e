//! Provisioners that keep failing.

use slotwise::provision::Failure;

use super::*;
use crate::provision::stub::Stub;

#[tokio::test]
async fn starts_that_are_refused_until_the_cause_is_removed() {
    let (db, stub) = (Db::new().await, Stub::default());
    stub.state().refusal = Some(Failure::transient("no capacity\0"));
    let (_scheduler, job) = (scheduler(&db).await, db.enqueue(json!({})).await);
    let _fleet = stub.run(&db, |fleet| fleet);
    assert_says(&problem(&db, "failing_provisioner").await, &["fleet fleet", "pool default", "no capacity"]);
    assert!(stub.state().started.len() >= 3);

    stub.state().refusal = None;
    eventually_eq(async || stub.state().instances.len(), 1).await;
    let name = stub.state().instances.keys().next().cloned().unwrap();
    let _worker = db.worker(&name, json!({"slots": 2})).await;
    reaches(&db, job, "running").await;
    db.execute("update slotwise.worker set registered_at = now() - interval '1 minute'").await;
    becomes_healthy(&db).await;
}

#[tokio::test]
async fn workers_that_crash_are_a_problem_only_while_jobs_need_them() {
    let db = Db::new().await;
    let (_scheduler, job) = (scheduler(&db).await, db.enqueue(json!({})).await);
    let stub = Stub::default();
    let _fleet = stub.run(&db, |fleet| fleet);
    for number in 0..3 {
        stub.end(&stub.started(number).await, Failure::transient("out of memory"));
    }
    assert_says(&problem(&db, "failing_provisioner").await, &["ended at its start: out of memory"]);
    stub.state().refusal = Some(Failure::transient("no capacity"));
    stub.state().instances.clear();
    db.call("cancel", json!({"job_id": job})).await;
    becomes_healthy(&db).await;
}

#[tokio::test]
async fn a_back_end_that_cannot_be_reached() {
    let (db, stub) = (Db::new().await, Stub::default());
    stub.state().outage = Some(Failure::transient("connection refused"));
    let (_scheduler, _fleet) = (scheduler(&db).await, stub.run(&db, |fleet| fleet));
    assert_says(&problem(&db, "failing_provisioner").await, &["connection refused"]);
    stub.state().outage = None;
    becomes_healthy(&db).await;
}

#[tokio::test]
async fn one_that_has_ended_is_named_until_it_is_started_again() {
    let (db, stub) = (Db::new().await, Stub::default());
    stub.state().refusal = Some(Failure::permanent("forbidden"));
    let _scheduler = scheduler(&db).await;
    stub.run(&db, |fleet| fleet.min_workers(1)).error().await;
    assert_says(&problem(&db, "failing_provisioner").await, &["forbidden", "start it again"]);

    stub.state().refusal = None;
    let _fleet = stub.run(&db, |fleet| fleet.min_workers(1));
    becomes_healthy(&db).await;
    assert_eq!(stub.state().instances.len(), 1);
}
