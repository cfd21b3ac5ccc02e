//! Workers that fail, and settings that are refused.

use std::time::Duration;

use slotwise::provision::{Failure, Stop};

use super::{
    back_to_zero, provision,
    stub::{Running, Stub, two_slots},
    ten_jobs,
};
use crate::support::{Db, Server, eventually, eventually_eq, json};

#[tokio::test]
async fn after_crashes_one_worker_is_tried_and_the_rest_follow_once_it_has_lasted() {
    let (db, stub) = (Db::new().await, Stub::default());
    ten_jobs(&db).await;
    let _fleet = stub.run(&db, |fleet| fleet);
    assert_eq!(stub.settled().await, 5);
    for number in 0..5 {
        stub.end(&stub.started(number).await, Failure::transient("crashed"));
    }
    stub.started(5).await;
    assert_eq!(stub.settled().await, 6);

    let _worker = stub.register(&db, 5).await;
    db.execute("update slotwise.worker set registered_at = now() - interval '1 minute'").await;
    assert_eq!(stub.settled().await, 10);
}

#[tokio::test]
async fn workers_that_never_register_are_given_up_and_tried_one_at_a_time() {
    let (db, stub) = (Db::new().await, Stub::default());
    ten_jobs(&db).await;
    let _fleet = stub.run(&db, |fleet| fleet.start_timeout(Duration::from_secs(3600)));
    assert_eq!(stub.settled().await, 5);
    db.execute("update slotwise.fleet_worker set enrolled_at = now() - interval '2 hours'").await;
    stub.started(5).await;
    assert_eq!(stub.settled().await, 6);
    assert_eq!(stub.state().stops.iter().filter(|(_, how)| *how == Stop::Graceful).count(), 5);

    db.call("cancel_jobs", json!({"queue": "default"})).await;
    stub.state().instances.clear();
    back_to_zero(&db).await;
}

#[tokio::test]
async fn a_start_that_is_refused_for_now_is_tried_again() {
    let (db, stub) = (Db::new().await, Stub::default());
    stub.state().refusal = Some(Failure::transient("no capacity"));
    ten_jobs(&db).await;
    let _fleet = stub.run(&db, |fleet| fleet);
    stub.started(0).await;
    stub.state().refusal = None;
    eventually_eq(async || stub.state().instances.len(), 1).await;
}

#[tokio::test]
async fn a_failure_that_cannot_pass_ends_the_run() {
    let (db, stub) = (Db::new().await, Stub::default());
    db.enqueue(json!({})).await;
    let fleet = stub.run(&db, |fleet| fleet);
    let name = stub.started(0).await;
    stub.end(&name, Failure::permanent("no such image"));
    assert_eq!(fleet.error().await, format!("cannot provision workers: worker {name} cannot run: no such image"));

    stub.state().refusal = Some(Failure::permanent("forbidden"));
    assert_eq!(stub.run(&db, |fleet| fleet).error().await, "cannot provision workers: forbidden");
    back_to_zero(&db).await;
}

#[tokio::test]
async fn the_job_of_a_worker_seen_to_crash_does_not_wait_for_its_eviction() {
    let (db, stub) = (Db::new().await, Stub::default());
    let job = db.enqueue(json!({})).await;
    let _fleet = stub.run(&db, |fleet| fleet);
    let _still_heard = stub.register(&db, 0).await;
    db.round().await;
    stub.end(&stub.started(0).await, Failure::transient("crashed"));
    stub.settled().await;
    db.round().await;
    assert_eq!(db.outcomes(job).await, ["lost"]);
}

#[tokio::test]
async fn it_outlasts_an_outage() {
    let server = Server::dedicated().await;
    let (db, stub) = (server.db().await, Stub::default());
    ten_jobs(&db).await;
    let _fleet = stub.run(&db, |fleet| fleet);
    assert_eq!(stub.settled().await, 5);
    server.crash().await;
    server.start_again().await;
    eventually(async || db.try_execute("select").await.is_ok()).await;
    db.enqueue(json!({})).await;
    assert_eq!(stub.settled().await, 6);
}

#[tokio::test]
async fn it_needs_admin_access() {
    let (mut db, stub) = (Db::new().await, Stub::default());
    let (role, url) = db.role("provisioner").await;
    db.pool = slotwise::connect(&url).await.unwrap();
    db.call("grant_access", json!({"role": role, "access": "worker"})).await;
    assert!(stub.run(&db, |fleet| fleet).error().await.contains("grant_access"));

    db.call("grant_access", json!({"role": role, "access": "admin"})).await;
    let _fleet = Running::new(stub.reconciler(&db, two_slots()).min_workers(1));
    assert_eq!(stub.settled().await, 1);
}

#[tokio::test]
async fn bad_flags_are_refused_in_one_line() {
    let db = Db::new().await;
    for (flags, cause) in [
        ("--backend process --max-workers 2 -- /no/such/program", "/no/such/program"),
        ("--backend process --max-workers 0 -- true", "--max-workers"),
        ("--backend process --max-workers 2 --min-workers 3 -- true", "at least 3"),
        ("--backend process --max-workers 2 --name Big_Fleet -- true", "Big_Fleet"),
        ("--backend process --max-workers 2 --resource memory=lots -- true", "lots"),
        ("--backend manual --max-workers 2 --detect-resources -- true", "--resource"),
        ("--backend manual --max-workers 2 -- echo \x1b[2J", "control character"),
    ] {
        let line = provision(&db, flags).fails().await;
        assert!(line.contains(cause), "{line}");
    }
}
